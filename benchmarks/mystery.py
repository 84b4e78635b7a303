"""What a sound method, a neighbour's answers and a fixed answer earn in the lab `mystery`."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from timing import markdown_table

from course.bundled import LABS
from course.lab_data.mystery import YEARS, case_tables
from grader.calls.responder import Responder
from grader.checks import lab_module
from grader.checks.cases import CASES_FILE, CASES_FOLDER, CaseChoice, deal_cases, real_case
from grader.checks.part_result import Examiner
from stemflow_ext.calibration import BetaCalibrator

CASES, SEED = 200, 20270102
LAB = lab_module(LABS / "mystery", "checks").lab
Answers = dict[str, Any]


def touched(table: pd.DataFrame, fault: str, where: Any) -> np.ndarray:
    if fault in ("region", "season"):
        return np.asarray(table[fault] == where)
    return np.asarray(table["year"] >= (where if fault == "drift" else 0))


def diagnose(once: pd.DataFrame) -> tuple[str, Any]:
    """The explanation whose bias is the most standard errors from 0, if that is over four."""
    p = once["forecast"].to_numpy()
    gap, variance = p - once["outcome"].to_numpy(), p * (1 - p)
    suspects = [("base rate", "everywhere"), *(("drift", year) for year in YEARS[1:])]
    suspects += [(kind, name) for kind in ("region", "season") for name in once[kind].unique()]
    weights = {suspect: 1.0 * touched(once, *suspect) for suspect in suspects}
    weights["overconfident", "everywhere"] = np.sign(p - 0.5)  # High too high, and low too low.
    z = {key: abs(w @ gap) / np.sqrt(w**2 @ variance) for key, w in weights.items()}
    return max(z, key=z.get) if max(z.values()) > 4 else ("nothing", "nowhere")


def answer(past: pd.DataFrame, future: pd.DataFrame, diagnosis: Any = None) -> Answers:
    once = past.drop_duplicates(["date", "station"])
    fault, where = diagnosis or diagnose(once)
    rows, ahead = once[touched(once, fault, where)], touched(future, fault, where)
    size, repaired = (
        (rows["forecast"] - rows["outcome"]).mean(),
        future["forecast"].to_numpy(copy=True),
    )
    if fault == "overconfident":
        size = LogisticRegression(C=1e6).fit(logit(rows[["forecast"]]), rows["outcome"]).coef_[0, 0]
    if fault != "nothing":
        repaired[ahead] = (
            BetaCalibrator().fit(rows["forecast"], rows["outcome"]).predict(repaired[ahead])
        )
    return {"events": len(once), "fault": fault, "where": where, "size": size, "repaired": repaired}


def percent(answers: Answers, case: int, source: Path) -> float:
    """Of the automatic points, from the lab's own checks."""
    examiner = Examiner(Responder(answers), 0, source, CaseChoice(case, with_truth=True))
    parts = LAB.parts.values()
    results = [examiner.check(LAB, part, {}) for part in parts]
    assert not any(result.check_failure for result in results)
    return 100 * np.average([r.share for r in results], weights=[part.points for part in parts])


def main(root: Path) -> None:
    (source := root / "source").mkdir()
    arrays, truths = deal_cases(LAB.deal, CASES, "mystery", SEED)
    np.savez(source / CASES_FILE, **arrays)
    (root / CASES_FOLDER).mkdir(parents=True)
    (root / CASES_FOLDER / f"{arrays['truths']}.json").write_text(truths)
    tables = [case_tables(real_case(case + 1, source).given) for case in range(CASES)]
    sound = [answer(*pair) for pair in tables]
    copied = [sound[case - 1] for case in range(CASES)]
    ways = {
        "A sound method: bias by group against its standard error, then a beta map": sound,
        "A neighbour's answers, with the forecasts left alone": [
            theirs | {"repaired": future["forecast"]}
            for theirs, (_, future) in zip(copied, tables, strict=True)
        ],
        "A neighbour's diagnosis, with their code for the count, size and repair run again": [
            answer(*pair, (theirs["fault"], theirs["where"]))
            for theirs, pair in zip(copied, tables, strict=True)
        ],
    }
    for fixed in [
        ("nothing", "nowhere"),
        ("base rate", "everywhere"),
        ("overconfident", "everywhere"),
    ]:
        ways[f'Always "{fixed[0]}", with code that fits it'] = [answer(*t, fixed) for t in tables]
    rows = []
    for name, answers in ways.items():
        marks = np.array([percent(one, case + 1, source) for case, one in enumerate(answers)])
        rows.append([name, f"{marks.mean():.1f}", f"{np.mean(marks >= 90):.1%}"])
    print(markdown_table(["Answers", "Mean, of 100", "At least 90"], rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
