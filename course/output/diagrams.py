"""Reliability diagrams side by side, in one picture."""

import io
from pathlib import Path
from typing import Any

from course.output.own_files import write_own_file


def save_reliability_diagrams(panels: dict[str, dict[str, Any]], path: Path) -> None:
    """Three to a row. `panels` maps each title to the arguments of `plot_reliability`."""
    from matplotlib.figure import Figure

    from stemflow_ext.plots import plot_reliability

    across, down = min(len(panels), 3), -(-len(panels) // 3)
    figure = Figure(figsize=(4.8 * across, 5.6 * down), layout="constrained")
    for place, (title, arguments) in enumerate(panels.items(), 1):
        ax = plot_reliability(**arguments, ax=figure.add_subplot(down, across, place))
        ax.set_title(title, parse_math=False)
    figure.savefig(content := io.BytesIO(), dpi=130, format=path.suffix[1:] or "png")
    write_own_file(path, content.getvalue())
