"""Whether two sets have the same members."""

import math

import numpy as np

from credal import queries
from credal.errors import TooLargeError
from credal.representations.base import Representation
from credal.representations.closed_form import ClosedForm
from credal.sets import saving
from credal.sets.labelled import Labelled, matched
from credal.spaces.alignment import matching
from credal.spaces.labels import is_unlabelled

# The most sets of a batch that are compared one by one.
MAX_COMPARED = 10_000


def are_equal(one: Labelled, other: Labelled) -> bool:
    """Whether each includes the other. Cheaper tests come first, and most often decide."""
    if one.shape != other.shape:
        return False
    # A large model or a network builds its representation on first use, which may be slow or
    # impossible. So compare their definitions before that.
    is_listed = all("representation" in vars(each) for each in (one, other))
    if not is_listed and saving.sets.same_definition(one, other):
        return True
    if not (_same_outcomes(one, other) and _same_rows(one, other)):
        return False
    left, right = matched([one, other], "the other set")[1]
    if _same_data(left, right):
        return True
    if queries.inclusion.clearly_differ(left, right):
        return False
    if saving.sets.same_definition(left, right):
        return True
    if math.prod(one.shape) > MAX_COMPARED:
        raise TooLargeError(
            f"batches that are defined differently are compared up to {MAX_COMPARED:,} sets"
        )
    pairs = (
        (left.take(at), right.take(at)) if at else (left, right) for at in np.ndindex(one.shape)
    )
    return all(_within(a, b) and _within(b, a) for a, b in pairs)


def _same_data(one: Representation, other: Representation) -> bool:
    """Whether they are of one family and hold the same arrays."""
    if not (isinstance(one, ClosedForm) and isinstance(other, ClosedForm)):
        return False
    ours, theirs = (
        [*own.data, *(getattr(own, name) for name in own.shared)] for own in (one, other)
    )
    alike = type(one) is type(other) and len(ours) == len(theirs)
    return alike and all(map(np.array_equal, ours, theirs))


def _within(inner: Representation, outer: Representation) -> bool:
    return queries.inclusion.separating_gamble(inner, outer) is None


def _same_outcomes(one: Labelled, other: Labelled) -> bool:
    """Whether they have the same outcomes, in any order. Unlabelled ones match by position."""
    ours, theirs = one.space, other.space
    if ours == theirs:
        return True
    if len(ours) != len(theirs):
        return False
    return is_unlabelled(ours) or is_unlabelled(theirs) or ours.places_of(theirs) is not None


def _same_rows(one: Labelled, other: Labelled) -> bool:
    return one.index is None or other.index is None or matching(one.index, other.index) is not None
