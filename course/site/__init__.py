"""The readers' site: lessons, student labs, guides and the API reference, for use offline."""

from course.site._build import build_site

__all__ = ["build_site"]
