"""Where an nbgrader course keeps things. Importing nbgrader itself would take seconds."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from logging import Logger
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, make_url
from sqlalchemy.exc import SQLAlchemyError

from grader.standing.records import records_folder

_STRUCTURE = "{nbgrader_step}/{student_id}/{assignment_id}"
_IGNORE = (".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback")


class CourseLayout:
    """A course's folders. `settings` are those of nbgrader's `CourseDirectory`."""

    def __init__(self, root: Path, settings: Mapping[str, Any]) -> None:
        self.root, self._settings = root, settings
        self.ignore: list[str] = list(settings.get("ignore", _IGNORE))
        # As text, a URL would end at a question mark in the name of a folder.
        file, configured = root / "gradebook.db", settings.get("db_url")
        is_usual = not configured or configured == f"sqlite:///{file}"
        url = URL.create("sqlite", database=str(file)) if is_usual else make_url(str(configured))
        self._is_file = url.get_backend_name() == "sqlite" and not url.query.get("uri")
        self._url = url.set(database=str(root / (url.database or ""))) if self._is_file else url

    @classmethod
    def of(cls, coursedir: Any) -> "CourseLayout":
        """The layout of nbgrader's own `CourseDirectory`."""
        return CourseLayout(Path(coursedir.root), coursedir.trait_values(config=True))

    def has_gradebook(self) -> bool:
        """False until nbgrader has made the gradebook's file."""
        return not self._is_file or Path(self._url.database or "").is_file()

    @contextmanager
    def gradebook(self) -> Iterator[Connection]:
        """A connection to nbgrader's gradebook."""
        if not self.has_gradebook():
            raise ValueError(f"{self._url.database} is missing. Run nbgrader generate_assignment.")
        engine = create_engine(self._url)
        try:
            with engine.connect() as connection:
                yield connection
        except SQLAlchemyError as error:
            raise ValueError(f"The gradebook cannot be used: {error.args[0]}") from error
        finally:
            engine.dispose()

    @contextmanager
    def sole_run(self, lab: str, log: Logger) -> Iterator[None]:
        """Wait until no other process is marking or releasing the lab."""
        from filelock import FileLock, Timeout  # `calcourse grades` need not wait for it.

        with ExitStack() as stack:
            if is_shared := self._settings.get("groupshared"):  # The next run may be a colleague's.
                mask = os.umask(0o007)
                os.umask(mask & ~0o070)
                stack.callback(os.umask, mask)
            path = records_folder(self.root, lab) / ".lock"
            lock = FileLock(path, mode=0o660 if is_shared else 0o644)
            try:
                stack.enter_context(lock.acquire(blocking=False))
            except Timeout:
                log.warning("Another run is marking or releasing %s. Waiting for it to end.", lab)
                stack.enter_context(lock)
            yield

    def path(self, step: str, student: str, lab: str) -> Path:
        """A student's folder for one lab at a step: source, release, submitted or autograded."""
        return self.root / str(self._settings.get("directory_structure", _STRUCTURE)).format(
            nbgrader_step=self._settings.get(f"{step}_directory", step),
            student_id=student,
            assignment_id=lab,
        )

    def labs(self, step: str = "source") -> list[str]:
        """The labs that have a folder at a step."""
        return _matching(self.path(step, ".", "\0"))

    def submitters(self, lab: str) -> list[str]:
        """The students who have a folder for this lab under `submitted`."""
        return _matching(self.path("submitted", "\0", lab))


def _matching(template: Path) -> list[str]:
    """The names that make an existing folder of a path with a NUL in their place."""
    before, after = str(template).split("\0")
    folders = glob.glob(f"{glob.escape(before)}*{glob.escape(after)}")
    return sorted(one[len(before) :].removesuffix(after) for one in folders if Path(one).is_dir())
