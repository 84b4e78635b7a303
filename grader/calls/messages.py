"""The requests that the judge sends to a student's code, and the replies that come back."""

import linecache
import os
import subprocess
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

# Code that fails in these ways may have worked on the student's machine, which had other files
# and packages, a network, somebody to answer input(), and a kernel with a front end.
_ENVIRONMENT_ERRORS = (ImportError, OSError, MemoryError, subprocess.SubprocessError)
_KERNEL_PACKAGES = ("IPython", "ipykernel", "jupyter_client")

RUN_ABOVE = "Run the cells above this one first: Run > Run All Above Selected Cell."


class RunCell(TypedDict):
    """A request to run a cell.

    A `trusted` cell is the instructor's, and runs without any input transformer that the student
    has installed. A `lenient` cell may continue after an error.
    """

    kind: Literal["cell"]
    source: str
    trusted: bool
    is_test: bool
    lenient: bool


# Correct code for the functions of earlier parts, and their names.
StandIns = tuple[str, list[str]]


class CallOptions(TypedDict, total=False):
    """`repair` is the number of a corrected version of the function, or "list" to list them."""

    stand_ins: StandIns | None
    forbids: Sequence[str]
    repair: int | Literal["list"] | None


class Call(TypedDict):
    """A request to call a notebook variable, or an attribute of the object `owner`."""

    kind: Literal["call"]
    name: str
    owner: int | None
    arguments: Any  # None asks for its value instead.
    options: CallOptions


Request = RunCell | Call | Literal["files"]  # "files" asks for the files that the code wrote.


@dataclass
class Failure:
    """An exception. `where` is the notebook's last line in it, and `undefined` a missing name."""

    error: str = ""
    message: str = ""
    where: str = ""
    undefined: str = ""
    is_environment: bool = False

    def __str__(self) -> str:
        return f"{self.error}: {self.message}"[:200]

    @classmethod
    def of(cls, error: BaseException, namespace: dict[str, Any]) -> "Failure":
        where, raiser = "", ""
        for frame, number in traceback.walk_tb(error.__traceback__):
            raiser = str(frame.f_globals.get("__name__")).partition(".")[0]
            if frame.f_globals is namespace:
                line = linecache.getline(frame.f_code.co_filename, number).strip()
                where = f"in {frame.f_code.co_name}, line {number} of its cell: {line}"
        is_environment = (
            isinstance(error, _ENVIRONMENT_ERRORS)
            or (raiser in _KERNEL_PACKAGES and not isinstance(error, SyntaxError | SystemExit))
            or (isinstance(error, KeyError) and raiser == os.__name__)  # An unset variable.
            or "can't start new thread" in str(error)
        )
        undefined = (isinstance(error, NameError) and error.name) or ""
        return cls(type(error).__name__, str(error), where, undefined, is_environment)


@dataclass
class Reply:
    """`value` is a call's result, a cell's outputs, or the files.

    `was_cut` says that some output was dropped, and `went_on` that a cell ran past an error.
    """

    value: Any = None
    failures: list[Failure] = field(default_factory=list)
    forbidden: str = ""  # A ready-made function that the code ran.
    was_cut: bool = False
    went_on: bool = False

    @classmethod
    def parse(cls, data: Any) -> "Reply":
        """A student's code can forge any part of a reply, so each is cast to its type."""
        failures = [
            Failure(str(error)[:80], str(message)[:500], str(where)[:300], str(name), bool(flag))
            for error, message, where, name, flag in map(dict.values, data["failures"])
        ]
        forbidden = str(data["forbidden"])[:200]
        return cls(data["value"], failures, forbidden, bool(data["was_cut"]), bool(data["went_on"]))
