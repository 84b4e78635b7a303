"""What the comparisons allow the audit to say: which model to use, and each question's answer."""

from collections.abc import Sequence
from typing import NamedTuple

from course.audit.compare import CONFIDENCE, Difference, HeldOutForecasts
from course.audit.models import BASE_RATE, MODELS, title

_WORTHWHILE = 0.005  # The least gain, as a share of the log loss, that justifies a costlier model.
_NOTABLE = 0.01  # A gain that is worth reporting even if it is not statistically significant.
_ANSWERS = {"better": "Yes", "worse": "No, worse", "unclear": "Not clearly"}


class Question(NamedTuple):
    """The answer is yes only if the model beats every reference."""

    text: str
    model: str
    references: tuple[str, ...]


QUESTIONS = [
    Question("Does averaging the fold models help?", "shared", ("one_model",)),
    Question("Does a global map help the shared model?", "shared_global_map", ("shared",)),
    Question("Do local maps add anything?", "shared_local_maps", ("shared", "shared_global_map")),
    Question("Does one global map help AdaSTEM?", "global_map", ("raw",)),
    Question("Does local beta help AdaSTEM?", "local_beta", ("raw",)),
    Question("Does local beta beat one global map?", "local_beta", ("raw", "global_map")),
    Question("Does one global model beat local beta?", "one_model", ("local_beta",)),
    Question("Does the shared model beat local beta?", "shared", ("local_beta",)),
    Question("Does tuning help local beta?", "local_beta_tuned", ("local_beta",)),
]


class AuditAnswer(NamedTuple):
    question: Question
    difference: Difference

    @property
    def text(self) -> str:
        found = self.difference
        if found.verdict == "equal":
            return (
                f"No: {_quoted(found.model)} applied no correction to {_quoted(found.reference)}."
            )
        against = f" against {_quoted(found.reference)}" * (len(self.question.references) > 1)
        return f"{_ANSWERS[found.verdict]}: {found}{against}."


class AuditVerdict(NamedTuple):
    model: str
    sentences: list[str]
    evidence: list[Difference]


def answers(held_out: HeldOutForecasts) -> list[AuditAnswer]:
    """The answers to the questions whose models were fitted."""
    ready = [q for q in QUESTIONS if {q.model, *q.references} <= held_out.p.keys()]
    return [AuditAnswer(q, held_out.against_all(q.model, q.references)) for q in ready]


def reach_verdict(held_out: HeldOutForecasts) -> AuditVerdict:
    """The cheapest model that no other clearly beats, and whether local calibration helped."""
    names = [name for name in MODELS if name in held_out.p]
    plain = [name for name in names if not MODELS[name].is_local]
    local = {
        name: held_out.against_all(name, plain) for name in names if name not in plain and plain
    }
    candidates = [name for name, found in local.items() if _is_worthwhile(found)] or plain or names
    choice = _cheapest_unbeaten(held_out, candidates)
    lead = held_out.compare(min(candidates, key=held_out.loss), choice)
    in_doubt = lead.verdict == "unclear" and lead.shares[0] < -_NOTABLE
    why = ", as there is no clear winner" * in_doubt
    sentences = [f"Use {_quoted(choice)}{why}: {MODELS[choice].summary}"]
    # A stage that applied no correction says nothing about the local models that applied one.
    evidence = [found for found in local.values() if found.verdict == "equal"]
    if corrected := [name for name, found in local.items() if found.verdict != "equal"]:
        evidence.append(local[choice if choice in local else min(corrected, key=held_out.loss)])
    sentences += map(_describe_local_gain, evidence)
    if in_doubt:
        sentences.append(
            f"{_quoted(lead.model)} costs more than {_quoted(choice)} and scored better, but the "
            f"difference is not statistically significant: {lead}."
        )
        evidence.append(lead)
    if (skill := held_out.compare(choice, BASE_RATE)).verdict != "better":
        sentences.append(
            f"Beware: {_quoted(choice)} did not clearly beat always forecasting the training rows' "
            f"rate of events: {skill}."
        )
        evidence.append(skill)
    return AuditVerdict(choice, sentences, evidence)


def _is_worthwhile(found: Difference) -> bool:
    return found.verdict == "better" and found.shares[0] < -_WORTHWHILE


def _cheapest_unbeaten(held_out: HeldOutForecasts, names: Sequence[str]) -> str:
    # The best of them is always unbeaten.
    return next(
        name
        for name in names
        if not any(_is_worthwhile(held_out.compare(rival, name)) for rival in names)
    )


def _describe_local_gain(found: Difference) -> str:
    if found.verdict == "equal":
        return (
            f"{_quoted(found.model)} applied no local correction, so its forecasts are those of "
            f"{_quoted(found.reference)}."
        )
    subject = "Local calibration, which corrects forecasts separately by place and season,"
    change, low, high = found.shares
    outcome = "was not shown to earn its cost"
    if _is_worthwhile(found):
        outcome = "earned its cost"
    elif low > -_NOTABLE:
        outcome = "did not earn its cost"
    return (
        f"{subject} {outcome}. Against {_quoted(found.reference)}, {_quoted(found.model)} changed "
        f"the log loss by {change:+.1%} ({CONFIDENCE:.0%} interval "
        f"{low:+.1%} to {high:+.1%})."
    )


def _quoted(model: str) -> str:
    return f"'{title(model)}'"
