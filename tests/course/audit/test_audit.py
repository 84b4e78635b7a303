import json
import re
import shutil
import textwrap

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy.special import expit
from scipy.stats import ttest_rel
from sklearn.metrics import log_loss, roc_auc_score

from course.audit import AuditSettings, Columns, read_survey, run_audit, storm_survey
from course.audit.code import model_code
from course.audit.compare import HeldOutForecasts
from course.audit.design import choose_hold_out
from course.audit.models import BASE_RATE, MODELS
from course.audit.verdict import answers, reach_verdict


def observations(n=1200):
    rng = np.random.default_rng(0)
    dates = pd.to_datetime({"year": rng.integers(2001, 2021, n), "month": 6, "day": 1})
    dates += pd.to_timedelta(rng.integers(0, 20, n), unit="D")
    depth = rng.normal(size=n).round(2)
    return pd.DataFrame(
        {
            "longitude": rng.uniform(-70, -60, n).round(4),
            "latitude": rng.uniform(40, 50, n).round(4),
            "DOY": dates.dt.day_of_year,
            "year": dates.dt.year,
            "depth": depth,
            "<b>habitat": rng.choice(["wood", "field"], n),
            "y": (rng.random(n) < expit(depth - 1)).astype(int),
        }
    ), dates


CLEAN, DATES = observations()


@pytest.fixture
def read(tmp_path):
    def read(table, **columns):
        path = tmp_path / "table.csv"
        path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        return read_survey(path, Columns(**columns))

    return read


@pytest.fixture(scope="module")
def audited(calcourse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    CLEAN.to_csv(folder / "fish.csv", index=False)
    (folder / "out").mkdir()
    (folder / "out" / "notes.txt").write_text("mine")
    small = ["--members", 1, "--window", 366, "--cell-size", 30, "--jobs", 1, "--model", "all"]
    run = calcourse("audit", "fish.csv", "--out", "out", *small, cwd=folder, fresh=True)
    assert run.returncode == 0, run.stderr
    return folder / "out", run


def test_every_model_is_scored_on_the_same_whole_years(audited):
    out, _ = audited
    predictions = pd.read_csv(out / "predictions.csv", index_col="line")
    years = json.loads((out / "audit.json").read_text())["held_out_years"]
    held = CLEAN[CLEAN["year"].isin(years)]
    assert len(years) == 5
    assert predictions.index.tolist() == (held.index + 2).tolist()
    assert predictions["outcome"].tolist() == held["y"].tolist()
    assert predictions["year"].tolist() == held["year"].tolist()
    common = predictions.dropna()
    scores = pd.read_csv(out / "scores.csv", index_col="model")
    assert scores.index.tolist() == list(MODELS)
    for model, row in scores.iterrows():
        assert row["n"] == len(common)
        assert row["log_loss"] == pytest.approx(log_loss(common["outcome"], common[model]))
        assert row["AUC"] == pytest.approx(roc_auc_score(common["outcome"], common[model]))


def test_calibration_is_found_to_help_an_overfitted_model(audited):
    out, run = audited
    table = pd.read_csv(out / "differences.csv", index_col=["model", "reference", "metric"])
    scores = pd.read_csv(out / "scores.csv", index_col="model")["log_loss"]
    row = table.loc["local_beta_tuned", "local_beta", "log_loss"]
    assert row["difference"] == pytest.approx(scores["local_beta_tuned"] - scores["local_beta"])
    assert "Does one global map help AdaSTEM? Yes: -" in run.stdout
    assert "Warning" not in run.stderr


def test_the_verdict_comes_first_and_the_page_links_to_the_files(audited):
    out, run = audited
    assert run.stdout.startswith("Use ")
    assert "Intervals are for these fitted models over many other years" in run.stdout
    page = BeautifulSoup((out / "index.html").read_text(), "html.parser")
    assert page.p.text == run.stdout.splitlines()[0]
    linked = [link["href"] for link in page.find_all("a")]
    assert {"scores.csv", "raw/calibration_diagnostics.png"} <= set(linked)
    assert all((out / name).is_file() for name in linked)
    assert set(pd.read_csv(out / "differences.csv")["metric"]) == {"log_loss", "Brier"}


def test_the_page_holds_the_scores_and_keeps_column_names_as_text(audited):
    out, _ = audited
    html = (out / "index.html").read_text()
    assert f"{pd.read_csv(out / 'scores.csv')['log_loss'][0]:.4f}" in html
    year, rows = next(iter(pd.read_csv(out / "predictions.csv").dropna().groupby("year")))
    assert f"<td>{year}</td><td>{len(rows)}</td><td>{rows['outcome'].mean():.1%}</td>" in html
    assert "&lt;b&gt;habitat" in html
    assert "<b>" not in html
    assert html.count("data:image/png") == 2
    assert re.search(r"Stixels of .{1,5}Local beta.{1,5} by status: \d+ calibrated", html)


def test_the_folder_holds_the_recorded_files_and_the_users_own(audited):
    out, _ = audited
    files = {path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()}
    recorded = json.loads((out / "audit.json").read_text())["files"]
    assert files == {*recorded, "audit.json", "notes.txt"}
    assert "local_beta/stixel_calibration_overlay.pdf" in files
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["scores.csv", "raw/calibration_bins.csv", "audit.json"])
def test_a_changed_file_stops_the_next_audit_before_it_fits(audited, read, tmp_path, name):
    out = shutil.copytree(audited[0], tmp_path / "out")
    (out / name).write_text("my edits")
    told = []
    with pytest.raises(ValueError, match=r"(changed since|not written by) `calcourse audit`"):
        run_audit(read(CLEAN), AuditSettings(members=1, models=["raw"]), out, told.append)
    assert ((out / name).read_text(), told) == ("my edits", [])


