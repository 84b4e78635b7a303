"""Where the labs, data, docs, lessons and materials lie, in a wheel and in a checkout alike."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent

LABS = _ROOT / "labs"
DATA = _ROOT / "data"
DOCS = _ROOT / "docs"
BENCHMARKS = _ROOT / "benchmarks"  # The wheel has only the pages of results.
LESSONS = _PACKAGE / "lessons"
MATERIALS = _PACKAGE / "materials"
SLIDES = _PACKAGE / "slides"

# The grader finds this module through the `grader.labs` entry point. It hides LABS and
# PRIVATE from submitted code, and lets that code read SHARED.
PRIVATE = (LESSONS, DOCS, MATERIALS)
SHARED = (DATA,)
