"""A mark given in real Formgrader, in Chromium, followed to the sheet."""

import re

import pytest

from tests.course.test_jupyterlab import PATIENCE, served

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_hand_mark_reaches_the_sheet_is_held_and_is_confirmed(browser, term, tmp_path):
    term.hand_in()
    term.autograde()
    [(submission,)] = term.sql("SELECT id FROM submitted_notebook")
    with served(["jupyter", "lab"], term.root, tmp_path, browser) as (page, address):
        formgrader, panel = f"{address}/formgrader", page.locator("#held")

        def open_submission():
            page.goto(f"{formgrader}/submissions/{submission}/")
            expect(page.locator("#why")).to_have_class(re.compile("needs_manual"), timeout=PATIENCE)

        def saving():
            return page.expect_response(re.compile("/api/grade/"))

        def press(where, button, says):
            page.goto(f"{formgrader}/{where}")
            page.locator(f"td.{button} a").first.click()
            expect(page.locator("#success-modal")).to_contain_text(says, timeout=PATIENCE)

        page.goto(f"{formgrader}/manage_assignments?token=test")
        open_submission()
        expect(panel).to_be_hidden()
        assert term.standing() == ("needs manual marks", None)
        with saving():
            page.locator("#why").fill("2.5")
            page.locator("#why").blur()
        assert term.standing() == ("marked", 8.5)

        term.hand_in(why="On second thoughts, no.")
        term.cells.insert(2, term.cell("zero", "assert double(0) == 0", points=1))
        term.save_source()
        press("manage_assignments", "assign", says="Successfully created")
        page.goto(f"{formgrader}/gradebook/hw/hw")
        expect(page.locator("td.flagged .glyphicon-flag")).to_have_count(1, timeout=PATIENCE)
        expect(page.locator("td.score")).to_contain_text("NaN")
        page.goto(f"{formgrader}/manage_submissions/hw")
        expect(page.locator("td.status")).to_contain_text("needs autograding", timeout=PATIENCE)
        press("manage_submissions/hw", "autograde", says="1 held")
        assert term.standing() == ("held", None)
        page.goto(f"{formgrader}/gradebook/hw/hw")
        expect(page.locator("td.flagged .glyphicon-flag")).to_have_count(1, timeout=PATIENCE)

        open_submission()
        expect(panel).to_be_visible()
        expect(panel).to_contain_text("why: 2.5 was given by hand, but the answer has changed")
        with saving():
            page.get_by_role("button", name="Resolve").click()
        expect(panel).to_be_hidden()
        page.goto(f"{formgrader}/gradebook/hw/hw")
        expect(page.locator("td.score")).to_have_text("9.5 / 10", timeout=PATIENCE)
    assert term.sheet()["ann_11"] == 9.5


def test_formgrader_says_what_the_sheet_says(browser, marked, tmp_path):
    term = marked
    term.write("submitted/bob_12/hw/hw.ipynb", term.notebook(why=None))
    term.autograde()
    [(submission,)] = term.sql(
        """SELECT n.id FROM submitted_notebook n JOIN submitted_assignment a
        ON a.id = n.assignment_id WHERE student_id = 'ann_11'"""
    )
    with served(["jupyter", "lab"], term.root, tmp_path, browser) as (page, address):
        panel, unsaved, why = page.locator("#held"), page.locator("#unsaved"), page.locator("#why")

        def visit(where, score=None):
            page.goto(f"{address}/formgrader/{where}")
            if score is not None:
                expect(why).to_have_value(score, timeout=PATIENCE)

        def enter(score):
            why.fill(score)
            why.blur()

        visit("manage_assignments?token=test")
        # A page that was open during a regrade saves nothing.
        visit(f"submissions/{submission}/", "2.5")
        term.write("submitted/ann_11/hw/hw.ipynb", term.notebook(why="Otherwise."))
        term.set_points("why", 2)
        term.release()
        term.autograde()
        enter("3")
        expect(unsaved).to_contain_text("marked again. Reload", timeout=PATIENCE)
        assert (term.standing(), term.column("manual_score")["why"]) == (("held", None), 2.5)

        visit("manage_submissions/hw")
        expect(page.locator("td.score")).to_have_text(["NaN / 8", "6 / 8"], timeout=PATIENCE)
        visit("manage_students")
        expect(page.locator("td.score")).to_have_text(["0 / 8", "6 / 8"], timeout=PATIENCE)
        expect(page.locator("td.name")).to_have_text(["ann, ", "bob_12, "])

        # The marker sees the earlier answer, and Resolve does not cut the mark to the new maximum.
        visit(f"submissions/{submission}/", "2.5")
        expect(panel.locator("pre")).to_have_text("Because.", timeout=PATIENCE)
        page.get_by_role("button", name="Resolve").click()
        expect(unsaved).to_contain_text("why is worth 2 points. Enter a new mark.")
        page.screenshot(path=tmp_path / "held.png")
        assert (term.standing(), term.column("manual_score")["why"]) == (("held", None), 2.5)
        panel.locator("summary").click()
        expect(panel.locator("pre")).to_be_hidden()
        enter("1.5")
        expect(panel).to_be_hidden(timeout=PATIENCE)
        assert term.standing() == ("marked", 7.5)

        term.autograde()  # This lowers the grader's own flag.
        page.keyboard.press("Control+Shift+F")
        expect(panel).to_contain_text("Ctrl+Shift+F there lifts the flag", timeout=PATIENCE)
        expect(panel).to_be_visible()
        assert term.standing() == ("held", None)
        page.keyboard.press("Control+Shift+F")
        expect(panel).to_be_hidden(timeout=PATIENCE)
        assert term.standing() == ("marked", 7.5)

        visit("manage_submissions/hw")
        page.locator("td.release-feedback a").first.click()
        expect(page.locator("#error-modal")).to_contain_text("No feedback was", timeout=PATIENCE)
