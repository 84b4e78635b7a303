"""The rules of docs/grading.md, with a scripted session in place of a worker."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from grader.calls.messages import Failure, Reply
from grader.checks import part_result
from grader.checks.cases import CaseChoice
from grader.checks.exam import StudentCase
from grader.checks.lab import Lab
from grader.judging.judge import Judge
from grader.judging.notebook_run import RunOptions
from grader.notebook.outputs import error_output, stream_output
from grader.notebook.template import Template
from grader.sandbox.limits import MAX_NOTEBOOK_OUTPUT, Stopped
from tests.grader.standing.term import cell

SETUP = cell("prepare()", "setup", locked=True)
ONE, TWO = (cell("# YOUR CODE HERE", name, solution=True) for name in ("one", "two"))
FIRST = cell("assert one", "first", grade=True, points=4)
SECOND = cell("assert two", "second", grade=True, points=2)
LAB = [SETUP, ONE, FIRST, TWO, SECOND]
MY_ONE, MY_TWO = replace(ONE, source="one = f()"), replace(TWO, source="two = g()")
SCRATCH = cell("data = load()\nlimit = 3")
WORK = [SETUP, SCRATCH, MY_ONE, FIRST, MY_TWO, SECOND]


def fails(error="AssertionError", went_on=False, **facts):
    return Reply([error_output(error, "why")], [Failure(error, "why", **facts)], went_on=went_on)


def shows(text):
    return Reply([{"output_type": "execute_result", "data": {"text/plain": text}}])


def stopped(cause):
    return Stopped(cause, "was stopped")


NO_FILE = fails("OSError", is_environment=True)
WENT_ON = fails("NameError", went_on=True, undefined="stale")


class Session:
    """Replies from a script: by a cell's source, or by the name that a check reads."""

    def __init__(self, script):
        self.script, self.ran = script, {}

    def run(self, source, *, trusted, is_test, lenient):
        self.ran[source] = (bool(trusted), bool(is_test), bool(lenient))
        return self.ask({"name": source})

    def ask(self, request):
        reply = self.script.get(request["name"], Reply())
        if isinstance(reply, Stopped):
            raise reply
        return reply


class Marking:
    """`script` is for the first run, and `as_handed_in` for a second, if it differs."""

    def __init__(self, script=(), as_handed_in=None, *, cells=WORK, lab=LAB, **options):
        scripts = [script, script if as_handed_in is None else as_handed_in]
        self.sessions = []

        def session():
            pairs = scripts[len(self.sessions)]
            self.sessions.append(Session({getattr(c, "source", c): reply for c, reply in pairs}))
            return nullcontext(self.sessions[-1])

        checks, case = options.pop("checks", {}), options.pop("case", CaseChoice(None, True))
        added_later = frozenset(options.pop("added_later", ()))
        template = Template("hw", lab, [one.source for one in lab], Path("hw"), added_later)
        judge = Judge(checks, RunOptions(**options), seed=7)
        self.verdict, self.steps = judge.mark(template, cells, session, case)
        self.scores, self.doubts = list(self.verdict.scores.values()), self.verdict.doubts
        self.notes, self.ran = " ".join(self.verdict.notes), self.sessions and self.sessions[0].ran

    def outputs(self, of):
        return next(step.outputs for step in self.steps if step.cell.source == of.source)


def test_an_undamaged_notebook_runs_once_from_top_to_bottom():
    marking = Marking(cells=[*WORK, cell("A remark.", kind="markdown"), cell(" ")])
    assert (marking.verdict.status, marking.scores, marking.notes) == ("marked", [4, 2], "")
    assert len(marking.sessions) == 1
    given, test, own = (True, False, False), (True, True, False), (False, False, True)
    flags = [given, own, own, test, own, test]  # Trusted, a test, lenient.
    assert list(marking.ran.items()) == list(zip([one.source for one in WORK], flags, strict=True))


@pytest.mark.parametrize(
    ("reply", "score", "is_doubted"),
    [
        (fails(), 0, False),
        (Reply([stream_output("oops", "stderr")]), 0, False),
        (Reply([stream_output("harmless", "stderr")]), 4, False),
        (Reply([stream_output("False")]), 4, False),
        (shows("1.5"), 1.5, False),
        (shows("0.0"), 0, False),
        (shows("True"), 4, False),
        (shows("4.5"), None, True),
        (shows(""), None, True),
        *((shows(text), 4, True) for text in ("False", "np.False_", "nan", "-0.5")),
        (Reply(fails().value + shows("False").value), 0, False),
        (Reply([*shows("1.5").value, {"output_type": "execute_result", "data": {}}]), 1.5, False),
        (Reply([stream_output("x" * 50)], was_cut=True), 4, False),
    ],
)
def test_an_assert_cell_gets_nbgraders_mark(reply, score, is_doubted):
    marking = Marking([(FIRST, reply)], ignored_stderr="harmless")
    assert (marking.scores, marking.doubts) == ([score, 2], ["first"] * is_doubted)


