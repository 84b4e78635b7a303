"""Mathematics as MathML, which browsers draw with no script and no network."""

import re

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.writers.html5 import HTML5Translator

_THIN = "0.17em"
_FUNCTION = re.compile(
    r"<m[io][^>]*>(?P<name>[A-Za-z]{2,})</m[io]>(?P<bracket>(?=<mo[^>]*>&#x00028;))?"
)
# A slash, a bar or a full stop.
_TIGHT = re.compile(r"<mo(?=[^>]*>(?:&#x0002F;|&#x0007C;|&#x0002E;|\|)</mo>)")


def visit_inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(_mathml(node.astext(), "inline"))
    raise nodes.SkipNode


def visit_block(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(f'<div class="formula">{_mathml(node.astext(), "block")}</div>')
    raise nodes.SkipNode


def _mathml(latex: str, display: str) -> str:
    """Convert, with TeX's spacing: left to itself, a browser sets `a ln p` as one word."""

    def spaced(function: re.Match[str]) -> str:
        after = _THIN if function["bracket"] is None else "0"
        return f'<mo lspace="{_THIN}" rspace="{after}">{function["name"]}</mo>'

    mathml = _FUNCTION.sub(spaced, convert(latex, display=display))
    return _TIGHT.sub('<mo lspace="0" rspace="0"', mathml)
