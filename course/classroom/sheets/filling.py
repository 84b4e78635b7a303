"""Write totals into the instructor's own sheet, and explain each row that gets none."""

from dataclasses import replace

from course.classroom.marks import Submitter, format_points
from course.classroom.sheets.form import Form
from course.classroom.sheets.roster import StudentRow


def fill(form: Form, marks: list[Submitter], out_of: float) -> tuple[bytes, list[str]]:
    """The file to upload, and notes for the instructor. The totals are `out_of` this many."""
    roster, sheet = form.roster, form.roster.sheet
    found, unmatched = roster.match(marks)
    notes = [
        f"{mark.student} has {format_points(mark.total)} points, but {unmatched[mark.student]}."
        for mark in marks
        if mark.student in unmatched and mark.total is not None
    ]
    if marks and not found:
        raise ValueError(
            f"No student in {sheet.file_name} matches one who handed in this lab. Download the "
            f"sheet from the {roster.platform} assignment that the submissions are for. "
            + " ".join(notes[:1])
        )
    scale = form.max_points / out_of if form.max_points and out_of else 1.0
    cells, filled = {}, 0
    for row in roster.students:
        before = sheet.cell(row.cells, form.column)
        # If this student handed in nothing, any mark in the sheet is the instructor's, and stays.
        if reason := form.why_closed(row) or (None if row in found else "missing"):
            notes.append(f"{row.name}: left {repr(before) if before else 'blank'} ({reason}).")
            continue
        total, reason = _total(form, row, found[row])
        if total is None:
            earlier = f" {form.effect_of_blank.format(before)}" if before else ""
            remarks = [f"left blank ({reason}).{earlier}"]
        else:
            total, remarks = _on_sheet(form, row, total * scale)
            filled += 1
        notes += [f"{row.name}: {remark}" for remark in remarks]
        written = format_points(total).replace(".", sheet.decimal)
        padding = [""] * (form.column - len(row.cells))
        left, right = row.cells[: form.column], row.cells[form.column + 1 :]
        cells[id(row.cells)] = [*left, *padding, written, *right]
    if scale != 1:
        notes.append(
            f"Totals out of {format_points(out_of)} were scaled to the sheet's "
            f"{format_points(form.max_points)}."
        )
    rows = form.to_upload([cells.get(id(row), row) for row in sheet.rows])
    return replace(sheet, rows=rows).to_bytes(), [
        *sheet.notes,
        *notes,
        f"Filled in {filled:,} of {len(roster.students):,} rows under "
        f"'{sheet.names[form.column]}'.",
        *form.advice(
            [mark.receipt for mark in marks if mark.receipt and mark.student not in unmatched]
        ),
    ]


def _total(form: Form, row: StudentRow, candidates: list[Submitter]) -> tuple[float | None, str]:
    """The row's total, or None and the reason."""
    if len(candidates) > 1:
        return None, "matches " + " and ".join(mark.student for mark in candidates)
    (mark,) = candidates
    if mark.receipt and (objection := form.objection(row, mark.receipt)):
        return None, objection
    return mark.total, mark.status


def _on_sheet(form: Form, row: StudentRow, total: float) -> tuple[float, list[str]]:
    """A total within the platform's limit, and what the instructor should know about it."""
    sheet, platform, remarks = form.roster.sheet, form.roster.platform, []
    if lateness := form.lateness(row):
        remarks.append(f"{platform} flags it as late ({lateness}).")
    if form.caps_points and form.max_points and round(total, 2) > form.max_points:
        remarks.append(f"{format_points(total)} was cut to {platform}'s maximum.")
        total = form.max_points
    before = sheet.cell(row.cells, form.column)
    if before and format_points(sheet.number(before)) != format_points(total):
        remarks.append(f"{before} was replaced by {format_points(total)}.")
    return total, remarks
