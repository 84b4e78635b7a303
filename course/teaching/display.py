"""Figures and sliders that need no kernel, and so work alike in JupyterLab and on the site."""

import base64
import html
import io
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from course.teaching.describe import describe

_CSS_PIXELS_PER_INCH = 96
_STORED_PIXELS_PER_INCH = 192  # Enough for a slide, which shows the stored figure enlarged.
_PHONE_PIXELS = 340

# For the onkeydown of a field. JupyterLab would take the arrow keys and the digits as its own
# shortcuts, so they are all turned off in the field, except Ctrl+S, which saves the notebook.
KEEP_KEYS = """this.toggleAttribute('data-lm-suppress-shortcuts',
  !((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === 's'));"""

# JupyterLab strips styles and handlers from a notebook that is not yet trusted. What is then
# left must be usable: the slider stays hidden, and each other position unfolds by itself.
_SLIDER = """\
<div class="course-slider">
<style>
.course-slider > label {{ display: flex !important; gap: 0.7em; align-items: center; }}
.course-slider > details {{ display: none; }}
</style>
<label style="display:none">{label}
<input type="range" min="0" max="{last}" value="{step}" aria-valuetext="{start}"
 data-lm-suppress-shortcuts onkeydown="{keep_keys}"
 autocomplete="off" style="flex:0 1 14em;min-width:0;height:2.2em" oninput="
const slider = this.closest('.course-slider');
for (const frame of slider.querySelectorAll('[data-step]')) {{
  slider.querySelector('.course-view').append(frame);
  frame.hidden = frame.dataset.step !== this.value;
  if (!frame.hidden) this.nextElementSibling.value = this.ariaValueText = frame.dataset.value;
}}">
<output style="flex:none;width:{letters}ch;font-weight:bold">{start}</output></label>
<div class="course-view" aria-live="polite">{first}</div>
{others}
</div>"""


def panels(count: int, *, height: float = 3.3, **shared: Any) -> tuple[list[Figure], list[Axes]]:
    """Make small figures that stand side by side on a laptop, and one above another on a phone.

    Parameters
    ----------
    count : int
        The number of panels.
    height : float
        Their height in inches.
    **shared
        Properties of every panel's axes, such as `xlabel` or `ylim`.
    """
    figures = [plt.figure(figsize=(3.5, height)) for _ in range(count)]
    return figures, [figure.add_subplot(**shared) for figure in figures]


def show(figure: Figure | Sequence[Figure], alt: str) -> None:
    """Display a figure, or several `panels`, and close it; `alt` describes it in words."""
    figures = _listed(figure)
    _publish(figures, alt, _images(figures, alt))


def slider(
    draw: Callable[[Any], Figure | Sequence[Figure]],
    values: Sequence[Any],
    *,
    start: Any,
    label: str,
    alt: str,
) -> None:
    """Display `draw(value)` under a slider. Every value is drawn now, and stored in the output.

    `alt` describes the figure for `start`, which is shown first. The description of each other
    position is written from what that figure plots.
    """
    if start not in values:
        raise ValueError(f"start={start!r} must be one of the slider's values, {list(values)}.")
    drawn, first, others = [], "", []
    for step, value in enumerate(values):
        figures = _listed(draw(value))
        drawn += figures
        words = alt if value == start else f"Redrawn for {label} {value}. {describe(figures)}"
        name = html.escape(str(value))
        frame = f'<div data-step="{step}" data-value="{name}">{_images(figures, words)}</div>'
        if value == start:
            first = frame
        else:
            summary = f"<summary>{html.escape(label)}: {name}</summary>"
            others.append(f"<details>{summary}{frame}</details>")
    markup = _SLIDER.format(
        label=html.escape(label),
        last=len(values) - 1,
        letters=max(len(str(value)) for value in values) + 1,
        step=list(values).index(start),
        start=html.escape(str(start)),
        first=first,
        keep_keys=KEEP_KEYS,
        others="\n".join(others),
    )
    _publish(drawn, alt, markup)


def _listed(figure: Figure | Sequence[Figure]) -> list[Figure]:
    return [figure] if isinstance(figure, Figure) else list(figure)


def _publish(figures: list[Figure], alt: str, markup: str) -> None:
    metadata = {
        "plotted": "; ".join(_summary(axes) for figure in figures for axes in figure.axes),
        "phone_text_pixels": min(map(_smallest_text_on_a_phone, figures)),
    }
    display({"text/plain": alt, "text/html": markup}, raw=True, metadata=metadata)


def _images(figures: list[Figure], alt: str) -> str:
    tags = [_image_tag(figure, "" if index else alt) for index, figure in enumerate(figures)]
    return f'<div class="course-figure">{" ".join(tags)}</div>'


def _image_tag(figure: Figure, alt: str) -> str:
    """Close the figure and give it as HTML, as JupyterLab drops the alt text of a PNG output."""
    full, small = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="tiff", dpi=_STORED_PIXELS_PER_INCH, facecolor="white")
    plt.close(figure)
    with Image.open(full) as image:
        few_colours = image.convert("RGB").quantize(96, Image.Quantize.MAXCOVERAGE)
    few_colours.save(small, "png", optimize=True)
    source = "data:image/png;base64," + base64.b64encode(small.getvalue()).decode()
    width = round(figure.get_figwidth() * _CSS_PIXELS_PER_INCH)
    return f'<img alt="{html.escape(alt)}" width="{width}" style="max-width:100%" src="{source}">'


def _smallest_text_on_a_phone(figure: Figure) -> float:
    points = [float(text.get_fontsize()) for text in figure.findobj(Text) if text.get_text()]
    pixels_per_inch = min(_CSS_PIXELS_PER_INCH, _PHONE_PIXELS / figure.get_figwidth())
    return round(min(points, default=72) / 72 * pixels_per_inch, 1)


def _summary(axes: Axes) -> str:
    """The mean size of what each artist plots: unlike pixels, the same on every platform."""
    arrays: list[Any] = [line.get_xydata() for line in axes.lines]
    arrays += [image.get_array() for image in axes.images]
    arrays.append([patch.get_patch_transform().transform((1, 1)) for patch in axes.patches])
    for collection in axes.collections:
        arrays += [collection.get_offsets(), collection.get_array()]
        paths = collection.get_paths()
        if paths:
            arrays.append(np.vstack([np.asarray(path.vertices) for path in paths]))
    filled = [np.ma.masked_invalid(array).compressed() for array in arrays if array is not None]
    sizes = [f"{np.abs(values).mean():.3f}" for values in filled if values.size]
    return " ".join([axes.get_title(), *sizes]).strip()
