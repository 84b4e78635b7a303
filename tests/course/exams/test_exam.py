"""`calcourse exam`, as a lecturer and a lone reader use it."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from course.cli import app
from course.exams import PROBLEMS, Template, copy_sources

SECRET = "271828182845904523536028747135266249775"


@pytest.fixture
def exam(tmp_path, monkeypatch):
    """Runs the command in an empty folder, and returns what it printed and the pages."""
    monkeypatch.chdir(tmp_path)

    def run(*options, out="exam", lessons="3"):
        arguments = [
            "exam",
            "--out",
            out,
            *(["--lessons", lessons] if lessons is not None else []),
            *options,
        ]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        folder = tmp_path / out
        pages = {
            f"{page.parent.name}/{page.stem}": page.read_text("utf-8")
            for page in folder.glob("*/*.html")
        }
        return result.output, pages

    return run


def make_course(folder, secret=SECRET):
    (folder / "grading").mkdir(parents=True, exist_ok=True)
    (folder / "grading" / "seed").write_text(secret)


def titles(page):
    return re.findall(r"<h2>\d+\. (.*?) <small>", page)


def test_versions_share_their_problems_and_differ_in_their_numbers(exam):
    printed, pages = exam("--versions", "3", lessons="1-4, 9")
    papers = [pages[f"papers/00{version}"] for version in (1, 2, 3)]
    assert (
        titles(papers[0]) == titles(papers[2]) == titles(pages["key/002"])
        and len(titles(papers[0])) == 5
    )
    codes = [re.search(r"code (\w+)", paper)[1] for paper in papers]
    assert (
        len(set(codes)) == 3
        and re.findall(r"Key to version \d, code (\w+)", pages["key/all"]) == codes
    )
    assert pages["papers/all"].count("Formula sheet") == 3
    assert "Marking scheme" in pages["key/001"] and "Marking scheme" not in pages["papers/all"]
    assert "50 points" in printed and "anyone can make the same papers" in printed


def test_a_course_has_its_own_papers_and_gets_them_again(exam, tmp_path):
    practice = exam()[1]["papers/001"]
    make_course(tmp_path)
    printed, first = exam()
    assert exam()[1] == first and exam("--versions", "2")[1]["papers/001"] == first["papers/001"]
    assert (
        SECRET[:8]
        not in printed + "".join(first.values()) + (tmp_path / "exam/.exam.json").read_text()
    )
    resit = exam("--seed", "1")[1]
    assert "papers/002" not in resit
    make_course(tmp_path, SECRET + "1")
    papers = [practice, first["papers/001"], resit["papers/001"], exam()[1]["papers/001"]]
    assert len({re.search(r"code (\w+)", paper)[1] for paper in papers}) == 4
    assert ["practice paper" in paper for paper in papers] == [True, False, False, False]


def test_the_course_is_also_found_from_the_output_folder(exam, tmp_path):
    make_course(tmp_path / "course")
    assert "secret seed" in exam(out="course/exam")[0]
    with pytest.raises(ValueError, match="Students would get the key"):
        exam(out="course/release/calibration/exam")


def test_a_lecturers_edits_reach_the_pages(exam, tmp_path):
    make_course(tmp_path)
    copy_sources(tmp_path)
    (tmp_path / "exam-problems/03-clusters.md").unlink()
    for name in "exam-problems/03-wilson.md", "materials/project.md":
        (tmp_path / name).write_text(
            (tmp_path / name).read_text("utf-8").replace("# ", "# Our ", 1), "utf-8"
        )
    pages = exam()[1]
    assert titles(pages["papers/all"]) == ["Our One bin of a reliability table"]
    assert "Our Project" in pages["handouts/project"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("## Solution", "## Answer", "of the form that README"),
        ("One bin", "Caf\udce9", "not UTF-8"),
        ("Points: 10", "Points: 12", "states 12 points, but its question has 10"),
        ("<<half>>", "<<halve>>", "'halve' is undefined"),
        ("<% endif %>", "", "syntax error"),
        ("require(", "require(False, ", "none of 2000 draws"),
    ],
)
def test_a_broken_template_is_named_with_its_fault(exam, tmp_path, old, new, cause):
    make_course(tmp_path)
    (tmp_path / "exam-problems").mkdir()
    text = (PROBLEMS / "03-wilson.md").read_text("utf-8")
    (tmp_path / "exam-problems/3-mine.md").write_text(
        text.replace(old, new), "utf-8", "surrogateescape"
    )
    with pytest.raises(ValueError, match=f"3-mine.md.*{cause}"):
        exam()
    assert not (tmp_path / "exam").exists()


def test_invalid_latex_is_quoted_and_a_dollar_sign_can_be_written(exam, tmp_path):
    make_course(tmp_path)
    (tmp_path / "materials").mkdir()
    (tmp_path / "materials/project.md").write_text(r"Take $\left( x$.")
    with pytest.raises(ValueError, match=r"invalid LaTeX in the formula \\left\( x"):
        exam()
    assert not (tmp_path / "exam").exists()
    (tmp_path / "materials/project.md").write_text(r"It costs \$5 or \$6.")
    assert "It costs $5 or $6." in exam()[1]["handouts/project"]


@pytest.mark.parametrize(
    "lessons", ["", "9-1", "one", "1-", "1,,2", "1-999999999999", "0", "18-20"]
)
def test_bad_lessons_are_refused(exam, lessons):
    with pytest.raises(ValueError, match=r"--lessons takes|Lesson 2?0 has no problems"):
        exam(lessons=lessons)


def test_a_changed_key_is_not_overwritten(exam, tmp_path):
    before = exam()[1]
    (tmp_path / "exam/key/001.html").write_text("my notes")
    with pytest.raises(ValueError, match="has been changed"):
        exam("--seed", "1")
    assert (tmp_path / "exam/key/001.html").read_text() == "my notes"
    assert (tmp_path / "exam/papers/001.html").read_text("utf-8") == before["papers/001"]


def test_every_formula_is_typeset_and_no_page_needs_another_file(exam):
    pages = {name: page for name, page in exam()[1].items() if "handouts" in name}
    for first in range(1, 20, 4):
        pages[first] = exam(lessons=f"{first}-{min(first + 3, 19)}")[1]["key/001"]
    for name, page in pages.items():
        assert not re.search(r"\$|\\|\*\*|href=|src=", page), name
    assert BeautifulSoup(pages[1], "html.parser").select("svg polyline")


def test_the_formula_sheet_is_one_page_and_the_notes_about_twelve(exam, browser):
    pages, tab = exam()[1], browser.new_page()
    for name, allowed in ("formulas", [1]), ("notes", range(10, 15)):
        tab.set_content(pages[f"handouts/{name}"])
        for paper in "A4", "Letter":
            assert len(re.findall(rb"/Type /Page\b", tab.pdf(format=paper))) in allowed


def test_spaces_at_the_ends_of_a_templates_lines_change_nothing(tmp_path):
    original = PROBLEMS / "02-proper.md"
    (spaced := tmp_path / original.name).write_text(original.read_text().replace("\n", "  \n"))
    one, other = (Template(path).draw(np.random.default_rng(0)) for path in (original, spaced))
    assert one.question == other.question
