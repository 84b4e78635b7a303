"""What the grader last said of each student's notebook, read from the course's records."""

from grader.standing.records import read_record, records_folder


def read_verdicts(root, lab):
    paths = sorted(records_folder(root, lab).glob("*/*.json"))
    records = {path.parent.name: read_record(root, path) for path in paths}
    return {student: record.verdict for student, record in records.items() if not record.saving}
