"""Numbers and yes/no outcomes, as people write them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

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
# A currency is a code such as USD, or a sign or short word that ASCII lacks: R$, €, zł, руб.
_WORD = re.compile(r"[^\W\d\0-\x7f]{1,3}")
_SIGN = rf"[A-Za-z]{{0,2}}(?:[$¢£¥\u20a0-\u20bf]|{_WORD.pattern}\.?)"
_CURRENCY = re.compile(
    rf"(?m)(?![\d.,%\n])(?:^([-+]?)(?:{_SIGN}|[A-Z]{{3}} |') *| *(?:{_SIGN}| [A-Z]{{3}})$)"
)
_SPACING = re.compile(r"[ '’](?:(?<=\d.)(?=\d{3}(?!\d))|(?<=[-+] )|(?<= )(?=%))")
_SAME_DIGIT = str.maketrans("23456789", "1" * 8)


class CellError(ValueError):
    """The cell at `place` cannot be read. The table adds the file, the line and the column."""

    def __init__(self, place: int, problem: str) -> None:
        super().__init__(problem)
        self.place = place


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number(cell: str) -> bool:
    return bool(_marks(_bare(cell)))


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks that these cells prove: 1.5 proves a point, 1.500 nothing."""
    return {marks for cell in cells if len(marks := _marks(_bare(cell))) == 1}


def parse_numbers(cells: list[str], decimal: str | None, usual: str | None) -> np.ndarray:
    """Read one column's cells with the mark `decimal`, else their own, else the `usual` one."""
    texts = pd.Series(cells, dtype=object)
    texts = texts[[cell.lower() not in MISSING for cell in cells]]
    # Of cells that differ only in their digits, it is enough to check the first.
    shapes = pd.Index("\n".join(texts.tolist()).translate(_SAME_DIGIT).split("\n")[: len(texts)])
    filled = dict(texts[~shapes.duplicated()].map(_bare).items())
    mark = decimal or next((one for one in map(_marks, filled.values()) if len(one) == 1), usual)
    # A word may also be a multiplier, as in 3万, so all cells must have the same one.
    first_word = next((_WORD.findall(cells[place]) for place in filled), None)
    for place, number in filled.items():
        if not (marks := _marks(number)):
            raise CellError(place, "is not a number. Correct it, or leave the cell empty.")
        if _WORD.findall(cells[place]) != first_word:
            raise CellError(place, "has another unit than the first row. Write them all one way.")
        if mark and mark not in marks:
            source = "--decimal." if decimal else "the other rows. Write them all one way."
            raise CellError(place, f"does not fit the decimal mark '{mark}' of {source}")
        if not mark and re.search(r"\d[.,]\d", number):
            raise CellError(
                place,
                "may have a decimal mark or a thousands mark. Pass --decimal . or --decimal ,",
            )
    digits = _bare("\n".join(texts.tolist())).replace(_OTHER_MARK[mark or "."], "")
    numbers = digits.replace(",", ".").split()
    values = [float(one[:-1]) / 100 if one[-1] == "%" else float(one) for one in numbers]
    return pd.Series(values, texts.index, float).reindex(range(len(cells))).to_numpy()


def _bare(cell: str) -> str:
    """The cell, or a cell on each line, without its currency and spaces."""
    plain = unicodedata.normalize("NFKC", cell).replace("−", "-").strip()
    return _SPACING.sub("", _CURRENCY.sub(r"\1", plain))


def _marks(bare: str) -> str:
    """The decimal marks with which a bare cell is a number."""
    return "".join(mark for mark, number in _NUMBER.items() if number.fullmatch(bare))
