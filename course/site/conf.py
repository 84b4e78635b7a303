"""Sphinx's settings for the site."""

from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.writers.html5 import HTML5Translator

from course.output.mathml import displayed_formula, inline_formula
from course.site.links import anchor_terms, link_public_names
from course.site.reference import set_dashes
from course.site.search import passages_of, write_passages

project = html_title = "Calibration course"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

nb_execution_mode = "off"
nb_code_prompt_show = "Show the code that draws this"
nb_code_prompt_hide = "Hide the code"
myst_enable_extensions = ["colon_fence", "dollarmath"]
myst_heading_anchors = 3
myst_update_mathjax = False
smartquotes_action = "q"  # Dashes stay as typed, for the sake of command-line options.

default_role = "literal"
add_module_names = add_function_parentheses = False
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_custom_sections = [("Attributes", "params_style")]  # This style takes `a_, b_ : type`.
napoleon_use_param = napoleon_use_rtype = False
maximum_signature_line_length = 100
toc_object_entries_show_parents = "hide"

html_theme = "sphinx_book_theme"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["course.css"]
html_js_files = ["course.js"]
templates_path = ["templates"]
html_additional_pages = {"search": "find.html"}
html_copy_source = False
html_use_index = html_domain_indices = False
html_show_copyright = False
html_theme_options = {
    "home_page_in_toc": True,
    "collapse_navbar": True,
    "use_download_button": False,
    "use_fullscreen_button": False,
    "navbar_persistent": [],
    "footer_content_items": [],
}


def write_formula(writer: HTML5Translator, node: nodes.math | nodes.math_block) -> None:
    convert = inline_formula if isinstance(node, nodes.math) else displayed_formula
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def setup(app: Sphinx) -> None:
    passages: list[dict[str, Any]] = []

    def leave_out_sphinx_search(app: Sphinx) -> None:
        assert isinstance(app.builder, StandaloneHTMLBuilder)
        app.builder.search = False

    def finish_page(app: Sphinx, page: str, _template: str, context: dict, _tree: Any) -> None:
        passages.extend(passages_of(page, context.get("body", "")))
        if page == "index":
            app.add_css_file("game.css")
            app.add_js_file("game.js")

    def finish_site(app: Sphinx, error: Exception | None) -> None:
        if error is None:
            write_passages(passages, app.outdir / "_static" / "passages.js")

    app.add_html_math_renderer("mathml", (write_formula, None), (write_formula, None))
    app.connect("builder-inited", leave_out_sphinx_search)
    app.connect("autodoc-process-docstring", set_dashes, priority=600)  # After napoleon.
    app.connect("doctree-resolved", anchor_terms)
    app.connect("doctree-resolved", link_public_names)
    app.connect("html-page-context", finish_page)
    app.connect("build-finished", finish_site)
