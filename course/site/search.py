"""The site's search index: a passage for each section, glossary entry and public name.

Sphinx's own search ranks whole pages, and fetches them for its excerpts, which fails from disk.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag

# Folded answers and solutions must not be given away, and the rest is no text to search.
_NOT_SEARCHED = """details, .cell_output, .headerlink, a.download, a.slides, #game, script, style,
    #where-next, dl.py .rubric, dl.py pre"""
# How each MathML element that has a layout is written on one line.
_ON_ONE_LINE = {
    "mfrac": "{}/{}",
    "msqrt": "√{}",
    "msub": "{}_{}",
    "msup": "{}^{}",
    "msubsup": "{}_{}^{}",
}
_KINDS = {
    "docs/glossary": "Glossary",
    "docs/api/": "API",
    "lessons/": "Lesson",
    "benchmarks/": "Benchmark",
}


def passages_of(page: str, body: str) -> Iterator[dict[str, Any]]:
    """Cut one page's HTML into passages. `names` are the queries that a passage answers exactly."""
    soup = BeautifulSoup(body, "lxml")
    for tag in soup.select(_NOT_SEARCHED):
        tag.extract()
    _flatten_formulas(soup)
    kind = next((kind for start, kind in _KINDS.items() if page.startswith(start)), "")
    page_title = _text(soup.h1) if soup.h1 else page

    def passage(anchor: Any, title: str, content: Tag, **more: Any) -> dict[str, Any]:
        url = f"{page}.html#{anchor}"
        return {"url": url, "page": page_title, "title": title, "text": _text(content), **more}

    for row in soup.select("tr[id^=term-]"):
        term, meaning, *_ = row.extract().find_all("td")
        names = re.split(r"[,()]", _text(term))
        # An abbreviation's entry opens with the words that it stands for.
        names += re.findall(r"^([\w -]+):", _text(meaning))
        yield passage(row["id"], _text(term), meaning, kind=kind, names=names)
    # Inner parts come first and are taken out, so that no text is in two passages.
    for signature in reversed(soup.select("dl.py > dt[id]")):
        entry, description = signature.find_parent("dl"), signature.find_next_sibling("dd")
        name = str(signature["id"]).removeprefix(f"{page_title}.")
        if entry and description:
            entry.extract()
            yield passage(signature["id"], name, description, kind=kind, names=_aliases(name))
    for section in reversed(soup.select("section[id]")):
        if heading := section.extract().find(re.compile(r"^h\d$")):
            title = _text(heading.extract())
            # Code goes last, so that an excerpt is prose where it can be.
            section.extend(code.extract() for code in section.select("pre"))
            yield passage(section["id"], title, section, kind="" if kind == "Glossary" else kind)


def write_passages(passages: list[dict[str, Any]], path: Path) -> None:
    text = json.dumps([one for one in passages if one["text"]], ensure_ascii=False)
    path.write_text(f"const PASSAGES = {text};\n", encoding="utf-8")


def _flatten_formulas(soup: BeautifulSoup) -> None:
    """Write formulas as plain text, in which a square would otherwise read as "p2"."""
    for displayed in soup.find_all(class_="formula"):
        displayed.replace_with(" [formula] ")
    for tag in reversed(soup.find_all(["mo", *_ON_ONE_LINE])):
        if tag.name != "mo":
            parts = [part.text.strip() for part in tag.find_all(recursive=False)]
            bracketed = [part if re.fullmatch(r"[\w.]+|.", part) else f"({part})" for part in parts]
            tag.string = _ON_ONE_LINE[tag.name].format(*bracketed)
        elif tag.text.isalpha() or tag.text in "=≈≤≥<>+−×":
            tag.string = f" {tag.text} "


def _aliases(name: str) -> list[str]:
    """A name, its words and their initials: ECE finds `expected_calibration_error`."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    initials = ["".join(word[0] for word in words)] if len(words) > 2 and "." not in name else []
    method = [name.rpartition(".")[2]] if "_" in name else []
    return [name, " ".join(words), *initials, *method]


def _text(tag: Tag) -> str:
    return " ".join(tag.get_text().split())