def run_code(code, survey, lines):
    """The forecasts for these lines of the file, by code that is fitted on the others."""
    held = survey.X.index.isin(lines)
    given = {"X": survey.X[~held], "y": survey.y[~held], "X_new": survey.X[held]}
    if survey.years is not None:
        given["years"] = survey.years[~held]
    exec(code, given)
    return given["p"]


@pytest.mark.parametrize("model", MODELS)
def test_each_models_code_gives_the_forecasts_that_were_scored(audited, read, model):
    out, _ = audited
    scored = pd.read_csv(out / "predictions.csv", index_col="line")[model]
    code = model_code(model, json.loads((out / "audit.json").read_text())["grid"], "years")
    assert run_code(code, read(CLEAN), scored.index) == pytest.approx(scored, abs=1e-6, nan_ok=True)


def test_a_chosen_model_replaces_an_earlier_audit_and_its_printed_code_runs(
    audited, read, tmp_path
):
    out, survey = shutil.copytree(audited[0], tmp_path / "out"), read(CLEAN.drop(columns="year"))
    text = run_audit(survey, AuditSettings(models=["shared_global_map"], jobs=1), out, print)
    code = BeautifulSoup((out / "index.html").read_text(), "html.parser").pre.text
    assert textwrap.indent(code, "    ") in text
    scored = pd.read_csv(out / "predictions.csv", index_col="line")
    assert scored.columns[-2:].tolist() == ["outcome", "shared_global_map"]
    assert run_code(code, survey, scored.index) == pytest.approx(scored.iloc[:, -1], abs=1e-6)
    assert not list(out.glob("raw/*"))


def test_by_default_no_adastem_is_fitted_and_a_stage_without_corrections_is_named(read, tmp_path):
    text = run_audit(read(CLEAN), AuditSettings(jobs=1), tmp_path, print)
    assert pd.read_csv(tmp_path / "scores.csv")["model"].tolist() == list(MODELS)[:4]
    assert "'Shared + local maps' applied no local correction" in text
    assert "anything? No: 'Shared + local maps' applied no correction" in text
    assert "earned its cost" not in text


