"""Mathematics as MathML, which browsers draw with no script and no network."""

import re
from functools import cache
from typing import Any

from bs4 import BeautifulSoup
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

_THIN = "0.17em"
_FUNCTION = re.compile(
    r"<m[io][^>]*>(?P<name>[A-Za-z]{2,})</m[io]>(?P<bracket>(?=<mo[^>]*>&#x00028;))?"
)
# A slash, a bar or a full stop.
_TIGHT = re.compile(r"<mo(?=[^>]*>(?:&#x0002F;|&#x0007C;|&#x0002E;|\|)</mo>)")
_RELATIONS, _SIGNS = frozenset("=≈≤≥<>∝→"), frozenset("+−")
_BRACKETS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
# In characters, so that a short formula in a sentence stays on one line.
_SHORTEST_INLINE_PIECE = 12


def markdown_with_formulas() -> MarkdownIt:
    """A Markdown renderer that takes tables, and LaTeX between dollar signs."""

    def formula(writer: Any, tokens: list[Token], at: int, *_: Any) -> str:
        token = tokens[at]
        try:
            html = (displayed_formula if token.block else inline_formula)(token.content)
        except Exception as error:  # The converter's errors have no common class, and no message.
            raise ValueError(f"There is invalid LaTeX in the formula {token.content}") from error
        return f"<div{writer.renderAttrs(token)}>{html}</div>\n" if token.block else html

    markdown = MarkdownIt().enable("table").use(dollarmath_plugin, allow_labels=False)
    for kind in ("math_inline", "math_block"):
        markdown.add_render_rule(kind, formula)
    return markdown


@cache
def inline_formula(latex: str) -> str:
    """HTML for a formula in a sentence."""
    pieces = _pieces(_mathml(latex, "inline"), _SHORTEST_INLINE_PIECE)
    return "".join(f"<math>{piece}</math>" for piece in pieces)


@cache
def displayed_formula(latex: str) -> str:
    """HTML for a formula on lines of its own: a `div.formula`, with a `div` for each line."""
    latex = latex.strip()
    # A table of aligned lines could not wrap, so each line is centred by itself.
    aligned = re.fullmatch(r"\\begin\{(aligned|split)\}(.*)\\end\{\1\}", latex, re.DOTALL)
    rows = ""
    for line in aligned[2].split("\\\\") if aligned else [latex]:
        if aligned:
            line = line.replace("&&", r"\quad ").replace("&", "")
        pieces = _pieces(_mathml(line, "block"), shortest=1)
        row = "".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)
        rows += f"<div>{row}</div>"
    return f'<div class="formula">{rows}</div>'


def _mathml(latex: str, display: str) -> str:
    """Convert, with TeX's spacing: left to itself, a browser sets `a ln p` as one word."""

    def spaced(function: re.Match[str]) -> str:
        after = _THIN if function["bracket"] is None else "0"
        return f'<mo lspace="{_THIN}" rspace="{after}">{function["name"]}</mo>'

    mathml = _FUNCTION.sub(spaced, convert(latex, display=display))
    mathml = mathml.replace("<mi>&#x000B1;</mi>", "<mo>&#x000B1;</mo>")  # Plus or minus.
    return _TIGHT.sub('<mo lspace="0" rspace="0"', mathml)


def _pieces(mathml: str, shortest: int) -> list[str]:
    """Cut a formula before its outermost signs and after its wide spaces.

    Browsers never break MathML, but they wrap a row of pieces to fit a phone.
    """
    pieces, characters, depth, previous = [""], 0, 0, None
    for part in BeautifulSoup(mathml, "html.parser").select("math > mrow > *"):
        text = part.text
        follows_a_term = previous is not None and previous.text not in _RELATIONS
        is_sign = follows_a_term and text in _RELATIONS | _SIGNS
        follows_a_gap = previous is not None and previous.get("width") in ("1em", "2em")
        if (is_sign or follows_a_gap) and depth == 0 and characters >= shortest:
            pieces.append("")
            characters = 0
            if is_sign:
                part["form"] = "infix"  # Or it would be spaced as the sign of a number.
        pieces[-1] += str(part)
        characters += len(text)
        depth += sum(_BRACKETS.get(character, 0) for character in text)
        previous = part
    # Firefox would break a bare row anywhere, even before an exponent's bracket.
    return [f"<mrow>{piece}</mrow>" for piece in pieces]
