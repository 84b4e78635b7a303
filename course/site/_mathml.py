"""Have Sphinx write mathematics as MathML."""

from docutils import nodes
from sphinx.writers.html5 import HTML5Translator

from course.output.mathml import displayed_formula, inline_formula


def visit_inline(writer: HTML5Translator, node: nodes.math) -> None:
    writer.body.append(inline_formula(node.astext()))
    raise nodes.SkipNode


def visit_block(writer: HTML5Translator, node: nodes.math_block) -> None:
    writer.body.append(displayed_formula(node.astext()))
    raise nodes.SkipNode
