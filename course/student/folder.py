"""A reader's own folder: the lessons, and the labs without their solutions."""

import glob
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from course.bundled import LESSONS
from grader.checks import installed_labs

WELCOME = "welcome.ipynb"
_USUAL_FOLDER = Path("calibration-study")


def study_folder() -> Path:
    """The study folder that the working directory is in, or else the usual one below it."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        # Any two of the three will do, as a student may have renamed one to start afresh.
        signs = (folder / WELCOME).exists(), any(folder.glob("lessons/0*.ipynb")), _has_lab(folder)
        if sum(signs) >= 2:
            return folder
    return _USUAL_FOLDER


def _has_lab(folder: Path) -> bool:
    """Whether there are labs, and they are students' copies and not the project's sources."""
    labs = [folder / "labs" / name for name in installed_labs()]
    return any(lab.is_dir() and not (lab / "checks.py").exists() for lab in labs)


def find_notebook(path: Path) -> Path:
    """The notebook that a student means by a file's name, a lab's name or a lab's folder.

    A bare name that is not in the working directory is looked up in the study folder, where the
    most recently saved match is taken.
    """
    name = f"{path.resolve().name.removesuffix('.ipynb')}.ipynb"
    here = [one for one in (path, path.parent / name, path / name) if one.is_file()]
    if not here and len(path.parts) == 1:
        patterns = ["[!.]*/" * depth + glob.escape(name) for depth in range(4)]
        folder = study_folder()
        found = [one for pattern in patterns for one in folder.glob(pattern)]
        here = sorted(found, key=lambda one: -one.stat().st_mtime)
    if not here and path.is_dir():
        raise ValueError(f"{path} is a folder with no {name}. Give the notebook's own path.")
    return here[0] if here else path


def student_notebook(source: Path) -> bytes:
    """A lab's notebook as `nbgrader generate_assignment` releases it."""
    import nbformat
    from nbgrader.preprocessors import ClearSolutions, ComputeChecksums, LockCells

    notebook = nbformat.read(source, as_version=4)
    for step in (LockCells, ClearSolutions, ComputeChecksums):
        notebook, _ = step().preprocess(notebook, {})
    return str(nbformat.writes(notebook)).encode()


def copy_course(folder: Path) -> tuple[int, int]:
    """Add the notebooks that `folder` lacks. Returns how many were added, and how many kept."""
    contents: dict[Path, Callable[[], bytes]] = {
        Path(WELCOME) if path.name == WELCOME else Path("lessons", path.name): path.read_bytes
        for path in LESSONS.glob("*.ipynb")
    }
    for name, lab in installed_labs().items():
        notebook = f"{name}.ipynb"
        contents[Path("labs", name, notebook)] = partial(student_notebook, lab / notebook)
    missing = [path for path in contents if not (folder / path).exists()]
    for path in missing:
        content = contents[path]()
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("xb") as file:
            file.write(content)
    return len(missing), len(contents) - len(missing)


def open_jupyterlab(folder: Path) -> int:
    """Run JupyterLab on the welcome page until it is shut down."""
    welcome = f"--LabApp.default_url=/lab/tree/{WELCOME}"
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", welcome], cwd=folder) as server:
        while True:
            try:
                return server.wait()
            except KeyboardInterrupt:
                continue  # JupyterLab has had the same Ctrl-C, and asks whether to stop.
