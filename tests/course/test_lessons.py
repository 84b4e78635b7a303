"""Every lesson runs, its stored outputs are current, and its prose says what they show."""

import re
import tomllib
from decimal import Decimal
from functools import cache

import nbformat
import pytest

from course.bundled import BENCHMARKS, LESSONS
from course.teaching.refresh import SOLUTION, code_digest, run_lesson

NUMBER = re.compile(r"(?<![\w.])([-+]?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?)")
NOT_A_RESULT = re.compile(
    r"""
    ```.*?``` | `[^`]*`            # code
    | \$\$.*?\$\$ | \$[^$]*\$      # mathematics
    | \]\([^)]*\)                  # a link's target
    | \((?:19|20)\d\d\)            # the year of a paper
    | \d+\ to\ \d+\ minutes
    | \#\#\ Further\ reading.*       # titles, and the way onward
    | [Ll]essons?\ \d+             # a lesson's number
    | \A\#\ [^\n]*                 # its title
    | 95%\ (?:confidence\ )?interval
    | \A\*\*Question.*             # a self-test question, whose case is invented
    """,
    re.DOTALL | re.VERBOSE,
)
LARGEST_COUNTING_NUMBER = 12


@cache
def read(path):
    """The tests share each notebook, so none may change it."""
    return nbformat.read(path, as_version=4)


@pytest.fixture(params=sorted(LESSONS.glob("[0-9]*.ipynb")), ids=lambda path: path.stem)
def lesson(request):
    return read(request.param)


def sources(lesson, cell_type):
    return [cell.source for cell in lesson.cells if cell.cell_type == cell_type]


def outputs(lesson):
    return [output for cell in lesson.cells for output in cell.get("outputs", [])]


def is_figure(output):
    return "plotted" in output.get("metadata", {})


def text_of(output):
    return output.text if "text" in output else output.data["text/plain"]


def numbers(text):
    plain = text.replace("−", "-").replace("_", "")
    return [Decimal(number.replace(",", "")) for number in NUMBER.findall(plain)]


def last_place(number):
    return Decimal(1).scaleb(number.as_tuple().exponent)


def agree(stored, fresh):
    """Whether two texts differ only in spacing and by one in a last decimal place."""
    if NUMBER.sub("#", stored).split() != NUMBER.sub("#", fresh).split():
        return False
    return all(
        old == new or abs(old - new) <= min(last_place(old), last_place(new)) < 1
        for old, new in zip(numbers(stored), numbers(fresh), strict=True)
    )


def everything_shown(cell):
    shown = [cell.source]
    for output in cell.get("outputs", []):
        shown += [text_of(output), output.get("metadata", {}).get("plotted", "")]
    return "\n".join(shown)


def unsupported_numbers(lesson):
    """Numbers in prose or alt text that no output rounds to and no code sets."""
    prose = sources(lesson, "markdown")
    evidence = [match[0] for text in prose for match in SOLUTION.finditer(text)]
    for output in outputs(lesson):
        (prose if is_figure(output) else evidence).append(text_of(output))
    code = "\n".join(sources(lesson, "code"))
    for output in filter(is_figure, outputs(lesson)):
        # Alt text is written in the code, and must not vouch for itself.
        for piece in re.findall(r'"([^"\n]{15,})"', code):
            if piece in text_of(output):
                code = code.replace(piece, "")
    known = {abs(number) for number in numbers("\n".join([code, *evidence]))}
    known |= {100 * number for number in known if number <= 1}
    return [
        str(number)
        for text in prose
        for number in numbers(NOT_A_RESULT.sub(" ", text))
        if not (last_place(number) == 1 and number <= LARGEST_COUNTING_NUMBER)
        and not any(abs(abs(number) - value) <= last_place(number) / 2 for value in known)
    ]


def test_lesson_and_its_solutions_run_and_give_the_stored_outputs(lesson, forked_kernels):
    cure = "Run `python -m course.teaching.refresh`, then reread the prose."
    assert lesson.metadata.code_digest == code_digest(lesson), cure
    for stored, fresh in zip(lesson.cells, run_lesson(lesson).cells, strict=True):
        old, new = everything_shown(stored), everything_shown(fresh)
        assert agree(old, new), f"{cure}\n\nStored:\n{old}\n\nFresh:\n{new}"


def test_numbers_in_the_prose_come_from_the_notebook(lesson):
    assert unsupported_numbers(lesson) == []


