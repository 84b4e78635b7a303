"""Find answers that are more alike than independent correct answers would be."""

from course.classroom.copies.answers import Answer, Answers, read_answers
from course.classroom.copies.matching import Match, find_matches
from course.classroom.copies.section import copies_section

__all__ = ["Answer", "Answers", "Match", "copies_section", "find_matches", "read_answers"]
