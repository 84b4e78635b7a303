"""Where an nbgrader course keeps things. Importing nbgrader itself would take seconds."""

import contextlib
import glob
import re
from pathlib import Path

from traitlets.config.loader import PyFileConfigLoader

_CONFIG = "nbgrader_config.py"


class CourseFolder:
    """A course folder, with the `CourseDirectory` settings of its configuration file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder = folder.resolve()
        self._settings = {}
        if (folder / _CONFIG).is_file():
            try:
                with contextlib.chdir(folder):
                    config = PyFileConfigLoader(_CONFIG, path=str(folder)).load_config()
            except Exception as error:
                raise ValueError(f"{folder / _CONFIG} does not load: {error!r}") from error
            self._settings = dict(config.CourseDirectory)
        elif not (folder / "gradebook.db").is_file():
            raise ValueError(
                f"{folder} is not a course folder: it has no {_CONFIG}. "
                "Run the command in the course folder, or pass --course DIR."
            )
        self.root = (folder / self._settings.get("root", "")).resolve()
        self.db_url: str = self._settings.get("db_url") or f"sqlite:///{self.root}/gradebook.db"

    def path(self, step: str, student: str, lab: str) -> Path:
        """A student's folder for one lab at a step: source, submitted or autograded."""
        structure = self._settings.get(
            "directory_structure", "{nbgrader_step}/{student_id}/{assignment_id}"
        )
        return self.root / str(structure).format(
            nbgrader_step=self._settings.get(f"{step}_directory", step),
            student_id=student,
            assignment_id=lab,
        )

    def submitters(self, lab: str) -> list[str]:
        """The students who have a folder for this lab under `submitted`."""
        return _matching(self.path("submitted", "\0", lab))

    def notebooks(self, lab: str) -> list[str]:
        """The file names of the lab's notebooks."""
        labs = _matching(self.path("source", ".", "\0"))
        if lab not in labs:
            raise ValueError(f"The course has no lab '{lab}'. It has: {', '.join(labs) or 'none'}.")
        return sorted(path.name for path in self.path("source", ".", lab).glob("*.ipynb"))


def _matching(template: Path) -> list[str]:
    """The names that make an existing folder of a path with a NUL in their place."""
    before, after = str(template).split("\0")
    name = re.compile(f"{re.escape(before)}(.+){re.escape(after)}")
    folders = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")
    return sorted(name.sub(r"\1", folder) for folder in folders if Path(folder).is_dir())
