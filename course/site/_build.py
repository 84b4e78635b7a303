"""Run Sphinx in a temporary folder, and hand its pages over."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from course.site._publish import publish, refuse_foreign

_NEEDED = ("sphinx", "myst_nb", "sphinx_book_theme", "latex2mathml")
_FRONT_PAGE = "index.html"


def build_site(folder: Path) -> Path:
    """Build the site into `folder`, and give its front page. Warnings go to standard error."""
    if not all(map(find_spec, _NEEDED)):
        raise ImportError("Building the site needs Sphinx: pip install 'calibration-course[site]'.")
    refuse_foreign(folder, [_FRONT_PAGE])

    from sphinx.cmd.build import build_main

    from course.site._sources import write_sources

    with TemporaryDirectory() as scratch:
        sources, pages, cache = (Path(scratch, name) for name in ("sources", "pages", "cache"))
        write_sources(sources)
        options = ["--quiet", "--conf-dir", Path(__file__).parent, "--doctree-dir", cache]
        if build_main([str(argument) for argument in (*options, sources, pages)]):
            raise ValueError(f"Sphinx failed, as it says above. Nothing was written to {folder}.")
        publish(pages, folder)
    return folder / _FRONT_PAGE
