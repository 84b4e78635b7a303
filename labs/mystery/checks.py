"""Lab 4's rubric. Each check looks at an answer's form, and then at the evidence if it may."""

from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import numpy as np

from course.lab_data.mystery import NEXT_YEAR, Events, read_case
from grader import Exam, Lab, Mistake
from grader.results import as_array, as_number, describe

from .evidence import Evidence, TruthOfFormat1
from .faults import PLACES, Fault, deal, deal_format_1

_ALL_PLACES = [place for places in PLACES.values() for place in places]
_WIDTHS = 0.75, 1.33  # An interval's width, as a multiple of that of the Wald interval.
_NEAR, _FAR = 0.3, 2  # Multiples of a repair's whole distance, and of the negligible distance.
_HOW_TO_TEST = (
    "Count each event once, test every explanation, and correct for the number of tests. "
    "Compare explanations by their test statistics, not by the sizes of their biases."
)

lab = Lab(deal=deal, earlier_deals=[deal_format_1])


def _events(exam: Exam) -> Events:
    assert exam.case
    return read_case(exam.case.given)[0]


def _evidence(exam: Exam, form: str) -> Evidence | None:
    """None for a real case at home, where the feedback says only that the answer has its `form`."""
    assert exam.case
    if exam.case.truth is None:
        exam.give(0, form)
        return None
    kind = TruthOfFormat1 if "layout" in exam.case.given else Evidence
    return kind(*read_case(exam.case.given), Fault(**exam.case.truth))


def _wrong(exam: Exam, name: str, advice: str, answer: str) -> Mistake:
    """The answer is added only on a real case, as a student may try a practice case again."""
    assert exam.case
    return Mistake(name, f"{advice} {answer}" if isinstance(exam.case.name, int) else advice)


def _choice(exam: Exam, name: str, allowed: list[Any]) -> Any:
    value = exam.read(name)
    by_text = {str(option): option for option in allowed}
    text = str(value).strip().lower().replace("_", " ").removesuffix(".0")
    if not text.isdigit():  # "overconfidence" is near enough; "underconfident" and 2032 are not.
        alike = [option for option in by_text if option[0] == text[:1]]
        text = next(iter(get_close_matches(text, alike, 1, cutoff=0.8)), text)
    if text not in by_text:
        shown = repr(value) if isinstance(value, str | int | float) else describe(value)
        raise Mistake(
            "not one of the choices", f"`{name}` is {shown}. Choose from {list(by_text.values())}."
        )
    return by_text[text]


def _diagnosis(exam: Exam, evidence: Evidence) -> Fault:
    """The student's explanation, if the data support its kind or its region, season or year."""
    where: Any = None
    with suppress(Mistake):
        where = _choice(exam, "where", _ALL_PLACES)
    for fault in evidence.supported:
        if fault.where == where and len(PLACES[fault.kind]) > 1:
            return fault
    kind = _choice(exam, "fault", list(PLACES))
    for fault in evidence.supported:
        if fault.kind == kind:
            return Fault(kind, where) if where in PLACES[kind] else fault
    raise Mistake("follows from the wrong fault", "This part depends on `fault`. Correct it first.")


def _listed(evidence: Evidence) -> str:
    named = " or ".join(f"{fault.kind!r} ({fault.where})" for fault in evidence.supported)
    truth = evidence.truth
    return f"Full marks go to {named}. The simulated fault is {truth.kind!r} ({truth.where})."


@lab.part("events", function="events", points=5)
def check_events(exam: Exam) -> None:
    count, events = as_number(exam.read()), _events(exam)
    repeats = events.quotes[events.year < NEXT_YEAR]
    if _evidence(exam, "a number"):
        with exam.award(5, "counts each event once"):
            if count != len(repeats):
                name = "counts rows" if count == repeats.sum() else "wrong count"
                advice = "Count the different pairs of a date and a station, wet or dry."
                raise _wrong(exam, name, advice, f"There are {len(repeats):,}.")


@lab.part("fault", function="fault", points=15)
def check_fault(exam: Exam) -> None:
    kind = _choice(exam, "fault", list(PLACES))
    if evidence := _evidence(exam, "one of the choices"):
        with exam.award(15, "names a fault that the data support"):
            if all(fault.kind != kind for fault in evidence.supported):
                advice = f"The data do not support {kind!r}. {_HOW_TO_TEST}"
                raise _wrong(exam, "wrong fault", advice, _listed(evidence))


@lab.part("where", function="where", points=10)
def check_where(exam: Exam) -> None:
    where = _choice(exam, "where", _ALL_PLACES)
    if evidence := _evidence(exam, "one of the choices"):
        with exam.award(0, "says where"):
            if all(fault.where != where for fault in evidence.supported):
                advice = f"The data do not support {where!r}. {_HOW_TO_TEST}"
                raise _wrong(exam, "wrong place", advice, _listed(evidence))
            if _diagnosis(exam, evidence).where != where:
                raise Mistake("does not go with the fault", "See the table in part 2.")
            exam.give(10, _listed(evidence))
    elif where not in (places := PLACES[kind := _choice(exam, "fault", list(PLACES))]):
        raise Mistake("does not go with the fault", f"For {kind!r}, choose from {places}.")


