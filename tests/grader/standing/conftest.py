import pytest

from grader.standing import decision, released
from tests.grader.standing.term import LAB, Term, work


@pytest.fixture
def term(tmp_path, monkeypatch):
    """A released lab, and work that is not marked yet. The term stands in for the connection."""
    monkeypatch.setattr(released, "find_lab", lambda term, lab: lab)
    monkeypatch.setattr(released, "read_notebooks", lambda term, lab: term.notebook_rows())
    monkeypatch.setattr(decision, "read_submissions", lambda term, lab: {"hw": term.rows}[lab])
    term = Term(tmp_path)
    term.release(LAB)
    term.hand_in(work())
    return term


@pytest.fixture
def marked(term):
    """A final 6 of 7: 4 from the test, and 2 by hand."""
    term.autograde(doubles=4)
    term.give("why", 2)
    return term
