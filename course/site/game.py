"""The front page's game: forecast twenty real storms, and see your own reliability diagram.

Whatever needs Python is worked out here and stored in the page. `static/game.js` plays it.
"""

import json
from datetime import date, timedelta
from pathlib import Path
from string import Template
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

from course.bundled import DATA
from course.data import load_storms
from stemflow_ext.metrics import brier_score
from stemflow_ext.plots import PALETTE

_ROUND_LENGTH, _ROUNDS = 20, 10
_FIRST_TEST_YEAR = 2010
_TRACK_LENGTH = 9


def game_html() -> str:
    """The game's markup, with its storms."""
    return Template(Path(__file__).with_name("game.html").read_text(encoding="utf-8")).substitute(
        PALETTE, coast=(DATA / "atlantic.svg").read_text().strip(), data=json.dumps(_game_data())
    )


def _game_data() -> dict[str, Any]:
    # The forest and the split are lesson 1's.
    storms = load_storms()
    features = storms.columns.drop(["name", "year", "intensifies"])
    is_past = storms["year"] < _FIRST_TEST_YEAR
    train, test = storms[is_past], storms[~is_past]
    forest = RandomForestClassifier(min_samples_leaf=5, random_state=0)
    forest.fit(train[features], train["intensifies"])
    test = test.assign(forest=forest.predict_proba(test[features])[:, 1].round(3))
    base_rate = round(train["intensifies"].mean(), 3)

    y, p = test["intensifies"].to_numpy(), test["forest"].to_numpy()
    base = np.full(len(y), base_rate)
    rng = np.random.default_rng(0)
    rounds = _deal(test, rng)
    # The mean loss of 2,000 simulated games, after each round.
    games = rng.integers(len(y), size=(2000, _ROUNDS, _ROUND_LENGTH))
    forest_scores, base_scores = (
        ((forecasts - y) ** 2)[games].mean(axis=2).cumsum(axis=1) / np.arange(1, _ROUNDS + 1)
        for forecasts in (p, base)
    )
    return {
        "roundLength": _ROUND_LENGTH,
        "baseRate": base_rate,
        "longRun": {"rows": len(y), "forest": brier_score(y, p), "base": brier_score(y, base)},
        "forestRanges": np.quantile(forest_scores, [0.025, 0.975], axis=0).T.tolist(),
        "baseWins": np.mean(base_scores < forest_scores, axis=0).tolist(),
        "storms": [_card(test, row) for row in rounds],
    }


def _deal(test: pd.DataFrame, rng: np.random.Generator) -> list[int]:
    """Rows at random, with no storm twice in one round."""
    dealt: list[int] = []
    for _ in range(_ROUNDS):
        shuffled = test.drop(index=dealt).sample(frac=1, random_state=rng)
        dealt += shuffled.drop_duplicates(["name", "year"]).index[:_ROUND_LENGTH].tolist()
    return dealt


def _card(test: pd.DataFrame, row: int) -> dict[str, Any]:
    (storm,) = test.loc[[row]].to_dict("records")
    so_far = test.loc[:row]
    track = so_far[(so_far["name"] == storm["name"]) & (so_far["year"] == storm["year"])]
    day = date(storm["year"], 1, 1) + timedelta(storm["DOY"] - 1)
    return {
        "name": f"{storm['name']} ({storm['year']})",
        "day": f"{day.day} {day:%B}",
        "track": track[["longitude", "latitude"]].tail(_TRACK_LENGTH).to_numpy().tolist(),
        "wind": storm["wind"],
        "windChange": storm["wind_change_12h"],
        "pressure": storm["pressure"],
        "pressureChange": storm["pressure_change_12h"],
        "forest": storm["forest"],
        "outcome": storm["intensifies"],
    }
