"""Numbers and yes/no outcomes, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    ["", "na", "n/a", "n.a.", "#n/a", "#n/a n/a", "<na>", "nan", "nat", "null", "none"]
) | {"nd", "-", "--", "–", "—", "."}

_NO = "false f no n absent falsch faux falso nein non"
_YES = "true t yes y present wahr vrai verdadero verdadeiro vero ja oui si sí sim"
OUTCOME_WORDS = dict.fromkeys(_NO.split(), 0.0) | dict.fromkeys(_YES.split(), 1.0)

_OTHER_MARK = {".": ",", ",": "."}
# Groups of two digits are the Indian way: 1,23,456.
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?%?"
    )
    for mark, group in _OTHER_MARK.items()
}
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹₩₽₺]|^[A-Z]{3} | [A-Z]{3}$|^'")
_SPACING = re.compile(r"(?<=\d)[ '’](?=\d{3}(?!\d))|(?<=[-+]) | (?=%)")


class CellError(ValueError):
    """A cell that cannot be read. The table adds the file, the line and the column."""

    def __init__(self, cell: str, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return bool(_marks(_bare(cell)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: 1.5 proves a point, 1.500 nothing."""
    return {marks for cell in cells if len(marks := _marks(_bare(cell))) == 1}


def parse_numbers(cells: list[str], decimal: str | None, usual: str | None) -> list[float]:
    """Read one column's cells with the mark `decimal`, else their own, else the `usual` one."""
    bare = [_bare(cell) for cell in cells]
    mark = decimal or next((marks for text in bare if len(marks := _marks(text)) == 1), usual)
    number, group = _NUMBER[mark or "."], _OTHER_MARK[mark or "."]
    values = []
    for cell, text in zip(cells, bare, strict=True):
        if not number.fullmatch(text):
            if _marks(text):
                raise CellError(
                    cell,
                    f"does not fit the decimal mark '{mark}' of "
                    + ("--decimal." if decimal else "the other rows. Write them all one way."),
                )
            raise CellError(cell, "is not a number. Correct it, or leave the cell empty.")
        if mark is None and ("." in text or "," in text):
            raise CellError(
                cell,
                "may have a decimal mark or a thousands mark. Pass --decimal . or --decimal ,",
            )
        text = text.replace(group, "").replace(",", ".")
        values.append(float(text[:-1]) / 100 if text[-1] == "%" else float(text))
    return values


def _bare(cell: str) -> str:
    """The cell without its currency and the spaces between its thousands."""
    if not cell.strip("0123456789.,-"):
        return cell
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    return _SPACING.sub("", _CURRENCY.sub("", text).strip())


def _marks(text: str) -> str:
    return "".join(mark for mark, number in _NUMBER.items() if number.fullmatch(text))
