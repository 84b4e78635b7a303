"""nbgrader's own feedback commands and Formgrader, on a course collected from Canvas."""

import json
import re
import socket
import subprocess
import sys
import threading

from bs4 import BeautifulSoup

# Each step is what a button in Formgrader calls.
A_TERM_IN_FORMGRADER = """
import json, shutil, sqlite3
from pathlib import Path
from nbgrader.apps import NbGraderAPI
from nbgrader.apps.baseapp import NbGrader

app = NbGrader()
app.initialize([f"--Grader.confine={confine}"])
api, logs = NbGraderAPI(app.coursedir, parent=app), {}

def press(name, button, succeeds=True):
    result = getattr(api, button)("median")
    assert result["success"] == succeeds, result
    logs[name] = result["log"], len(list(Path("exchange").rglob("*.html")))

folder = Path(shutil.copytree("submitted/Perfect_21/median", "submitted/exchanged/median"))
(folder / "timestamp.txt").write_text("2027-01-01 10:00:00 UTC")
(folder / "submission_secret.txt").write_text("secret")
press("", "generate_assignment")
press("", "release_assignment")
assert api.autograde("median", "exchanged")["success"]
press("", "generate_feedback")
with sqlite3.connect("gradebook.db") as database:
    database.execute("UPDATE grade SET extra_credit = 1")
press("old page", "release_feedback", succeeds=False)
press("", "generate_feedback")
(folder / "more.txt").touch()
press("stale mark", "release_feedback", succeeds=False)
(folder / "more.txt").unlink()
press("final", "release_feedback")
logs["listed"] = {one["name"]: one["num_submissions"] for one in api.get_assignments()}
print(json.dumps(logs))
"""


def test_release_feedback_and_everything_else_in_a_folder_with_an_odd_name(
    released, calcourse, run_installed, can_confine, tmp_path_factory
):
    course = (released / "course").rename(released / "Stats [Fall 2027] why? 100%25 *")
    script = tmp_path_factory.mktemp("script") / "term.py"
    script.write_text(f"confine = {can_confine}\n{A_TERM_IN_FORMGRADER}")
    term = run_installed(script, cwd=course)
    assert term.returncode == 0, term.stderr
    logs = json.loads(term.stdout)
    assert logs["listed"]["median"] == 3
    for step, reason in {"old page": "older than the marks", "stale mark": "not marked"}.items():
        assert re.search(f"Not released to exchanged: .*{reason}", logs[step][0])
        assert logs[step][1] == 0
    assert "Not released to Partial_22: the work did not come through" in logs["final"][0]
    (page,) = (course / "exchange").rglob("*.html")
    assert "<h1>median: 6 of 5 points</h1>" in page.read_text()

    download = released / "downloads/median.zip"
    collected = calcourse("collect", download, "--lab", "median", "--course", course)
    assert "2 unchanged" in collected.stdout, collected.stderr
    assert "exchanged,6,6,marked" in calcourse("grades", "median", "--course", course).stdout
    beside = {path.name for path in released.iterdir()}
    assert beside == {course.name, "downloads", "grades", "study"}


def test_pages_name_the_parts_and_give_no_number_for_unreadable_work(released, nbgrader):
    nbgrader(released / "course", "generate_feedback", "calibration")
    late, unreadable = (
        BeautifulSoup(path.read_bytes(), "html.parser")
        for path in sorted(released.glob("course/feedback/[lu]*/calibration/*.html"))
    )
    assert late.h1.string == "calibration: 97 of 100 points"
    assert [cell.get_text() for cell in late.table("td")[:6]] == [
        *["brier", "7 of 10", "Set by hand, in place of the automatic 6."],
        *["table", "25 of 25", ""],
    ]
    assert len(late.table("a")) == 6
    for page in (late, unreadable):
        assert all(page.find(id=link["href"][1:]) for link in page("a"))
    assert unreadable.h1.string == "calibration: no mark yet"
    assert not re.search(r"\d", unreadable.table.get_text())
    assert "its JSON is damaged" in unreadable.get_text()
    assert "YOUR CODE HERE" not in unreadable.get_text()


def test_a_courses_own_template_is_kept(released, nbgrader):
    course = released / "course"
    (course / "mine/feedback").mkdir(parents=True)
    (course / "mine/feedback/conf.json").write_text('{"mimetypes": {"text/html": true}}')
    (course / "mine/feedback/index.html.j2").write_text("Mine: {{ resources.nbgrader.score }}")
    with (course / "nbgrader_config.py").open("a") as config:
        config.write("c.HTMLExporter.extra_template_basedirs = [str(here / 'mine')]\n")
    nbgrader(course, "generate_feedback", "median")
    assert (course / "feedback/Partial_22/median/median.html").read_text() == "Mine: 3.0"


def test_formgrader_shows_names_tables_and_overrides(released, calcourse, browser, tmp_path):
    course = released / "course"
    calcourse("collect", released / "downloads/squares.zip", "--lab", "squares", cwd=course)
    marked = course / "autograded/overridden_15/squares/squares.ipynb"
    notebook = json.loads(marked.read_bytes())
    notebook["cells"][0]["source"] = "| a | b |\n|---|---|\n| 0.1618 | 0.156 |"
    marked.chmod(0o644)
    marked.write_text(json.dumps(notebook))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [f"--port={port}", "--ip=127.0.0.1", "--allow-root", "--IdentityProvider.token=t"]
    command = [sys.executable, "-m", "jupyter_server", *options]
    with subprocess.Popen(command, cwd=course, stderr=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stderr if "is running at" in line)
            threading.Thread(target=server.stderr.read, daemon=True).start()
            home, page = (
                f"http://127.0.0.1:{port}/formgrader",
                browser.new_page(extra_http_headers={"Authorization": "token t"}),
            )
            page.route(re.compile("^https:"), lambda route: route.abort())
            page.goto(f"{home}/manage_submissions/squares")
            page.wait_for_selector("td.student-name")
            assert page.locator("td.student-name").first.inner_text() == "late,"
            listing = page.request.get(f"{home}/api/submitted_notebooks/squares/squares")
            ids = {one["student"]: one["id"] for one in listing.json()}
            page.goto(f"{home}/submissions/{ids['overridden_15']}/")
            page.wait_for_selector("#negative[placeholder]")
            style = "(all, [part, name]) => all.map(e => getComputedStyle(e, part)[name])"
            gaps = page.eval_on_selector_all(".rendered_html td", style, [None, "paddingLeft"])
            assert [float(gap.removesuffix("px")) > 5 for gap in gaps] == [True, True]
            parts = ".nbgrader_cell:has(.score) > .panel-body"
            notes = page.eval_on_selector_all(parts, style, ["::before", "content"])
            assert ["set by hand" in note for note in notes] == [False, True, False]
        finally:
            server.terminate()
