"""The round number that a moved bound becomes."""

import math
from fractions import Fraction

from credal.assessments.checking.spans import Span
from credal_solvers.arithmetic.rationals import fraction

# A new bound is rounded outward by at most this share of its move, and of its distance to an end.
OUTWARD_SHARE = 1e-3
# A mean is taken for a fraction only if a random number would be as near to one this rarely.
COINCIDENCE = 1e-3


def rounded_outward(
    bound: Fraction, mean: float, noise: float, span: Span, share: float, snap: bool
) -> Fraction:
    """The roundest lower bound on a `mean` that is known up to `noise`.

    It gives way by at most a `share` of the move from `bound`, and of the distance to an end. With
    `snap`, a mean that is too near a round number for chance is taken to be that number.
    """
    needed, doubt = Fraction(mean), Fraction(noise)
    room = Fraction(min(abs(float(bound - needed)), span.distance(needed)))
    if not doubt:
        return needed
    near, step = _roundest(needed - doubt, needed + doubt)
    if not (snap and step >= min(10_000 * doubt, room / 10)):
        near, _ = _roundest(needed - 2 * doubt - Fraction(share) * room, needed - doubt)
    return max(near, fraction(span.low)) if math.isfinite(span.low) else near


def simple_fraction(mean: float, noise: float) -> Fraction | None:
    """The fraction, such as 1/3, that a `mean` known up to `noise` is too near to for chance.

    About `q**2` fractions in each unit of length have a denominator of at most `q`.
    """
    if not noise:
        return None
    largest = math.isqrt(int(Fraction(COINCIDENCE) / Fraction(noise)))
    near = Fraction(mean).limit_denominator(max(largest, 1))
    return near if abs(near - Fraction(mean)) <= noise else None


def _roundest(low: Fraction, high: Fraction) -> tuple[Fraction, Fraction]:
    """The highest of the decimals in an interval that have the fewest digits, and its last unit."""
    step = Fraction(10) ** math.ceil(math.log10(max(abs(low), abs(high))) + 1)
    while high // step * step < low:
        step /= 10
    return high // step * step, step
