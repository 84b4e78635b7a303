"""The readers' site and the lecturers' slides, both for use offline."""

from course.site.build import build_site, build_slides

__all__ = ["build_site", "build_slides"]
