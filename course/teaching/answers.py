"""Check the answer to a lesson's exercise, in Python or in a box that needs no kernel."""

import html
import json
import math
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from IPython.display import display

from course.teaching.display import KEEP_KEYS

_AS_A_DECIMAL = "Give a decimal, such as 0.25 for 25%."
# In a notebook that is not yet trusted, JupyterLab removes the style, so only the hint is shown.
# JupyterLab cancels what Enter would do in any field of a cell, so the box submits by itself.
# The field takes text because a browser's number field drops the comma of "0,021" without warning.
_ANSWER_BOX = r"""<div class="course-check">
<style>.course-check > form {{ display: block !important; margin-bottom: 0.5em; }}</style>
<form style="display:none" data-replies="{replies}"
 oninput="this.querySelector('output').value = ''" onsubmit="
event.preventDefault();
const typed = this.querySelector('input').value.trim().replace('−', '-');
const answer = Number(typed.replace(',', '.') || NaN);
const say = (reply) => this.querySelector('output').value = reply;
if (typed.endsWith('%')) say('{as_a_decimal}');
else if (!Number.isFinite(answer)) say('Type one number, such as 0.25 or 1500.');
else if (/^[-+]?[1-9]\d?\d?,\d\d\d$/.test(typed))
  say('Do you mean ' + typed.replace(',', '') + ' or ' + answer + '? Type it without a comma.');
else say(JSON.parse(this.dataset.replies).find(
  ([low, high]) => (low ?? answer) <= answer && answer <= (high ?? answer))[2]);">
<label>Your answer <input type="text" required autocomplete="off" style="width:7em"
 data-lm-suppress-shortcuts onkeydown="{keep_keys}
if (event.key === 'Enter') {{ event.preventDefault(); this.form.requestSubmit(); }}"></label>
<button>Check</button>
<output style="display:block;margin-top:0.4em"></output>
</form>
<details><summary>Hint</summary>{hint}</details>
</div>"""


def check(exercise: str, answer: Any = ...) -> None:
    """Say whether `answer` is right and, if it is a usual mistake, which.

    Parameters
    ----------
    exercise : str
        The lesson's number and the exercise's, such as "3.1".
    answer : float
        One number. Until there is one, this shows a box to type it in, and a folded hint.

    Examples
    --------
    >>> check("3.3", 1537)
    Right.
    """
    keys: dict[str, Any] = {}
    for path in Path(__file__).with_name("exercises").glob("*.toml"):
        keys |= tomllib.loads(path.read_text(encoding="utf-8"))
    if exercise not in keys:
        raise ValueError(f"There is no exercise {exercise!r}. Name one in quotes, such as '3.1'.")
    key = keys[exercise]
    if answer is ...:
        box = _ANSWER_BOX.format(
            replies=html.escape(json.dumps(_replies(key))),
            hint=html.escape(key["hint"]),
            as_a_decimal=_AS_A_DECIMAL,
            keep_keys=KEEP_KEYS,
        )
        display({"text/plain": "Not answered yet.", "text/html": box}, raw=True)
    else:
        print(_reply(key, answer))


def _reply(key: dict[str, Any], answer: Any) -> str:
    if answer is None:
        return "Your answer is None. Does a function lack its `return`?"
    if isinstance(answer, str) and answer.strip().endswith("%"):
        return _AS_A_DECIMAL
    try:
        number = float(np.asarray(answer, dtype=float).item())
    except (TypeError, ValueError):
        return f"Give one number, not this {type(answer).__name__}."
    if math.isnan(number):
        return "Your answer is NaN. Look for a missing value, or the mean of no rows."
    return next(
        reply
        for low, high, reply in _replies(key)
        if (low is None or low <= number) and (high is None or number <= high)
    )


def _replies(key: dict[str, Any]) -> list[tuple[float | None, float | None, str]]:
    """Ranges of answers, each with its reply. The first that fits counts; None is no limit."""
    low, high = key["right"]
    replies: list[tuple[float | None, float | None, str]] = [(low, high, "Right.")]
    for rounded in sorted({round((low + high) / 2, digits) for digits in (1, 2, 3)}):
        if rounded and not low <= rounded <= high:
            # The right answer, rounded too far, can look like one of the mistakes.
            alike = [
                f" If not: {why}" for start, end, why in key["mistakes"] if start <= rounded <= end
            ]
            replies.append(
                (rounded, rounded, "".join(["If you rounded, give more digits.", *alike[:1]]))
            )
    replies += [(start, end, f"Not yet. {why}") for start, end, why in key["mistakes"]]
    if 0 < low < high < 1:
        replies.append((100 * low, 100 * high, f"Nearly. {_AS_A_DECIMAL}"))
    return [*replies, (None, None, f"Not yet. {key['hint']}")]
