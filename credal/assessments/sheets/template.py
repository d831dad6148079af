"""Sheets to start from. Each can be read as it is."""

from credal.assessments.sheets.files import Percentage, Rows
from credal.assessments.sheets.headings import HEADINGS

BOUNDS: Rows = [
    [*HEADINGS],
    [None, "# Declare each variable: its values, or its range. Replace these rows with your own."],
    [None, "level: low | medium | high"],
    [None, "flood: yes | no"],
    [None, "cost: 0 .. 1000"],
    [None, "# A rule says what is certain."],
    [None, "always flood implies level >= medium"],
    [None, "# Then one statement a row. Leave a bound empty if there is none."],
    ["Ann", "level = high", None, Percentage(0.05), Percentage(0.1), "One year in 10 to 20"],
    ["Ann", "flood", "level = high", Percentage(0.4), Percentage(0.6), "About even odds"],
    ["Bo", "flood", None, Percentage(0.02), Percentage(0.08)],
    ["Bo", "cost > 100", "flood", Percentage(0.5)],
    ["Bo", "E(cost)", None, 10, 50],
]
QUANTILES: Rows = [
    ["expert", "question", "5%", "50%", "95%"],
    [None, "# One answer a row. Leave the cells empty for no answer. Replace these rows."],
    ["Ann", "sea level rise", 10, 30, 80],
    ["Ann", "cost", 100, 400, 2000],
    ["Bo", "sea level rise", 20, 50, 120],
    ["Bo", "cost"],
]


def template(quantiles: bool) -> Rows:
    """The cells of a sheet of bounds, or of a table of quantiles."""
    rows = QUANTILES if quantiles else BOUNDS
    return [row + [None] * (len(rows[0]) - len(row)) for row in rows]
