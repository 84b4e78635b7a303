"""Build the site or the slides, and write them to the user's folder."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from course.bundled import SLIDES
from course.output.own_files import replace_own_files, write_own_file

_NEEDED = ("lxml", "sphinx", "myst_nb", "sphinx_book_theme", "sphinx_revealjs")
_FRONT_PAGE = "index.html"
_DECKS = "[0-9][0-9]-*.md"
_RECORD = ".calcourse-site.json"


def build_site(folder: Path) -> Path:
    """Build the site into `folder`, and give its front page. Warnings go to standard error."""
    _require_extra()
    with (
        replace_own_files(folder / _RECORD, "calcourse site", [_FRONT_PAGE]) as site,
        TemporaryDirectory() as scratch,
    ):
        from sphinx.cmd.build import build_main

        from course.site.slides import deck_html
        from course.site.sources import write_sources

        # Extensions leave files beside the pages' folder, so it cannot lie inside the user's.
        sources, pages, cache = (Path(scratch, name) for name in ("sources", "pages", "cache"))
        write_sources(sources)
        options = ["--quiet", "--conf-dir", Path(__file__).parent, "--doctree-dir", cache]
        if build_main([str(argument) for argument in (*options, sources, pages)]):
            raise ValueError(f"Sphinx failed, as it says above. Nothing was written to {folder}.")
        shutil.copytree(pages, site, dirs_exist_ok=True)
        (site / "slides").mkdir(exist_ok=True)
        for deck in SLIDES.glob(_DECKS):
            (site / "slides" / f"{deck.stem}.html").write_bytes(deck_html(deck).encode())
    return folder / _FRONT_PAGE


def build_slides(folder: Path, lesson: int | None = None) -> list[Path]:
    """Build one lesson's deck, or every deck, from the Markdown in `folder`. Returns the pages.

    The course's own deck is first copied there, unless `folder` has one for that lesson.
    """
    _require_extra()
    from course.site.slides import deck_html

    own = sorted(folder.glob(_DECKS))
    numbers = {deck.name[:2] for deck in own}
    missing = [deck for deck in sorted(SLIDES.glob(_DECKS)) if deck.name[:2] not in numbers]
    chosen = [deck for deck in own + missing if lesson in (None, int(deck.name[:2]))]
    if not chosen:
        raise ValueError(f"Neither the course nor {folder} has a deck for lesson {lesson}.")
    folder.mkdir(parents=True, exist_ok=True)
    for source in [SLIDES / "README.md", *chosen]:
        if not (folder / source.name).exists():
            shutil.copyfile(source, folder / source.name)
    pages = sorted(folder / f"{deck.stem}.html" for deck in chosen)
    for page in pages:
        write_own_file(page, deck_html(page.with_suffix(".md")).encode())
    return pages


def _require_extra() -> None:
    if not all(map(find_spec, _NEEDED)):
        raise ImportError("The site and the slides need: pip install 'calibration-course[site]'.")
