import pytest

from grader.standing import as_text, separate_shared_notes


def test_a_name_is_never_a_formula():
    formulas, names = ["=1+1", "+1", "-1", "@SUM(A1)", " \t=1"], ["ann", "a=b", ""]
    assert [as_text(one) for one in formulas + names] == [f"'{one}" for one in formulas] + names


@pytest.mark.parametrize(
    ("having", "size", "is_shared"), [(3, 3, True), (3, 5, True), (3, 6, False), (2, 2, False)]
)
def test_a_note_that_most_of_the_class_has_is_counted_once(having, size, is_shared):
    own = {f"s{n}": [f"Mine is {n}."] for n in range(size)}
    notes = {who: list(mine) for who, mine in own.items()}
    for n in range(having):
        notes[f"s{n}"] += [f"Cell {n} (setup) was cut.", f"Cell {n + 10} (setup) was cut."]
    line = f"{having} of {size} submissions: The cell (setup) was cut."
    assert separate_shared_notes(notes) == (([line], own) if is_shared else ([], notes))
