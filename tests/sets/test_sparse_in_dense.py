"""Dense gambles that are mostly zeros are solved as sparse ones, which callers cannot tell."""

import pickle

import numpy as np
import pytest
from scipy.optimize import linprog

from credal import CredalSet
from tests.support import seeds


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", seeds(2))
def test_a_certificate_has_a_multiplier_for_each_stated_row(exact, seed):
    rng = np.random.default_rng(seed)
    gambles, f = 1.0 * (rng.random((60, 200)) < 0.03), rng.integers(-9, 9, 200)
    lower = np.floor(gambles @ rng.dirichlet(np.ones(200)) * 900) / 1000
    m = pickle.loads(pickle.dumps(CredalSet.from_previsions(gambles, lower, exact=exact)))
    assert m.representation.cone().rows.shape == (61, 201)
    proof, rows = m.certificate(f), gambles - lower[:, None]
    expected = linprog(f, -gambles, -lower, np.ones((1, 200)), [1]).fun
    np.testing.assert_allclose(proof.rows.astype(float), rows, atol=1e-15)
    assert (proof.image == np.eye(200)).all() and (proof.multipliers >= 0).all()
    found = proof.lower, proof.member @ f, (f - proof.multipliers @ rows).min()
    assert list(map(float, found)) == pytest.approx([expected] * 3)
