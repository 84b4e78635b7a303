"""Markdown as self-contained pages for printing."""

import re
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from mdit_py_plugins.dollarmath import dollarmath_plugin

from course.output.mathml import displayed_formula, inline_formula
from course.output.page import render


@cache
def _math(latex: str, displayed: bool) -> str:
    try:
        return displayed_formula(latex) if displayed else inline_formula(latex)
    except Exception as error:  # The converter's errors have no common class, and no message.
        raise ValueError(f"A template or handout has invalid LaTeX: ${latex}$") from error


_MARKDOWN = MarkdownIt().enable("table").use(dollarmath_plugin, allow_labels=False)
_MARKDOWN.add_render_rule("math_inline", lambda _, tokens, i, *__: _math(tokens[i].content, False))
_MARKDOWN.add_render_rule("math_block", lambda _, tokens, i, *__: _math(tokens[i].content, True))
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
