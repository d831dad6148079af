"""An expression as a difference of two sums, in neither of which the terms can cancel."""

from credal.spaces.expressions.algebra import Event, Expression, Sum, Term, parity
from credal.spaces.expressions.values import possible_values


def signed_parts(f: Expression) -> tuple[Expression, Expression]:
    """The positive and the negative parts of the terms, each summed: `f = gains - losses`.

    Their expectations add up to the size of what cancels in that of `f`. A continuous variable
    counts as positive.
    """
    sides: tuple[list[Term], list[Term]] = [], []
    for term in f.terms:
        pieces = [(term, term.coefficient < 0)]
        if negatives := [factor < 0 for factor in term.factors if _may_be_negative(factor)]:
            flipped = parity(negatives)
            pieces = [
                (Term(term.coefficient, (*term.factors, ~flipped)), term.coefficient < 0),
                (Term(term.coefficient, (*term.factors, flipped)), term.coefficient > 0),
            ]
        for piece, is_loss in pieces:
            sides[is_loss].append(piece)
    return Sum(tuple(sides[0])), -Sum(tuple(sides[1]))


def _may_be_negative(factor: Expression) -> bool:
    return not (isinstance(factor, Event) or factor.continuous) and possible_values(factor)[0] < 0
