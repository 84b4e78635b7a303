"""The manual's examples run, and its links lead somewhere."""

import io
import os
import re
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from grader.samples import Edit

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("course/materials/*.md")])


def blocks(page, language):
    text = page.read_text(encoding="utf-8")
    text = re.sub(r"^````.*?^````", "", text, flags=re.DOTALL | re.MULTILINE)  # Quoted Markdown.
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, run_installed, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    result = run_installed(tmp_path / "page.py", cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target in re.findall(r"\]\(([^):#]+)[)#]", prose):
        assert (page.parent / target).exists(), target


def test_the_instructors_guide_leads_from_init_to_a_sheet_of_grades(new_course, tmp_path):
    course = new_course()
    download = io.BytesIO()
    with zipfile.ZipFile(download, "w") as archive:
        archive.writestr("first_11_901_calibration.ipynb", course.solved())
        slip = Edit("brier", "np.mean", "np.sum")
        archive.writestr("second_LATE_12_902_calibration (1).ipynb", course.solved(slip))
        archive.writestr("third_13_903_calibration.ipynb", "{")
    sheet = ["Student,ID,Section,Calibration (7)", "Points Possible,,,100"]
    sheet += [f"Student {number},{number},A," for number in (11, 12, 13)]
    course.root = tmp_path
    for line in "".join(blocks(ROOT / "docs" / "instructor.md", "console")).splitlines():
        command, _, target = line.partition(" > ")
        program, *arguments = shlex.split(command)
        if program == "docker":
            continue  # The same commands follow, in a container.
        if program == "cd":
            course.root /= arguments[0]
            (course.root / "submissions.zip").write_bytes(download.getvalue())
            (course.root / "export.csv").write_text("\n".join(sheet))
        elif arguments[0] == "autograde":
            course.autograde(fresh=True)
        elif program == "nbgrader":
            course.nbgrader(*arguments, fresh=True)
        else:
            argv = [Path(sys.executable).with_name(program), *arguments]
            browser = {"BROWSER": "echo opened %s"}
            printed = subprocess.check_output(argv, cwd=course.root, env=os.environ | browser)
            if arguments[0] == "slides":
                assert re.search(rb"opened file:.*/slides/02-proper-scores.html", printed)
            if target:
                (course.root / target).write_bytes(printed)
    uploaded = (course.root / "upload.csv").read_text().splitlines()[2:]
    assert [row.split(",")[-1] for row in uploaded] == ["100", "96", ""]
    assert "sum instead of mean" in (course.root / "calibration-report.html").read_text("utf-8")
    with zipfile.ZipFile(course.root / "calibration-feedback.zip") as feedback:
        assert len(feedback.namelist()) == 2
    for page in ("papers/all.html", "key/all.html", "handouts/project.html"):
        assert (course.root / "midterm" / page).is_file()
