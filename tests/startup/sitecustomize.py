"""Shorten the start and the exit of every Python process that the tests run."""

import atexit
import gc
import sys

# Imports create many objects and little garbage, so the default threshold of 700 wastes time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
# jsonschema's optional check of IRIs builds 30 parsers on import. No schema in use has an IRI.
sys.modules.setdefault("rfc3987_syntax", None)
