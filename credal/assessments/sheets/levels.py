"""The headings that name quantiles: `5%`, `95th percentile`, `P10`, `q0.05`, `median`."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from credal.assessments.sheets.tokens import trimmed

HALF = Fraction(1, 2)
# The words that may stand around a level.
FILLER = (
    r"(?:[-\s_()\[\]:]|quantile|percentile|fractile|ile|median|estimate|value|bound|best"
    r"|lower|low|min|upper|high|max|[pqx])*"
)
# R turns the heading 5% into X5., with a final dot.
LEVEL = re.compile(
    rf"{FILLER}(?P<digits>\d{{1,3}}(?:[.,]\d{{1,9}})?|\.\d{{1,9}})"
    rf"(?P<unit>\s?(?:%|pct|per ?cent(?:ile)?|(?<=\d)\.$)|th|st|nd|rd)?{FILLER}"
)
# A heading that is no level, but may have been meant as one.
LIKE_A_LEVEL = re.compile(
    r"\d ?%|\dth\b|^[pqx]?[\d.]{1,5}$(?<!\d{4})|quantile|percentile|quartile|median", re.IGNORECASE
)
# One that, between a least and a greatest value, suggests quantiles rather than bounds.
LIKE_A_MIDDLE = re.compile(rf"{LIKE_A_LEVEL.pattern}|best|likely|central|mid", re.IGNORECASE)
AS_QUANTILES = (
    "if these are quantiles, head the columns such as question, 5%, 50%, 95%, "
    "with a row for each expert's answer"
)


def levels(row: Sequence[Any]) -> dict[int, Fraction]:
    """The level that each heading names, by column, or nothing if fewer than two name one.

    Numbers without a unit count only if they lie on both sides of the median, since `Q1, Q2, Q3`
    are quartiles or questions, and `1, 2, 3` may be experts.

    Examples:
        >>> print(*levels(["question", "2.5%", "median", "95th percentile"]).values())
        1/40 1/2 19/20
    """
    found: dict[int, Fraction] = {}
    bare: dict[int, Fraction] = {}
    for at, cell in enumerate(row):
        text = unicodedata.normalize("NFKC", trimmed(cell)[:60]).casefold()
        if text == "median":
            found[at] = HALF
        elif match := LEVEL.fullmatch(text):
            value = Fraction(match["digits"].replace(",", "."))
            if value <= 100:
                (found if match["unit"] else bare)[at] = value / 100
    if bare and max(bare.values()) <= Fraction(1, 100):
        bare = {at: 100 * level for at, level in bare.items()}
    every = [*found.values(), *bare.values()]
    if bare and min(every) <= HALF < max(bare.values()):
        found |= bare
    return dict(sorted(found.items())) if len(found) > 1 else {}
