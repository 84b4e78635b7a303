"""Shorten the start and the exit of every Python process that the tests run."""

import atexit
import gc
import os
import re
import sys

# Imports create many objects and little garbage, so the default threshold of 700 wastes time.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
# jsonschema's optional check of IRIs builds 30 parsers on import. No schema in use has an IRI.
sys.modules.setdefault("rfc3987_syntax", None)

# nbgrader starts these programs itself. If it runs in a fork of `fork_server.py`, so do they.
_STARTED_BY_NBGRADER = r"\S*/alembic |-m nbgrader (db|generate_config)\b"
if "FORK_SERVER" in os.environ and re.match(_STARTED_BY_NBGRADER, " ".join(sys.orig_argv[1:])):
    os.execv(sys.executable, [sys.executable, "-S", "-m", "forked", *sys.orig_argv[1:]])