def test_figures_are_described_legible_on_a_phone_and_folded(lesson):
    drawing = [cell for cell in lesson.cells if any(map(is_figure, cell.get("outputs", [])))]
    assert drawing
    for cell in drawing:
        assert cell.metadata.jupyter.source_hidden
        assert cell.metadata.tags == ["hide-input"]
        for figure in filter(is_figure, cell.outputs):
            assert len(re.search(r'<img alt="([^"]*)"', figure.data["text/html"])[1].split()) >= 10
            assert figure.metadata.phone_text_pixels >= 9


def test_lesson_is_light(lesson):
    assert len(nbformat.writes(lesson)) < 400_000


def test_every_exercise_has_a_check_that_its_solution_passes(lesson):
    number = re.match(r"# (\d+)", lesson.cells[0].source)[1]
    tasks = [at for at, cell in enumerate(lesson.cells) if cell.source.startswith("### Exercise")]
    assert len(tasks) in (2, 3)
    for count, at in enumerate(tasks, start=1):
        answer, solution = lesson.cells[at + 1 : at + 3]
        call = f'check("{number}.{count}",'
        assert call in answer.source
        assert "course-check" in answer.outputs[0].data["text/html"]
        assert re.sub(r"\(\s+", "(", solution.source).count(call) == 1
        assert "\nRight.\n```" in solution.source


def test_links_to_other_lessons_hold_and_give_their_titles(lesson):
    prose = "\n".join(sources(lesson, "markdown"))
    for words, name in re.findall(r"\[([^]]*)\]\((\d[^)]*)\)", prose):
        title = read(LESSONS / name).cells[0].source.splitlines()[0]
        assert title == f"# {words}" or " ".join(words.lower().split()) == f"lesson {int(name[:2])}"


def test_honest_never_stands_for_calibrated(lesson):
    prose = re.sub(r"\[[^]]*\]\([^)]*\)", "", "\n".join(cell.source for cell in lesson.cells))
    assert ("honest" in prose.lower()) == lesson.cells[0].source.startswith("# 2.")


def test_outputs_hold_no_bare_image_dead_widget_or_path(lesson):
    for output in outputs(lesson):
        assert set(output.get("data", {})) <= {"text/plain", "text/html"}
        assert not re.search(r"(?<![\w/])/\w+/\w+| at 0x", text_of(output))


def test_lesson_has_a_question_a_guess_a_self_test_take_aways_and_further_reading(lesson):
    cells = sources(lesson, "markdown")
    prose = "\n".join(cells)
    assert re.match(r"# \d+\. .*\?\n", prose)
    assert "**Guess first.**" in prose
    assert "## Take-aways" in prose
    reading = prose.partition("## Further reading")[2].partition("\n## ")[0]
    assert reading.count("\n- ") in (2, 3)
    questions = [cell for cell in cells if cell.startswith("**Question")]
    assert len(questions) >= 3
    for question in questions:
        assert question.count("**Right.**") == 1
        assert question.count("**No.** ") == question.count("<details>") - 1 >= 2
    assert all(cell.count("<details>") == cell.count("</details>") for cell in cells)


@pytest.mark.parametrize(
    ("fresh", "expected"),
    [
        ("Brier 0.2473 on 1,604 days", True),
        ("Brier  0.2474 on 1,604 days", True),
        ("Brier 0.2475 on 1,604 days", False),
        ("Brier -0.2473 on 1,604 days", False),
        ("Brier 0.2473 on 1,605 days", False),
        ("ECE 0.2473 on 1,604 days", False),
        ("Brier nan on 1,604 days", False),
    ],
)
def test_only_last_digit_noise_is_forgiven(fresh, expected):
    assert agree("Brier 0.2473 on 1,604 days", fresh) is expected


def test_a_number_that_no_output_shows_is_noticed():
    alt = "A curve that peaks at 0.77."
    printed = nbformat.v4.new_output("stream", text="0.2473")
    figure = nbformat.v4.new_output("display_data", {"text/plain": alt}, metadata={"plotted": ""})
    cells = [
        nbformat.v4.new_code_cell(f'show(fig, "{alt}")', outputs=[printed, figure]),
        nbformat.v4.new_markdown_cell("In lesson 2: 0.247, or 25%, not 0.248; $0.5^2$."),
    ]
    assert unsupported_numbers(nbformat.v4.new_notebook(cells=cells)) == ["0.248", "0.77"]


def test_the_conclusions_that_are_checked_under_other_seeds_are_the_lessons_own(lesson):
    number = int(re.match(r"# (\d+)", lesson.cells[0].source)[1])
    claims = tomllib.loads((BENCHMARKS / f"lesson_claims/{number:02}.toml").read_text("utf-8"))
    prose = " ".join(" ".join(sources(lesson, "markdown")).split())
    assert claims
    assert [claim for claim in claims if " ".join(claim.split()) not in prose] == []
