"""Printable exam papers and their key, drawn from templates with random numbers."""

from course.exams._papers import copy_sources, write_exam
from course.exams._template import PROBLEMS, Template

__all__ = ["PROBLEMS", "Template", "copy_sources", "write_exam"]
