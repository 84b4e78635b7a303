"""Results as text and as a picture."""

from pathlib import Path

import pandas as pd

from course.scoring._assess import Result

_COMPARED = {
    "rows": "rows",
    "brier": "Brier",
    "miscalibration": "miscal.",
    "discrimination": "discrim.",
    "uncertainty": "uncert.",
    "ece": "ECE",
    "chance_ece": "chance",
    "pvalue": "p",
}


def as_text(results: dict[str, Result]) -> str:
    sections = [_section(name, result) for name, result in results.items()]
    if len(results) > 1:
        sections.append("Side by side (a lower Brier score is better)\n\n" + _compare(results))
    return "\n\n\n".join(sections)


def save_diagram(
    forecasts: dict[str, pd.DataFrame], bins: int, blocks: int | None, path: Path
) -> None:
    """One reliability diagram for each forecast column, three to a row."""
    from matplotlib.figure import Figure

    from stemflow_ext.plots import plot_reliability

    across, down = min(len(forecasts), 3), -(-len(forecasts) // 3)
    figure = Figure(figsize=(4.8 * across, 5.6 * down), layout="constrained")
    for place, (name, rows) in enumerate(forecasts.items(), 1):
        ax = figure.add_subplot(down, across, place)
        plot_reliability(rows["y"], rows["p"], bins, blocks=blocks, ax=ax)
        ax.set_title(name, parse_math=False)
    figure.savefig(path, dpi=130, format=path.suffix[1:] or "png")


def _section(name: str, result: Result) -> str:
    blocks = [
        f"{name}: {result['rows']:,} forecasts, averaging {result['mean_forecast']:.1%}; "
        f"the event happened {result['base_rate']:.1%} of the time",
        "Brier score       {brier:.4f}  (the base rate scores {uncertainty:.4f})\n"
        "= miscalibration  {miscalibration:.4f}  (what recalibrating could save)\n"
        "- discrimination  {discrimination:.4f}  (what telling cases apart earns)\n"
        "+ uncertainty     {uncertainty:.4f}\n"
        "ECE               {ece:.4f}  (chance alone gives {chance_ece:.4f}, usually "
        "{chance_ece_low:.4f} to {chance_ece_high:.4f}; p = {pvalue:.2g})".format(**result),
        _reliability(result),
    ]
    if "groups" in result:
        blocks.append(_compare(result["groups"]))
    return "\n\n".join([*blocks, result["verdict"]])


def _reliability(result: Result) -> str:
    table = pd.DataFrame(result["table"])
    bins = result["bins"]
    edges = [f"{k / bins:.2f} to {(k + 1) / bins:.2f}" for k in table["bin"]]
    table = table.assign(bin=edges)
    header = ["forecast", "count", "mean forecast", "observed rate"]
    return table.to_string(index=False, header=header, float_format="{:.3f}".format, col_space=7)


def _compare(results: dict[str, Result]) -> str:
    table = pd.DataFrame(results.values(), index=list(results))[list(_COMPARED)]
    return table.rename(columns=_COMPARED).to_string(float_format="{:.4f}".format)
