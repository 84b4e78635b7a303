"""A lesson, the lab and Formgrader, in real JupyterLab in Chromium."""

import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import nbformat
import psutil
import pytest

from course.bundled import LESSONS

expect = pytest.importorskip("playwright.sync_api").expect
PATIENCE = 60_000  # Milliseconds; a busy machine is slow to start a kernel.


@contextmanager
def served(command, folder, tmp_path, browser):
    """A page, and the address of the JupyterLab that `command` starts on the loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = tmp_path / "jupyter"
    settings.mkdir()
    (settings / "jupyter_server_config.py").write_text(
        f"c.ServerApp.ip, c.ServerApp.port, c.ServerApp.allow_root = '127.0.0.1', {port}, True\n"
        "c.IdentityProvider.token = 'test'\n"
        "c.LabApp.open_browser = c.ServerApp.open_browser = False\n"
        "c.LanguageServerManager.autodetect = False\n"
        "c.LabApp.news_url = None\n"
        "c.LabApp.extension_manager = 'readonly'\n"
        "c.LabApp.check_for_updates_class = 'jupyterlab.NeverCheckForUpdate'\n"
    )
    env = os.environ | dict.fromkeys(["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR"], str(settings))
    with (
        (tmp_path / "server.log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=env, stderr=log) as run,
    ):
        try:
            while True:
                assert run.poll() is None, (tmp_path / "server.log").read_text()
                with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            with browser.new_page(viewport={"width": 1280, "height": 1400}) as page:
                page.set_default_timeout(PATIENCE)
                page.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
                try:
                    yield page, f"http://127.0.0.1:{port}"
                finally:
                    page.screenshot(path=tmp_path / "last-seen.png")
        finally:
            for process in [*psutil.Process(run.pid).children(recursive=True), run]:
                with suppress(psutil.Error):
                    process.kill()


def test_a_student_is_never_stranded(browser, tmp_path, monkeypatch):
    # The kernel runs this file first, so that the endless loop below is stopped sooner.
    (tmp_path / "startup.py").write_text(
        "from grader.checks import in_notebook\n"
        "in_notebook.Limits = lambda default=in_notebook.Limits: default(call_seconds=2)\n"
    )
    monkeypatch.setenv("PYTHONSTARTUP", str(tmp_path / "startup.py"))
    with served(["calcourse", "start", "study"], tmp_path, tmp_path, browser) as (page, address):
        page.goto(f"{address}/?token=test")
        page.locator("a[href*='calibration.ipynb']").first.click()
        notebook = page.locator(".jp-NotebookPanel:visible", has_text="Lab 1: When should")

        def editor(text):
            return notebook.locator(".jp-CodeCell .cm-content", has_text=text).first

        def run(text):
            cell = notebook.locator(".jp-CodeCell", has_text=text).first
            prompt = cell.locator(".jp-InputPrompt")
            # A cell that is run before the kernel has connected is dropped without a word.
            before = prompt.inner_text()
            for _ in range(30):
                editor(text).click()
                page.keyboard.press("Shift+Enter")
                with suppress(AssertionError):
                    expect(prompt).not_to_have_text(before, timeout=3000)
                if prompt.inner_text() not in (before, "[ ]:"):
                    break
            expect(prompt).to_have_text(re.compile(r"\d"), timeout=3 * PATIENCE)
            return cell

        def answer(last_line):
            editor("def brier_score").click()
            page.keyboard.press("Control+End")
            page.keyboard.press("Shift+Home")
            page.keyboard.insert_text(last_line)
            run("def brier_score")
            return run('"calibration", "brier"')

        def shows(where, text):
            expect(where).to_contain_text(text, timeout=2 * PATIENCE)

        shows(run('"calibration", "brier"'), "Run the cells above this one first")
        page.get_by_role("toolbar").get_by_text("Validate").locator("visible=true").last.click()
        shows(page.locator(".jp-Dialog"), "0 of 10 points")
        page.locator(".jp-Dialog-footer button").last.click()

        run("import numpy")
        shows(answer("while True: pass"), "while True: pass")
        shows(answer("return np.mean((p - y) ** 2)"), "10 of 10 points")
        shows(answer("return return"), "did not run")
        shows(answer("np.mean((p - y) ** 2)"), "7 of 10 points")

        page.keyboard.press("Control+s")
        stubs = [
            "reliability_table",
            "expected_cal",
            "fit_forest",
            "fit_calibrated",
            "calibration_",
        ]
        for text in [*(f"def {name}" for name in stubs), "grader.total"]:
            page.keyboard.press("Escape")
            for _ in range(10):  # JupyterLab draws only the cells in view.
                if not editor(text).is_visible():
                    page.keyboard.press("ArrowDown")
            last = run(text)
        shows(last, "Total: 7 of 100 points")
        hand_in = notebook.locator("code", has_text="calcourse check calibration").inner_text()
        notebook.get_by_role("link", name="lesson 8").click()
        expect(page.get_by_role("tab", name="08-honest-or-useful")).to_be_visible(timeout=PATIENCE)

    # A new terminal opens in the study folder. The slip is marked there as it was here.
    marked = subprocess.run(hand_in.split(), cwd=tmp_path / "study", capture_output=True, text=True)
    assert "Total: 7 of 100 points" in marked.stdout, marked.stderr


def test_started_inside_the_study_folder_the_finished_lab_3_validates(
    browser, calcourse, course, tmp_path
):
    study, path = tmp_path / "study", "labs/local-calibration/local-calibration.ipynb"
    calcourse("start", study, "--no-launch")
    (study / path).write_bytes(course.solved(lab="local-calibration"))
    with served(["calcourse", "start"], study / "labs", tmp_path, browser) as (page, address):
        page.goto(f"{address}/lab/tree/{path}?token=test")
        notebook = page.locator(".jp-NotebookPanel:visible")
        expect(notebook).to_contain_text("Lab 3", timeout=PATIENCE)
        notebook.get_by_text("Validate", exact=True).click()
        expect(page.locator(".jp-Dialog")).to_contain_text("Success", timeout=3 * PATIENCE)
    assert len(list(study.rglob("welcome.ipynb"))) == 1


def test_an_instructor_marks_a_submission_in_formgrader(browser, course, tmp_path):
    course.configure(f"c.Grader.confine = {not course.options}")
    course.hand_in("student", course.solved(), "calibration (1).ipynb")
    with served(["jupyter", "lab"], course.root, tmp_path, browser) as (page, address):
        page.goto(f"{address}/lab?token=test")
        page.goto(f"{address}/formgrader/manage_submissions/calibration")
        page.locator("td.autograde a").click()
        expect(page.locator("#success-modal")).to_contain_text("1 repaired", timeout=PATIENCE)
        [(submission,)] = course.sql("SELECT id FROM submitted_notebook")
        page.goto(f"{address}/formgrader/submissions/{submission}/")
        expect(page.locator("body")).to_contain_text("25 of 25 points")
    assert sum(course.scores()["student"].values()) == 100


def test_a_lesson_is_usable_before_it_is_trusted_and_after(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "signatures"))
    lesson = nbformat.read(LESSONS / "01-what-80-percent-promises.ipynb", as_version=4)
    lesson.cells = [cell for cell in lesson.cells if cell.metadata.get("tags")][1:3]
    nbformat.write(lesson, tmp_path / "lesson.ipynb")
    with served(["jupyter", "lab"], tmp_path, tmp_path, browser) as (page, address):
        page.goto(f"{address}/lab/tree/lesson.ipynb?token=test")
        slider = page.locator(".course-slider")
        slider.get_by_text("Factor: 4").click()
        expect(slider.locator("[alt^='Redrawn for Factor 4']")).to_be_visible()
        expect(slider.locator("input")).to_be_hidden()
        expect(page.locator(".jp-InputPlaceholder", has_text="# Figure")).to_have_count(1)

        subprocess.run(["jupyter", "trust", tmp_path / "lesson.ipynb"], check=True)
        page.reload()
        slider.get_by_role("slider").fill("4")
        expect(slider.locator("[data-step]:visible")).to_have_attribute("data-value", "4")
        slider.get_by_role("slider").press("ArrowLeft")
        expect(slider.locator("[data-step]:visible")).to_have_attribute("data-value", "2")
        box = page.locator(".course-check").first
        box.get_by_label("Your answer").press_sequentially("0.021")
        page.keyboard.press("Enter")
        expect(box.locator("output")).to_have_text("Right.")
        for field in (slider.get_by_role("slider"), box.get_by_label("Your answer")):
            with page.expect_response(
                lambda reply: reply.request.method == "PUT" and "lesson.ipynb" in reply.url
            ):
                field.press("Control+s")
            page.get_by_text("Saving completed").wait_for()  # JupyterLab saves once at a time.
