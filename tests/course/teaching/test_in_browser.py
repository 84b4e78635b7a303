"""Sliders, panels and answer boxes, in a page opened from disk."""

import numpy as np
import pytest

from course.teaching import check, panels, show, slider

expect = pytest.importorskip("playwright.sync_api").expect


def parabola(lowest):
    figures, (ax,) = panels(1, xlabel="Forecast", ylabel="Loss")
    x = np.linspace(0, 4, 21)
    ax.plot([0, 4], [0, 4])
    ax.errorbar(x, (x - lowest) ** 2, 1, capsize=2, label="Brier score")
    return figures


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    shown = []
    with pytest.MonkeyPatch.context() as patch:
        for module in ("display", "answers"):
            patch.setattr(f"course.teaching.{module}.display", lambda data, **_: shown.append(data))
        show(panels(2)[0], "Two empty panels.")
        slider(parabola, [0.2, 0.4, 1, 4], start=0.4, label="Chance", alt="A parabola.")
        check("1.1")
    path = tmp_path_factory.mktemp("page") / "lesson.html"
    markup = "".join(data["text/html"] for data in shown)
    path.write_text(f"<!doctype html><meta charset=utf-8>{markup}", "utf-8")
    return path.as_uri()


@pytest.fixture(scope="module", params=[360, 1280])
def tab(request, browser):
    with browser.new_page(viewport={"width": request.param, "height": 800}) as page:
        yield page


@pytest.fixture
def page(tab, address):
    tab.goto(address)
    return tab


def test_each_position_of_a_slider_has_its_own_description(page):
    descriptions = [image.get_attribute("alt") for image in page.locator("[data-step] img").all()]
    assert len(set(descriptions)) == 4
    assert descriptions[0] == "A parabola."
    assert descriptions[2] == (
        "Redrawn for Chance 1. Loss against Forecast. "
        "Brier score: 1 at 0, lowest 0 at 1, highest 9 at 4."
    )


def test_a_description_gives_dates_and_sums_up_a_bundle_of_curves(monkeypatch):
    def draw(height):
        figures, (ax,) = panels(1)
        days = np.array(["2010-01-05", "2011-06-05", "2012-03-05"], dtype="datetime64[D]")
        ax.plot(days, [1, height, 2], label="Rate")
        ax.plot(days, np.tile(np.arange(8), (3, 1)))
        return figures

    shown = []
    monkeypatch.setattr("course.teaching.display.display", lambda data, **_: shown.append(data))
    slider(draw, [3, 4], start=3, label="Height", alt="A peak.")
    assert "8 curves, whose middle points lie between 0 and 7." in shown[0]["text/html"]
    assert "highest 4 at June 2011" in shown[0]["text/html"]


def test_slider_shows_one_setting_at_a_time(page):
    slider = page.locator(".course-slider")
    shown = slider.locator("[data-step]:visible")
    expect(shown).to_have_attribute("data-value", "0.4")
    expect(slider.locator("summary:visible")).to_have_count(0)
    for key, value in [("ArrowRight", "1"), ("End", "4"), ("Home", "0.2"), ("ArrowRight", "0.4")]:
        slider.get_by_role("slider").press(key)
        expect(shown).to_have_attribute("data-value", value)
        expect(slider.locator("output")).to_have_text(value)


def test_panels_stack_on_a_phone_and_not_on_a_laptop(page):
    first, second = page.locator(".course-figure").first.locator("img").all()
    stacked = second.bounding_box()["y"] > first.bounding_box()["y"]
    assert stacked == (page.viewport_size["width"] == 360)


def test_answer_box_marks_a_typed_number(page):
    box = page.locator(".course-check").first
    for typed, reply in [
        ("3", "how many happened"),
        ("-7", "sum of their"),
        ("0.021", "Right."),
        ("−7", "sum of their"),
        ("0,021", "Right."),
        ("1,537", "1537 or 1.537?"),
        (" 2,1e-2", "Right."),
        ("2.1%", "Give a decimal"),
        ("1,2,3", "Type one number"),
        (" ", "Type one number"),
    ]:
        box.get_by_label("Your answer").fill(typed)
        box.get_by_role("button", name="Check").click()
        expect(box.locator("output")).to_contain_text(reply)


def test_enter_marks_an_answer_and_typing_clears_the_old_verdict(page):
    box = page.locator(".course-check").first
    field = box.get_by_label("Your answer")
    field.fill("0.021")
    field.press("Enter")
    expect(box.locator("output")).to_have_text("Right.")
    field.press("9")
    expect(box.locator("output")).to_have_text("")
