"""Turn a deck's Markdown, as `course/slides/README.md` describes it, into a reveal.js page.

The file holds its scripts and its figures, so that it can be copied to a lecture room's computer.
"""

import html
import json
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl, unquote

from bs4 import BeautifulSoup
from mdit_py_plugins.attrs import attrs_block_plugin

from course.bundled import LESSONS
from course.output.mathml import markdown_with_formulas

_REVEAL = {"style": "dist/reveal.css", "script": "dist/reveal.js", "notes": "plugin/notes/notes.js"}
_CELL = re.compile(r'(?:<p( class="[^"]*")?>)?<img src="cell:([^"]*)"[^>]*>(?:</p>)?')
_NOTES = re.compile(r"(?=<p>Notes(?: \((\d+(?:\.\d+)?) min\))?:)")


def deck_html(deck: Path) -> str:
    """The page for a deck, with the stored outputs of the lesson that has the same number."""
    text = deck.read_text(encoding="utf-8-sig")
    if not text.lstrip().startswith("# "):
        raise ValueError(f"{deck} must begin with its title, in a line such as '# Title'.")
    outputs = {
        cell["id"]: cell["outputs"]
        for lesson in LESSONS.glob(f"{deck.name[:2]}-*.ipynb")
        for cell in json.loads(lesson.read_bytes())["cells"]
        if cell.get("outputs")
    }

    def output(match: re.Match[str]) -> str:
        cell, _, query = html.unescape(match[2]).partition("?")
        try:
            if cell not in outputs:
                raise ValueError(f"The lesson's cells with an output are: {', '.join(outputs)}.")
            markup = _output(outputs[cell], dict(parse_qsl(query, keep_blank_values=True)))
        except ValueError as error:
            raise ValueError(f"{deck} cannot show cell:{unquote(match[2])}. {error}") from None
        return f"<div{match[1]}>{markup}</div>" if match[1] else markup

    try:
        body = markdown_with_formulas().use(attrs_block_plugin).render(text)
    except ValueError as error:
        raise ValueError(f"{deck}: {error}") from error
    body = _CELL.sub(output, body)
    reveal = files("sphinx_revealjs") / "_static" / "revealjs"
    return Template(Path(__file__).with_name("slides.html").read_text("utf-8")).substitute(
        {name: (reveal / path).read_text("utf-8") for name, path in _REVEAL.items()},
        title=html.escape(text.lstrip().splitlines()[0].removeprefix("# ")),
        slides="".join(map(_slide, re.split(r"(?m)^(?=<h[12][ >])", body)[1:])),
    )


def _slide(markup: str) -> str:
    notes = _NOTES.search(markup)
    start = notes.start() if notes else len(markup)
    seconds = round(60 * float(notes[1])) if notes and notes[1] else 0
    kind = "vote" if re.match(r"<h2[^>]*>Guess first", markup) else ""
    return (
        f'<section class="{kind}" data-timing="{seconds}"><div class="page">{markup[:start]}</div>'
        f'<aside class="notes">{markup[start:]}</aside></section>\n'
    )


def _output(outputs: list[dict], options: dict[str, str]) -> str:
    """A cell's figure, table or printed text, or the part of it that the options choose."""
    output, *others = _chosen(outputs, options.pop("output", "1"))
    if others:
        raise ValueError("Name one output at a time.")
    data = output.get("data", {})
    soup = BeautifulSoup("".join(data.get("text/html", "")), "html.parser")
    if frames := {str(frame["data-value"]): frame for frame in soup.select("[data-step]")}:
        position = options.pop("at", next(iter(frames)))
        if position not in frames:
            raise ValueError(f"The slider's positions are: {', '.join(frames)}.")
        images = frames[position].select("img")
    else:
        images = soup.select("img")
    if images:
        shown = _chosen(images, options.pop("panels", None))
        shown[0]["alt"] = images[0]["alt"]  # The first panel holds the whole figure's description.
        markup = f"<figure>{''.join(map(str, shown))}</figure>"
    elif table := soup.table:
        rows = [row.extract() for row in table.select("tbody tr")]
        table.select("tbody")[0].extend(_chosen(rows, options.pop("rows", None)))
        markup = str(table)
    else:
        lines = "".join(output.get("text") or data["text/plain"]).splitlines()
        text = "\n".join(_chosen(lines, options.pop("rows", None)))
        markup = f"<pre>{html.escape(text)}</pre>"
    if options:
        raise ValueError(f"This output does not take the option '{next(iter(options))}'.")
    return markup


def _chosen(parts: list, numbers: str | None) -> list:
    """The parts that a text such as "1,3" names, counting from 1. None names them all."""
    numbered = {str(number): part for number, part in enumerate(parts, start=1)}
    if numbers is not None and not set(numbers.split(",")) <= numbered.keys():
        raise ValueError(f"Give numbers from 1 to {len(parts)}, with commas between them.")
    return parts if numbers is None else [numbered[number] for number in numbers.split(",")]
