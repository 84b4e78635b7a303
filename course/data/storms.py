"""The bundled Atlantic storm tracks, as a table to forecast from."""

import pandas as pd

from course.bundled import DATA

_CHANGES = {
    "wind": "wind_change_12h",
    "pressure": "pressure_change_12h",
    "longitude": "east_12h",
    "latitude": "north_12h",
}


def load_storms() -> pd.DataFrame:
    """Atlantic storms from 1975 to 2022 (NOAA HURDAT2): will the wind be higher in 24 hours?

    Each of the 16,402 rows is one storm at one time, and has no gaps:

    - `name`, `year`: which storm it is. Rows of one storm are alike, so hold out whole years.
    - `longitude`, `latitude`, `DOY`: where, and on which day of the year.
    - `wind` (knots) and `pressure` (millibars).
    - `wind_change_12h`, `pressure_change_12h`, `east_12h`, `north_12h` (degrees): the change
      since the storm's earliest record in the last 12 hours; 0 on its first record.
    - `intensifies`: the outcome, 1 if the wind is higher 24 hours later.
    """
    tracks = pd.read_csv(DATA / "storms.csv.gz", parse_dates=["time"])
    tracks = tracks.sort_values(["time", "name"], ignore_index=True)
    when = tracks[["name", "time"]]
    earlier = pd.merge_asof(
        when.assign(time=when["time"] - pd.Timedelta(hours=12)),
        tracks,
        on="time",
        by="name",
        direction="forward",
    )
    later = when.assign(time=when["time"] + pd.Timedelta(hours=24)).merge(tracks, how="left")
    storms = tracks.assign(
        year=tracks["time"].dt.year.astype("int64"),
        DOY=tracks["time"].dt.day_of_year.astype("int64"),
        **{change: (tracks[now] - earlier[now]).round(1) for now, change in _CHANGES.items()},
        intensifies=(later["wind"] > tracks["wind"]).astype("int64"),
    )
    columns = ["name", "year", "longitude", "latitude", "DOY", "wind", "pressure"]
    columns += [*_CHANGES.values(), "intensifies"]
    return storms.loc[later["wind"].notna(), columns].reset_index(drop=True)
