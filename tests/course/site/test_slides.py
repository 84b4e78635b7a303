"""Every deck suits a lecture room and agrees with its lesson, and a lecturer can edit one."""

import re
from collections import Counter
from functools import cache

import nbformat
import pytest
from bs4 import BeautifulSoup

from course.bundled import LESSONS, SLIDES
from course.site import build_slides
from tests.course.test_lessons import unsupported_numbers

pytest.importorskip("sphinx_revealjs")

each_deck = pytest.mark.parametrize(
    "deck", sorted(SLIDES.glob("[0-9]*.md")), ids=lambda path: path.stem
)

# The headings of the slides on which something is outside the page or cut off, or a figure is small.
FAULTS = """() => Reveal.getSlides().flatMap((slide, number) => {
  Reveal.slide(number);
  const page = slide.querySelector(".page"), edge = page.getBoundingClientRect();
  const parts = [...page.querySelectorAll(":not(math *)")];
  const isOutside = box => box.right > edge.right - 30 || box.bottom > edge.bottom - 20;
  const overflows = parts.some(part => isOutside(part.getBoundingClientRect())
    || part.matches("pre, p, li") && part.scrollWidth > part.clientWidth + 2);
  const isSmall = parts.some(part => part.matches("figure img") && part.width < part.getAttribute("width"));
  const heading = parts[0].textContent;
  return overflows ? [`overflows: ${heading}`] : isSmall ? [`small figure: ${heading}`] : [];
})"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    return cache(lambda deck: build_slides(folder, int(deck.name[:2]))[0])


@pytest.fixture(scope="module")
def tab(browser):
    with browser.new_page(offline=True, viewport={"width": 1280, "height": 720}) as page:
        yield page


@pytest.fixture
def present(tab):
    """Open a deck from disk. It may raise no error, and ask for no other file."""
    faults = []

    def note(fault):
        faults.append(fault)

    def open_deck(path, query=""):
        tab.goto(path.as_uri() + query)
        tab.wait_for_function("Reveal.isReady()")
        return tab

    tab.on("pageerror", note)
    tab.on("requestfailed", note)
    yield open_deck
    tab.remove_listener("pageerror", note)
    tab.remove_listener("requestfailed", note)
    assert faults == []


def own_deck(folder, text):
    (folder / "02-mine.md").write_text(text, encoding="utf-8")
    return build_slides(folder, 2)[0]


def slides_of(page):
    return BeautifulSoup(page.read_bytes(), "lxml").select(".slides > section")


def invented_numbers(text, lesson):
    """As for a lesson's prose. The answers offered in a vote and the timings are exempt."""
    lesson = nbformat.read(LESSONS / f"{lesson}.ipynb", as_version=4)
    before = Counter(unsupported_numbers(lesson))
    for slide in re.split(r"(?m)^(?=## )", re.sub(r"Notes \(.*? min\)|```\w*", "", text)):
        if slide.startswith("## Guess first"):
            slide = re.sub(r"(?m)^\d\. .*", "", slide)
        lesson.cells.append(nbformat.v4.new_markdown_cell(slide))
    return list(Counter(unsupported_numbers(lesson)) - before)


@each_deck
def test_deck_has_a_vote_a_figure_and_timed_notes(deck, built):
    slides = slides_of(built(deck))
    assert 10 <= len(slides) <= 16
    votes = [slide for slide in slides if "vote" in slide["class"]]
    assert votes and all(len(vote.select(".page ol li")) >= 2 for vote in votes)
    assert any(slide.select("figure img[alt]") for slide in slides)
    for slide in slides:
        heading = slide.select_one("h1, h2").text
        assert int(slide["data-timing"]) > 0 and len(slide.aside.text.split()) >= 8, heading
        # A formula or a class that was not understood comes through as it was typed.
        assert not re.search(r"\\|\$\$|\{\.\w+\}", slide.text), heading
    assert 25 <= sum(int(slide["data-timing"]) for slide in slides) / 60 <= 50


@each_deck
def test_numbers_on_the_slides_come_from_the_lesson(deck):
    assert invented_numbers(deck.read_text("utf-8"), deck.stem) == []


@each_deck
def test_every_slide_fits_the_screen(deck, built, present):
    assert present(built(deck)).evaluate(FAULTS) == []


def test_an_invented_number_is_noticed():
    text = "## Guess first\n\nIs it 0.7771?\n\n1. 0.7772\n\nNotes (17 min): It is 0.7773, not 0.42."
    assert invented_numbers(text, "02-proper-scores") == ["0.7771", "0.7773"]


def test_a_slide_that_overflows_is_noticed(tmp_path, present):
    slides = {
        "tall": "- line\n" * 12,
        "wide": f"```\n{'x' * 80}\n```",
        "formula": rf"$$\frac{{{'x' * 80}}}{{2}}$$",
        "later": "{.fragment}\n" + "word " * 250,
        "notes": "Notes: " + "word " * 250,
    }
    page = own_deck(tmp_path, "# T\n" + "".join(f"\n## {k}\n\n{v}\n" for k, v in slides.items()))
    assert present(page).evaluate(FAULTS) == [f"overflows: {name}" for name in list(slides)[:-1]]


def test_printing_gives_a_page_for_each_slide(built, present):
    page = built(SLIDES / "02-proper-scores.md")
    tab = present(page, "?print-pdf")
    tab.wait_for_selector(".pdf-page")
    pdf = tab.pdf(prefer_css_page_size=True)
    assert len(re.findall(rb"/Type /Page\b", pdf)) == len(slides_of(page))


def test_options_choose_a_sliders_position_and_lines_of_text(tmp_path):
    text = "# T\n\n![](cell:02-05?at=0.3)\n\n![](cell:02-03?rows=4,2)\n\n![](cell:02-07?rows=3)"
    (slide,) = slides_of(own_deck(tmp_path, text))
    assert re.match(r"Redrawn for [\w ]+ 0\.3\.", slide.img["alt"])
    assert re.findall(r"\d+%", slide.pre.text) == ["100%", "70%"]
    assert re.findall(r"\d+%", slide.table.text) == ["70%"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("No title", "must begin with its title"),
        ("# T\n![](cell:nowhere)", "cell:nowhere. The lesson's cells with an output are: .*02-05"),
        ("# T\n![](cell:02-05?at=7)", "positions are: .*0.45"),
        ("# T\n![](cell:02-03?rows=0)", "from 1 to 4"),
        ("# T\n![](cell:02-03?output=1,1)", "one output"),
        ("# T\n![](cell:02-03?at=1)", "does not take the option 'at'"),
        ("# T\n$x^$", r"the formula x\^"),
    ],
)
def test_a_mistake_in_a_deck_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"02-mine.md.*{message}"):
        own_deck(tmp_path, text)


def test_a_lecturers_edit_is_kept_and_built(calcourse, tmp_path):
    result = calcourse("slides", 2, "--no-launch", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    deck = tmp_path / "slides" / "02-proper-scores.md"
    assert deck.read_bytes() == (SLIDES / deck.name).read_bytes()
    deck.write_text("# My own title\n")
    (page,) = build_slides(deck.parent, 2)
    assert [slide.h1.text for slide in slides_of(page)] == ["My own title"]
    with pytest.raises(ValueError, match="deck for lesson 77"):
        build_slides(deck.parent, 77)
