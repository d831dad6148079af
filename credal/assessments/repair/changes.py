"""From the arguments of `Assessments.repair` to the new statements and the list of changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from credal.assessments.checking.checker import Checker
from credal.assessments.references import said_by
from credal.assessments.repair.drops import fewest_dropped
from credal.assessments.repair.moves import least_moved
from credal.assessments.repair.request import Request
from credal.assessments.repair.widening import widened
from credal.assessments.statements import SIGNS, Side, Statement
from credal.errors import SureLossError
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.lp.solver_choice import fixed_solver


class Change(NamedTuple):
    """A bound that a repair moved, or a statement that it dropped.

    Attributes:
        statement: Its index among the original statements.
        side: `"lower"` or `"upper"`, or None if the statement was dropped.
        old: The bound that was stated.
        new: The bound that replaces it, or None if widening left none.

    Examples:
        >>> from credal import Assessments, P
        >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
        >>> beliefs.repair(fixed=[0]).changes
        (Change(statement=1, side='lower', old=Fraction(2, 5), new=Fraction(3, 10)),)
    """

    statement: int
    side: Side | None = None
    old: Any = None
    new: Any = None


def requested(checker: Checker, method: str, fixed: Any, weights: Any, relative: bool) -> Request:
    """The arguments of `Assessments.repair`, checked, and with an entry for each statement."""
    stated = checker.statements
    if method not in ("move", "drop", "widen"):
        raise ValueError(f'method must be "move", "drop" or "widen", not {method!r}')
    held, costs = np.zeros(len(stated), bool), _weights(stated, weights)
    if method == "widen" and (costs != 1).any():
        raise ValueError("widening takes no weights, since every party that is not fixed gives way")
    for key in [fixed] if isinstance(fixed, str | Integral) else fixed:
        held[_indices(stated, key, "fixed")] = True
    return Request(checker, method, held, costs, relative)


@fixed_solver()  # which bounds a repair moves can depend on how ties between vertices break
def repaired(request: Request) -> tuple[Sequence[Statement], list[Change], bool]:
    """The new statements, what changed, and whether that is proven least."""
    checker, held, stated = request.checker, request.held, request.checker.statements
    if checker.avoids_partial_loss:
        return stated, [], True
    if held.any() and not checker.take(among := np.flatnonzero(held).tolist()).avoids_partial_loss:
        error = checker.loss_error(among)
        raise SureLossError(f"the fixed statements alone incur a {error}", error.conflict)
    if request.method == "widen":
        new, least = widened(checker, held), False
    elif request.method == "move" and request.crossed.any() and not request.crossed.all():
        new, least = _crossed_last(request), False
    else:
        new, least = _cheapest(request)
    changes = [change for at, old in enumerate(stated) for change in _changes(at, old, new[at])]
    return [s for s in new if s is not None], changes, least


def _crossed_last(request: Request) -> list[Statement | None]:
    """Repair the other statements by themselves, and then fit the crossed ones to them.

    One of a crossed statement's bounds is surely a slip, so neither may overrule anybody.
    """
    checker, sound = request.checker, np.flatnonzero(~request.crossed).tolist()
    first = replace(
        request, checker=checker.take(sound), held=request.held[sound], costs=request.costs[sound]
    )
    statements = list(checker.statements)
    for at, moved in zip(sound, _cheapest(first)[0], strict=True):
        assert moved is not None
        statements[at] = moved
    settled = Checker(checker.space, tuple(statements), checker.exact)
    return _cheapest(replace(request, checker=settled, held=~request.crossed))[0]


def _cheapest(request: Request) -> tuple[list[Statement | None], bool]:
    """Each statement as it is moved, or None if it is dropped, and whether that is proven least."""
    checker, held, costs = request.checker, request.held, request.costs
    new: list[Statement | None] = list(checker.statements)
    least = True
    for indices, layers in checker.parts:
        if layers.loss:
            own = list(indices)
            problem = layers.bets, checker.eps, held[own], costs[own]
            if request.method == "drop":
                dropped, proven = fewest_dropped(*problem)
                for at in np.flatnonzero(dropped).tolist():
                    new[own[at]] = None
            else:
                moved, proven = least_moved(*problem, request.relative)
                for at, statement in zip(own, moved, strict=True):
                    new[at] = statement
            least &= proven
    return new, least


def _changes(at: int, old: Statement, new: Statement | None) -> list[Change]:
    if new is None:
        return [Change(at)]
    bounds = [(side, getattr(old, side), getattr(new, side)) for side in SIGNS]
    return [Change(at, side, was, now) for side, was, now in bounds if was is not now]


def _indices(statements: Sequence[Statement], key: Any, name: str) -> list[int]:
    """The statements that an index or an expert's name stands for."""
    if isinstance(key, str):
        return said_by(statements, key)
    if not isinstance(key, Integral) or isinstance(key, bool):
        raise TypeError(f"{name} takes statements' indices and experts' names, not {key!r}")
    if not -len(statements) <= int(key) < len(statements):
        raise ValueError(f"{name} has the index {key}, but there are {len(statements)} statements")
    return [int(key)]


def _weights(statements: Sequence[Statement], weights: Any) -> Array:
    """One for each statement. A pandas Series goes by its labels, as a mapping does."""
    costs = np.ones(len(statements))
    if hasattr(weights, "iloc") and (weights.ndim > 1 or not weights.index.is_unique):
        raise ValueError("weights from pandas must be a Series that has each label at most once")
    if isinstance(weights, Mapping) or hasattr(weights, "iloc"):
        for key, weight in weights.items():
            costs[_indices(statements, key, "weights")] *= numbers(weight, "weights")
    elif weights is not None:
        costs = numbers(weights, "weights")
        if costs.shape != (len(statements),):
            raise ValueError(
                f"weights needs one number for each of the {len(statements)} statements"
            )
    if not (costs > 0).all():
        raise ValueError("weights must be positive")
    return costs
