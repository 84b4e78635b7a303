import stat
import zipfile

import pytest

from course.classroom import collect

CANVAS = "doejane_11_501_trees.ipynb"


def test_canvas(course):
    result = course.collect(
        {
            CANVAS: "jane",
            "doejane_11_502_2024_1_notes.txt": "notes",
            "müllerjörg_LATE_12_503_trees-1.ipynb": "jörg",
            "LATE_anon_a1B2c_504_trees (1).ipynb": "anon",
            "李明_13_text.html": "typed",
            "__MACOSX/._doejane_11_501_trees.ipynb": "litter",
            ".DS_Store": "litter",
            "readme.txt": "stray",
        }
    )
    assert course.submitted() == {
        "doejane_11/trees/trees.ipynb": "jane",
        "doejane_11/trees/2024_1_notes.txt": "notes",
        "müllerjörg_12/trees/trees.ipynb": "jörg",
        "anon_a1B2c/trees/trees (1).ipynb": "anon",
        "李明_13/trees/text.html": "typed",
    }
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "Skipped 'readme.txt': it names no student.",
        "anon_a1B2c is flagged late.",
        "müllerjörg_12 is flagged late.",
        "李明_13 handed in no notebook, only 'text.html'.",
        "Canvas submissions: 4 new. Next: nbgrader autograde trees",
    ]


@pytest.mark.parametrize("ending", ["_file_/", "_file/", "_file_", "_file_\\"])
@pytest.mark.parametrize("wrapper", ["", "Unpacked and zipped again/"])
def test_moodle(course, wrapper, ending):
    names = {"Zoe\u0308 O'Neil_7": "zoë", "Sam Lee_8": "one", "Sam Lee_9": "another"}
    course.collect({f"{wrapper}{k}_assignsubmission{ending}t.ipynb": v for k, v in names.items()})
    assert course.submitted() == {
        "Zoë_O_Neil_7/trees/t.ipynb": "zoë",
        "Sam_Lee_8/trees/t.ipynb": "one",
        "Sam_Lee_9/trees/t.ipynb": "another",
    }


def test_utf8_names_need_no_flag(course):
    path = course.zip({"mXXller_12_503_trees.ipynb": "work"})
    path.write_bytes(path.read_bytes().replace(b"XX", "ü".encode()))
    course.run("collect", path, "--lab", "trees")
    assert course.submitted() == {"müller_12/trees/trees.ipynb": "work"}


def test_the_later_upload_in_one_zip_counts(course):
    result = course.collect({"doejane_11_1000_trees-2.ipynb": "later", CANVAS: "earlier"})
    assert course.submitted() == {"doejane_11/trees/trees.ipynb": "later"}
    assert "the later one is filed" in result.stdout


def test_numbered_notebooks_of_the_lab_keep_their_names(course):
    course.write("source/trees/trees-2.ipynb")
    course.collect({CANVAS: "one", "doejane_11_502_trees-2-1.ipynb": "two"})
    assert course.submitted() == {
        "doejane_11/trees/trees.ipynb": "one",
        "doejane_11/trees/trees-2.ipynb": "two",
    }


def test_a_resubmission_replaces_the_files_and_keeps_the_earlier_ones(course):
    course.collect({CANVAS: "first"})
    assert "1 resubmitted" in course.collect({"roejane_11_600_final.ipynb": "second"}).stdout
    assert "a later submission already" in course.collect({CANVAS: "first"}).stdout
    assert course.submitted() == {"doejane_11/trees/final.ipynb": "second"}
    assert (course.root / "submitted/doejane_11/.trees.1/trees.ipynb").read_text() == "first"


def test_collecting_again_keeps_the_instructors_repairs(course):
    course.collect({CANVAS: "broken"})
    course.write("submitted/doejane_11/trees/trees.ipynb", "repaired")
    assert "1 unchanged" in course.collect({CANVAS: "broken"}).stdout
    assert course.submitted() == {"doejane_11/trees/trees.ipynb": "repaired"}


def test_nothing_is_written_outside_submitted(course):
    folder = "Sam Lee_8_assignsubmission_file_/"
    link = zipfile.ZipInfo(folder + "link.ipynb")
    link.external_attr = stat.S_IFLNK << 16
    skipped = [folder + "../../../out.py", folder + "/out.py", "../" + folder + "out.py", link]
    skipped += [folder + "timestamp.txt"]
    path = course.zip({folder + "data/t.ipynb": "work"} | dict.fromkeys(skipped, "x"))
    before = set(course.root.parent.rglob("*"))
    assert course.run("collect", path, "--lab", "trees").stdout.count("Skipped") == 5
    created = set(course.root.parent.rglob("*")) - before
    assert all(one.is_relative_to(course.root / "submitted") for one in created)
    assert course.submitted() == {"Sam_Lee_8/trees/data/t.ipynb": "work"}


def test_one_bad_submission_costs_only_that_student(course, monkeypatch):
    monkeypatch.setattr(collect, "MAX_SUBMISSION_MEGABYTES", 1)
    stored = zipfile.ZipInfo("damaged_13_503_trees.ipynb")
    files = {"big_12_502_trees.ipynb": "0" * 2_000_000, stored: "INTACT", CANVAS: "jane"}
    path = course.zip(files | {f"long_14_504_{'n' * 300}.ipynb": "work"})
    path.write_bytes(path.read_bytes().replace(b"INTACT", b"BROKEN"))
    result = course.run("collect", path, "--lab", "trees")
    assert result.exit_code == 1
    assert "big_12 was not collected: the files are too large" in result.stdout
    assert "3 failed, 1 new" in result.stdout
    assert course.submitted() == {"doejane_11/trees/trees.ipynb": "jane"}


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_MEGABYTES", "MAX_FILES"])
def test_an_oversized_archive_is_refused_whole(course, monkeypatch, limit):
    monkeypatch.setattr(collect, limit, 1)
    with pytest.raises(ValueError, match="too large"):
        course.collect({CANVAS: "jane", "big_12_502_trees.ipynb": "0" * 2_000_000})
    assert not (course.root / "submitted").exists()


def test_wrong_arguments_are_named(course):
    with pytest.raises(ValueError, match="holds no Canvas or Moodle submissions"):
        course.collect({"holiday.jpg": ""})
    with pytest.raises(ValueError, match="not a whole zip"):
        course.run("collect", course.write("x.zip", "text"), "--lab", "trees")
    with pytest.raises(ValueError, match=r"no lab '\.\./x'. It has: trees"):
        course.run("collect", course.zip({CANVAS: ""}), "--lab", "../x")
    course.root /= "source"
    with pytest.raises(ValueError, match="not a course folder"):
        course.collect({CANVAS: ""})
