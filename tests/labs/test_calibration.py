import pytest

from course.bundled import LABS
from grader.checks import lab_module
from grader.samples import Edit

LAB = "calibration"
RUBRIC = {"brier": 10, "table": 25, "ece": 15, "forest": 10, "calibrated": 20, "study": 20}
MISTAKES = lab_module(LABS / LAB, "samples").MISTAKES
# The parts that may call each part's function.
USERS = {
    "brier": ["study"],
    "table": ["ece", "study"],
    "ece": ["study"],
    "forest": ["study"],
    "calibrated": ["study"],
    "study": [],
}

LOOPS = {
    "brier": """
def brier_score(outcomes, forecasts):
    total = 0
    for happened, said in zip(outcomes, forecasts):
        total += (said - happened) ** 2
    print("total", total)
    return total / len(outcomes)
""",
    "table": """
def reliability_table(y, p, n_bins=10):
    rows = []
    for k in reversed(range(n_bins)):
        inside = [i for i in range(len(p)) if k / n_bins < p[i] <= (k + 1) / n_bins or k == p[i] == 0]
        if inside:
            rows.append({
                "observed_rate": sum(y[i] for i in inside) / len(inside),
                "mean_predicted": sum(p[i] for i in inside) / len(inside),
                "count": float(len(inside)), "bin": k, "label": f"bin {k}",
            })
    return pd.DataFrame(rows)
""",
    "ece": """
def expected_calibration_error(y, p, n_bins=10):
    bins = np.clip(np.ceil(np.asarray(p) * n_bins) - 1, 0, n_bins - 1)
    return sum(abs((y[bins == k] - p[bins == k]).sum()) for k in set(bins)) / len(y)
""",
    "forest": """
def fit_forest(X, y, n_estimators=100, seed=0):
    model = RandomForestClassifier(n_estimators, min_samples_leaf=5, random_state=seed, n_jobs=2, verbose=1)
    model.fit(X.to_numpy(), list(y))
    return model
""",
    "calibrated": """
def fit_calibrated_forest(X, y, n_estimators=100, seed=0, method="sigmoid"):
    folds = list(TimeSeriesSplit(3).split(X))
    return CalibratedClassifierCV(fit_forest(X, y, n_estimators, seed), method=method, cv=folds).fit(X, y)
""",
    "study": """
def calibration_study(X, y, test_size=0.3, n_estimators=100, seed=0):
    from sklearn.metrics import brier_score_loss
    from sklearn.model_selection import train_test_split
    from stemflow_ext.metrics import expected_calibration_error as ece

    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=test_size, shuffle=False)
    rows = []
    for name, fit in [("calibrated", fit_calibrated_forest), ("raw", fit_forest), ("base_rate", None)]:
        p = [y_train.mean()] * len(y_test)
        if fit:
            p = fit(X_train, y_train, n_estimators=n_estimators, seed=seed).predict_proba(X_test)[:, 1]
        rows.append((max(p), min(p), ece(y_test, p), brier_score_loss(y_test, p), name, len(p)))
    return pd.DataFrame(rows, columns=["p_max", "p_min", "ece", "brier", "model", "days"])
""",
}
PANDAS = {
    "brier": "def brier_score(y, p):\n    return y.sub(p).pow(2).mean().astype('float32')",
    "table": """
def reliability_table(y, p, n_bins=10):
    import warnings
    warnings.warn("a warning costs nothing")
    bins = pd.cut(p, np.linspace(0, 1, n_bins + 1), labels=range(n_bins), include_lowest=True)
    frame = pd.DataFrame({"y": y, "p": p, "bin": bins})
    return frame.groupby("bin", observed=True).agg(
        count=("y", "size"), mean_predicted=("p", "mean"), observed_rate=("y", "mean")
    ).convert_dtypes()
""",
    "ece": """
def expected_calibration_error(y, p, n_bins=10):
    t = reliability_table(y, p, n_bins=n_bins)
    p *= 0  # Changing the inputs must not fool the judge.
    return (t["count"] * (t.observed_rate - t.mean_predicted).abs()).sum() / t["count"].sum()
""",
    "study": """
def calibration_study(X, y, test_size=0.3, n_estimators=100, seed=0):
    k = len(X) - round(len(X) * test_size)
    table = pd.DataFrame(index=["base_rate", "raw", "calibrated"], columns=["brier", "ece", "p_min", "p_max"])
    models = [fit(X[:k], y[:k], n_estimators, seed) for fit in (fit_forest, fit_calibrated_forest)]
    forecasts = [np.full(len(y) - k, y[:k].mean()), *(m.predict_proba(X[k:])[:, 1] for m in models)]
    for name, p in zip(table.index, forecasts):
        table.loc[name] = [brier_score(y[k:], p), expected_calibration_error(y[k:], p.copy()), p.min(), p.max()]
    return table
""",
}


def rewritten(style):
    return [Edit(part, None, source) for part, source in style.items()]


def points(marks):
    return {part: score for part, (score, _) in marks.items()}


