"""The judge's side of a check: send inputs to the student's code, and award points."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from grader.calls.messages import Call, CallOptions, Reply

if TYPE_CHECKING:
    import numpy as np

Ask = Callable[[Call], Reply]
# Hints for the errors that beginners meet most, keyed by a phrase in the error message.
_HINTS = {
    "bitwise_xor": "In Python a square is `** 2`; `^` means something else.",
    "truth value of": "With arrays, write `(a < p) & (p <= b)` in place of `and` or `a < p <= b`.",
    "'method'": "A method stands where a value should. For the column, write `table['count']`.",
    "'NoneType'": "None comes from a function with no `return`, or one that works in place.",
    "Cannot clone object. You should provide an instance": "Add brackets to make one: `Model()`.",
    "has no len()": "One number stands where an array should. `np.full(size, value)` makes one.",
}


class Mistake(Exception):
    """What is wrong with an answer: a short `name` that reports count, and `advice` to read."""

    def __init__(self, name: str, advice: str) -> None:
        super().__init__(name, advice)
        self.name = name
        self.advice = advice


class StudentError(Mistake):
    """The student's code raised an exception whose class is called `error`."""

    def __init__(self, error: str, call: str, message: str) -> None:
        if error == "NotImplementedError":
            advice = "This line stops your function. Replace it with your code, or delete it if "
            super().__init__("not attempted", f"{advice}your code is already there:{message}")
        else:
            hints = [hint for sign, hint in _HINTS.items() if sign in message.partition("\n")[0]]
            advice = "\n".join([f"{call} failed: {message}", *hints[:1]])
            super().__init__(f"raises {error}", advice)
        self.error = error


class Forbidden(Exception):
    """The answer ran a ready-made function that its part rules out."""


class Build:
    """An argument that is made on the student's side, such as an unfitted estimator."""

    def __init__(self, path: str, /, *args: Any, **kwargs: Any) -> None:
        self.path = path
        self.arguments = [list(args), kwargs]


@dataclass(frozen=True)
class StudentCase:
    """One student's case. On a real case at home, `truth` is None."""

    name: int | str
    given: dict[str, Any]
    truth: Any


@dataclass(frozen=True)
class Remote:
    """A result that is not plain data. It stays with the student; `kind` is its class's name."""

    kind: str
    handle: int
    _exam: "Exam" = field(repr=False)

    def call(self, method: str, /, *args: Any, **kwargs: Any) -> Any:
        """Call one of the object's methods."""
        return self._exam._send(method, self, [list(args), kwargs])

    def get(self, attribute: str) -> Any:
        """Read one of the object's attributes."""
        return self._exam._send(attribute, self, None)


@dataclass
class Exam:
    """What a check receives: a random generator, the lab's folder, and calls to the student."""

    rng: "np.random.Generator"
    folder: Path
    _function: str
    _ask: Ask
    _options: CallOptions
    earned: float = 0.0
    outcomes: list[tuple[str, Mistake | None]] = field(default_factory=list)
    case: StudentCase | None = None  # In a lab that deals cases.

    def read(self, name: str | None = None) -> Any:
        """A copy of one of the notebook's variables: by default the one that the part names."""
        return self._send(name or self._function, None, None)

    def call(self, *args: Any, **kwargs: Any) -> Any:
        """Call the student's function on copies of the arguments."""
        return self._send(self._function, None, [list(args), kwargs])

    @contextmanager
    def award(self, points: float, title: str) -> Iterator[None]:
        """Give `points` unless the block raises a `Mistake` or fails an `assert`."""
        try:
            yield
        except Mistake as mistake:
            self.outcomes.append((title, mistake))
        except AssertionError as failure:
            self.outcomes.append((title, Mistake(f"fails: {title}", str(failure))))
        else:
            self.give(points, title)

    def give(self, points: float, title: str) -> None:
        """Give `points` for something that the check has already established."""
        self.earned += points
        self.outcomes.append((title, None))

    def _send(self, name: str, owner: Remote | None, arguments: list[Any] | None) -> Any:
        """Call with a list and a dict of `arguments`, or read if they are None."""
        from grader.calls.codec import decode, encode  # Keeps pandas out of `import grader`.

        def encode_object(value: Any) -> dict[str, Any]:
            if isinstance(value, Remote):
                return {"handle": value.handle}
            if isinstance(value, Build):
                return {"build": value.path, "arguments": encode(value.arguments, encode_object)}
            raise TypeError(f"A check can send plain data or a Build, not {type(value).__name__}.")

        def remote(encoded: dict[str, Any]) -> Remote:
            return Remote(str(encoded["kind"])[:80], int(encoded["handle"]), self)

        request = Call(
            kind="call",
            name=name,
            owner=None if owner is None else owner.handle,
            arguments=encode(arguments, encode_object),
            options=self._options,
        )
        reply = self._ask(request)
        if reply.forbidden:
            raise Forbidden(reply.forbidden)
        for failure in reply.failures:
            if not arguments and owner is None and failure.undefined == name:
                raise Mistake("not attempted", f"Give `{name}` a value, and run that cell.")
            message = f"{failure.message}\n{failure.where}".rstrip()[:1000]
            raise StudentError(failure.error, _show_call(name, *arguments or ([], {})), message)
        # Tracing for forbidden functions slows a call severalfold, so it ends after the first
        # call that succeeds.
        if arguments:
            self._options = self._options | {"forbids": ()}
        try:
            return decode(reply.value, remote)
        except Exception as error:
            raise Mistake("unreadable result", f"{name} gave back malformed data.") from error


def _show_call(name: str, args: list[Any], kwargs: dict[str, Any]) -> str:
    def show(value: Any) -> str:
        if isinstance(value, int | float | str):
            return repr(value)
        if isinstance(value, Build):
            return f"{value.path.rpartition('.')[2]}(...)"
        if getattr(value, "ndim", 0) == 1 and len(value) <= 8:
            return repr(value.tolist())
        size = f" of {len(value)} rows" if getattr(value, "ndim", 0) else ""
        return f"<{type(value).__name__}{size}>"

    shown = [*map(show, args), *(f"{key}={show(value)}" for key, value in kwargs.items())]
    return f"{name}({', '.join(shown)})"