def titled_with_empty_rows(table):
    lines = table.to_csv(index=False).splitlines()
    return "\n".join(["Trawl survey", "", *lines[:9], ",,,,,,", "", *lines[9:]])


UNDATED = CLEAN.drop(columns=["DOY", "year"])


@pytest.mark.parametrize(
    "table",
    [
        CLEAN.to_csv(index=False, sep=";", decimal=","),
        CLEAN.to_csv(sep="\t"),
        titled_with_empty_rows(CLEAN),
        CLEAN.rename(columns={"longitude": "Lon", "latitude": "LAT", "y": "Presence"}),
        CLEAN.assign(y=np.where(CLEAN["y"], "TRUE", "FALSE")),
        CLEAN.replace({"wood": "Wood "}),
        UNDATED.assign(Date=DATES.dt.strftime("%d/%m/%Y")),
        UNDATED.assign(sampled=DATES.dt.strftime("%Y-%m-%d 06:30")),
        UNDATED.assign(Year=DATES.dt.year, Month=DATES.dt.month, Day=DATES.dt.day),
        UNDATED.assign(year=DATES.dt.year, mo=DATES.dt.month, day=DATES.dt.day),
        UNDATED.assign(yr=DATES.dt.year, month=DATES.dt.strftime("%B"), dd=DATES.dt.day),
        CLEAN.drop(columns="year").assign(date=DATES),
        CLEAN.assign(site_id=CLEAN.index % 9, X=CLEAN.index, remark=CLEAN.index.map("r{}".format)),
    ],
    ids=lambda _: "",
)
def test_tables_as_people_save_them_read_like_the_clean_one(read, table):
    survey, clean = read(table), read(CLEAN)
    pd.testing.assert_frame_equal(survey.X.reset_index(drop=True), clean.X.reset_index(drop=True))
    assert (survey.y.tolist(), survey.years.tolist()) == (CLEAN.y.tolist(), CLEAN.year.tolist())
    assert survey.predictors == ["depth", "<b>habitat"]


def test_incomplete_rows_are_dropped_by_line_but_gaps_in_predictors_stay(read):
    table = CLEAN.astype({"y": float})
    table.loc[3, "y"] = table.loc[5, "latitude"] = table.loc[7, "depth"] = np.nan
    survey = read(table)
    assert (len(survey.y), survey.X["x1"].isna().sum()) == (1198, 1)
    assert "2 of 1,200 rows (lines 5, 7)" in survey.notes[1]


def test_longitudes_across_the_antimeridian_become_neighbours(read):
    east = CLEAN["longitude"] + 245
    survey = read(CLEAN.assign(longitude=east.where(east <= 180, east - 360)))
    assert survey.X["longitude"].to_numpy() == pytest.approx(east)


def test_a_month_can_be_named_and_strong_predictors_are_no_leak(read):
    strong = CLEAN["y"] * 2.5 + np.random.default_rng(0).normal(size=len(CLEAN))
    table = UNDATED.assign(year=DATES.dt.year, Monat=6, Tag=DATES.dt.day, strong=strong)
    survey = read(table, month="Monat", day="Tag")
    assert survey.X["DOY"].tolist() == CLEAN["DOY"].tolist()
    assert survey.predictors == ["depth", "<b>habitat", "strong"]


def test_columns_can_be_named(read):
    table = CLEAN.set_axis(["east", "north", "t", "season", "depth", "cover", "fish"], axis=1)
    names = {"longitude": "EAST", "latitude": "north", "day": "t", "year": "season"}
    table["north"] *= 1000
    assert read(table, outcome="fish", ignored=["Cover"], **names).predictors == ["depth"]
    assert read(table, outcome="fish", predictors=["cover"], **names).predictors == ["cover"]


