"""Score the similarity of two submissions, relative to that of independent work.

Two answers *match* if most fragments of the shorter one are in the other. A match counts for more
the longer and closer it is, and for less the more classmates have that answer too. The unit
is the bit, as in odds of one in 2**bits, but its scale was fitted to the benchmark's answers.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from course.classroom.copies.answers import Answers, Fragment

MAX_SUBMISSIONS = 5_000
_MATCHING_SHARE = 0.8
_COST_OF_A_DIFFERENCE = 2  # Each fragment that differs cancels this many shared ones.
_FREE_FRAGMENTS = 15  # An answer of a line or two has only a few natural forms.
_FRAGMENTS_PER_BIT = 3
_LEAST_BITS = 24  # Independent answers that write out the same long formula reach about 17.
_FALSE_FLAGS_PER_CLASS = 0.001


@dataclass(frozen=True)
class Match:
    """A student, the closest other student or None for the solution, and the parts that match."""

    student: str
    other: str | None
    parts: list[str]


def find_matches(submissions: dict[str, Answers], solution: Answers, blank: Answers) -> list[Match]:
    """A match for each student who has one. What `blank`, the handout, holds never counts."""
    students, parts = list(submissions), list(blank)
    if not (students and parts):
        return []
    everyone = [*submissions.values(), solution]
    # By part, then by the two submissions; the solution is last.
    shared = np.stack([_shared_fragments(everyone, part, blank) for part in parts])
    size = len(students)
    pairs_bar = max(_LEAST_BITS, math.log2(size**2 / 2 / _FALSE_FLAGS_PER_CLASS))

    # Many students may have copied the solution, so here a common answer is not discounted.
    has_solution = _bits_by_length(shared[:, :size, size]).sum(axis=0) >= _LEAST_BITS
    matches = []
    for place, student in enumerate(students):
        if has_solution[place]:
            matches.append(Match(student, None, _names(parts, shared[:, place, size])))
            continue
        with_others = shared[:, place, :size].copy()
        with_others[:, place] = 0
        bits = _bits(with_others)
        if bits[closest := int(bits.argmax())] >= pairs_bar:
            matches.append(
                Match(student, students[closest], _names(parts, with_others[:, closest]))
            )
    return matches


def _shared_fragments(everyone: list[Answers], part: str, blank: Answers) -> np.ndarray:
    """For each two answers to a part, the shared fragments less the differences; 0 if no match."""
    given = blank[part].fragments
    own = [answers[part].fragments - given if part in answers else set() for answers in everyone]
    counts = Counter(fragment for fragments in own for fragment in fragments)
    repeated = (fragment for fragment, count in counts.items() if count > 1)
    column: dict[Fragment, int] = {fragment: place for place, fragment in enumerate(repeated)}
    holds = np.zeros((len(own), len(column)), dtype=np.float32)
    for row, fragments in zip(holds, own, strict=True):
        row[[column[fragment] for fragment in fragments if fragment in column]] = 1
    shared = holds @ holds.T
    lengths = np.array([len(fragments) for fragments in own], dtype=np.float32)
    shorter = np.minimum.outer(lengths, lengths)
    net = shared - _COST_OF_A_DIFFERENCE * (shorter - shared)
    return np.where(shared >= _MATCHING_SHARE * shorter, net, 0).astype(np.uint16)


def _bits_by_length(shared: np.ndarray) -> np.ndarray:
    return np.maximum(shared.astype(float) - _FREE_FRAGMENTS, 0) / _FRAGMENTS_PER_BIT


def _bits(shared: np.ndarray) -> np.ndarray:
    """The weight of one student's match with each classmate; `shared` is by part and classmate."""
    by_length = _bits_by_length(shared)
    if by_length.sum(axis=0).max() < _LEAST_BITS:
        return np.zeros(shared.shape[1])
    # Classmates fall into a few patterns of matching parts, each coded as a binary number.
    matching = by_length.T > 0
    codes = matching @ np.exp2(np.arange(len(shared)) % 52)
    _, firsts, pattern_of, counts = np.unique(
        codes, return_index=True, return_inverse=True, return_counts=True
    )
    patterns = matching[firsts]
    # Classmates who match on all the same parts may have copied too, so they are no evidence that
    # an answer is common. For a match on a single part, that cannot be told, and they all count.
    covers = (patterns[:, None] <= patterns[None]).all(axis=2)
    is_single = patterns.sum(axis=1, keepdims=True) == 1
    witnesses = np.where(covers & ~is_single, 0, counts) @ patterns - is_single * patterns
    with np.errstate(divide="ignore"):
        by_rarity = np.log2(shared.shape[1] / witnesses)
    return np.minimum(by_length, by_rarity[pattern_of].T).sum(axis=0)


def _names(parts: list[str], shared: np.ndarray) -> list[str]:
    return [part for part, count in zip(parts, shared, strict=True) if count]
