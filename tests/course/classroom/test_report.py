from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from typer.testing import CliRunner

from course.cli import app
from grader.standing.status import Verdict


def report(course):
    course.run("report", "trees")
    return BeautifulSoup((course.root / "trees-report.html").read_bytes(), "html.parser")


def table_under(page, heading):
    table = page.find("h2", string=heading).find_next("tbody")
    return [[cell.get_text(" ") for cell in row("td")] for row in table("tr")]


def test_spread_mistakes_and_who_needs_a_person(course):
    course.mark("ann", 4, 6, Verdict())
    course.mark("bob", 1, 3, Verdict(mistakes={"zeta": ["a sum"], "alpha": ["signed"]}))
    course.mark("cy", 4, 0, Verdict("timed out", ["It slept."], [], {"alpha": ["signed"]}))
    course.mark("di", None, None, Verdict("unreadable", ["It is empty."]))
    page = report(course)
    assert [row[:6] for row in table_under(page, "Marks per part")] == [
        ["zeta", "4", "3", "3", "4", "1"],
        ["alpha", "6", "3", "3", "3", "0"],
        ["Total", "10", "3", "6", "4", "4"],
    ]
    assert page.svg["aria-label"] == "2 of 3 have full marks"
    assert table_under(page, "Commonest mistakes") == [
        ["signed", "alpha", "2", "bob, cy"],
        ["a sum", "zeta", "1", "bob"],
    ]
    what_to_do = "Fix its files and mark again, or mark each part in Formgrader."
    assert table_under(page, "Submissions that need a person") == [
        ["di", "unreadable", "", f"It is empty.\n{what_to_do}"],
    ]
    assert table_under(page, "Other notes") == [["cy", "timed out", "4", "It slept."]]


def test_students_text_stays_text(course):
    text = "<script>alert(1)</script>"
    course.mark("<img src=x>", 0, 0, Verdict("repaired", [text], [], {"zeta": [text]}))
    page = report(course)
    assert not page(["script", "img", "link"])
    assert page.get_text().count(text) == page.get_text().count("<img src=x>") == 2


def test_only_an_earlier_report_is_overwritten(course):
    assert "no submissions yet" in report(course).get_text()
    course.mark("ann", 4, 6)
    assert "1 marked" in report(course).get_text()
    own = course.write("trees-report.html", "<p>My notes")
    with pytest.raises(ValueError, match="has been changed since"):
        report(course)
    assert own.read_text() == "<p>My notes"


def test_nothing_is_cut_off_on_a_phone(released, browser):
    arguments = ["report", "calibration", "--course", str(released / "course")]
    path = Path(CliRunner().invoke(app, arguments).stdout.strip())
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto(path.as_uri())
    edges = page.eval_on_selector_all(
        "td, svg", "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert 250 < max(edges) <= 360
