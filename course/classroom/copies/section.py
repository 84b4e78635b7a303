"""The part of the report that shows matching answers side by side."""

from collections import defaultdict

from markupsafe import Markup

from course.classroom.copies.answers import Answers, read_answers
from course.classroom.copies.matching import MAX_SUBMISSIONS, Match, find_matches
from course.classroom.folder import CourseFolder
from course.classroom.marks import ClassMarks
from course.output.page import heading, paragraph

_SHOWN_CHARACTERS = 4_000
_STYLE = Markup("""<style>
summary { cursor: pointer; padding: .3rem 0 }
.beside { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr));
          gap: .8rem; margin: .6rem 0 1rem }
.beside pre { margin: .2rem 0; padding: .5rem; background: #8881; font-size: .75rem;
              white-space: pre-wrap; overflow-wrap: anywhere }
</style>""")
_ANSWER = Markup("<div><small>{}: <b>{}</b></small><pre>{}</pre></div>")
_CAUTION = (
    "These answers are more alike than their length and the rest of the class would explain, once "
    "names, comments and the order of lines are set aside. Working together, a hint of yours or "
    "the same tool can do that too. No mark has been changed."
)


def copies_section(course: CourseFolder, marks: ClassMarks) -> list[Markup]:
    """Compare the submissions, as last marked, with the solution and with each other."""
    title = heading("Similar answers")
    students = [mark.student for mark in marks.marks if mark.has_submitted]
    if len(students) > MAX_SUBMISSIONS:
        return [title, paragraph(f"Over {MAX_SUBMISSIONS:,} submissions are not compared.")]
    solution, blank = (read_answers(course.path(s, ".", marks.lab)) for s in ("source", "release"))
    if not blank:
        return [title, paragraph("Nothing was compared, as the release has no answer cells.")]
    submissions = {one: read_answers(course.path("autograded", one, marks.lab)) for one in students}
    matches = find_matches(submissions, solution, blank)
    if not matches:
        return [title, paragraph("None are more alike than independent answers would be.")]

    blocks, shown = defaultdict(list), set()
    for match in matches:
        if (pair := frozenset([match.student, match.other])) not in shown:
            shown.add(pair)
            other = solution if match.other is None else submissions[match.other]
            kind = "the solution" if match.other is None else "each other"
            blocks[kind].append(_side_by_side(match, submissions[match.student], other, len(blank)))
    section = [title, _STYLE, paragraph(_CAUTION)]
    for kind in sorted(blocks, reverse=True):
        section += [Markup("<h3>Like {}</h3>").format(kind), *blocks[kind]]
    return section


def _side_by_side(match: Match, own: Answers, other: Answers, parts: int) -> Markup:
    other_name = match.other or "the solution"
    columns = Markup().join(
        Markup('<div class="beside">{}{}</div>').format(
            *(
                _ANSWER.format(part, name, answers[part].text[:_SHOWN_CHARACTERS].strip())
                for name, answers in [(match.student, own), (other_name, other)]
            )
        )
        for part in match.parts
    )
    summary = f"{match.student} and {other_name}: {len(match.parts)} of {parts} answers"
    return Markup("<details><summary>{}</summary>{}</details>").format(summary, columns)
