"""The values that a gamble on finite variables can take, without listing joint outcomes."""

from fractions import Fraction

from credal.errors import TooLargeError
from credal.spaces.expressions.algebra import Event, Expression, Sum, Term
from credal.spaces.outcomes import Outcomes

# The most values of a sum that are listed.
MAX_LEVELS = 10**6


def possible_values(f: Expression) -> list[Fraction]:
    """Numbers in ascending order, among which are all the values that a gamble takes."""
    # Terms on the same variables are evaluated together, and the groups are then summed freely.
    parts: dict[frozenset[str], list[Term]] = {}
    for term in f.terms:
        parts.setdefault(frozenset(term.variables), []).append(term)
    sums = {Fraction(0)}
    for terms in parts.values():
        part = Sum(tuple(terms))
        if len(terms) == 1 and all(isinstance(factor, Event) for factor in terms[0].factors):
            own = {Fraction(0), terms[0].coefficient}
        else:
            axes = {name: variable.values for name, variable in part.variables.items()}
            own = set(part.payoffs(Outcomes.possible(axes, ())).levels)
        if len(sums) * len(own) > MAX_LEVELS:
            raise TooLargeError(
                f"this needs a gamble with at most {MAX_LEVELS:,} values: "
                "round its coefficients to a coarser unit"
            )
        sums = {a + b for a in sums for b in own}
    return sorted(sums)
