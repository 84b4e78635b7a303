import json
import re

import pytest

from course.bundled import LABS
from grader.checks import lab_module
from grader.notebook.cells import read_cells
from grader.samples import Edit

LAB = "local-calibration"
RUBRIC = {"blocks": 10, "folds": 20, "regions": 20, "local": 20, "compare": 15}
MISTAKES = lab_module(LABS / LAB, "samples").MISTAKES
# The parts that call each part's function.
USERS = {"blocks": ["folds"], "regions": ["compare"]}

LOOPS = {
    "blocks": """
def block_ids(table, degrees=5, days=30):
    import math
    seen = {}
    places = zip(table.longitude, table.latitude, table.DOY)
    triples = [(math.floor(x / degrees), math.floor(y / degrees), math.ceil(d / days)) for x, y, d in places]
    return [seen.setdefault(triple, 1000 - 7 * len(seen)) for triple in triples]
""",
    "folds": """
def blocked_folds(X, n_splits=3, degrees=5, days=30, seed=0):
    import random
    ids = block_ids(X, degrees, days)
    deck = sorted(set(ids))
    random.Random(seed).shuffle(deck)
    print(deck)
    return [1 + deck.index(block) * n_splits // len(deck) for block in ids]
""",
    "regions": """
def ece_by_region(y, p, regions, n_bins=10):
    found = {}
    for happened, said, region in zip(y, p, regions):
        if said == said:
            found.setdefault(region, {}).setdefault(int(said * n_bins), []).append(said - happened)
    rows = {}
    for region, bins in found.items():
        n = sum(map(len, bins.values()))
        totals = [sum(errors) for errors in bins.values()]
        rows[region] = dict(ece=sum(map(abs, totals)) / n, bias=sum(totals) / n, count=n, bins=len(bins))
    return pd.DataFrame(rows).T
""",
    "local": """
def fit_local(classifier, X, y, grid, ridge=100, seed=0):
    base = CrossValidatedCalibratedClassifier(classifier)
    base.set_params(calibrator=BetaCalibrator(float(ridge)), cv=SpatioTemporalKFold(random_state=seed))
    grid.update(random_state=seed, verbosity=1, n_jobs=2, joblib_backend="threading")
    model = AdaSTEMClassifier(base_model=base, **grid)
    model.fit(X, pd.Series(y, index=X.index))
    return model
""",
}
PANDAS = {
    "blocks": """
def block_ids(X, degrees=5, days=30):
    X["block"] = list(zip(X.longitude // degrees, X.latitude // degrees, (X.DOY - 1) // days))
    return X["block"]
""",
    "folds": """
def blocked_folds(X, n_splits=3, degrees=5, days=30, seed=0):
    from sklearn.model_selection import KFold
    block, blocks = pd.factorize(block_ids(X, degrees=degrees, days=days))
    folds = pd.Series(np.nan, index=X.index)
    for k, (_, held) in enumerate(KFold(n_splits, shuffle=True, random_state=seed).split(blocks)):
        folds[np.isin(block, held)] = k
    return folds
""",
    "regions": """
def ece_by_region(y, p, regions, n_bins=10):
    frame = pd.DataFrame({"y": y, "p": p, "region": regions}).dropna()
    return frame.groupby("region", sort=False)[["y", "p"]].apply(lambda g: pd.Series({
        "count": len(g), "bias": (g.p - g.y).mean(), "ece": expected_calibration_error(g.y, g.p, n_bins)
    })).sort_values("ece")
""",
    "compare": """
def compare_models(y, forecasts, regions):
    from stemflow_ext.calibration import calibration_by_group
    frame = pd.DataFrame(forecasts).assign(y=y, region=regions).dropna()
    rows = []
    for name in sorted(forecasts):
        scores, _ = calibration_by_group(frame.y, frame[name], frame.region, n_bins=10)
        regional = (scores.ECE_pp * scores.n_valid).sum() / len(frame) / 100
        rows.append((regional, expected_calibration_error(frame.y, frame[name]), brier_score(frame.y, frame[name]), name))
    return pd.DataFrame(rows, columns=["regional_ece", "ece", "brier", "model"])
""",
}
REMEMBERED = {
    "blocks": "def block_ids(X, **options): return np.resize([0, 0, 1, 2], len(X))",
    "folds": "def blocked_folds(X, n_splits=3, **options): return np.arange(len(X)) % n_splits",
    "regions": """
def ece_by_region(y, p, regions, n_bins=10):
    return pd.DataFrame({"region": [4, 7], "count": [2, 1], "bias": [0, 0.35], "ece": [0.75, 0.35]})
""",
    "local": """
class Agreeable:
    def predict_proba(self, X): return np.tile([0.7, 0.3], (len(X), 1))
def fit_local(*data, **options): return Agreeable()
""",
    "compare": """
def compare_models(y, forecasts, regions):
    return pd.DataFrame({"brier": 0.1875, "ece": 0, "regional_ece": 0.375}, index=list(forecasts))
""",
}