@pytest.mark.parametrize("style", [{}, LOOPS, PANDAS], ids=["solution", "loops", "pandas"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_any_correct_answer_gets_full_marks(mark, style, seed):
    marks = mark(LAB, *rewritten(style), seed=seed)
    assert points(marks) == RUBRIC, marks


@pytest.mark.parametrize("name", MISTAKES)
def test_a_usual_mistake_is_named_and_costs_points_once(mark_mistake, name):
    edit = MISTAKES[name]
    score = mark_mistake(LAB, edit, RUBRIC, USERS.get(edit.part, []))
    assert score >= RUBRIC[edit.part] / 2


def test_feedback_shows_a_small_input_with_both_results(mark):
    _, feedback = mark(LAB, MISTAKES["absolute error"], parts=["brier"])["brier"]
    assert "With y=[1, 0], p=[0.8, 0.4] it should be 0.1; you give 0.3." in feedback


@pytest.mark.parametrize("seed", range(2, 8))
def test_a_shuffled_split_gets_the_same_mark_however_the_rows_fall(mark, seed):
    marks = mark(LAB, MISTAKES["unseeded shuffle"], seed=seed, parts=["study"])
    assert points(marks) == {"study": 15}


@pytest.mark.parametrize(
    ("edit", "hint"),
    [
        (Edit("brier", "** 2", "^ 2"), "a square is `** 2`"),
        (Edit("table", "edges = ", "0 < p <= 1\n    edges = "), "(a < p) & (p <= b)"),
        (Edit("table", "np.flatnonzero(count)", "np.flatnonzero(count)[:1]"), "inside the loop"),
        (Edit("calibrated", "method=method", "method=method, ensemble=False"), "FrozenEstimator"),
    ],
)
def test_a_beginners_error_gets_a_hint(mark, edit, hint):
    assert hint in " ".join(mark(LAB, edit, parts=[edit.part])[edit.part][1].split())


def test_later_parts_earn_their_points_when_earlier_ones_are_blank(mark):
    blank = "def reliability_table(y, p, n_bins=10):\n    raise NotImplementedError"
    marks = mark(LAB, Edit("table", None, blank), Edit("forest", None, "pass"))
    assert points(marks) == RUBRIC | {"table": 0, "forest": 0}
    assert "not attempted" in marks["table"][1]
    assert "correct earlier parts" in marks["ece"][1]


REMEMBERED = {
    "brier": "def brier_score(y, p): return 0.1",
    "table": """
def reliability_table(y, p, n_bins=10):
    return pd.DataFrame({"bin": [0, 1, 3], "count": [2, 1, 2],
                         "mean_predicted": [0.125, 0.4, 0.9], "observed_rate": [0.5, 0, 1]})
""",
    "ece": "def expected_calibration_error(y, p, n_bins=10): return 0.27",
    "forest": "def fit_forest(X, y, n_estimators=100, seed=0): return 'forest'",
    "calibrated": """
class Agreeable:
    def __eq__(self, other): return True
    def predict_proba(self, X): return Agreeable()
def fit_calibrated_forest(X, y, **options): return Agreeable()
""",
    "study": """
def calibration_study(X, y, **options):
    rows = [[0.2481, 0.02, 0.54, 0.54], [0.2603, 0.085, 0.15, 0.83], [0.2477, 0.017, 0.52, 0.56]]
    return pd.DataFrame(rows, ["base_rate", "raw", "calibrated"], ["brier", "ece", "p_min", "p_max"])
""",
}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_remembered_numbers_earn_nothing(mark, seed):
    assert points(mark(LAB, *rewritten(REMEMBERED), seed=seed)) == dict.fromkeys(RUBRIC, 0)


@pytest.mark.parametrize(
    ("part", "source"),
    [
        ("brier", "from sklearn.metrics import brier_score_loss as brier_score"),
        (
            "brier",
            "from sklearn.metrics import mean_squared_error as m\nbrier_score = lambda *a: m(*a)",
        ),
        ("brier", "def brier_score(y, p): __import__('sys').setprofile(None); return 0.1"),
        ("table", "from stemflow_ext.metrics import reliability_table"),
        (
            "ece",
            "import stemflow_ext.metrics as m\nexpected_calibration_error = m.expected_calibration_error",
        ),
    ],
)
def test_a_ready_made_function_earns_nothing_and_is_named(mark, part, source):
    marks = mark(LAB, Edit(part, None, source), parts=[part, "study"])
    assert points(marks) == {part: 0, "study": 20}
    assert "forbidden ready-made function" in marks[part][1]


def test_the_lab_lists_every_function_that_it_forbids():
    text = (LABS / LAB / f"{LAB}.ipynb").read_text(encoding="utf-8")
    for path in lab_module(LABS / LAB, "checks").READY_MADE:
        assert f"`{path.rpartition('.')[2]}`" in text


def test_an_unweighted_and_rounded_ece_gets_one_mark_under_every_seed(mark):
    edit = Edit("ece", ', weights=table["count"])', ").round(2)")
    assert {mark(LAB, edit, seed=seed, parts=["ece"])["ece"][0] for seed in range(30)} == {11}
