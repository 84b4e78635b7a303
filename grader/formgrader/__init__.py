"""Make Formgrader show what the grade sheet will say."""