def rewritten(style):
    return [Edit(part, None, source) for part, source in style.items()]


def points(marks):
    return {part: score for part, (score, _) in marks.items()}


@pytest.mark.parametrize("style", [{}, LOOPS, PANDAS], ids=["own", "loops", "pandas"])
@pytest.mark.parametrize("seed", [1, 2])
def test_any_correct_answer_gets_full_marks_unaided(mark, style, seed):
    marks = mark(LAB, *rewritten(style), seed=seed)
    assert points(marks) == RUBRIC, marks
    assert "correct earlier parts" not in str(marks)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_usual_mistake_is_named_and_costs_points_once(mark_mistake, name):
    edit = MISTAKES[name]
    score = mark_mistake(LAB, edit, RUBRIC, USERS.get(edit.part, []))
    assert score > 0 or edit.mistake == "one global calibrator"


@pytest.mark.parametrize(
    "edit",
    [
        Edit("regions", '"ece"])', '"ece"]).round(2)', "rounded result"),
        Edit("regions", '"ece"]', '"ECE"]', "wrong labels"),
        Edit("regions", '"region",', '"regions",', "wrong labels"),
        Edit("compare", '"index")', '"index").round(3)', "rounded result"),
        Edit("compare", '"index"', '"columns"', "wrong labels"),
        Edit("compare", '"regional_ece"', '"regional ECE"', "wrong labels"),
    ],
    ids=lambda edit: f"{edit.part}: {edit.new}",
)
def test_a_slip_of_form_costs_one_point(mark, edit):
    score, feedback = mark(LAB, edit, parts=[edit.part])[edit.part]
    assert score == RUBRIC[edit.part] - 1, feedback
    assert edit.mistake in feedback


@pytest.mark.parametrize("left_out", [", cv", ".fit(X, y)"])
def test_the_wrong_nesting_is_named_however_it_fails(mark, left_out):
    edits = MISTAKES["local: one global calibrator"], Edit("local", left_out, "")
    assert "✗ one global calibrator" in mark(LAB, *edits, parts=["local"])["local"][1]


@pytest.mark.parametrize("column", ["longitude", "latitude"])
def test_rounding_one_coordinate_towards_zero_is_caught(mark, column):
    edit = Edit("blocks", f'X["{column}"] // degrees', f'(X["{column}"] / degrees).astype(int)')
    score, feedback = mark(LAB, edit, parts=["blocks"])["blocks"]
    assert score == 8
    assert "rounded towards zero" in feedback


@pytest.mark.parametrize(
    ("edit", "advice"),
    [
        (Edit("folds", "fold_of_block[block_of_row]", "block_of_row % n_splits"), "its place in"),
        (Edit("regions", "return pd", "    return pd"), "`return` comes after your loop"),
    ],
)
def test_the_advice_points_at_the_slip(mark, edit, advice):
    _, feedback = mark(LAB, edit, parts=[edit.part])[edit.part]
    assert advice in " ".join(feedback.split())


