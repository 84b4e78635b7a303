"""What `check` says to right, mistaken and malformed answers."""

import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from course.teaching import check

KEYS = {
    exercise: key
    for path in files("course.teaching").joinpath("exercises").iterdir()
    for exercise, key in tomllib.loads(path.read_text("utf-8")).items()
}


@pytest.mark.parametrize(
    ("answer", "reply"),
    [
        (1 / 11, "Right."),
        (np.array([0.091]), "Right."),
        (pd.Series([0.091], index=[7]), "Right."),
        (0.05, "Not yet. Divide the odds"),
        ("9.1%", "Give a decimal"),
        (0.1, "If you rounded, give more digits. If not: Those are the odds"),
        (9.1, "Nearly. Give a decimal"),
        (0.7, "Not yet. What does dropping"),
        (float("inf"), "Not yet."),
        (float("nan"), "Your answer is NaN"),
        (None, "Your answer is None"),
        ([0.091, 0.5], "Give one number, not this list"),
        ("a tenth", "Give one number, not this str"),
    ],
)
def test_reply_names_what_is_wrong(answer, reply, capsys):
    check("15.2", answer)
    assert capsys.readouterr().out.startswith(reply)


@pytest.mark.parametrize(
    ("exercise", "rounded"),
    [("1.1", 0.02), ("5.3", 0.18), ("6.2", 0.23), ("7.1", 0.26), ("9.3", 0.04), ("12.3", 1.6)],
)
def test_a_right_answer_rounded_too_far_is_not_called_wrong(exercise, rounded, capsys):
    check(exercise, rounded)
    assert capsys.readouterr().out.startswith("If you rounded, give more digits.")


def test_an_unknown_exercise_is_refused():
    with pytest.raises(ValueError, match=r"no exercise 15\.2\. Name one in quotes"):
        check(15.2, 0.091)


def test_every_listed_mistake_gets_its_own_reply(capsys):
    for exercise, key in KEYS.items():
        assert key["mistakes"], exercise
        for low, high, reply in key["mistakes"]:
            check(exercise, (low + high) / 2)
            assert capsys.readouterr().out.endswith(f" {reply}\n"), exercise