@pytest.mark.parametrize(
    ("script", "doubts"),
    [
        ([], []),
        ([(SETUP, NO_FILE)], ["first", "second"]),
        ([(SETUP, fails())], []),
        ([(MY_ONE, NO_FILE)], ["first"]),
        ([(MY_TWO, NO_FILE)], ["second"]),
        ([(FIRST, NO_FILE)], ["first"]),
        ([(SCRATCH, NO_FILE)], []),
        ([(SCRATCH, NO_FILE), (MY_ONE, fails("NameError", undefined="data"))], ["first"]),
        ([(SCRATCH, NO_FILE), (MY_ONE, fails("NameError", undefined="typo"))], []),
        ([(SCRATCH, NO_FILE), (MY_ONE, NO_FILE), (SECOND, fails(undefined="data"))], ["first", "second"]),
        ([(SCRATCH, NO_FILE), (MY_ONE, fails(undefined="data")), (SECOND, fails(undefined="one"))], ["first", "second"]),
        ([(MY_ONE, stopped("wall"))], ["first"]),
        ([(MY_ONE, stopped("memory"))], ["first"]),
        ([(MY_ONE, stopped("cpu"))], []),
        ([(MY_ONE, stopped("crash"))], []),
    ],
)  # fmt: skip
def test_lost_points_are_held_if_the_code_may_have_worked_at_home(script, doubts):
    marking = Marking([(FIRST, fails()), (SECOND, fails()), *script])
    assert (marking.scores, marking.doubts) == ([0, 0], doubts)


def test_a_missing_file_is_named_only_where_points_were_lost():
    marking = Marking([(SETUP, NO_FILE), (SECOND, shows("1"))])
    assert (marking.verdict.status, marking.scores, marking.doubts) == (
        "marked",
        [4, 1],
        ["second"],
    )
    assert marking.verdict.feedback == {"first": "4 of 4 points", "second": "1 of 2 points"}
    assert "second lost points" in marking.notes
    assert "Cell 1 (setup) met OSError: why" in marking.notes


@pytest.mark.parametrize(("reply", "doubts"), [(fails(), ["first"]), (Reply(), [])])
def test_a_later_copy_of_an_answer_holds_lost_points(reply, doubts):
    cells = [*WORK, replace(ONE, source="one = h()")]
    assert Marking([(FIRST, reply)], cells=cells).doubts == doubts


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        (fails(), "marked"),
        (fails("SystemExit"), "repaired"),
        (WENT_ON, "repaired"),
        (Reply(was_cut=True), "repaired"),
        (stopped("cpu"), "timed out"),
        (stopped("wall"), "timed out"),
        (stopped("memory"), "repaired"),
        (stopped("crash"), "repaired"),
    ],
)
def test_a_scratch_cell_changes_the_status_but_costs_nothing(reply, status):
    marking = Marking([(SCRATCH, reply)])
    assert (marking.verdict.status, marking.scores, marking.doubts) == (status, [4, 2], [])
    assert ("Cell 2 (`data = load()`)" in marking.notes) == (status != "marked")


def test_a_test_that_is_stopped_fails():
    assert Marking([(FIRST, stopped("cpu"))]).scores == [0, 2]


