"""Links and anchors that the site adds to the manual's pages."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode, traverse_parent

_NO_LINKS_IN = (nodes.reference, nodes.title, addnodes.desc_signature)


def anchor_terms(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each row of the glossary an address."""
    if page == "docs/glossary":
        for row in doctree.findall(nodes.row):
            if isinstance(row.parent, nodes.tbody):
                row["ids"].append(nodes.make_id(f"term {row[0].astext()}"))


def link_public_names(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Link each `name` in the manual to its entry in the API reference."""
    if not page.startswith("docs/"):
        return
    entries = {
        name: (entry_page, anchor)
        for name, _, kind, entry_page, anchor, _ in app.env.get_domain("py").get_objects()
        if kind != "module"
    }
    # `AdaSTEMClassifier.fit` is short for its whole path. A bare `fit` or `score` is too common.
    short = {
        name.removeprefix(f"{entry_page.rpartition('/')[2]}."): name
        for name, (entry_page, _) in entries.items()
    }
    for literal in list(doctree.findall(nodes.literal)):
        if list(traverse_parent(literal, _NO_LINKS_IN)):
            continue
        written = re.sub(r"\(.*\)$", "", literal.astext())
        signatures = [entry[0] for entry in traverse_parent(literal, addnodes.desc)]
        described = [one["ids"][0] for one in signatures if one["ids"]]
        candidates = [written, short.get(written), *(f"{owner}.{written}" for owner in described)]
        name = next((name for name in candidates if name in entries), None)
        if name and name not in described[:1]:
            literal.replace_self(
                make_refnode(app.builder, page, *entries[name], literal.deepcopy())
            )
