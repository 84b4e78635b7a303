"""Names and notes as an instructor is shown them."""

import re
from collections import Counter

_FEWEST_TO_SHARE = 3  # A note that fewer students have is shown for each of them.


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def separate_shared_notes(notes: dict[str, list[str]]) -> tuple[list[str], dict[str, list[str]]]:
    """A line for each note that most of these students have, and each student's other notes."""

    def wording(note: str) -> str:
        return re.sub(r"\bCell \d+ ", "The cell ", note)  # Its position differs between students.

    counts = Counter(key for own in notes.values() for key in dict.fromkeys(map(wording, own)))
    shared = {key: n for key, n in counts.items() if n > len(notes) / 2 and n >= _FEWEST_TO_SHARE}
    lines = [f"{count:,} of {len(notes):,} submissions: {key}" for key, count in shared.items()]
    return lines, {who: [n for n in own if wording(n) not in shared] for who, own in notes.items()}
