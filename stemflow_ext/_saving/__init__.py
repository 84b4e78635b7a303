"""Saving a fitted model to one ZIP archive, and opening it without running code from it."""

from .archive import Archive, Saveable

__all__ = ["Archive", "Saveable"]
