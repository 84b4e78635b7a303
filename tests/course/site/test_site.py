"""The built site is complete, self-contained, and free of the labs' solutions."""

import json
import re
from base64 import b64decode
from importlib import import_module
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats
from sklearn.metrics import brier_score_loss

from course.bundled import DOCS, LABS, LESSONS, SLIDES
from course.data import load_storms
from course.output.mathml import displayed_formula, inline_formula
from course.site.search import passages_of
from stemflow_ext.metrics import reliability_table

pytest.importorskip("myst_nb")


@pytest.fixture(scope="module")
def build(calcourse, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built") / "my site"
    return folder, calcourse("site", folder)


@pytest.fixture(scope="module")
def site(build):
    folder, result = build
    assert result.returncode == 0, result.stderr
    return folder


@pytest.fixture(scope="module")
def pages(site):
    paths = [path for path in site.rglob("*.html") if "_static" not in path.parts]
    return {path: BeautifulSoup(path.read_text("utf-8"), "lxml") for path in paths}


def anchors_of(page):
    return {tag["id"] for tag in page.find_all(True) if "id" in tag.attrs}


def download_of(page, pages):
    return b64decode(pages[page].select_one("article a[download]")["href"].partition(",")[2])


def test_it_builds_without_a_warning_and_says_what_to_open(build):
    folder, result = build
    assert result.stderr == ""
    assert result.stdout == f"Open {folder / 'index.html'}\n"


def test_every_file_is_on_record(site):
    record = site / ".calcourse-site.json"
    files = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    assert files == {record.name, *json.loads(record.read_bytes())["files"]}


def test_the_menu_leads_to_every_lesson_lab_and_guide(site, pages):
    menu = [link["href"] for link in pages[site / "index.html"].select(".bd-docs-nav a")]
    expected = [f"lessons/{path.stem}.html" for path in LESSONS.glob("[0-9]*.ipynb")]
    expected += [f"labs/{path.stem}/{path.stem}.html" for path in LABS.glob("*/*.ipynb")]
    expected += [f"docs/{path.stem}.html" for path in DOCS.glob("*.md")]
    assert set(expected) <= set(menu)
    step = menu.index("labs/beta-map/beta-map.html")
    assert menu[step - 1] == "lessons/09-beta-map.html"


def test_the_menu_is_grouped_as_the_welcome_page_is(site, pages):
    front = pages[site / "index.html"]
    captions = {one.text.strip(): one for one in front.select(".bd-docs-nav .caption")}
    parts = front.select("article section > section:has(table)")
    assert len(parts) >= 4
    listed = {link["href"] for part in parts for link in part.select("td a")}
    assert {f"lessons/{path.stem}.html" for path in LESSONS.glob("[0-9]*.ipynb")} <= listed
    for part in parts:
        menu = captions[part.h2.text.removesuffix("#")].find_next_sibling("ul")
        assert [a["href"] for a in menu.select("a")] == [a["href"] for a in part.select("td a")]
    assert "Run All Cells" not in front.text


def test_the_handouts_are_published_and_no_other_material_is(site, pages):
    published = {path.stem for path in site.glob("materials/**/*")}
    assert published == {"notes", "formulas", "project", "teaching"}
    assert pages[site / "materials/formulas.html"].find("math")


def test_each_deck_is_linked_from_its_lesson_and_from_the_list(site, pages):
    for deck in SLIDES.glob("[0-9]*.md"):
        name = f"{deck.stem}.html"
        assert pages[site / "lessons" / name].find("a", href=f"../slides/{name}")
        assert pages[site / "slides/README.html"].find("a", href=name)


def test_every_link_has_a_target_and_nothing_is_loaded_from_elsewhere(site, pages):
    anchors = {path: anchors_of(page) for path, page in pages.items()}
    # Pages of one folder repeat the same menu, so each of its addresses is checked once.
    links = {
        (path if address[:1] in "#?" else path.parent, address, tag.name)
        for path, page in pages.items()
        for tag in page.find_all(True)
        if (address := tag.get("href", tag.get("src"))) is not None
        and not address.startswith("data:")
    }
    for start, address, name in links:
        url = urlsplit(address)
        if url.scheme and name == "a":
            continue
        assert not url.netloc, (start, address)
        target = (start / unquote(url.path)).resolve()
        assert target.is_file() and target.is_relative_to(site), (start, address)
        assert not url.fragment or unquote(url.fragment) in anchors[target], (start, address)
    for sheet in site.rglob("*.css"):
        assert not re.search(r"(url\(|@import)\s*['\"]?(https?:)?//", sheet.read_text("utf-8"))


def test_mathematics_is_rendered(site, pages):
    assert pages[site / "lessons/09-beta-map.html"].select(".formula math mfrac")
    for path, page in pages.items():
        # A command that the converter does not know comes through as it was typed.
        assert not [math for math in page.find_all("math") if "\\" in math.text], path


def test_a_lesson_downloads_unchanged(site, pages):
    for lesson in LESSONS.glob("[0-9]*.ipynb"):
        download = download_of(site / "lessons" / f"{lesson.stem}.html", pages)
        assert download == lesson.read_bytes()


@pytest.mark.parametrize("source", sorted(LABS.glob("*/*.ipynb")), ids=lambda path: path.stem)
def test_neither_a_labs_page_nor_its_download_holds_a_solution(site, pages, source):
    def text(notebook):
        return "\n".join(cell.source for cell in nbformat.reads(notebook, as_version=4).cells)

    given, *parts = re.split(r"### (?:BEGIN|END) SOLUTION", text(source.read_bytes()))
    given += "".join(parts[1::2])
    lines = [line.strip() for solution in parts[::2] for line in solution.splitlines()]
    secrets = [line for line in lines if len(line) > 20 and line not in given]
    page = site / "labs" / source.stem / f"{source.stem}.html"
    assert secrets
    assert "YOUR ANSWER HERE" not in pages[page].text
    for published in (pages[page].text, text(download_of(page, pages))):
        assert "raise NotImplementedError()" in published
        assert [line for line in secrets if line in published] == []


@pytest.mark.parametrize(
    "module",
    [
        *(
            f"stemflow_ext.{name}"
            for name in ("metrics", "calibration", "tuning", "model", "plots")
        ),
        "course.data",
        "grader",
    ],
)
def test_every_public_name_is_summarised_and_links_to_its_full_entry(site, pages, module):
    links = {link["href"] for link in pages[site / "docs/api.html"].select("article td a")}
    linked = {link.rpartition(".")[2] for link in links if link.startswith(f"api/{module}.html#")}
    assert linked == set(import_module(module).__all__)


def test_an_entry_has_its_parameters_and_inherited_methods(site, pages):
    page = pages[site / "docs/api/stemflow_ext.model.html"]
    entry = page.find(id="stemflow_ext.model.AdaSTEMClassifier").parent
    assert entry.find(id="stemflow_ext.model.AdaSTEMClassifier.predict_proba")
    parameters = {
        item.strong.text: item.text for item in entry.select(".field-list li:has(strong)")
    }
    assert "predict_proba" in parameters["base_model"]


def test_an_entry_links_to_the_names_that_it_mentions(site, pages):
    page = pages[site / "docs/api/stemflow_ext.model.html"]
    entry = page.find(id="stemflow_ext.model.AdaSTEMRegressor").find_next_sibling("dd")
    assert entry.select("p a[href='#stemflow_ext.model.AdaSTEMClassifier']")
    assert pages[site / "docs/scores.html"].select("article a[href$='metrics.compare_forecasts']")


def test_no_signature_shows_a_private_parameter(site, pages):
    parameters = [one for page in pages.values() for one in page.find_all("em", "sig-param")]
    names = [name.text for parameter in parameters for name in parameter.find_all(class_="n")]
    assert "n_bins" in names
    assert [name for name in names if name.startswith("_")] == []


PHONE, LAPTOP = 390, 1280
both_widths = pytest.mark.parametrize("width", [PHONE, LAPTOP])


@pytest.fixture
def visit(site, browser):
    """Open a page from disk. It may raise no error, and ask nothing of the network."""
    opened, faults = [], []

    def open_page(address, width):
        page = browser.new_page(
            offline=True, viewport={"width": width, "height": 844}, reduced_motion="reduce"
        )
        opened.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("requestfailed", lambda request: faults.append(request.url))
        page.goto(f"{site.as_uri()}/{address}")
        return page

    yield open_page
    found = list(faults)
    for page in opened:
        page.close()
    assert found == []


@pytest.fixture(scope="module")
def game(site, pages):
    return json.loads(pages[site / "index.html"].find(id="game-data").string)


def click(page, selectors):
    """Click a second apart by the page's clock, since the game ignores a double click."""
    script = """selectors => selectors.forEach(selector => {
      const later = Date.now() + 1000;
      Date.now = () => later;
      document.querySelector(selector).click();
    })"""
    page.evaluate(script, selectors)


def play(page, forecasts):
    click(page, [f"#game-choices :nth-child({round(10 * p) + 1})" for p in forecasts])


def test_the_games_storms_are_real_and_new_to_its_forest(game):
    storms = load_storms()
    names = storms["name"] + " (" + storms["year"].astype(str) + ")"
    columns = storms[["longitude", "latitude", "wind", "intensifies"]].itertuples(index=False)
    real = {(name, *row) for name, row in zip(names, columns, strict=True)}
    for card in game["storms"]:
        assert (card["name"], *card["track"][-1], card["wind"], card["outcome"]) in real
        assert int(card["name"][-5:-1]) >= 2010
    assert len({card["name"] for card in game["storms"][:20]}) == 20
    assert game["baseRate"] == round(storms.query("year < 2010")["intensifies"].mean(), 3)


@both_widths
def test_the_game_scores_as_the_library_does(visit, game, width):
    page = visit("index.html", width)
    cards = game["storms"][:20]
    y, forest = (np.array([card[key] for card in cards]) for key in ("outcome", "forest"))
    p = np.arange(20) % 11 / 10
    assert cards[0]["name"] not in page.locator("#game").inner_text()
    page.get_by_role("button", name="0%", exact=True).click()
    assert cards[0]["name"] in page.locator("#game-last").inner_text()
    page.reload()
    play(page, p[1:])

    shown = page.locator("#game-scores td:nth-child(2)").all_inner_texts()
    expected = [brier_score_loss(y, one) for one in (p, np.full(20, game["baseRate"]), forest)]
    assert list(map(float, shown)) == pytest.approx(expected, abs=5.1e-4)
    table = reliability_table(y, p, n_bins=5)
    described = re.findall(
        r"(\d+) of (\d+)", page.locator("#game-curve").get_attribute("aria-label")
    )
    assert [int(count) for _, count in described] == table["count"].tolist()
    assert [int(k) / int(n) for k, n in described] == pytest.approx(table["observed_rate"].tolist())
    assert page.evaluate("document.documentElement.scrollWidth") == width

    click(page, ["#game-more"])
    assert page.locator("#game-count").inner_text().endswith("21 of 40")
    play(page, p)
    assert page.locator("#game-title").inner_text() == "Your 40 forecasts"
    click(page, ["#game-restart"])
    assert page.locator("#game-count").inner_text().endswith(" 1 of 20")
    page.reload()
    play(page, [0.5])
    assert game["storms"][40]["name"] in page.locator("#game-last").inner_text()


def test_a_double_click_answers_one_storm_and_a_phone_shows_the_outcome(visit):
    page = visit("index.html", PHONE)
    page.set_viewport_size({"width": PHONE, "height": 600})
    page.evaluate("() => { Date.now = () => 1e12; }")  # A slow machine must not part the clicks.
    button = page.get_by_role("button", name="100%")
    button.evaluate("button => button.scrollIntoView({block: 'end'})")
    button.dblclick()
    assert page.locator("#game-count").inner_text().endswith(" 2 of 20")
    page.wait_for_function(
        "document.querySelector('#game-last').getBoundingClientRect().bottom <= 600"
    )


def test_the_result_speaks_of_all_its_forecasts_and_a_replay_is_not_called_skill(visit, game):
    page = visit("index.html", LAPTOP)
    y = [card["outcome"] for card in game["storms"]]
    for first in range(0, 200, 20):
        click(page, ["#game-more"] if first else [])
        play(page, y[first : first + 20])
    result = page.locator("#game-result")
    assert "samples of 200 storms" in result.inner_text()
    assert "twenty" not in result.inner_text().lower()
    assert result.get_by_role("link", name="lesson 1").is_visible()
    widths = np.diff(game["forestRanges"]).ravel()
    assert widths[0] / widths[-1] == pytest.approx(np.sqrt(10), rel=0.1)
    click(page, ["#game-restart"])
    play(page, y[:20])
    assert "does not measure your skill" in page.locator("#game-verdict").inner_text()


def test_the_game_tells_skill_from_sampling_variation(visit, game):
    page = visit("index.html", LAPTOP)
    outcomes = np.reshape([card["outcome"] for card in game["storms"]], (-1, 20))
    forecasts = [outcomes[0], 1 - outcomes[1], np.full(20, 0.5), np.full(20, 0.9)]
    for y, p in zip(outcomes, forecasts, strict=False):
        base = (game["baseRate"] - y) ** 2
        play(page, p)
        test = stats.ttest_rel((p - y) ** 2, base)
        outcome = "beat" if test.statistic < 0 else "lost to"
        why = "and the difference is s" if test.pvalue < 0.05 else "but the difference is not"
        assert f"You {outcome} the base rate, {why}" in page.locator("#game-verdict").inner_text()
        if len(set(p)) == 1:
            low, high = stats.binom.interval(0.95, 20, p[0])
            is_within = "within its bar" in page.locator("#game-bins").inner_text()
            assert is_within == (low <= y.sum() <= high)
        click(page, ["#game-restart"])


@both_widths
def test_a_search_leads_with_the_glossary_and_the_function(visit, width):
    page = visit("search.html?q=ECE", width)
    links = page.locator("#search-results li > a")
    assert links.all_inner_texts()[:2] == ["ECE", "expected_calibration_error"]
    assert "Expected calibration error" in page.locator("#search-results li p").first.inner_text()
    page.locator(".bd-search-container input").fill("<b>no(such*word")
    assert "Nothing" in page.locator("#search-results").inner_text()
    for query, first in [
        ("logloss", "Log loss"),
        ("LLM", "Language model"),
        ("llms", "Language model"),
    ]:
        page.locator(".bd-search-container input").fill(query)
        assert first in links.first.inner_text()
    page.locator(".bd-search-container input").fill("ece")
    links.first.click()
    assert page.locator("tr:target td").first.inner_text() == "ECE"


@pytest.fixture(scope="module")
def passages(site):
    script = (site / "_static/passages.js").read_text(encoding="utf-8")
    return json.loads(script[script.index("[") : script.rindex("]") + 1])


def test_an_entry_is_indexed_by_its_description_and_not_its_signature(passages):
    texts = {one["url"].partition("#")[2]: one["text"] for one in passages}
    calibration = import_module("stemflow_ext.calibration")
    for name in calibration.__all__:
        opening = getattr(calibration, name).__doc__.split()[0].strip("`")
        assert texts[f"stemflow_ext.calibration.{name}"].startswith(opening)


def test_an_excerpt_writes_a_formula_on_one_line():
    inline = inline_formula(r"\frac{(p_i-y)^2}{n+1} = a \ln \sqrt{q}")
    body = f"<section id=s><h1>T</h1>So {inline} and{displayed_formula('x^2')}holds.</section>"
    (passage,) = passages_of("page", body)
    assert passage["text"] == "So ((p_i − y)^2)/(n + 1) = a ln √q and [formula] holds."


def test_the_search_holds_no_answer_and_no_menu_and_leads_to_real_places(site, pages, passages):
    for path, page in pages.items():
        address = f"{path.relative_to(site).as_posix()}#"
        own = [one for one in passages if one["url"].startswith(address)]
        assert {one["url"].removeprefix(address) for one in own} <= anchors_of(page)
        text = " ".join(one["text"] for one in own)
        assert "Skip to main content" not in text
        if path.parent.name == "lessons":
            answers = [" ".join(one.text.split()) for one in page.select("article details > p")]
            answers = [answer for answer in answers if len(answer) > 60]
            assert own and answers
            assert [answer for answer in answers if answer in text] == []


def test_in_dark_mode_an_output_has_no_light_box(visit):
    page = visit("lessons/02-proper-scores.html", LAPTOP)
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    backgrounds = page.locator(".cell_output :is(.text_html, img)").evaluate_all(
        "parts => parts.map(part => getComputedStyle(part).backgroundColor)"
    )
    assert set(backgrounds) == {"rgba(0, 0, 0, 0)"}


def test_the_contents_drawer_closes_on_a_tap_and_a_lesson_downloads(visit):
    page = visit("lessons/08-honest-or-useful.html", PHONE)
    page.locator(".secondary-toggle").click()
    page.locator("dialog[open]").get_by_text("Exercises", exact=True).click()
    page.wait_for_function(
        "Math.abs(document.querySelector('#exercises').getBoundingClientRect().top) < 150"
    )
    assert page.locator("dialog[open]").count() == 0
    with page.expect_download() as started:
        page.get_by_text("Download this notebook").click()
    assert started.value.suggested_filename == "08-honest-or-useful.ipynb"


MEASURE = """async () => {
  const all = selector => [...document.querySelectorAll(`article ${selector}`)];
  all("details").forEach(folded => folded.open = true);
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  const cut = box => box.clientWidth && box.scrollWidth > box.clientWidth + 2
    && getComputedStyle(box).overflowX !== "visible";
  return {
    width: document.documentElement.scrollWidth,
    cutFormulas: all(".formula").filter(cut).map(box => box.textContent),
    cutWithNoSign: all(":is(div, pre):not(.more-to-the-right)").filter(cut).map(box => box.className),
    shrunkFigures: all("img[width]")
      .filter(image => image.clientWidth && image.clientWidth < 0.7 * image.getAttribute("width"))
      .map(image => image.alt),
  };
}"""


def test_on_a_phone_formulas_and_figures_fit_and_what_scrolls_says_so(visit, site):
    page = visit("index.html", PHONE)
    fine = {"width": PHONE, "cutFormulas": [], "cutWithNoSign": [], "shrunkFigures": []}
    measured = {}
    for path in [
        *site.glob("lessons/*.html"),
        *site.glob("docs/api/*.model.html"),
        *site.glob("docs/[gp]*.html"),
        site / "materials/notes.html",
    ]:
        page.goto(path.as_uri())
        measured[path.name] = page.evaluate(MEASURE)
    assert {name: found for name, found in measured.items() if found != fine} == {}
