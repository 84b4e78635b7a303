"""Run Sphinx in a temporary folder, and hand its pages over."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from course.output.own_files import replace_own_files

_NEEDED = ("sphinx", "myst_nb", "sphinx_book_theme")
_FRONT_PAGE = "index.html"
_RECORD = ".calcourse-site.json"


def build_site(folder: Path) -> Path:
    """Build the site into `folder`, and give its front page. Warnings go to standard error."""
    if not all(map(find_spec, _NEEDED)):
        raise ImportError("Building the site needs Sphinx: pip install 'calibration-course[site]'.")
    with (
        replace_own_files(folder / _RECORD, "calcourse site", [_FRONT_PAGE]) as site,
        TemporaryDirectory() as scratch,
    ):
        from sphinx.cmd.build import build_main

        from course.site._sources import write_sources

        # Extensions leave files beside the pages' folder, so it cannot lie inside the user's.
        sources, pages, cache = (Path(scratch, name) for name in ("sources", "pages", "cache"))
        write_sources(sources)
        options = ["--quiet", "--conf-dir", Path(__file__).parent, "--doctree-dir", cache]
        if build_main([str(argument) for argument in (*options, sources, pages)]):
            raise ValueError(f"Sphinx failed, as it says above. Nothing was written to {folder}.")
        shutil.copytree(pages, site, dirs_exist_ok=True)
    return folder / _FRONT_PAGE
