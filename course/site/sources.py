"""Gather the lessons, the student labs, the handouts and the guides as one Sphinx source folder."""

import re
import shutil
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path

import nbformat

from course.bundled import BENCHMARKS, DOCS, MATERIALS, SLIDES
from course.site.game import game_html
from course.site.reference import link_names, module_page, modules_of
from course.student.folder import WELCOME, copy_course

_LINK = re.compile(r"\]\(([^)#:]+\.(?:md|ipynb))[)#]")
_EMPTY_ANSWER = "YOUR ANSWER HERE"  # nbgrader's stand-in for a written answer.
# Sample answers for markers lie beside these pages, and must not be published.
_MATERIALS = ("notes.md", "formulas.md", "project.md", "teaching.md")
_HOW_TO_RUN = """\
:::{note}
You can read every lesson here, move its sliders and check your answers. Write down your guess when
a lesson asks for one, and try each exercise before you unfold its solution. To run the code and do
the labs, install the course as in the [student guide](docs/student.md).
[The manual](docs/index.md) lists the other guides.
:::"""


def write_sources(root: Path) -> None:
    """Lay the pages out as in a reader's own folder, so that their links hold, with `docs/`."""
    copy_course(root)
    welcome = nbformat.read(root / WELCOME, as_version=4)
    (root / WELCOME).unlink()
    notebooks = _pages(root, "**/*.ipynb")
    for name in notebooks:
        _offer_download(root / name)
    _write_guides(root / "docs")
    for page in BENCHMARKS.glob("*.md"):
        _write(root / "benchmarks" / page.name, page.read_text(encoding="utf-8"))
    materials = _write_materials(root)

    text = "\n\n".join(cell.source for cell in welcome.cells if cell.id != "in-jupyterlab")
    text += "\n\n## Slides and handouts\n" + "".join(f"\n- []({name})" for name in materials)
    opening, *parts = re.split(r"\n(?=## )", text)
    menus = _menus(parts, notebooks + materials) + _guide_menus(root)
    title, question, start = opening.split("\n\n", 2)
    game = f"```{{raw}} html\n{game_html()}\n```"
    front_page = [title, question, game, start, _HOW_TO_RUN, *parts, *menus]
    _write(root / "index.md", "\n\n".join(front_page))


def _write_materials(root: Path) -> list[str]:
    """Write the page that lists the slides, and the handouts. Returns the pages' names."""
    title, _, instructions = (SLIDES / "README.md").read_text(encoding="utf-8").partition("\n")
    decks = "".join(
        f'<li><a href="{deck.stem}.html">{escape(_title(deck))}</a></li>'
        for deck in sorted(SLIDES.glob("[0-9]*.md"))
    )
    listing = f'{title}\n\n<ul class="list-unstyled">{decks}</ul>\n\n## Using a deck\n'
    pages = {"slides/README.md": listing + instructions}
    for name in _MATERIALS:
        text = (MATERIALS / name).read_text(encoding="utf-8")
        pages[f"materials/{name}"] = text.replace("](../../", "](../")
    for name, text in pages.items():
        _write(root / name, text)
    return list(pages)


def _title(page: Path) -> str:
    return page.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")


def _offer_download(path: Path) -> None:
    """Link to the unchanged notebook and its slides, and drop its empty answer cells."""
    # The link holds the notebook: on a page opened from disk, a link to a file only displays it.
    content = "data:application/x-ipynb+json;base64," + b64encode(path.read_bytes()).decode()
    link = f'<a class="reference download" download="{path.name}" href="{content}">'
    link += "Download this notebook</a>"
    if (SLIDES / f"{path.stem}.md").exists():
        link += f' · <a class="slides" href="../slides/{path.stem}.html">Slides</a>'

    notebook = nbformat.read(path, as_version=4)
    first = notebook.cells[0]
    title, _, opening = first.source.partition("\n")
    first.source = f"{title}\n\n<p>{link}</p>\n\n{opening}"
    notebook.cells = [cell for cell in notebook.cells if cell.source != _EMPTY_ANSWER]
    nbformat.write(notebook, path)


def _write_guides(folder: Path) -> None:
    folder.mkdir()
    for picture in DOCS.glob("*.png"):
        shutil.copyfile(picture, folder / picture.name)
    for page in DOCS.glob("*.md"):
        text = page.read_text(encoding="utf-8").replace("](../course/", "](../")
        if page.name == "api.md":
            modules = modules_of(text)
            for module in modules:
                _write(folder / "api" / f"{module}.rst", module_page(module))
            text = link_names(text) + "\n" + _menu(f"api/{module}" for module in modules)
        _write(folder / page.name, text)


def _guide_menus(root: Path) -> list[str]:
    index = (root / "docs" / "index.md").read_text(encoding="utf-8")
    menus = _menus(index.split("\n## ")[1:], _pages(root / "docs", "*.md"), folder="docs/")
    return [*menus, _menu(_pages(root, "benchmarks/*.md"), "Benchmarks")]


def _menus(sections: list[str], pages: list[str], folder: str = "") -> list[str]:
    """A menu of the pages that each section links to, and one for any that no section lists."""
    menus = []
    for section in sections:
        # A link in a section's prose may lead to another section, so only its table or list counts.
        entries = "\n".join(line for line in section.splitlines() if line.startswith(("|", "-")))
        listed = [name for name in dict.fromkeys(_LINK.findall(entries)) if name in pages]
        pages = [name for name in pages if name not in listed]
        caption = section.partition("\n")[0].removeprefix("## ")
        menus.append(_menu((folder + name for name in listed), caption))
    return [*menus, _menu((folder + name for name in pages), "More")]


def _pages(folder: Path, pattern: str) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))


def _menu(pages: Iterable[str], caption: str = "") -> str:
    heading = [f":caption: {caption}"] if caption else []
    return "\n".join(["```{toctree}", ":hidden:", *heading, "", *pages, "```"])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
