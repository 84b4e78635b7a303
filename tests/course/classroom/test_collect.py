import io
import json
import stat
import zipfile

import pytest

from course.classroom import unpacking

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
    monkeypatch.setattr(unpacking, "MAX_SUBMISSION_MEGABYTES", 1)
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
    monkeypatch.setattr(unpacking, limit, 1)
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


@pytest.mark.parametrize(
    "expected",
    [
        {"team_7_21_511_trees.ipynb": "team_7_21/trees/trees.ipynb"},
        {"team_7_LATE_21_511_trees.ipynb": "team_7_21/trees/trees.ipynb"},
        {"team_7_21_text.html": "team_7_21/trees/text.html"},
        {"7_21_511_trees.ipynb": "7_21/trees/trees.ipynb"},
        {"doe_4011_90501_20270042_trees.ipynb": "doe_4011/trees/20270042_trees.ipynb"},
        {"doe_11_501_01_roots.ipynb": "doe_11/trees/01_roots.ipynb"},
        {
            "lab_101_4021_90511_trees.ipynb": "lab_101_4021/trees/trees.ipynb",
            "lab_102_4022_90512_trees.ipynb": "lab_102_4022/trees/trees.ipynb",
        },
        {
            "team_7_21_511_trees.ipynb": "team_7_21/trees/trees.ipynb",
            "doe_11_502_20270042_trees.ipynb": "doe_11/trees/20270042_trees.ipynb",
            "roe_12_503_trees.ipynb": "roe_12/trees/trees.ipynb",
        },
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_numbers_in_canvas_group_names_and_in_file_names(course, expected):
    course.write("source/trees/01_roots.ipynb")
    course.collect({name: name for name in expected})
    assert course.submitted() == {filed: name for name, filed in expected.items()}


def test_canvas_numbers_every_file_that_is_uploaded_again(course):
    for given in ["util.py", "part-1.csv", "table.csv.gz"]:
        course.write(f"source/trees/{given}")
    filed_as = {
        "trees-1.ipynb": ["trees.ipynb"],
        "util-1-2.py": ["util.py"],
        "part-1-1.csv": ["part-1.csv"],
        "table-0a1b2c3d-0000-4000-8000-0123456789ab.csv.gz": ["table.csv.gz"],
        "mine-3.py": ["mine-3.py", "mine.py"],
        "fig-1.png": ["fig-1.png"],
        "fig-2.png": ["fig-2.png"],
        "notes-2027.txt": ["notes-2027.txt"],
        "timestamp-1.txt": ["timestamp-1.txt"],
    }
    course.collect({f"doe_11_{n}_{name}": name for n, name in enumerate(filed_as, 500)})
    assert course.submitted() == {
        f"doe_11/trees/{filed}": name for name, names in filed_as.items() for filed in names
    }


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(content := io.BytesIO(), "w", method) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


@pytest.mark.parametrize("name", ["doe_11_501_work.ZIP", "doe_11_assignsubmission_file/work.zip"])
@pytest.mark.parametrize("wrapper", ["", "my lab/"])
def test_a_students_own_zip_is_opened(course, name, wrapper):
    files = {"trees.ipynb": "work", "data/x.csv": "1", "timestamp.txt": "", ".git/HEAD": ""}
    download = {name: zipped({wrapper + k: v for k, v in files.items()} | {"__MACOSX/._x": ""})}
    assert "which is skipped" in course.collect(download).stdout
    assert course.submitted() == {
        "doe_11/trees/trees.ipynb": "work",
        "doe_11/trees/data/x.csv": "1",
    }
    assert "1 unchanged" in course.collect(download).stdout


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"not a zip", "not a zip"),
        (zipped({"trees.ipynb": "0" * 2_000_000}), "too large"),
        (zipped({f"{n}.ipynb": "" for n in range(11)}), "over 10 files"),
        (zipped({"trees.ipynb": ""}, zipfile.ZIP_BZIP2), "compression"),
        (zipped({"a.py": "", "trees.ipynb": "GOOD"}, 0).replace(b"GOOD", b"BAD!"), "CRC"),
        (zipped({"../../trees.ipynb": ""}), "unsafe"),
        (zipped({"data.csv": ""}), "no notebook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_cannot_be_opened_is_filed_as_it_is(course, monkeypatch, content, reason):
    monkeypatch.setattr(unpacking, "MAX_SUBMISSION_MEGABYTES", 1)
    monkeypatch.setattr(unpacking, "MAX_SUBMISSION_FILES", 10)
    assert reason in course.collect({"doe_11_501_work.zip": content}).stdout
    assert [path.name for path in (course.root / "submitted/doe_11/trees").iterdir()] == [
        "work.zip"
    ]


def test_a_backup_beside_the_notebook_stays_zipped(course):
    course.collect({CANVAS: "final", "doejane_11_502_old.zip": zipped({"old.ipynb": "draft"})})
    filed = {path.name for path in (course.root / "submitted/doejane_11/trees").iterdir()}
    assert filed == {"trees.ipynb", "old.zip"}


def notebook(title, name="answer"):
    answer = {"cell_type": "code", "source": "", "metadata": {"nbgrader": {"grade_id": name}}}
    return json.dumps({"cells": [{"cell_type": "markdown", "source": [title]}, answer]})


@pytest.fixture
def two_labs(course):
    course.write("source/trees/trees.ipynb", notebook("# Trees"))
    course.write("source/woods/woods.ipynb", notebook("# Woods"))
    return course


def test_another_labs_download_is_refused_whole(two_labs):
    two_labs.collect({CANVAS: notebook("# Trees")})
    before = set(two_labs.root.rglob("*"))
    woods = {f"{who}_601_trees.ipynb": notebook("# Woods") for who in ["doejane_11", "roe_12"]}
    with pytest.raises(ValueError, match=r"2 of the 3 .* for woods, not trees\. Pass --lab woods"):
        two_labs.collect(woods | {"poe_13_603_trees.ipynb": notebook("# Trees")})
    with pytest.raises(ValueError, match="that this course does not have"):
        two_labs.collect({"doejane_11_601_hw.ipynb": notebook("# Rivers", "flow")})
    assert set(two_labs.root.rglob("*")) == before


def test_one_students_wrong_notebook_is_filed_and_named(two_labs):
    result = two_labs.collect(
        {CANVAS: notebook("# Trees"), "roe_12_5_x.ipynb": notebook("# Woods")}
    )
    assert "roe_12 seems to have handed in work for woods" in result.stdout
    assert "2 new" in result.stdout


def test_a_download_filed_by_mistake_does_not_block_the_right_one(two_labs):
    wrong = two_labs.zip({"doejane_11_601_woods.ipynb": notebook("# Woods")})
    two_labs.run("collect", wrong, "--lab", "trees", "--force")
    assert "1 resubmitted" in two_labs.collect({CANVAS: notebook("# Trees")}).stdout
    assert two_labs.submitted() == {"doejane_11/trees/trees.ipynb": notebook("# Trees")}


def test_formgrader_gets_names_and_keeps_the_instructors(course):
    with course.gradebook() as book:
        book.add_student("roe_12", first_name="Sam", last_name="Roe")
        book.add_student("poe_13")
    course.collect({f"{who}_9_trees.ipynb": "" for who in ["doe_11", "roe_12", "poe_13"]})
    with course.gradebook() as book:
        names = {(student.last_name, student.first_name) for student in book.students}
    assert names == {("doe", ""), ("Roe", "Sam"), ("poe", "")}


@pytest.mark.parametrize("step", ["shutil.copyfileobj", "course.classroom.collect.write_receipt"])
def test_ctrl_c_leaves_the_earlier_submission_and_nothing_else(course, monkeypatch, step):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    course.collect({CANVAS: "first"})
    before = set(course.root.rglob("*"))
    monkeypatch.setattr(step, interrupt)
    assert course.collect({"doejane_11_600_trees.ipynb": "second"}).exit_code == 130
    assert set(course.root.rglob("*")) == before
    assert course.submitted() == {"doejane_11/trees/trees.ipynb": "first"}


def moodle(*owners, content):
    return {f"{owner}_assignsubmission_file/t.ipynb": content for owner in owners}


@pytest.mark.parametrize(
    ("first", "second", "filed"),
    [
        (["Ann Lee_7"], ["Bo Chen_7"], {"Ann_Lee_7": "1", "Bo_Chen_7": "2"}),
        (["Team A_7"], ["Team B_7"], {"Team_A_7": "1", "Team_B_7": "2"}),
        (["Ann Lee_7"], ["Lee Ann J._7"], {"Ann_Lee_7": "2"}),
        (["Participant_7"], ["Ann Lee_7"], {"Participant_7": "2"}),
        (["Deltagare_7", "Deltagare_8"], ["Ann Lee_7"], {"Deltagare_7": "2", "Deltagare_8": "1"}),
    ],
)
def test_a_moodle_number_needs_the_name_to_agree(course, first, second, filed):
    course.collect(moodle(*first, content="1"))
    printed = course.collect(moodle(*second, content="2")).stdout
    assert course.submitted() == {f"{who}/trees/t.ipynb": text for who, text in filed.items()}
    assert ("but another name" in printed) == (len(filed) > len(first))
    assert "1 unchanged" in course.collect(moodle(*second, content="2")).stdout


def test_two_names_with_one_moodle_number_in_one_zip_stay_apart(course):
    course.collect(moodle("Ann_7", content="1") | moodle("Bo_7", content="2"))
    assert course.submitted() == {"Ann_7/trees/t.ipynb": "1", "Bo_7/trees/t.ipynb": "2"}


@pytest.mark.parametrize(
    ("downloads", "filed"),
    [
        ([["red_21_511"], ["red_22_511"]], {"red_21": "511"}),
        ([["red_21_511"], ["red_22_511"], ["red_21_600"]], {"red_21": "600"}),
        ([["team7_21_511"], ["team7_22_600"]], {"team7_21": "600"}),
        ([["team7_21_600"], ["team7_22_511"]], {"team7_21": "600"}),
        ([["team7_21_511"], ["team8_22_600"]], {"team7_21": "511", "team8_22": "600"}),
        ([["leesam_21_511"], ["leesam_22_600"]], {"leesam_21": "511", "leesam_22": "600"}),
        ([["a1_21_511"], ["a1_21_511", "a1_22_600"]], {"a1_21": "511", "a1_22": "600"}),
    ],
)
def test_a_canvas_group_has_one_folder_and_namesakes_have_two(course, downloads, filed):
    for names in downloads:
        printed = course.collect({f"{name}_trees.ipynb": name[-3:] for name in names}).stdout
    assert course.submitted() == {f"{who}/trees/trees.ipynb": text for who, text in filed.items()}
    assert ("but another id" in printed) == ("leesam_21" in filed)
