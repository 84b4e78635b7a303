"""A feedback notebook as one HTML page that reads well on a phone."""

import json
import re
from functools import lru_cache
from html import escape, unescape
from importlib.resources import files
from typing import Any
from urllib.parse import unquote

from nbconvert.filters import strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from grader.feedback.annotation import JsonCell
from grader.notebook.writing import render_markdown

GENERATOR = '<meta name="generator" content="grader">'
_FORMATTER = HtmlFormatter(cssclass="code")
_STYLE = files("grader.feedback").joinpath("page.css").read_text() + "\n".join(
    _FORMATTER.get_token_style_defs(".code")
)
_LINK = re.compile(r"""<a\s[^<>]*?\bhref=["']?([^"'\s<>]*)[^<>]*>(.*?)</a>""", re.DOTALL | re.I)
_TARGET = re.compile(r"""\s(?:id|name)=["']([^"'<>]*)""")
# The copy of MathJax that nbgrader's own pages load.
_MATHJAX = """<script>window.MathJax = {
  messageStyle: "none",
  tex2jax: {inlineMath: [["$", "$"], ["\\\\(", "\\\\)"]], processEscapes: true}
}</script>
<script async src="https://cdnjs.cloudflare.com/ajax/libs/mathjax/2.7.7/latest.js\
?config=TeX-AMS_CHTML-full,Safe"></script>"""


def render(title: str, notebook: dict[str, Any]) -> str:
    body = _without_dead_links("\n".join(map(_cell, notebook["cells"])))
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
{GENERATOR}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{_STYLE}</style>
{_MATHJAX}
</head>
<body>
{body}
</body>
</html>
"""


def _without_dead_links(html: str) -> str:
    """The page is sent alone, so only links to the web and within the page lead anywhere."""
    targets = {f"#{unescape(name)}" for name in _TARGET.findall(html)}

    def link_or_text(link: re.Match[str]) -> str:
        address = unquote(unescape(link[1]))
        works = address in targets or address.lower().startswith(("http://", "https://", "mailto:"))
        return link[0] if works else link[2]

    return _LINK.sub(link_or_text, html)


def _cell(cell: JsonCell) -> str:
    source, metadata = "".join(cell["source"]), cell["metadata"]
    if cell["cell_type"] == "markdown":
        html = _markdown(source, json.dumps(cell.get("attachments", {})))
    elif cell["cell_type"] == "code":
        html = _code(source) + "".join(map(_output, cell["outputs"]))
    else:
        html = _text(source)
    is_answer = metadata.get("nbgrader", {}).get("solution")
    role = "answer" if is_answer else escape(str(metadata.get("feedback", "")))
    return f'<section class="{role}">{html}</section>'


# A class shares most of its cells, so each is rendered once.
@lru_cache(maxsize=1024)
def _markdown(source: str, attachments: str = "{}") -> str:
    return render_markdown(source, json.loads(attachments)) or (source.strip() and _text(source))


@lru_cache(maxsize=1024)
def _code(source: str) -> str:
    return str(highlight(source, PythonLexer(), _FORMATTER))


def _output(output: dict[str, Any]) -> str:
    if output["output_type"] == "stream":
        return _text("".join(output["text"]))
    if output["output_type"] == "error":
        return _text("\n".join(output["traceback"]) or f"{output['ename']}: {output['evalue']}")
    data = {
        mime: "".join(content) for mime, content in output["data"].items() if "json" not in mime
    }
    for mime in ("image/png", "image/jpeg"):
        if mime in data:
            return f'<img alt="Output" src="data:{mime};base64,{escape(data[mime])}">'
    if html := data.get("text/html") or data.get("image/svg+xml"):
        return f"<div>{html}</div>"
    if markdown := data.get("text/markdown"):
        return _markdown(markdown)
    if latex := data.get("text/latex"):
        return f"<p>{escape(latex)}</p>"
    return _text(data.get("text/plain", ""))


def _text(text: str) -> str:
    return f"<pre>{escape(strip_ansi(text))}</pre>"
