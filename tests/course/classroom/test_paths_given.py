"""No argument or option of any command costs the user a file."""

import zipfile
from typing import get_type_hints

import pytest
from typer.testing import CliRunner

from course.cli import app

SCORE = "score forecasts.csv --outcome y --forecast p"
# A command line for each parameter that names something to write, ending in that name.
FILES = {
    "feedback out": "feedback median --course course --out mine.zip",
    "report out": "report median --course course --out mine.html",
    "score plot": f"{SCORE} --plot mine.pdf",
    "score repaired": f"{SCORE} --repaired mine.csv",
    "study plot": "study --days 600 --plot mine.png",
}
FOLDERS = {
    "audit out": "audit --out mine",
    "demo folder": "demo mine",
    "exam out": "exam --lessons 1 --out mine",
    "init folder": "init mine",
    "site folder": "site mine",
    "slides folder": "slides 1 --no-launch --folder mine",
    "start folder": "start --no-launch mine",
}
ONLY_READ = {
    *[
        "audit table",
        "cases roster",
        "check notebook",
        "collect download",
        "init prices",
        "score file",
    ],
    *["grades canvas", "grades groups", "grades moodle", "study prices"],
}


@pytest.fixture
def run(released, monkeypatch):
    monkeypatch.chdir(released)
    rows = [f"{int(n % 3 == 0)},{(n % 9 + 1) / 10}" for n in range(60)]
    (released / "forecasts.csv").write_text("\n".join(["y,p", *rows]))
    return lambda line: CliRunner().invoke(app, line.split())


def test_every_parameter_that_takes_a_path_is_listed_here():
    paths = {
        f"{command.callback.__name__} {name}"
        for command in app.registered_commands
        for name, hint in get_type_hints(command.callback).items()
        if "Path" in str(hint) and name != "course"
    }
    assert paths == {*FILES, *FOLDERS, *ONLY_READ}


@pytest.mark.parametrize("line", FILES.values(), ids=FILES)
def test_a_command_replaces_its_own_file_and_no_other(run, released, line):
    path = released / line.split()[-1]
    path.write_bytes(b"My thesis")
    assert "was not written by" in str(run(line).exception)
    assert path.read_bytes() == b"My thesis"

    path.unlink()
    assert [run(line).exit_code, run(line).exit_code] == [0, 0]

    path.write_bytes(edited := path.read_bytes() + b"My remarks")
    assert "has been changed since" in str(run(line).exception)
    assert path.read_bytes() == edited


@pytest.mark.parametrize("line", FOLDERS.values(), ids=FOLDERS)
def test_a_command_keeps_the_files_in_the_folder_that_it_is_given(run, released, line):
    (folder := released / "mine").mkdir()
    paths = [folder / name for name in ("index.html", "welcome.ipynb", "nbgrader_config.py")]
    for path in paths:
        path.write_text("Mine")
    result = run(line)
    assert result.exit_code == 0 or "mine" in str(result.exception)
    assert [path.read_text() for path in paths] == ["Mine"] * 3


def test_a_report_and_a_zip_of_release_0_2_are_replaced(run, released):
    (released / "mine.html").write_text('<head>\n<meta name="generator" content="calcourse">')
    with zipfile.ZipFile(released / "mine.zip", "w") as archive:
        archive.comment = b"calcourse feedback"
    assert [run(FILES[name]).exit_code for name in ("report out", "feedback out")] == [0, 0]
    assert "how the class did" in (released / "mine.html").read_text()
    with zipfile.ZipFile(released / "mine.zip") as archive:
        assert len(archive.namelist()) == 2
