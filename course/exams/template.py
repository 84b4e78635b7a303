"""One problem's Markdown file, and the problems that are drawn from it."""

import re
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, StrictUndefined
from scipy.special import expit, logit

from course.exams.printing import layout

PROBLEMS = Path(__file__).parent / "problems"
_FORM = re.compile(
    r"# (?P<title>[^\n]+)\s+Kind: (?P<kind>[\w ]+)\. Points: (?P<points>\d+)\. "
    r"Minutes: (?P<minutes>\d+)\.\s+```python\n(?P<code>.*?)```\s+## Question\n(?P<question>.+)"
    r"\n## Solution\n(?P<solution>.+)\n## Marking\n(?P<marking>.+)",
    re.DOTALL,
)
_POINTS = re.compile(r"\*\*\[(\d+)\]\*\*")
_MOST_DRAWS = 2000


class _UnsuitableDraw(Exception):
    pass


def _require(*conditions: Any) -> None:
    if not all(np.all(condition) for condition in conditions):
        raise _UnsuitableDraw


def _text(value: Any, digits: int) -> str:
    """A value as it is printed: a number to so many significant digits, a sequence with commas."""
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(_text(item, digits) for item in value)
    if isinstance(value, float):
        return np.format_float_positional(round(value, 12) + 0, digits, fractional=False, trim="-")
    return str(value)


def _table(rows: dict[str, Any], digits: int) -> str:
    """A Markdown table with a row for each entry. The first is its header."""
    cells = [[name, *(_text(item, digits) for item in row)] for name, row in rows.items()]
    cells.insert(1, ["---"] + ["--:"] * (len(cells[0]) - 1))
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)


def _jinja(digits: int) -> Environment:
    """Jinja's usual braces would clash with LaTeX's, so its tags are in angle brackets."""
    tags = "<%", "%>", "<<", ">>", "<#", "#>"
    jinja = Environment(*tags, undefined=StrictUndefined, finalize=lambda x: _text(x, digits))
    jinja.globals.update(table=partial(_table, digits=digits), chart=partial(layout, "chart.svg"))
    return jinja


# A question states its numbers exactly, and the key rounds its results.
_SECTIONS = {"question": _jinja(10), "solution": _jinja(4), "marking": _jinja(4)}


class Problem(NamedTuple):
    """The values that a template's code drew, and its three sections in Markdown."""

    template: "Template"
    values: dict[str, Any]
    question: str
    solution: str
    marking: str


class Template:
    """A problem's file. `problems/README.md` describes its form."""

    def __init__(self, path: Path) -> None:
        self.path, self.lesson = path, int(path.name.split("-")[0])
        text = re.sub(r"(?m)[ \t]+$", "", path.read_text("utf-8-sig", errors="replace"))
        if "\N{REPLACEMENT CHARACTER}" in text or not (form := _FORM.fullmatch(text)):
            raise ValueError(f"{path} is not UTF-8 text of the form that README.md describes.")
        self.title, self.kind = form["title"], form["kind"]
        self.points, self.minutes = int(form["points"]), int(form["minutes"])
        for name in ("question", "marking"):
            if (total := sum(map(int, _POINTS.findall(form[name])))) != self.points:
                raise ValueError(f"{path} states {self.points} points, but its {name} has {total}.")
        try:
            self._code = compile(form["code"], "its Python block", "exec")
            self._sections = [
                # Without the space, Jinja would take a minus sign for a request to trim.
                jinja.from_string(form[name].replace("<<-", "<< -"))
                for name, jinja in _SECTIONS.items()
            ]
        except Exception as error:
            raise ValueError(f"{path} has a syntax error: {error}") from error

    def draw(self, rng: np.random.Generator) -> Problem:
        """Run the template's code until its numbers meet every `require`."""
        tools = {"rng": rng, "np": np, "logit": logit, "expit": expit, "require": _require}
        tools["pick"] = lambda *options: options[rng.integers(len(options))]
        for _ in range(_MOST_DRAWS):
            try:
                exec(self._code, values := dict(tools))
                return Problem(self, values, *(part.render(values) for part in self._sections))
            except _UnsuitableDraw:
                continue
            except Exception as error:
                raise ValueError(f"{self.path} failed: {type(error).__name__}: {error}") from error
        raise ValueError(f"{self.path}: none of {_MOST_DRAWS} draws met every `require`.")