def test_too_much_output_is_cut_but_a_failed_test_still_fails():
    long = Reply([stream_output("x" * (MAX_NOTEBOOK_OUTPUT // 2))])
    marking = Marking([(SCRATCH, long), (MY_ONE, long), (FIRST, fails())])
    assert (marking.verdict.status, marking.scores) == ("repaired", [0, 2])
    assert marking.outputs(SCRATCH) == long.value
    assert ["was cut" in output["text"] for output in marking.outputs(MY_ONE)] == [True]


def test_only_the_instructors_tag_skips_a_cell():
    tagged = [replace(one, tags=("skip-execution",)) for one in (SETUP, MY_ONE)]
    marking = Marking(cells=[*tagged, FIRST], lab=[tagged[0], ONE, FIRST])
    assert list(marking.ran) == [MY_ONE.source, FIRST.source]


@pytest.mark.parametrize(("text", "score"), [("YOUR ANSWER HERE", 0), ("Because.", None)])
def test_a_written_answer_is_left_to_a_person_unless_it_is_blank(text, score):
    why = cell("YOUR ANSWER HERE", "why", "markdown", grade=True, solution=True, points=3)
    verdict = Marking(cells=[ONE, FIRST, replace(why, source=text)], lab=[ONE, FIRST, why]).verdict
    assert verdict.scores == {"first": 4, "why": score}
    assert verdict.unanswered == (["one", "why"] if score == 0 else ["one"])


def giving(first, second):
    return [(FIRST, shows(str(first))), (SECOND, shows(str(second)))]


@pytest.mark.parametrize(
    ("repaired", "as_handed_in", "scores", "doubts", "status"),
    [
        ((0, 2), (4, 2), [4, 2], [], "marked"),
        ((0, 0), (0.5, 0), [0.5, 0], [], "marked"),
        ((1, 2), (1, 2), [1, 2], [], "repaired"),
        ((1, 2), (0, 0), [1, 2], [], "repaired"),
        ((0, 2), (4, 0), [0, 2], ["first"], "repaired"),
        ((0, 0.5), (4, 0), [0, 0.5], ["first"], "repaired"),
    ],
)
def test_going_on_past_an_error_never_lowers_a_mark(repaired, as_handed_in, scores, doubts, status):
    marking = Marking([(SCRATCH, WENT_ON), *giving(*repaired)], giving(*as_handed_in))
    assert (marking.scores, marking.doubts, marking.verdict.status) == (scores, doubts, status)
    assert marking.outputs(FIRST)[0]["data"]["text/plain"] == str(scores[0])
    assert not any(lenient for *_, lenient in marking.sessions[1].ran.values())


MOVED = [SETUP, FIRST, MY_ONE, MY_TWO, SECOND]


@pytest.mark.parametrize(
    ("cells", "script", "runs"),
    [
        (WORK, giving(0, 2), 1),
        (WORK, [(SCRATCH, WENT_ON)], 1),
        (WORK, [(SCRATCH, stopped("cpu")), *giving(0, 2)], 2),
        (WORK, [(MY_ONE, stopped("cpu")), *giving(0, 2)], 1),
        (WORK, [(SCRATCH, WENT_ON), (MY_ONE, stopped("cpu")), *giving(0, 2)], 2),
        (WORK[:-1], giving(0, 2), 1),
        (WORK[1:], giving(0, 2), 2),
        ([*WORK[:4], SECOND], giving(0, 2), 1),
        (MOVED, giving(4, 2), 1),
        (MOVED, giving(4, 0), 2),
    ],
)
def test_a_notebook_runs_again_only_if_a_repair_may_have_cost_points(cells, script, runs):
    assert len(Marking(script, cells=cells).sessions) == runs


def test_a_higher_mark_without_a_cell_that_was_put_back_is_held():
    marking = Marking(giving(1, 2), giving(4, 2), cells=WORK[1:])
    assert (marking.verdict.status, marking.scores, marking.doubts) == (
        "repaired",
        [1, 2],
        ["first"],
    )
    assert "first gets 1 as repaired, but 4 as handed in" in marking.notes
    assert SETUP.source in marking.ran
    assert SETUP.source not in marking.sessions[1].ran


CHECK = cell('import grader\ngrader.check("lab", "part")', "first", grade=True, points=4)


def checked(script=(), check=CHECK, before=(), deal=None, **options):
    """`one` should be the case's truth, or else 1. Any other number gets a quarter."""
    lab = Lab(deal)

    @lab.part("part", function="one", points=8)
    def _(exam):
        value = exam.read() + 0
        exam.give(2, "a number")
        with exam.award(6, "the right one"):
            assert value == (exam.case.truth if exam.case else 1)

    return Marking(
        script,
        cells=[*before, MY_ONE, check],
        lab=[ONE, check],
        checks={("lab", "part"): (lab, lab.parts["part"])},
        **options,
    )


@pytest.mark.parametrize(
    ("reply", "score", "doubts", "status"),
    [
        (Reply(1), 4, [], "marked"),
        (Reply(2), 1, [], "marked"),
        (fails("ValueError"), 0, [], "marked"),
        (NO_FILE, 0, ["first"], "marked"),
        (Reply("text, which breaks the check"), None, ["first"], "marked"),
        (stopped("cpu"), 0, [], "timed out"),
        (stopped("wall"), 0, ["first"], "timed out"),
    ],
)
def test_a_check_gives_its_share_of_the_cells_points(reply, score, doubts, status):
    marking = checked([("one", reply), (CHECK, shows("4"))])
    assert (marking.scores, marking.doubts, marking.verdict.status) == ([score], doubts, status)
    assert CHECK.source in marking.ran


def test_feedback_on_a_check_names_the_mistake_and_the_answers_error():
    marking = checked([("one", Reply(2)), (MY_ONE, fails("TypeError"))])
    feedback = marking.verdict.feedback["first"]
    assert marking.verdict.mistakes == {"first": ["fails: the right one"]}
    assert feedback.startswith("1 of 4 points\n")
    assert feedback.endswith("\nCell 1 (one) failed with TypeError: why")
    printed, result = marking.outputs(CHECK)
    assert (printed["text"], result["data"]["text/plain"]) == (feedback, "1.0")


@pytest.mark.parametrize(("reply", "score"), [(Reply(), 4), (fails(), 0)])
def test_an_assert_before_a_check_must_pass_too(reply, score):
    check = replace(CHECK, source=CHECK.source.replace("\n", "\nassert one\n"))
    assert checked([("one", Reply(1)), (check, reply)], check).scores == [score]


def test_each_part_of_a_lab_gets_its_own_cells_points():
    lab, tests = Lab(), []
    for name, points in [("one", 0), ("two", 2)]:
        lab.part(name, function=name, points=1)(lambda exam: exam.give(1, "right"))
        tests.append(cell(f'grader.check("lab", "{name}")', name, grade=True, points=points))
    checks = {("lab", name): (lab, part) for name, part in lab.parts.items()}
    assert Marking(cells=tests, lab=tests, checks=checks).scores == [0, 2]


@pytest.fixture
def on_case(monkeypatch):
    """The truth of each case is its number, and the student's answer is 3."""

    def load_case(deal, choice, folder):
        assert folder == Path("hw")
        is_known = choice.with_truth or isinstance(choice.name, str)
        return StudentCase(choice.name, {}, choice.name if is_known else None)

    monkeypatch.setattr(part_result, "load_case", load_case)
    return lambda code, case: checked(
        [("one", Reply(3))], before=[cell(code)], deal=True, case=case
    )


@pytest.mark.parametrize(
    ("code", "assigned", "scores", "note"),
    [
        ("CASE = 3", 3, [4], ""),
        ("CASE = 3", 5, [1], "CASE is 3, but it was marked on the assigned case, 5."),
        ("CASE = 5", 3, [4], "CASE is 5, but it was marked on the assigned case, 3."),
        ("CASE = '3'", 3, [4], "CASE is '3', but it was marked on the assigned case, 3."),
        ("x = 3", 3, [4], "CASE is None, but it was marked on the assigned case, 3."),
        ("CASE = 3", None, [], "CASE is 3, but the list of cases gives this student none."),
        ("x = 3", None, [], "CASE is None, but the list of cases gives this student none."),
    ],
)
def test_any_case_but_the_assigned_one_is_held(on_case, code, assigned, scores, note):
    marking = on_case(code, CaseChoice(assigned, with_truth=True))
    assert (marking.scores, marking.notes) == (scores, note)
    assert marking.doubts == (["first"] if note else [])


@pytest.mark.parametrize(
    ("code", "score", "is_reminded"), [("CASE = 3", None, False), ("CASE = 'practice 1'", 1, True)]
)
def test_at_home_the_notebook_chooses_and_a_real_case_gets_no_mark(
    on_case, code, score, is_reminded
):
    marking = on_case(code, None)
    assert (marking.scores, marking.doubts) == ([score], [])
    assert ("Hand in the case" in marking.notes) == is_reminded


def test_a_lab_without_cases_ignores_a_variable_of_that_name():
    marking = checked([("one", Reply(1))], before=[cell("CASE = 'upper'")])
    assert (marking.scores, marking.notes) == ([4], "")


def test_a_test_added_after_the_release_is_never_dropped_by_the_second_run():
    script = [(SCRATCH, WENT_ON), *giving(0, 0)]
    marking = Marking(script, giving(4, 0), cells=WORK[:-1], added_later=["second"])
    assert marking.verdict.scores.keys() >= {"first", "second"}
    assert marking.verdict.doubts == ["first"]
