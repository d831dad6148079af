"""Each solver path, against cddlib's rational simplex."""

from contextlib import suppress

import numpy as np
import pytest

from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.arithmetic.rationals import fractions
from credal_solvers.lp.cone import Cone, hull, mixture
from credal_solvers.lp.polytope import Empty, Polytope
from tests import oracle
from tests.support import seeds


@pytest.fixture(autouse=True)
def kernel(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")


def cone_of(gambles, lower):
    return Cone.cut(Matrix.of(gambles) - Matrix.of(lower[:, None] * np.ones_like(gambles)))


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(12))
def test_every_path_agrees_with_exact_arithmetic(kind, seed):
    rng = np.random.default_rng(seed)
    n, m = rng.integers(2, 10), rng.integers(1, 14)
    gambles, lower = kind(rng, n, m)
    queries = oracle.queries(rng, n, 24)
    cone = cone_of(gambles, lower)
    if oracle.exact_lower(gambles, lower, queries[0]) is None:
        with pytest.raises(Empty) as caught:
            Polytope(cone)
        multipliers = caught.value.multipliers
        assert (multipliers >= 0).all() and (multipliers @ cone.rows.dense(exact=True) <= -1).all()
        return
    polytope = Polytope(cone)
    expected = [oracle.exact_lower(gambles, lower, f) for f in queries]
    assert [polytope.minimise_exactly(f)[0] for f in queries] == expected
    for solver in ["highs", "kernel"]:
        values, points = polytope._answer(queries, solver, points=True, rtol=1e-9, retry=True)
        for f, value, point, truth in zip(queries, values, points, expected, strict=True):
            oracle.assert_close(value, truth, abs(f) @ point)
            assert abs(f @ point - value) <= 1e-9 * abs(f) @ point
            assert (point >= 0).all() and point.sum() == pytest.approx(1, abs=1e-9)
            assert (gambles @ point - lower >= -1e-9 * (abs(gambles) @ point + abs(lower))).all()
    upper = [-oracle.exact_lower(gambles, lower, -outcome) for outcome in np.eye(n)]
    assert polytope.support.tolist() == [value > 0 for value in upper]
    proof = polytope.prove(queries[0], exact=True)
    assert (proof.multipliers >= 0).all()
    paid = proof.multipliers @ cone.rows.dense(exact=True)
    assert (fractions(queries[0]) - paid).min() == proof.value == expected[0]


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(6))
def test_polytopes_side_by_side_have_the_bounds_of_their_hull_and_mixture(kind, seed):
    rng = np.random.default_rng(seed)
    n, parts, stated = rng.integers(2, 7), [], []
    while len(parts) < 3:
        gambles, lower = kind(rng, n, rng.integers(1, 8))
        with suppress(Empty):
            parts.append(Polytope(cone_of(gambles, lower)))
            stated.append((gambles, lower))
    shares = np.array([[0.2, 0.3, 0.5], [1e-12, 0.5, 0.5], [0, 0.4, 0.6]][seed % 3])
    weights, cones = Polytope(Cone.spanned(Matrix.of(shares[:, None]))), [p.cone for p in parts]
    hulled = Polytope.from_parts(hull(cones), parts)
    masses = np.append(weights.interior, 1)
    mixed = Polytope.from_parts(mixture(cones, weights.cone), [*parts, weights], masses)
    for f in oracle.queries(rng, n, 8):
        ends = np.array([oracle.exact_lower(*part, f) for part in stated])
        truths = ends.min(), ends @ fractions(shares) / fractions(shares).sum()
        for polytope, truth in zip((hulled, mixed), truths, strict=True):
            assert polytope.minimise_exactly(f)[0] == truth
            (value,), (point,) = polytope.minimise(f[None], points=True)
            oracle.assert_close(value, truth, abs(f) @ point)
            proof = polytope.prove(f, exact=True)
            rows, image = proof.cone.rows.dense(exact=True), proof.cone.image.dense(exact=True)
            assert ((fractions(f) - truth) @ image >= proof.multipliers @ rows).all()
