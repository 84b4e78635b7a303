"""Writing results never costs anybody a file."""

import shutil
from pathlib import Path

import pytest

from course.output.own_files import replace_own_files, write_own_file

RECORD = "record.json"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "results"


@pytest.fixture
def build(folder):
    def run(files, meanwhile=lambda: None, record=RECORD, command="calcourse site"):
        with replace_own_files(folder / record, command, files) as scratch:
            write(scratch, files)
            meanwhile()

    return run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".json"]
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_rebuild_replaces_its_own_pages_and_leaves_the_rest(build, folder):
    build({"index.html": "1", "old/gone.html": "1", "old/edited.html": "1"})
    write(folder, {"CNAME": "mine", "old/edited.html": "mine"})
    build({"index.html": "2"})
    assert read(folder) == {"index.html": "2", "CNAME": "mine", "old/edited.html": "mine"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.html", "has been changed since"),
        ("docs/b.html", "was not written by"),
        ("docs/b.html/notes.txt", "was not written by"),
        ("docs", "is not a folder"),
    ],
)
def test_a_file_in_the_way_stops_the_whole_copy(build, folder, name, cause):
    build({"index.html": "1", "a.html": "1"})
    write(folder, {name: "mine"})
    before = read(folder)
    with pytest.raises(ValueError, match=cause):
        build({"index.html": "2", "a.html": "2", "docs/b.html": "2"})
    assert read(folder) == before


def test_nothing_is_written_through_a_link(build, folder, tmp_path):
    folder.mkdir()
    (folder / "index.html").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(ValueError, match="was not written by"):
        build({"index.html": "1"})
    assert not (tmp_path / "elsewhere").exists()


def test_an_interrupted_copy_can_be_run_again(build, folder, monkeypatch):
    def move_until_b(source, target, move=Path.replace):
        if target.name == "b.html":
            raise KeyboardInterrupt
        move(source, target)

    build({"a.html": "1", "b.html": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", move_until_b)
        build({"a.html": "2", "b.html": "2"})
    build({"a.html": "3", "b.html": "3"})
    assert [read(folder)[name] for name in ("a.html", "b.html")] == ["3", "3"]


@pytest.mark.parametrize(
    "record",
    ["{", "[]", '{"version": 3, "files": {}}', '{"format": "other", "version": 1, "files": {}}'],
)
def test_an_unreadable_record_is_refused(build, folder, record):
    write(folder, {RECORD: record})
    with pytest.raises(ValueError, match="damaged, or is from a later release"):
        build({"index.html": "1"})


def test_a_failed_run_changes_nothing(build, folder):
    build({"a.csv": "first"})
    with pytest.raises(ZeroDivisionError):
        build({"a.csv": "second"}, lambda: 1 / 0)
    assert sorted(path.name for path in folder.iterdir()) == ["a.csv", RECORD]
    assert read(folder) == {"a.csv": "first"}


def test_an_edit_made_during_the_run_is_kept_and_so_are_the_results(build, folder):
    build({"a.csv": "first"})
    with pytest.raises(ValueError, match="The new results are in"):
        build({"a.csv": "second"}, lambda: write(folder, {"a.csv": "mine"}))
    assert sorted(read(folder).values()) == ["mine", "second"]


@pytest.mark.parametrize(
    ("kind", "record"), [("audit", "audit.json"), ("site", ".calcourse-site.json")]
)
def test_folders_of_the_first_release_are_recognised(build, folder, kind, record):
    shutil.copytree(Path(__file__).parent / "format1" / kind, folder)
    build({"index.html": "new"}, record=record, command=f"calcourse {kind}")
    assert read(folder) == {"index.html": "new"}


@pytest.mark.parametrize("there", [b"", b"first"], ids=["empty", "the same"])
def test_a_single_file_is_written_where_nothing_is_lost_and_then_replaced(tmp_path, there):
    (path := tmp_path / "plot.png").write_bytes(there)
    write_own_file(path, b"first")
    write_own_file(path, b"second")
    assert path.read_bytes() == b"second"
