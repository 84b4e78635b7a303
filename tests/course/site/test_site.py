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

from course.bundled import DOCS, LABS, LESSONS
from course.data import load_storms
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
    return {path: BeautifulSoup(path.read_bytes(), "html.parser") for path in paths}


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
    assert menu[menu.index("lessons/09-beta-map.html") + 1] == "labs/beta-map/beta-map.html"


def test_every_link_has_a_target_and_nothing_is_loaded_from_elsewhere(site, pages):
    anchors = {path: {tag["id"] for tag in page.select("[id]")} for path, page in pages.items()}
    for path, page in pages.items():
        for tag in page.select("[href], [src]"):
            url = urlsplit(tag.get("href", tag.get("src")))
            if url.scheme == "data" or (url.scheme and tag.name == "a"):
                continue
            assert not url.netloc, (path, tag)
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.is_file() and target.is_relative_to(site), (path, tag)
            assert not url.fragment or unquote(url.fragment) in anchors[target], (path, tag)
    for sheet in site.rglob("*.css"):
        assert not re.search(r"(url\(|@import)\s*['\"]?(https?:)?//", sheet.read_text("utf-8"))


def test_mathematics_is_rendered(site, pages):
    assert pages[site / "lessons/09-beta-map.html"].select(".formula math mfrac")
    for path, page in pages.items():
        # A command that the converter does not know comes through as it was typed.
        assert not [math for math in page.select("math") if "\\" in math.text], path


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
    names = [name.text for page in pages.values() for name in page.select(".sig-param .n")]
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


def play(page, forecasts):
    page.evaluate(
        "tenths => tenths.forEach(n => document.querySelectorAll('#game-choices button')[n].click())",
        [round(10 * p) for p in forecasts],
    )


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

    page.get_by_role("button", name="Twenty more").click()
    assert page.locator("#game-count").inner_text().endswith("21 of 40")
    play(page, p)
    assert page.locator("#game-title").inner_text() == "Your 40 forecasts"
    page.get_by_role("button", name="Start over").click()
    assert page.locator("#game-count").inner_text().endswith(" 1 of 20")


def test_the_game_tells_skill_from_luck(visit, game):
    page = visit("index.html", LAPTOP)
    y = np.array([card["outcome"] for card in game["storms"][:20]])
    base = (game["baseRate"] - y) ** 2
    for p in (y, 1 - y, np.full(20, 0.5), np.full(20, 0.9)):
        play(page, p)
        test = stats.ttest_rel((p - y) ** 2, base)
        outcome = "beat" if test.statistic < 0 else "lost to"
        why = "by more than luck" if test.pvalue < 0.05 else "but that could be luck"
        assert f"You {outcome} the base rate, {why}" in page.locator("#game-verdict").inner_text()
        if len(set(p)) == 1:
            low, high = stats.binom.interval(0.95, 20, p[0])
            is_within = "within its bar" in page.locator("#game-bins").inner_text()
            assert is_within == (low <= y.sum() <= high)
        page.get_by_role("button", name="Start over").click()


@both_widths
def test_a_search_leads_with_the_glossary_and_the_function(visit, width):
    page = visit("search.html?q=ECE", width)
    links = page.locator("#search-results li > a")
    assert links.all_inner_texts()[:2] == ["ECE", "expected_calibration_error"]
    assert "Expected calibration error" in page.locator("#search-results li p").first.inner_text()
    page.locator(".bd-search-container input").fill("<b>no(such*word")
    assert "Nothing" in page.locator("#search-results").inner_text()
    page.locator(".bd-search-container input").fill("ece")
    links.first.click()
    assert page.locator("tr:target td").first.inner_text() == "ECE"


def test_the_search_holds_no_answer_and_no_menu_and_leads_to_real_places(site, pages):
    script = (site / "_static/passages.js").read_text(encoding="utf-8")
    passages = json.loads(script[script.index("[") : script.rindex("]") + 1])
    for path, page in pages.items():
        own = [one for one in passages if site / one["url"].partition("#")[0] == path]
        assert {one["url"].partition("#")[2] for one in own} <= {
            tag["id"] for tag in page.select("[id]")
        }
        text = " ".join(one["text"] for one in own)
        assert "Skip to main content" not in text
        if path.parent.name == "lessons":
            answers = [" ".join(one.text.split()) for one in page.select("article details > p")]
            answers = [answer for answer in answers if len(answer) > 60]
            assert own and answers
            assert [answer for answer in answers if answer in text] == []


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
    ]:
        page.goto(path.as_uri())
        measured[path.name] = page.evaluate(MEASURE)
    assert {name: found for name, found in measured.items() if found != fine} == {}
