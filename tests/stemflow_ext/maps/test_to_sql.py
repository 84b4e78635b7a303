"""The beta map as SQL, evaluated by DuckDB and SQLite."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError

from stemflow_ext.calibration import BetaCalibrator

rng = np.random.default_rng(0)
P = rng.random(2000)
Y = rng.random(2000) < P**2
FITTED = BetaCalibrator().fit(P.round(1), Y)
FORECASTS = [0, 1e-300, 1e-12, 1e-5, 0.004, *P[:20].tolist(), 0.999, 1 - 1e-12, 1]


@pytest.fixture(params=["sqlite3", "duckdb"])
def database(request):
    with closing(pytest.importorskip(request.param).connect(":memory:")) as connection:
        yield connection


def evaluate(database, expression, values, declaration="p DOUBLE"):
    database.execute(f"CREATE TABLE scores ({declaration})")
    database.executemany("INSERT INTO scores VALUES (?)", [[value] for value in values])
    return [row[0] for row in database.execute(f"SELECT {expression} FROM scores").fetchall()]


@pytest.mark.parametrize(
    "fitted",
    [
        FITTED,
        BetaCalibrator().fit(P, ~Y),
        BetaCalibrator(ridge=100, eps=0.01).fit(P, Y),
        BetaCalibrator(ridge=0, eps=1e-300).fit(P, P > 0.5),
    ],
    ids=["exact zeros", "flat", "clipped", "steepest"],
)
def test_sql_gives_what_python_does(database, fitted):
    answers = evaluate(database, fitted.to_sql("p"), FORECASTS)
    np.testing.assert_allclose(answers, fitted.predict(FORECASTS), rtol=1e-12, atol=1e-300)


@pytest.mark.parametrize(
    ("kind", "values"), [("INTEGER", [0, 1]), ("FLOAT", [0.25, 1]), ("DECIMAL(5, 4)", [0, 0.1234])]
)
def test_any_numeric_column_will_do(database, kind, values):
    answers = evaluate(database, FITTED.to_sql("p"), values, f"p {kind}")
    np.testing.assert_allclose(answers, FITTED.predict(values), rtol=1e-12)


def test_null_and_impossible_forecasts_give_null(database):
    assert evaluate(database, FITTED.to_sql("p"), [None, np.nan, -0.1, 35, np.inf]) == [None] * 5


def test_a_columns_name_stays_text(database):
    expression = FITTED.to_sql('risk "score"; -- 2.0')
    answers = evaluate(database, expression, [0.3], '"risk ""score""; -- 2.0" DOUBLE')
    assert answers == pytest.approx(FITTED.predict([0.3]))


def test_text_that_sqlite_imported_from_a_csv_file_is_read_as_numbers():
    with closing(sqlite3.connect(":memory:")) as database:
        answers = evaluate(database, FITTED.to_sql("p"), ["1e-05", "1.0", "", "NA"], "p TEXT")
    assert answers == pytest.approx([*FITTED.predict([1e-5, 1]), None, None])


def test_a_misspelt_column_gives_no_probability_in_sqlite_which_takes_it_for_text():
    with closing(sqlite3.connect(":memory:")) as database:
        assert evaluate(database, FITTED.to_sql("q"), [0.3]) == [None]


def test_nonsense_is_refused():
    with pytest.raises(NotFittedError):
        BetaCalibrator().to_sql("p")
    for column in ("", 3, "p\0"):
        with pytest.raises(ValueError, match="name of a column"):
            FITTED.to_sql(column)
