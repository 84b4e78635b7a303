"""The user's table again, with repaired forecasts beside the stated ones."""

from pathlib import Path

import pandas as pd

from course.output.own_files import write_own_file
from course.scoring.read import ForecastFile
from course.scoring.score import Scored

_FORMULA = r"[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\s*%?$)"


def write_repaired(file: ForecastFile, scored: dict[str, Scored], path: Path, percent: bool) -> str:
    """Write a CSV file with a column more for each forecast, and say what it holds."""
    if path.suffix.lower() != ".csv":
        raise ValueError(f"--repaired writes CSV, so {path.name} must end in .csv.")
    table = file.table
    cells = pd.DataFrame({name: table.text(name) for name in table.all_columns})
    decimal_comma = any(cells[name].str.contains(",").any() for name in scored)
    added, notes = [], []
    for name, one in scored.items():
        column = f"{name}_repaired"
        while table.find(column) or column in cells:
            column += "_again"
        added.append(f"'{column}'")
        if one.repair is None or one.repair.result["gain"] <= 0:
            notes.append(f"'{column}' repeats '{name}', since no repair helped.")
            cells[column] = cells[name]
            continue
        p = file.forecasts[name].dropna()
        if len(unscored := p.index.difference(one.rows.index)):
            p[unscored] = one.repair.refit()(file.rows.loc[unscored].assign(p=p))
        p[one.rows.index] = one.repair.held_out
        sign = "%" * cells[name].str.endswith("%").any().item()
        text = (p * (100 if percent or sign else 1)).map("{:.6g}".format) + sign
        cells[column] = text.str.replace(".", ",") if decimal_comma else text
    cells = cells.fillna("").apply(_as_text).set_axis(_as_text(pd.Series(cells.columns)), axis=1)
    content = cells.to_csv(index=False, sep=";" if decimal_comma else ",").encode("utf-8")
    # The byte order mark lets spreadsheets recognise UTF-8.
    content = content if content.isascii() else b"\xef\xbb\xbf" + content
    write_own_file(path, content)
    return " ".join([f"Wrote {path}, which adds {', '.join(added)}.", *notes])


def _as_text(cells: pd.Series) -> pd.Series:
    """Keep a spreadsheet from running a cell as a formula."""
    return cells.mask(cells.astype(object).str.match(_FORMULA), "'" + cells)
