"""What a hand mark was given for, and whether it is still valid after the next marking."""

import json
from collections.abc import Collection
from pathlib import Path

from grader.notebook.cells import Cell, cells_if_readable
from grader.notebook.finding import EXCHANGE_FILES, is_notebook, list_files
from grader.standing.digests import CLUTTER, digest_of, files_digest
from grader.standing.gradebook import GradedCell
from grader.standing.records import Hold, MarkedAnswer, Record
from grader.standing.submitted import SubmittedNotebook

_LONGEST_ANSWER = 20_000  # Characters of an earlier answer that are kept for the marker.


def read_marked_answers(
    parts: list[GradedCell], marked: Path, record: Record, given: Collection[Path]
) -> dict[str, MarkedAnswer]:
    """What a person sees for each part of a marked notebook.

    `given` names the instructor's files; the others beside the notebook belong to every answer.
    """
    folder, cells, answers = marked.parent, cells_if_readable(marked), {}
    files = list_files(folder, [*CLUTTER, *EXCHANGE_FILES])
    own = [one for one in files if not is_notebook(one) and one.relative_to(folder) not in given]
    own_files, keys = files_digest(own, folder), {part.name: part.id for part in parts}
    for place, cell in enumerate(cells):
        if cell.name in keys and "points" in cell.grading:
            automatic = record.verdict.scores.get(cell.name)
            # A marker also judges a code cell by its outputs, which other cells can change.
            shown = _outputs(marked, place) if cell.is_answer and cell.kind == "code" else []
            answer = digest_of([own_files, shown, *_answer(cells, place, automatic)])
            # For an unreadable file, the marked notebook shows the blank lab and not the answers.
            answer = answer if record.verdict.was_read else ""
            points = cell.grading["points"]
            answers[keys[cell.name]] = MarkedAnswer(record.submission, answer, points, automatic)
    return answers


def _outputs(marked: Path, place: int) -> list[object]:
    outputs = json.loads(marked.read_bytes())["cells"][place].get("outputs", [])
    return [one.get("text") or one.get("data") or one.get("evalue") for one in outputs]


def _answer(cells: list[Cell], place: int, automatic: float | None) -> list[str]:
    """The text of the cells that hold the work for the graded cell at `place`."""
    graded = cells[place]
    if graded.is_test:
        # The code from the end of the question before this one.
        is_code_answer = [cell.is_answer and cell.kind == "code" for cell in cells[:place]]
        start = max((i for i, found in enumerate(is_code_answer) if found), default=0)
        while start and not cells[start - 1].is_graded:
            start -= 1
        work = [cell for cell in cells[start:place] if cell.kind == "code" and not cell.is_locked]
    elif graded.is_answer and automatic is None:
        # An answer may run on into cells that the student added below it.
        end = place + 1
        while end < len(cells) and not cells[end].name and cells[end].kind == graded.kind:
            end += 1
        work = cells[place:end]
    else:  # A task, or an answer cell that was left blank: the work can be anywhere.
        work = [cell for cell in cells if not cell.is_locked]
    return [cell.source.strip() for cell in work if cell.source.strip()]


def hold_for(part: GradedCell, old: SubmittedNotebook, now: MarkedAnswer) -> Hold | None:
    """The hold that a part's hand mark needs after a new marking, if any."""
    grade, earlier_hold = old.grades[part], old.hold(part)
    if not grade.is_by_hand:
        return None
    given_for = earlier_hold.given_for if earlier_hold else old.record.parts.get(part.id)
    answer = earlier_hold.earlier_answer if earlier_hold else ""
    if given_for is None:
        reason = earlier_hold.reason if earlier_hold else "it may be for an earlier submission"
    elif not is_same_answer(given_for, now):
        reason = "the answer has changed since"
        if (shown := old.record.parts.get(part.id)) and is_same_answer(given_for, shown):
            answer = _answer_text(old, part.name, given_for.automatic)
    elif given_for.max_points != now.max_points:
        reason = f"that was out of {given_for.max_points:g}, and now it is worth {now.max_points:g}"
    elif now.automatic not in (None, given_for.automatic, grade.manual):
        reason = f"its automatic mark has since become {now.automatic:g}"
    else:
        return None
    return Hold(grade.manual, grade.extra_credit, given_for, reason, answer)


def _answer_text(old: SubmittedNotebook, name: str, automatic: float | None) -> str:
    cells = cells_if_readable(old.marked) if old.record.verdict.was_read else []
    texts = [_answer(cells, place, automatic) for place, c in enumerate(cells) if c.name == name]
    return "\n\n".join(texts[0])[:_LONGEST_ANSWER] if texts else ""


def is_same_answer(one: MarkedAnswer, other: MarkedAnswer) -> bool:
    return "" != one.submission == other.submission or "" != one.answer == other.answer
