"""Markdown as self-contained pages for printing."""

import re
from functools import cache
from typing import Any

from markupsafe import Markup, escape

from course.output.mathml import markdown_with_formulas
from course.output.page import render

_MARKDOWN = markdown_with_formulas()
_MARKDOWN.add_render_rule(  # A hyphen that starts a number is a minus sign.
    "text", lambda _, tokens, i, *__: str(escape(re.sub(r"\B-(?=\d)", "−", tokens[i].content)))
)


def without_local_links(markdown: str) -> str:
    """Keep only the text of links to the course's other files, which a copy cannot reach."""
    return re.sub(r"\[([^][]+)\]\([^):]+\)", r"\1", markdown)


@cache
def html(markdown: str) -> Markup:
    markdown = markdown.replace(" **[", "\N{NO-BREAK SPACE}**[")  # Points stay with their text.
    return Markup(_MARKDOWN.render(without_local_links(markdown)))


def layout(name: str, /, **values: Any) -> str:
    return render(f"exams/layouts/{name}", html=html, **values)