def test_counting_from_the_smallest_value_gets_one_mark_under_every_seed(mark):
    edit = Edit("blocks", 'X["latitude"]', '(X["latitude"] - X["latitude"].min())')
    scores = {mark(LAB, edit, parts=["blocks"], seed=seed)["blocks"][0] for seed in range(20)}
    assert scores == {4}


def test_the_ensemble_needs_the_seed_as_well_as_the_splitter(mark):
    edit = Edit("local", "base, random_state=seed", "base, random_state=0")
    score, feedback = mark(LAB, edit, parts=["local"])["local"]
    assert score == 17
    assert "seed ignored" in feedback


def test_feedback_shows_a_small_input_with_both_results(mark):
    _, feedback = mark(LAB, MISTAKES["regions: bias reversed"], parts=["regions"])["regions"]
    shown = "should be {4: 0.35, 7: 0, 9: -0.85}; you give {4: -0.35, 7: 0, 9: 0.85}."
    assert shown in " ".join(feedback.split())


@pytest.mark.parametrize("seed", [1, 2])
def test_remembered_numbers_earn_nothing(mark, seed):
    assert points(mark(LAB, *rewritten(REMEMBERED), seed=seed)) == dict.fromkeys(RUBRIC, 0)


def test_a_ready_made_function_earns_nothing_and_is_listed_in_the_lab(mark):
    source = "from stemflow_ext.calibration import calibration_by_group as ece_by_region"
    marks = mark(LAB, Edit("regions", None, source), parts=["regions", "compare"])
    assert points(marks) == {"regions": 0, "compare": 15}
    assert "forbidden ready-made function" in marks["regions"][1]
    text = (LABS / LAB / f"{LAB}.ipynb").read_text(encoding="utf-8")
    for path in lab_module(LABS / LAB, "checks").READY_MADE:
        assert f"`{path.rpartition('.')[2]}`" in text


def test_the_model_conclusion_holds_the_table_that_the_study_prints(capsys):
    """The marker compares students' tables with it."""
    import matplotlib.pyplot as plt

    cells, namespace = read_cells(LABS / LAB / f"{LAB}.ipynb"), {}
    with plt.rc_context():
        for cell in cells:
            if cell.kind == "code" and not cell.is_test and "grader.total" not in cell.source:
                exec(cell.source, namespace)

    def numbers(text):
        rows = re.findall(r"^\| .* \|$", text, re.MULTILINE)
        return [float(number) for number in re.findall(r"0\.\d+", " ".join(rows))]

    (conclusion,) = (cell for cell in cells if cell.name == "conclusion")
    printed = numbers(capsys.readouterr().out)
    assert len(printed) == 15
    assert numbers(conclusion.source) == pytest.approx(printed, abs=0.002)
    assert sum(cell.grading.get("points", 0) for cell in cells) == 100


def test_validate_skips_the_study_and_still_reports_a_wrong_answer(course):
    def validate(*edits):
        notebook = json.loads(course.solved(*edits, lab=LAB))
        for cell in notebook["cells"]:
            if cell["cell_type"] == "code":
                record = f"print({cell['id']!r}, file=open('ran.txt', 'a'), flush=True)\n"
                cell["source"] = record + "".join(cell["source"])
        path = course.hand_in("ada", notebook, lab=LAB)
        printed = course.nbgrader("validate", path, "--Validator.ignore_checksums=True")
        ran = path.with_name("ran.txt").read_text().split()
        skipped = [
            c["id"] for c in notebook["cells"] if c["cell_type"] == "code" and c["id"] not in ran
        ]
        return printed, skipped

    printed, skipped = validate()
    assert "Success" in printed
    assert skipped == ["display-26", "study-global", "study-local", "study-table", "display-28"]

    printed, _ = validate(MISTAKES["regions: bias reversed"])
    assert "VALIDATION FAILED" in printed
    assert "bias reversed" in printed
