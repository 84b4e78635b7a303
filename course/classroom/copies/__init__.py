"""Find answers that are more alike than independent correct answers would be."""

from course.classroom.copies._answers import Answer, Answers, read_answers
from course.classroom.copies._matching import Match, find_matches
from course.classroom.copies._section import copies_section

__all__ = ["Answer", "Answers", "Match", "copies_section", "find_matches", "read_answers"]
