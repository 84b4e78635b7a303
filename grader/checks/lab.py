"""A lab is a folder with a source notebook and a `checks.py` that defines `lab`."""

import ast
import hashlib
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from grader.calls.messages import StandIns
from grader.checks.cases import Deal
from grader.checks.exam import Exam
from grader.notebook.cells import Cell, read_cells
from grader.notebook.source import defined_names, imports, statements

SOLUTIONS_FILE = "solutions.py"
Check = Callable[[Exam], None]


@dataclass(frozen=True)
class Part:
    """One graded cell: the function that it tests, and how."""

    id: str
    function: str
    points: float
    forbids: tuple[str, ...]
    check: Check


@dataclass
class Lab:
    """The checks of one notebook, in the order of its parts.

    Parameters
    ----------
    deal : callable, optional
        Gives each student a case of their own. It takes a NumPy generator, and returns a dict of
        arrays for the student and a truth that JSON can hold.
    cases : int
        How many cases a course gets.
    earlier_deals : sequence of callables
        The former versions of `deal`, oldest first, so that older courses can restore their cases.
    """

    deal: Deal | None = None
    cases: int = 500
    earlier_deals: Sequence[Deal] = ()
    parts: dict[str, Part] = field(default_factory=dict, init=False)
    folder: Path = field(default=Path(), init=False)

    def part(
        self, id: str, *, function: str, points: float, forbids: Sequence[str] = ()
    ) -> Callable[[Check], Check]:
        """Register a check. `forbids` lists Python functions, as `sklearn.metrics.log_loss`."""

        def register(check: Check) -> Check:
            self.parts[id] = Part(id, function, points, tuple(forbids), check)
            return check

        return register

    def before(self, part: Part) -> list[Part]:
        """The parts that come earlier."""
        return list(self.parts.values())[: list(self.parts).index(part.id)]

    @cached_property
    def stand_ins(self) -> dict[str, StandIns | None]:
        """For each part, correct code for the earlier parts and for no other, if there is any."""
        return {part.id: self._solutions_before(part) for part in self.parts.values()}

    def _solutions_before(self, part: Part) -> StandIns | None:
        earlier = {other.function for other in self.before(part)}
        withheld = {other.function for other in self.parts.values()} - earlier
        names = sorted(earlier & defined_names(self._solutions))
        kept = [n for n in statements(self._solutions) if getattr(n, "name", "") not in withheld]
        return ("\n".join(map(ast.unparse, kept)), names) if names else None

    @cached_property
    def given_cells(self) -> list[Cell]:
        """The code cells that an installed lab hands out complete."""
        return [cell for cell in self._installed_code if not cell.is_answer]

    @cached_property
    def _installed_code(self) -> list[Cell]:
        is_installed = self.folder in installed_labs().values()
        cells = read_cells(self.folder / f"{self.folder.name}.ipynb") if is_installed else []
        return [cell for cell in cells if cell.kind == "code"]

    @cached_property
    def _solutions(self) -> str:
        """These come only from files that students have too, so that their marks at home agree."""
        if not (cells := self._installed_code):
            path = self.folder / SOLUTIONS_FILE
            return path.read_text(encoding="utf-8") if path.is_file() else ""
        lines = [line for cell in cells if cell.is_locked for line in imports(cell.source)]
        return "\n".join([*lines, *(cell.source for cell in cells if cell.is_answer)])


@cache
def providers() -> list[ModuleType]:
    """Modules registered under the entry point `grader.labs`: each has LABS, PRIVATE and SHARED."""
    from importlib.metadata import entry_points

    return [entry.load() for entry in entry_points(group="grader.labs")]


def installed_labs() -> dict[str, Path]:
    """The folder of each installed lab, by name."""
    checks = [path for module in providers() for path in sorted(module.LABS.glob("*/checks.py"))]
    return {path.parent.name: path.parent for path in checks}


def lab_module(folder: Path, name: str) -> ModuleType:
    """Import a file of a lab's folder, which is on no import path. Relative imports work."""
    # Formgrader outlives an edit of the checks, which must then be imported afresh.
    files = [(path, path.stat().st_mtime_ns) for path in sorted(folder.resolve().glob("*.py"))]
    package = "_lab_" + hashlib.sha256(repr(files).encode()).hexdigest()[:12]
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(folder.resolve())]
    sys.modules.setdefault(package, module_from_spec(spec))
    return import_module(f"{package}.{name}")


def load_lab(name: str, beside: Path) -> Lab:
    """`name` is an installed lab's, or that of a `.py` file in `beside`."""
    if name.endswith(".py"):
        folder, module = beside, name.removesuffix(".py")
        if not (folder / name).is_file():
            raise ValueError(f"There is no {name} in {folder}. It belongs beside the notebook.")
    else:
        labs = installed_labs()
        if name not in labs:
            raise ValueError(f"No lab called {name!r} is installed; there are {sorted(labs)}.")
        folder, module = labs[name], "checks"
    try:
        lab: Lab = lab_module(folder, module).lab
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise ValueError(
            f"The checks in {folder / module}.py cannot be loaded. {problem}"
        ) from error
    lab.folder = folder
    return lab


def find_part(name: str, part: str, beside: Path) -> tuple[Lab, Part]:
    lab = load_lab(name, beside)
    if part not in lab.parts:
        raise ValueError(f"{name} has no part {part!r}; its parts are {list(lab.parts)}.")
    return lab, lab.parts[part]
