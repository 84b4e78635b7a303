"""The repair and the comparison of two forecasts, in sentences."""

from typing import Any

Result = dict[str, Any]


def on_repair(repair: Result | None, brier: float) -> str:
    """What recalibrating would gain."""
    if repair is None:
        return "There are too few independent cases to try a repair."
    scores = f"from {brier:.4g} to {repair['brier']:.4g}"
    if repair["gain_low"] <= 0:
        finding = "would not help" if repair["gain"] <= 0 else "shows no significant gain"
        return f"A repair {finding}: cross-validated, it takes the Brier score {scores}."
    kind = "A local repair" if repair["method"] == "local" else "A repair"
    share = repair["gain"] / brier
    return f"{kind} would lower the Brier score by {share:.1%}, {scores}, cross-validated."


def on_comparison(first: str, second: str, comparison: Result | None) -> str:
    """Which of two forecasts is better, given the first's score minus the second's."""
    if comparison is None:
        return f"{first} and {second} share too few independent cases to be compared."
    difference, low, high = (comparison[key] for key in ("difference", "low", "high"))
    rows = f"on the {comparison['rows']:,} rows that they share"
    if low == high == 0:
        return f"{first} and {second} score exactly the same {rows}."
    if difference > 0:
        first, second, difference, low, high = second, first, -difference, -high, -low
    size = f"by {-difference:.2g} (interval {-high:.2g} to {-low:.2g}) {rows}"
    if high < 0:
        return f"{first} is better than {second}: its Brier score is lower {size}."
    return f"The data cannot tell whether {first} or {second} is better: {first} leads {size}."
