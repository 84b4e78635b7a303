"""`generate_assignment`, once a lab has been marked."""

import csv
import json

from nbgrader.converters import GenerateAssignment

DONE = ("marked", 8.5)


def released(term):
    folder = term.root / "release" / "hw"
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def cells_in_gradebook(term):
    return [
        set(term.sql(query))
        for query in [
            "SELECT name, kernelspec FROM notebook",
            "SELECT name, cell_type, locked, source, checksum FROM source_cell",
            """SELECT name, type, g.max_score, g.cell_type, t.max_score, t.cell_type, s.id IS NULL
            FROM base_cell c LEFT JOIN grade_cells g USING (id) LEFT JOIN task_cells t USING (id)
            LEFT JOIN solution_cells s ON s.id = c.id""",
        ]
    ]


def test_release_and_gradebook_equal_plain_nbgraders(new_term):
    ours, plain = new_term(), new_term()
    plain.configure("del c.GenerateAssignment['exporter_class']")
    for term in (ours, plain):
        term.write("source/hw/data/table.csv", "1")
        term.find("doubles")["source"] += "\n### BEGIN HIDDEN TESTS\nassert 1\n### END HIDDEN TESTS"
        term.cells[2:4] = [
            term.cell("given", "x = 1", locked=True),
            term.cell(
                "essay", "Draw it.", "markdown", task=True, locked=True, grade=False, points=5
            ),
        ]
        term.release()

    def without_ids(term):
        files = released(term)
        notebook = json.loads(files.pop("hw.ipynb"))
        return files, [cell | {"id": ""} for cell in notebook["cells"]]

    assert (
        GenerateAssignment(config=plain._parent().config).exporter_class.__name__
        == "NotebookExporter"
    )
    assert cells_in_gradebook(ours) == cells_in_gradebook(plain)
    assert without_ids(ours) == without_ids(plain)


def test_a_cell_added_after_marking_is_marked_for_everyone(marked):
    marked.hand_in("bob_12", double="def double(x): return 4", why=None)
    marked.autograde()
    marked.write("release/hw/handout.pdf", "mine")
    marked.cells.insert(2, marked.cell("zero", "assert double(0) == 0", points=5))
    assert "handout.pdf" in marked.release()
    assert released(marked)["handout.pdf"] == b"mine"
    assert marked.sheet() == {"ann_11": None, "bob_12": None}
    assert "hw: 2 marked" in marked.autograde()
    assert marked.sheet() == {"ann_11": 13.5, "bob_12": 6}
    assert marked.calcourse("grades", "hw").stdout.startswith("student,doubles,zero,halves,why,")


def test_a_removed_cell_leaves_the_total_and_its_hand_marks_are_kept_in_a_file(marked):
    marked.sql("UPDATE comment SET manual_comment = 'Good.'")
    marked.cells.pop()
    assert "removed-hand-marks.csv" in marked.release()
    assert marked.standing() == ("not marked", None)
    marked.autograde()
    assert marked.standing() == ("marked", 6)
    kept = (marked.root / "grading/records/hw/removed-hand-marks.csv").read_text().splitlines()
    assert list(csv.reader(kept))[1:] == [
        ["ann_11", "hw", "why", "2.5", "", ""],
        ["ann_11", "hw", "why", "", "", "Good."],
    ]
    assert marked.sql("SELECT count(*) FROM grade") == [(2,)]


def test_a_renamed_cell_keeps_its_hand_marks(marked):
    marked.find("why")["metadata"]["nbgrader"]["grade_id"] = "reason"
    assert "why is now called reason" in marked.release()
    marked.autograde()
    assert marked.standing() == DONE
    assert marked.column("manual_score")["reason"] == 2.5


def test_a_notebook_can_be_added_and_removed(marked):
    marked.save_source("second", [marked.cell("two", "assert True", points=1)])
    marked.release()
    assert marked.standing() == ("not marked", None)
    marked.write("submitted/ann_11/hw/second.ipynb", released(marked)["second.ipynb"].decode())
    marked.autograde()
    assert marked.standing() == ("marked", 9.5)
    marked.release(notebook_id="second")
    assert marked.standing() == ("marked", 9.5)
    (marked.root / "source/hw/second.ipynb").unlink()
    marked.release()
    assert list(released(marked)) == ["hw.ipynb"]
    assert marked.standing() == DONE


def test_a_release_that_fails_changes_nothing(marked):
    marked.write("release/hw/handout.pdf", "mine")
    before = released(marked), cells_in_gradebook(marked)
    marked.set_points("doubles", 1)
    marked.save_source("second", [marked.cell("twice", "1", points=1)] * 2)
    assert "hw was not released" in marked.release(succeeds=False)
    assert (released(marked), cells_in_gradebook(marked)) == before
    assert not list(marked.root.rglob(".releasing*"))
    assert marked.standing() == DONE


def test_a_file_taken_out_of_the_source_leaves_the_release(term):
    secret = term.write("source/hw/key/answers.txt", "4")
    term.release()
    assert "key/answers.txt" in released(term)
    secret.unlink()
    assert "Skipping" in term.release(force=False)
    term.release()
    assert list(released(term)) == ["hw.ipynb"]


def test_the_hooks_see_the_real_release(term):
    term.configure(f"""
from pathlib import Path
def copy(name):
    root = Path({str(term.root)!r})
    return lambda **_: (root / name).write_bytes((root / "release/hw/hw.ipynb").read_bytes())
c.GenerateAssignment.pre_convert_hook = copy("before")
c.GenerateAssignment.post_convert_hook = copy("after")
""")
    before = released(term)["hw.ipynb"]
    term.set_points("doubles", 1)
    term.release()
    assert (term.root / "before").read_bytes() == before
    assert (term.root / "after").read_bytes() == released(term)["hw.ipynb"] != before


def test_a_cell_that_is_removed_and_put_back_is_marked_anew(marked):
    written = marked.cells.pop()
    marked.release()
    marked.cells.append(written)
    marked.release()
    assert marked.standing() == ("not marked", None)
    marked.autograde()
    marked.mark_by_hand("why", 1)
    marked.autograde(force=True)
    assert marked.standing() == ("marked", 7)


def test_the_check_of_the_solution_follows_the_courses_settings(term):
    term.find("double")["source"] = "def double(x): return x"
    assert "your own solution" not in term.release()
    term.configure("c.SolutionCheck.enabled = True")
    assert "your own solution gets 0 of 4 points for doubles" in term.release()
