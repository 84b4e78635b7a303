"""The bundled survey of American workers' pay."""

import pandas as pd

from course.bundled import DATA


def load_wages() -> pd.DataFrame:
    """Full-time workers in the US Current Population Survey of March 2005.

    Each of the 30,698 rows is one person, and has no gaps:

    - `age`, and `education` in years.
    - `region`: Midwest, Northeast, South or West.
    - `gender`: female or male, as the survey recorded it.
    - `earnings`: mean hourly pay in the year before, in dollars.
    """
    return pd.read_csv(DATA / "wages.csv.gz")
