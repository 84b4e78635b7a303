"""HTML from the Jinja templates that lie beside the code. Every value in them is escaped."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

_TEMPLATES = Environment(loader=FileSystemLoader(Path(__file__).parents[1]), autoescape=True)


def render(template: str, /, **values: Any) -> str:
    """`template` is a path within the package `course`."""
    return _TEMPLATES.get_template(template).render(values)
