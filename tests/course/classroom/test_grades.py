import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from grader.standing.status import Verdict


def rows(result):
    return result.stdout.splitlines()


def test_points_per_part_with_every_status(course):
    course.mark("ann", 4, 2.5)
    course.mark("bob", 0, 0, Verdict("marked"))
    course.mark("cy", 4, 0, Verdict("timed out", ["Cell 3 never ended."]))
    course.mark("di", None, None, Verdict("unreadable", ["The file is empty."]))
    course.mark("ed", None, None, Verdict("missing"))
    course.mark("flo", 4, None)
    course.mark("=1+1", 4, 6, Verdict("repaired"))
    course.write("submitted/gus/trees/trees.ipynb")
    course.mark("ida", 4, 6, Verdict("marked"))
    course.write("submitted/ida/trees/trees.ipynb", "changed")
    with course.gradebook() as book:
        book.add_student("hal")
    result = course.run("grades", "trees")
    assert rows(result) == [
        "student,zeta,alpha,total,status",
        "'=1+1,4,6,10,repaired",
        "ann,4,2.5,6.5,marked",
        "bob,0,0,0,marked",
        "cy,4,0,4,timed out",
        "di,,,,unreadable",
        "ed,,,,missing",
        "flo,4,,4,needs manual marks",
        "gus,,,,not marked",
        "hal,,,,missing",
        "ida,,,,not marked",
    ]
    reported = [line.split(":")[0] for line in result.stderr.splitlines()]
    assert reported == ["cy", "di", "ed", "flo", "gus", "hal", "ida"]


def test_manual_marks_extra_credit_and_late_penalties_count(course):
    course.mark("ann", 4, 2)
    with course.gradebook() as book:
        book.find_grade("zeta", "trees", "trees", "ann").manual_score = 0
        book.find_grade("alpha", "trees", "trees", "ann").extra_credit = 1.5
        book.find_submission_notebook("trees", "trees", "ann").late_submission_penalty = 1
        book.db.commit()
    result = course.run("grades", "trees")
    assert rows(result)[1] == "ann,0,3.5,2.5,marked"
    assert "late penalty of 1" in result.stderr


def test_task_cells_and_ids_shared_between_notebooks(course):
    with course.gradebook() as book:
        book.add_notebook("woods", "trees")
        book.add_grade_cell("zeta", "woods", "trees", max_score=1, cell_type="markdown")
        book.add_solution_cell("zeta", "woods", "trees")
        book.add_task_cell("essay", "woods", "trees", max_score=1, cell_type="markdown")
    header = "student,trees/zeta,alpha,woods/zeta,essay,total,status"
    assert rows(course.run("grades", "trees")) == [header]


def test_a_mark_from_before_a_resubmission_is_withheld(course):
    course.collect({"doe_11_501_trees.ipynb": "first"})
    course.mark("doe_11", 4, 6)
    course.mark("ann", 4, 6)
    course.write("autograded/ann/trees/timestamp.txt", "2026-01-01 10:00:00 UTC")
    course.write("submitted/ann/trees/timestamp.txt", "2026-01-02 10:00:00 UTC")
    course.collect({"doe_11_501_trees.ipynb": "first"})
    assert rows(course.run("grades", "trees"))[1:] == ["ann,,,,not marked", "doe_11,4,6,10,marked"]
    course.collect(
        {"doe_11_502_trees.ipynb": nbformat.writes(new_notebook(cells=[new_code_cell("2")]))}
    )
    assert rows(course.run("grades", "trees"))[2] == "doe_11,,,,not marked"


def test_another_labs_moodle_ids_are_not_missing_students(course):
    course.write("source/other/other.ipynb")
    download = course.zip({"Sam Lee_8_assignsubmission_file_/other.ipynb": ""})
    course.run("collect", download, "--lab", "other")
    assert rows(course.run("grades", "trees"))[1:] == []


def test_the_courses_own_configuration_is_followed(course):
    course.mark("ann", 4, 6)
    (course.root / "submitted").rename(course.root / "inbox")
    course.write("inbox/bob/trees/trees.ipynb")
    (course.root / "gradebook.db").rename(course.root / "marks.db")
    with pytest.raises(ValueError, match=r"gradebook\.db is missing"):
        course.run("grades", "trees")
    settings = "c.CourseDirectory.db_url = 'sqlite:///marks.db'\n"
    course.write("nbgrader_config.py", settings + "c.CourseDirectory.submitted_directory = 'inbox'")
    assert rows(course.run("grades", "trees"))[1:] == ["ann,4,6,10,marked", "bob,,,,not marked"]
    with pytest.raises(ValueError, match=r"no lab 'tree'\. It has: trees"):
        course.run("grades", "tree")


def test_totals_equal_plain_nbgraders_from_a_download(course, calcourse, run_installed):
    def notebook(answer):
        def cell(source, **nbgrader):
            flags = {"schema_version": 3, "grade": False, "solution": False, "locked": False}
            return nbformat.v4.new_code_cell(source, metadata={"nbgrader": flags | nbgrader})

        cells = [
            cell(answer, grade_id="answer", solution=True),
            cell("assert x > 0", grade_id="sign", grade=True, points=1),
            cell("assert x == 2", grade_id="value", grade=True, points=3),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        return nbformat.writes(
            nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
        )

    def nbgrader(*arguments):
        run_installed("nbgrader", *arguments, cwd=course.root)

    course.write("source/plain/plain.ipynb", notebook("x = 2"))
    nbgrader("generate_assignment", "plain")
    files = {"müller_11_501_plain-1.ipynb": notebook("x = 1"), "roe_12_502_plain.ipynb": "{"}
    calcourse("collect", course.zip(files), "--lab", "plain", cwd=course.root)
    nbgrader("autograde", "plain")
    assert rows(calcourse("grades", "plain", cwd=course.root)) == [
        "student,sign,value,total,status",
        "müller_11,1,0,1,marked",
        "roe_12,,,,unreadable",
    ]
    with course.gradebook() as book:
        assert book.find_submission("plain", "müller_11").score == 1
