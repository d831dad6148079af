"""A quick lower bound for when a search cannot finish, from the expectations of the nodes alone.

Each gate obeys some linear inequalities in every world, and so in expectation. They give bounds
like those of Boole, Fréchet and Markov.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from credal_solvers.arithmetic.rationals import Array, nearest
from credal_solvers.columns.circuit import (
    TRUE,
    Circuit,
    Form,
    ThresholdGate,
    combination,
    indicator,
    lagrangian,
    normalised,
    rounded,
    scaled,
    span,
    unit_of,
)
from credal_solvers.lp.highs import GrowingHighs

RELAXATION_SECONDS = 1.0


def relaxed(circuit: Circuit, bets: list[Form], form: Form) -> tuple[Fraction, Array]:
    """A proved lower bound on the expectation of a form, and its proof's stakes on the bets."""
    from scipy.sparse import eye_array, vstack

    forms, count = [*bets, *_inequalities(circuit)], len(circuit.nodes)
    rows, units = normalised(forms, count)
    lower, upper = np.zeros(len(forms) + count), np.append(np.full(len(forms), np.inf), [1] * count)
    lower[len(forms) + TRUE] = 1
    highs, unit = GrowingHighs(lower, upper), unit_of(form)
    highs.add_columns(rounded(form, count) / nearest(unit), vstack([rows, eye_array(count)], "csc"))
    found = highs.solve(RELAXATION_SECONDS)
    duals = np.zeros(len(forms)) if found is None else found[2][: len(forms)].clip(0)
    stakes = np.array([Fraction(y) * unit / own for y, own in zip(duals, units, strict=True)])
    # By weak duality any stakes that are not negative give a bound, which is computed exactly.
    return span(lagrangian(form, stakes, forms))[0], stakes[: len(bets)]


def _inequalities(circuit: Circuit) -> Iterator[Form]:
    """Forms that are not negative in any possible world."""
    for rule in circuit.rules:
        yield scaled(-1, indicator(~rule))
    for at, node in enumerate(circuit.nodes):
        if isinstance(node, ThresholdGate) and node.inputs:
            (low, high), needed = node.span, node.threshold
            yield from node.constraints(at)
            for source, weight in zip(node.inputs, node.weights, strict=True):
                helps = indicator(source if weight > 0 else ~source)
                implied = combination([(1, helps), (-1, {at: 1})])
                if abs(weight) > high - needed:  # the gate cannot be on without it
                    yield implied
                if abs(weight) >= needed - low:  # it alone turns the gate on
                    yield scaled(-1, implied)
