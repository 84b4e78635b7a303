"""Self-contained HTML pages. Plain strings are escaped; only `Markup` passes as HTML."""

from base64 import b64encode
from collections.abc import Iterable, Mapping
from urllib.parse import quote

from markupsafe import Markup

_SHELL = Markup("""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
</body>
</html>
""")
_STYLE = Markup("""
:root { color-scheme: light dark; --ink: #1f2328; --paper: #fff; --link: #0062a3 }
@media screen and (prefers-color-scheme: dark) {
  :root { --ink: #e6e6e6; --paper: #171717; --link: #7cc4f2 }
  img { filter: invert(.91) hue-rotate(180deg) }
}
body { font: 16px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
       max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem; line-height: 1.25 }
a { color: var(--link) }
.callout { border-left: 4px solid var(--link); background: #8881; padding: .1rem 1rem }
.callout p:first-child, dt { font-weight: 600 }
dd { margin: 0 0 .6rem }
h2 { margin-top: 2.2rem; font-size: 1.25rem }
.table { overflow-x: auto }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .8rem; text-align: left; vertical-align: top; white-space: pre-line;
         max-width: 36rem; border-bottom: 1px solid #8885 }
th { border-bottom: 2px solid #888 }
img { width: min(100%, 30rem) }
@media (max-width: 30rem) { table { font-size: .85rem } th, td { padding: .3rem .4rem } }
""")


def page(title: str, *blocks: str) -> str:
    """A whole page, which a browser lets neither run scripts nor use the network."""
    return str(_SHELL.format(title=title, style=_STYLE, body=Markup("\n").join(blocks)))


def heading(text: str) -> Markup:
    return Markup("<h2>{}</h2>").format(text)


def paragraph(text: str) -> Markup:
    return Markup("<p>{}</p>").format(text)


def callout(*paragraphs: str) -> Markup:
    """A box whose first paragraph stands out."""
    return Markup('<div class="callout">{}</div>').format(Markup().join(map(paragraph, paragraphs)))


def entries(pairs: Iterable[tuple[object, object]]) -> Markup:
    """Terms, each above its text. Unlike a table of two columns, it fits any screen."""
    items = (Markup("<dt>{}</dt><dd>{}</dd>").format(*pair) for pair in pairs)
    return Markup("<dl>{}</dl>").format(Markup("\n").join(items))


def links(texts: Mapping[str, str]) -> Markup:
    """Links to files beside the page, by their relative paths."""
    anchor = Markup('<a href="{}">{}</a>')
    return Markup(", ").join(anchor.format(quote(path), text) for path, text in texts.items())


def table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> Markup:
    body = Markup("\n").join(_row("td", row) for row in rows)
    return Markup(
        '<div class="table"><table><thead>{}</thead><tbody>\n{}\n</tbody></table></div>'
    ).format(_row("th", header), body)


def image(png: bytes, alt: str) -> Markup:
    return Markup('<img src="data:image/png;base64,{}" alt="{}">').format(
        b64encode(png).decode(), alt
    )


def _row(tag: str, cells: Iterable[object]) -> Markup:
    html = Markup().join(Markup("<{0}>{1}</{0}>").format(tag, cell) for cell in cells)
    return Markup("<tr>{}</tr>").format(html)
