"""What a course folder has stored keeps opening."""

import hashlib

import pytest

from grader.standing.status import Verdict
from tests.grader.verdicts import read_verdicts

FORMAT_1 = """{
 "format": 1,
 "record": {"status": "timed out", "notes": ["Cell 3 was stopped."], "needs_person": true,
            "mistakes": {"brier": ["absolute error"]}, "feedback": {"brier": "5 of 10 points"},
            "outdated": false},
 "terms_digest": "any", "submitted": "submitted/s/lab", "submitted_digest": "SUBMITTED",
 "output": "autograded/s/lab/lab.ipynb", "output_digest": "OUTPUT", "late_penalty": null
}"""


def store(root, text):
    notebook = hashlib.sha256(b"{}").hexdigest()
    folder = hashlib.sha256(f'[["lab.ipynb", "{notebook}"]]'.encode()).hexdigest()
    for path, content in {
        "submitted/s/lab/lab.ipynb": "{}",
        "autograded/s/lab/lab.ipynb": "{}",
        "grading/records/lab/s/lab.json": text.replace("SUBMITTED", folder).replace(
            "OUTPUT", notebook
        ),
    }.items():
        (root / path).parent.mkdir(parents=True)
        (root / path).write_text(content)


def test_a_record_of_format_1_opens_whole(tmp_path):
    store(tmp_path, FORMAT_1)
    assert read_verdicts(tmp_path, "lab")["s"] == Verdict(
        "timed out",
        notes=["Cell 3 was stopped."],
        doubts=["*"],
        mistakes={"brier": ["absolute error"]},
        feedback={"brier": "5 of 10 points"},
    )


@pytest.mark.parametrize(("version", "cause"), [("4", "later release"), ("", "damaged")])
def test_a_record_that_cannot_be_read_says_why(tmp_path, version, cause):
    store(tmp_path, FORMAT_1.replace('"format": 1', f'"format": {version}'))
    with pytest.raises(ValueError, match=cause):
        read_verdicts(tmp_path, "lab")
