"""Outcomes and forecasts from a user's table."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from course.tables import Table, list_lines, read_table
from stemflow_ext.metrics import log_loss

MAX_GROUPS = 500
# How forecasting sites such as Fatebook and Metaculus mark a question without a yes or a no.
_UNRESOLVED = "ambiguous annulled cancel canceled cancelled pending unresolved void"
_TIE = r"0?[.,]50*"


@dataclass(frozen=True)
class ForecastColumns:
    """The user's names for the columns. `blocks` may be a number of rows instead."""

    outcome: str
    forecasts: list[str]
    by: str | None = None
    weight: str | None = None
    blocks: str | None = None
    longitude: str | None = None
    latitude: str | None = None
    frequency_weights: bool = False


@dataclass(frozen=True)
class ForecastFile:
    """A table as it is scored. Both frames have all its rows, indexed by line.

    Attributes
    ----------
    rows : DataFrame
        `y`, which is NaN in a row that is not to be scored, and where they are known `weight`,
        `group`, `block`, `longitude` and `latitude`.
    forecasts : DataFrame
        Probabilities, under the file's names.
    notes : list of str
        Sentences on the lines that are not scored.
    """

    table: Table
    columns: ForecastColumns
    rows: pd.DataFrame
    forecasts: pd.DataFrame
    notes: list[str]


def read_forecasts(
    path: Path,
    columns: ForecastColumns,
    *,
    percent: bool = False,
    drop_ties: bool = False,
    decimal: str | None = None,
) -> ForecastFile:
    table = read_table(path, expect=[columns.outcome, *columns.forecasts], decimal=decimal)
    y, unused = _outcomes(table, columns.outcome, drop_ties)
    rows = y.to_frame("y")
    if columns.frequency_weights and columns.weight is None:
        raise ValueError("--frequency-weights needs --weight, to name the column of counts.")
    if columns.weight is not None:
        rows["weight"] = _weights(table, columns.weight, columns.frequency_weights)
        unused["whose weight is 0 or missing"] = ~(rows["weight"] > 0)
    notes, dropped = [], pd.Series(False, rows.index)
    for reason, lines in unused.items():
        if (lines := lines & ~dropped).any():
            notes.append(f"Dropped {_count(lines)} {reason} ({_list(lines)}).")
            dropped |= lines
    rows["y"] = y.mask(dropped)
    if columns.by is not None:
        rows["group"] = group_labels(table, columns.by)
        if (count := rows["group"].nunique()) > MAX_GROUPS:
            raise ValueError(
                f"'{columns.by}' has {count:,} different values; --by takes at most {MAX_GROUPS}."
            )
    if columns.blocks is not None:
        rows["block"] = _blocks(table, columns.blocks, rows.index)

    forecasts = pd.DataFrame(index=rows.index)
    for name in dict.fromkeys(map(table.column, columns.forecasts)):
        forecasts[name] = _probabilities(table, name, rows["y"], percent)
        gaps = rows["y"].isna() | forecasts[name].isna()
        if gaps.all():
            raise ValueError(
                " ".join(
                    [f"{table.file_name} has no row with both '{y.name}' and '{name}'.", *notes]
                )
            )
        if (gaps := gaps & ~dropped).any():
            notes.append(
                f"{name}: dropped {_count(gaps)} that lack an outcome or a forecast "
                f"({_list(gaps)})."
            )
    known = forecasts[rows["y"].notna()].notna()
    if (known.any(axis=1) != known.all(axis=1)).any():
        notes.append("The columns are scored on different rows, and compared on those they share.")
    if columns.longitude and columns.latitude:
        rows["longitude"] = table.numbers(columns.longitude)
        rows["latitude"] = table.numbers(columns.latitude)
    elif columns.longitude or columns.latitude:
        raise ValueError("Give both --longitude and --latitude, or neither.")
    return ForecastFile(table, columns, rows, forecasts, [*table.notes, *notes])


def _count(lines: pd.Series) -> str:
    return f"{lines.sum():,} of {len(lines):,} rows"


def _list(lines: pd.Series) -> str:
    return list_lines(lines.index[lines].tolist())


def _outcomes(table: Table, name: str, drop_ties: bool) -> tuple[pd.Series, dict[str, pd.Series]]:
    """The outcomes, and the rows that have none for a stated reason."""
    with suppress(ValueError):
        return table.outcomes(name), {}
    text = table.text(name)
    ties, unresolved = text.str.fullmatch(_TIE), text.str.lower().isin(_UNRESOLVED.split())
    y = table.rows(~ties & ~unresolved).outcomes(name).reindex(text.index)
    if ties.any() and not drop_ties:
        raise table.error_at(
            ties.idxmax(),
            f"has 0.5 under '{y.name}', which is not an outcome. If it marks a tie, pass "
            "--drop-ties.",
        )
    words = {f"whose outcome is '{word}'": text == word for word in text[unresolved].unique()}
    return y, {"whose outcome is a tie": ties, **words}


def _probabilities(table: Table, name: str, y: pd.Series, percent: bool) -> pd.Series:
    p = table.numbers(name)
    if percent:
        bare = ~table.text(name).str.endswith("%")
        if 0 < p[bare].max() <= 1 and p.min() >= 0 and not _fit_as_percentages(y[bare], p[bare]):
            raise ValueError(
                f"'{name}' runs from {p[bare].min():g} to {p[bare].max():g}, so it holds "
                "probabilities and not percentages. Leave out --percent."
            )
        p = p.mask(bare, p / 100)
    outside = (p < 0) | (p > 1)
    if outside.any():
        line = outside.idxmax()
        hint = " If they are percentages, pass --percent." if p.min() >= 0 and not percent else ""
        raise table.error_at(
            line,
            f"has {table.text(name)[line]} under '{name}', but probabilities run from 0 to "
            f"{100 if percent else 1}.{hint}",
        )
    return p


def _fit_as_percentages(y: pd.Series, p: pd.Series) -> bool:
    """Whether the outcomes are over a hundred times likelier if every forecast is below 1%."""
    known = y.notna() & p.notna()
    y, p = y[known], p[known]
    return bool(known.any() and len(y) * (log_loss(y, p) - log_loss(y, p / 100)) > 5)


def _weights(table: Table, name: str, counts: bool) -> pd.Series:
    weight = table.numbers(name)
    if (negative := weight < 0).any():
        raise table.error_at(negative.idxmax(), f"has a negative weight under '{weight.name}'.")
    if counts and (fraction := weight % 1 > 0).any():
        raise table.error_at(fraction.idxmax(), f"has a fractional count under '{weight.name}'.")
    return weight


def group_labels(table: Table, name: str) -> pd.Series:
    """A column as categories, in the order in which they first appear."""
    text = table.text(name).replace("", "(empty)")
    return pd.Series(pd.Categorical.from_codes(*text.factorize()), text.index)


def _blocks(table: Table, name: str, lines: pd.Index) -> pd.Series:
    if name.isdecimal() and int(name) > 0 and table.find(name) is None:
        return pd.Series(range(len(lines)), lines) // min(int(name), len(lines))
    labels = table.text(name)
    if (empty := labels == "").any():
        raise table.error_at(
            empty.idxmax(),
            f"has nothing under '{labels.name}'. --blocks needs a label in each row.",
        )
    return pd.Series(labels.factorize()[0], lines)