@lab.part("size", function="size", points=10)
def check_size(exam: Exam) -> None:
    size = as_number(exam.read())
    if not abs(size) <= 1:
        advice = f"`size` is {size:g}. A bias of 12 points is 0.12, and a slope is below 1."
        raise Mistake("not between -1 and 1", advice)
    if evidence := _evidence(exam, "a number between -1 and 1"):
        right, allowed = evidence.size(_diagnosis(exam, evidence))
        advice = "See the table in part 4. Count each event once. A bias is forecast minus outcome."
        answer = f"It is {right:z.3f}, give or take {allowed:.3f}; you give {size:.3f}."
        with exam.award(5, "is roughly right, whatever the sign"):
            if not abs(abs(size) - abs(right)) <= 2 * allowed:
                raise _wrong(exam, "wrong size", advice, answer)
        with exam.award(5, "is close enough for full marks"):
            if not abs(size - right) <= allowed:
                name = "wrong sign" if abs(size + right) <= allowed else "wrong size"
                raise _wrong(exam, name, advice, answer)


@lab.part("interval", function="interval", points=20)
def check_interval(exam: Exam) -> None:
    assert exam.case
    if "layout" in exam.case.given:
        return exam.give(20, "the cases of release 0.2.0 ask for no interval")
    low, high = as_array(exam.read(), (2,))
    if not -2 < low < high < 2:
        raise Mistake("not an interval", "Give `(low, high)`, in the same units as `size`.")
    if evidence := _evidence(exam, "a lower and an upper limit"):
        estimate, error = evidence.size(_diagnosis(exam, evidence))
        width = (high - low) / (2 * 1.96 * error)
        answer = f"The data give {estimate:z.3f} ± {1.96 * error:.3f}."
        with exam.award(20, "is a 95% confidence interval for the size"):
            if not _WIDTHS[0] <= width <= _WIDTHS[1]:
                name = "interval too narrow" if width < 1 else "interval too wide"
                advice = "Go 1.96 standard errors each way, and count each affected event once."
                raise _wrong(exam, name, advice, answer)
            if abs(abs(low + high) / 2 - abs(estimate)) > error:  # Part 4 marks the sign.
                advice = "The width is right. Centre it on the estimate that part 4 asks for."
                raise _wrong(exam, "interval misplaced", advice, answer)
            exam.give(0, answer)  # The marker of the written case needs these numbers.


def _read_forecasts(exam: Exam, rows: int) -> np.ndarray:
    value = exam.read()
    shape = getattr(value, "shape", None)
    if shape == (rows, 2):
        raise Mistake("wrong shape", "Give only the probability of rain: `[:, 1]`.")
    if shape and shape[0] != rows:
        advice = f"`future` has {rows:,} rows, and you give {shape[0]:,}. Repair its forecasts."
        raise Mistake("wrong shape", advice)
    p = as_array(value, (rows, 1) if shape == (rows, 1) else (rows,)).ravel()
    if not np.all((p >= 0) & (p <= 1)):
        advice = f"Yours go from {p.min():.3g} to {p.max():.3g}. Shift the log-odds instead."
        raise Mistake("not between 0 and 1", advice)
    return p


def _why_short(
    repaired: np.ndarray, raw: np.ndarray, targets: np.ndarray, enough: np.ndarray
) -> str:
    if np.allclose(repaired, raw):
        return "They are the forecaster's own, unchanged."
    if np.isin(repaired, [0, 1]).all():
        return "Give probabilities, not verdicts of 0 or 1."
    if np.any(np.mean((1 - repaired - targets) ** 2, axis=1) <= enough):
        return "You give the probability of a dry day."
    is_similar = np.mean((np.sort(repaired) - np.sort(targets)) ** 2, axis=1) <= enough
    if np.any(is_similar & (enough < np.var(repaired - raw) / 20)):
        return "The values look right, but not their order. Keep the rows of `future` as they came."
    return (
        "Fit a calibrator with few parameters to the affected events, each once, and apply it only "
        "to the affected events of next year. If there is no fault, change nothing."
    )


@lab.part("repair", function="repaired", points=15)
def check_repair(exam: Exam) -> None:
    repaired = _read_forecasts(exam, int(np.sum(_events(exam).year == NEXT_YEAR)))
    if not (evidence := _evidence(exam, "a probability for each row of `future`")):
        return
    raw, (targets, negligible) = evidence.future.forecast, evidence.repairs()
    error, before = (np.mean((p - targets) ** 2, axis=1) for p in (repaired, raw))
    enough = np.maximum(negligible**2, _NEAR**2 * before)
    useless = np.maximum((_FAR * negligible) ** 2, before)
    share = float(np.clip((useless - error) / (useless - enough), 0, 1).max())
    if share > 0:
        distance = f"{error.min() ** 0.5:.3f}"
        exam.give(15 * share, f"your forecasts are {distance} from a repair that the data support")
    with exam.award(0, "is close enough for full marks"):
        if share < 1:
            name = "repair does harm" if all(error > before + 1e-6) else "repair falls short"
            raise Mistake(name, _why_short(repaired, raw, targets, enough))
