"""Gather the lessons, the student labs and the guides as one Sphinx source folder."""

import re
import shutil
from base64 import b64encode
from collections.abc import Iterable
from pathlib import Path

import nbformat

from course.bundled import BENCHMARKS, DOCS
from course.site._game import game_html
from course.site._reference import link_names, module_page, modules_of
from course.student.folder import WELCOME, copy_course

_LINK = re.compile(r"\]\(([^)#:]+\.(?:md|ipynb))[)#]")
_EMPTY_ANSWER = "YOUR ANSWER HERE"  # nbgrader's stand-in for a written answer.
_HOW_TO_RUN = """\
:::{note}
You can read every lesson here, move its sliders and check your answers. To run the code and do the
labs, install the course as in the [student guide](docs/student.md). [The manual](docs/index.md)
lists the other guides.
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

    opening, *rest = (cell.source for cell in welcome.cells)
    title, question, start = opening.split("\n\n", 2)
    course_order = _linked("\n".join(rest), notebooks)
    menus = [_menu(dict.fromkeys(course_order + notebooks), "The course"), *_guide_menus(root)]
    game = f"```{{raw}} html\n{game_html()}\n```"
    _write(
        root / "index.md", "\n\n".join([title, question, game, start, _HOW_TO_RUN, *rest, *menus])
    )


def _offer_download(path: Path) -> None:
    """Put a link to the notebook, as it is, under its title, and drop its empty answer cells."""
    # The link holds the notebook: on a page opened from disk, a link to a file only displays it.
    content = "data:application/x-ipynb+json;base64," + b64encode(path.read_bytes()).decode()
    link = f'<a class="reference download" download="{path.name}" href="{content}">'

    notebook = nbformat.read(path, as_version=4)
    first = notebook.cells[0]
    title, _, opening = first.source.partition("\n")
    first.source = f"{title}\n\n<p>{link}Download this notebook</a></p>\n\n{opening}"
    notebook.cells = [cell for cell in notebook.cells if cell.source != _EMPTY_ANSWER]
    nbformat.write(notebook, path)


def _write_guides(folder: Path) -> None:
    folder.mkdir()
    for picture in DOCS.glob("*.png"):
        shutil.copyfile(picture, folder / picture.name)
    for page in DOCS.glob("*.md"):
        text = page.read_text(encoding="utf-8").replace("](../course/lessons/", "](../lessons/")
        if page.name == "api.md":
            modules = modules_of(text)
            for module in modules:
                _write(folder / "api" / f"{module}.rst", module_page(module))
            text = link_names(text) + "\n" + _menu(f"api/{module}" for module in modules)
        _write(folder / page.name, text)


def _guide_menus(root: Path) -> list[str]:
    """A menu for each section of the manual's index, and one for any page that it omits."""
    index = (root / "docs" / "index.md").read_text(encoding="utf-8")
    left = _pages(root / "docs", "*.md")
    menus = []
    for section in index.split("\n## ")[1:]:
        listed = _linked(section, left)
        left = [name for name in left if name not in listed]
        menus.append(_menu((f"docs/{name}" for name in listed), section.partition("\n")[0]))
    menus.append(_menu(_pages(root, "benchmarks/*.md"), "Benchmarks"))
    return [*menus, _menu((f"docs/{name}" for name in left), "More")]


def _pages(folder: Path, pattern: str) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))


def _linked(markdown: str, pages: list[str]) -> list[str]:
    """Those of the pages that the text links to, in its order."""
    return [name for name in dict.fromkeys(_LINK.findall(markdown)) if name in pages]


def _menu(pages: Iterable[str], caption: str = "") -> str:
    heading = [f":caption: {caption}"] if caption else []
    return "\n".join(["```{toctree}", ":hidden:", *heading, "", *pages, "```"])


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
