"""Ray shooting, against members and non-members that exact arithmetic finds."""

import numpy as np
import pytest

from credal import CredalSet, SureLossError
from credal_solvers.arithmetic.rationals import EPS, floats
from credal_solvers.arithmetic.rounding import leeway
from credal_solvers.geometry import membership, ray_shooting
from credal_solvers.optimise.section import Section
from tests import oracle
from tests.support import seeds


def combinations(rng, one, other):
    blend = CredalSet.mixture([one, other], [0.3, 0.7])
    return [one | other, blend, blend.update(10.0 ** -rng.integers(0, 12, len(one.space)))]


@pytest.mark.parametrize("seed", seeds(4))
@pytest.mark.parametrize("kind", oracle.KINDS)
def test_no_verdict_contradicts_the_exact_distance(kind, seed):
    rng, n = np.random.default_rng(seed), 5
    try:
        parts = [CredalSet.from_previsions(*kind(rng, n, 6)) for _ in range(2)]
    except SureLossError:
        return
    for m in combinations(rng, *parts):
        polytope = m.representation.polytope
        section = Section(polytope)
        vertex, other = (
            floats(polytope.minimise_exactly(f, True)[1]) for f in rng.integers(-3, 4, (2, n))
        )
        for start in vertex, (vertex + other) / 2:
            for step in 0, 1e-11, 1e-6, 1e-3, 1:
                p = start * np.exp(step * rng.normal(size=n))
                p /= p.sum()
                near = leeway(p, EPS, n)
                if (verdict := ray_shooting.verdict(section, p, near, 1e-4 * p)) is None:
                    continue
                distance = membership._distance(polytope.cone, p, 0)
                assert distance < 1e-12 if verdict else distance >= 1e-4


@pytest.mark.parametrize("seed", seeds(2))
def test_clear_cases_need_no_other_method(seed, monkeypatch):
    monkeypatch.setattr(membership, "_distance", None)  # calling it would raise
    rng, n = np.random.default_rng(seed), 40
    p, events = rng.dirichlet(np.full(n, 3)), 1.0 * (rng.random((20, n)) < 0.3)
    one = CredalSet.from_previsions(events, 0.9 * events @ p, 1.1 * events @ p)
    other = CredalSet.from_density_ratio(p, 2 * p)
    for m in one | other, CredalSet.mixture([one, other], [0.3, 0.7]):
        gambles = rng.normal(size=(3, n))
        vertices = m.argmin(gambles)
        assert m.contains(0.99 * vertices + 0.01 * p).all()
        # Moving mass to a gamble's worst outcome takes its mean below the lower expectation.
        assert not m.contains(0.99 * vertices + 0.01 * np.eye(n)[gambles.argmin(axis=1)]).any()