@pytest.mark.parametrize(
    ("table", "columns", "message"),
    [
        (CLEAN.rename(columns={"y": "fish"}), {}, "with --outcome. Its columns are longitude"),
        (CLEAN.assign(detected=1), {}, "could be 'y' or 'detected'"),
        (UNDATED, {}, "with --day"),
        (CLEAN.assign(count=CLEAN.y * 3), {}, "'count' gives the outcome away"),
        (CLEAN.assign(kg=CLEAN.depth.where(CLEAN.y == 1)), {}, "'kg' gives the outcome away"),
        (CLEAN.assign(fate=np.where(CLEAN.y, "kept", "none seen")), {}, "gives the outcome away"),
        (CLEAN.assign(count=CLEAN.y.mask(CLEAN.index < 9, 0)), {}, "'count' .* in 1,19. of 1,200"),
        (CLEAN.assign(gap=CLEAN.depth / 99 - CLEAN.y.mask(CLEAN.index < 9, 1)), {}, "'gap' gives"),
        (CLEAN.assign(count=CLEAN.y * (CLEAN.index % 4)), {}, "'count' gives the outcome away"),
        (UNDATED.assign(Monat=6, day=DATES.dt.day), {}, "day of the month.* --month"),
        (UNDATED.assign(Tag=DATES.dt.day), {"day": "Tag"}, "day of the month.* --month"),
        (UNDATED.assign(month="Juin", day=DATES.dt.day), {}, "line 2 .* no date"),
        (CLEAN, {"predictors": ["y"]}, "not a --predictor"),
        (CLEAN, {"latitude": "longitude"}, "named for two roles"),
        (CLEAN.assign(DOY=CLEAN.DOY.mask(CLEAN.index == 4, 999)), {}, "line 6 has a 'DOY' outside"),
        (CLEAN.assign(latitude=CLEAN.latitude.mask(CLEAN.index == 4, -999)), {}, "line 6 .* 90"),
        (UNDATED.assign(month=6, day=CLEAN.index % 31 + 1), {}, "line 32 .* no date"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_table_is_refused_with_its_cure(read, table, columns, message):
    with pytest.raises(ValueError, match=message):
        read(table, **columns)


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (CLEAN[:399], {}, "needs 400 rows"),
        (CLEAN.assign(y=0), {}, "have 0 events"),
        (CLEAN, {"test_years": [1999]}, "No row is from 1999"),
        (CLEAN, {"test_years": [2005], "hold_out": "blocks"}, "cannot go with"),
        (CLEAN.drop(columns="year"), {"hold_out": "years"}, "--year"),
        (CLEAN.assign(longitude=1, latitude=2, DOY=3), {"test_years": [2005]}, "too few places"),
        (CLEAN, {"cell_size": 0.5, "window": 5, "models": ["raw"]}, "cover only 0%"),
        (CLEAN, {"cell_size": -1, "models": ["raw"]}, "--cell-size must be above 0"),
        (CLEAN, {"models": ["forest"]}, "--model takes one_model, .* not 'forest'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_audit_that_cannot_work_writes_nothing(read, tmp_path, table, settings, message):
    with pytest.raises(ValueError, match=message):
        run_audit(read(table), AuditSettings(members=1, **settings), tmp_path / "out", print)
    assert not (tmp_path / "out").exists()


def test_without_years_repeated_visits_stay_on_one_side(read):
    survey = read(pd.concat([CLEAN, CLEAN]).drop(columns="year"))
    is_test = choose_hold_out(survey, AuditSettings()).is_test
    assert is_test[:1200].tolist() == is_test[1200:].tolist()
    assert is_test.mean() == pytest.approx(0.25, abs=0.05)


def test_storms_are_the_default_and_the_year_is_no_predictor():
    survey = storm_survey()
    assert survey.X.shape == (16_402, 9)
    assert not {"year", "name", "intensifies"} & set(survey.predictors)


@pytest.mark.parametrize(("years", "held"), [(2, 0), (3, 0), (4, 2), (8, 4), (12, 5), (40, 10)])
def test_intervals_rest_on_whole_years_wherever_they_speak_of_other_years(read, years, held):
    survey = read(CLEAN.assign(year=2000 + CLEAN.index % years))
    hold_out = choose_hold_out(survey, AuditSettings())
    assert len(hold_out.years) == held
    assert ("over many other years" in hold_out.scope()) == bool(held)
    if held:
        pairs = set(zip(hold_out.test_units, survey.years[hold_out.is_test], strict=True))
        assert len(pairs) == held


def test_one_held_out_year_speaks_for_itself_alone(read):
    assert "days in 2005" in choose_hold_out(read(CLEAN), AuditSettings(test_years=[2005])).scope()


def contest(**noise):
    """Each model forecasts the truth, plus noise of the given size (by default, the same 0.5)."""
    rng = np.random.default_rng(0)
    truth, shared = rng.normal(size=(2, 12_000))
    p = {name: expit(truth + noise.get(name, 0.5) * shared) for name in MODELS}
    y = rng.random(12_000) < expit(truth)
    return HeldOutForecasts(y, np.arange(12_000) % 6, p | {BASE_RATE: np.full(12_000, 0.5)})


def test_an_interval_is_students_t_over_the_units():
    """With equal units the jackknife of a mean is the paired t interval of the units' means."""
    rows = contest(raw=1)
    means = [
        pd.Series((rows.p[m] - rows.y) ** 2).groupby(rows.units).mean() for m in ("shared", "raw")
    ]
    found = rows.compare("shared", "raw", "Brier")
    assert [found.low, found.high] == pytest.approx(
        ttest_rel(*means).confidence_interval(), rel=0.02
    )


@pytest.mark.parametrize(
    ("noise", "model", "words"),
    [
        ({}, "one_model", "applied no local correction"),
        ({"shared": 0.1, "shared_local_maps": 0.09}, "shared", "did not earn its cost"),
        ({"local_beta": 0.1, "local_beta_tuned": 0.09}, "local_beta", "season, earned its cost"),
        ({"shared_global_map": 0.9, "local_beta": 0.6}, "one_model", "did not earn its cost"),
        (dict.fromkeys(MODELS, 2), "one_model", "Beware"),
    ],
)
def test_the_verdict_is_the_cheapest_model_that_is_not_clearly_beaten(noise, model, words):
    verdict = reach_verdict(contest(**noise))
    assert verdict.model == model
    assert words in " ".join(verdict.sentences)


def test_a_lead_that_one_year_gave_is_reported_but_wins_nothing():
    rows = contest()
    rows.p["shared"] = np.where(rows.units == 0, 0.1 + 0.8 * rows.y, rows.p["shared"])
    verdict = reach_verdict(rows)
    assert verdict.sentences[0].startswith("Use 'One global model', as there is no clear winner")
    assert "'Shared model' costs more" in verdict.sentences[-1]


def test_a_stage_without_corrections_gets_no_credit_and_hides_no_other_models_gain():
    noise = {"raw": 2, "global_map": 1, "local_beta": 0.4, "local_beta_tuned": 0.45}
    verdict = reach_verdict(contest(shared_global_map=0.3, shared_local_maps=0.3, **noise))
    assert verdict.model == "shared_global_map"
    assert verdict.sentences[1] == (
        "'Shared + local maps' applied no local correction, so its forecasts are those of "
        "'Shared + global map'."
    )
    assert "'Local beta' changed the log loss by +" in verdict.sentences[2]


def test_local_maps_get_no_credit_for_undoing_a_harmful_global_map():
    rows = contest(shared_global_map=1, shared_local_maps=0.7)
    answer = next(a for a in answers(rows) if a.question.text == "Do local maps add anything?")
    assert rows.compare("shared_local_maps", "shared_global_map").verdict == "better"
    assert answer.text.startswith("No, worse")
    assert answer.text.endswith("against 'Shared model'.")
