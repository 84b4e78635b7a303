"""The usual mistakes, as edits of the solution to the first practice case."""

from grader.samples import Edit

_BIAS = 'affected["forecast"].mean() - affected["outcome"].mean()'

MISTAKES = {
    "days for events": Edit("events", '["date", "station"]', '["date"]', "wrong count"),
    "pooled diagnosis": Edit("fault", '"drift"', '"base rate"', "wrong fault"),
    "rows for events": Edit("events", "len(once)", "len(past)", "counts rows"),
    "fault in other words": Edit("fault", '"drift"', '"a change"', "not one of the choices"),
    "a year late": Edit("where", "2024", "2025", "wrong place"),
    "pooled size": Edit("size", ">= 2024", ">= 2021", "wrong size"),
    "sign reversed": Edit("size", _BIAS, f"-({_BIAS})", "wrong sign"),
    "size in points": Edit("size", _BIAS, f"100 * ({_BIAS})", "not between -1 and 1"),
    "repeats in the interval": Edit(
        "interval", "affected[", 'past.query("year >= 2024")[', "interval too narrow"
    ),
    "three standard errors": Edit("interval", "1.96", "3", "interval too wide"),
    "interval around 0": Edit("interval", "size ", "0 ", "interval misplaced"),
    "limits reversed": Edit("interval", "1.96", "-1.96", "not an interval"),
    "calibrator from all years": Edit("repair", "affected[", "once[", "repair falls short"),
    "no repair": Edit("repair", None, 'repaired = future["forecast"]', "repair falls short"),
    "past repaired": Edit("repair", "future[", "past[", "wrong shape"),
}
