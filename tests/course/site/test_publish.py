"""Building the site never costs anybody a file."""

import shutil
import sys

import pytest

from course.site import build_site
from course.site._publish import RECORD, publish


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "site"


@pytest.fixture
def build(tmp_path_factory, folder):
    def run(files):
        pages = tmp_path_factory.mktemp("pages")
        write(pages, files)
        publish(pages, folder)

    return run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != RECORD]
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
    def copy_until_b(source, target, copy=shutil.copyfile):
        if target.name == "b.html":
            raise KeyboardInterrupt
        copy(source, target)

    build({"a.html": "1", "b.html": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(shutil, "copyfile", copy_until_b)
        build({"a.html": "2", "b.html": "2"})
    build({"a.html": "3", "b.html": "3"})
    assert read(folder) == {"a.html": "3", "b.html": "3"}


@pytest.mark.parametrize("record", ["{", "[]", '{"version": 2, "files": {}}'])
def test_an_unreadable_record_is_refused(build, folder, record):
    write(folder, {RECORD: record})
    with pytest.raises(ValueError, match="damaged, or from a later release"):
        build({"index.html": "1"})


def test_the_command_refuses_somebody_elses_site(calcourse, folder):
    pytest.importorskip("myst_nb")
    write(folder, {"index.html": "mine"})
    result = calcourse("site", folder)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Error: {folder / 'index.html'} was not written by")
    assert read(folder) == {"index.html": "mine"}


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "myst_nb", None)
    with pytest.raises(ImportError, match=r"calibration-course\[site\]"):
        build_site(folder)
