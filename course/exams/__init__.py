"""Printable exam papers and their key, drawn from templates with random numbers."""

from course.exams.papers import copy_sources, write_exam
from course.exams.template import PROBLEMS, Template

__all__ = ["PROBLEMS", "Template", "copy_sources", "write_exam"]
