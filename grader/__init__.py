"""An nbgrader plug-in."""
