"""Best mixtures and CVaRs whose terms nearly cancel, so that floats must notice their own error."""

from fractions import Fraction

import numpy as np
import pytest

from credal import Assessments, CredalSet, P, Space, decide
from tests.oracle import assert_close
from tests.representations import examples
from tests.subjects import batched
from tests.support import seeds


@pytest.mark.parametrize(
    ("act", "mean"), [([1e17, 3, -1e17, 0], 0.75), ([1e17 + 16, -1e17, 1, 0], 4.25)]
)
def test_an_act_whose_mean_is_lost_in_rounding_is_still_the_best(act, mean):
    found = decide.best_mixture(CredalSet.precise([0.25] * 4), [act, [mean - 1e-7] * 4])
    assert_close(found.value, mean)


@batched
@pytest.mark.parametrize("seed", seeds(2))
def test_a_value_that_is_small_beside_the_payoffs_whichever_method_proposes_it(kind, seed):
    rng = np.random.default_rng(seed)
    m = examples.batch(kind, rng, 4, (1,))[1].build(False)[0]
    acts = rng.integers(-9, 10, (6, 4))
    shift = round(decide.best_mixture(m, acts, exact=True).value, 4) - Fraction(1, 10**3)
    shifted = (acts - shift).astype(float)
    expected = decide.best_mixture(m, shifted, exact=True).value
    assert_close(decide.best_mixture(m, shifted).value, expected)


@pytest.mark.parametrize("rare", range(3, 10))
def test_a_tail_whose_mass_is_a_difference(rare):
    m = CredalSet.from_intervals([0, 0.001, (99_900 - rare) / 10**5], 1)
    assert_close(m.upper_cvar([9.0021, -1, -1000], rare / 10**4), Fraction(21, 10**5))


@pytest.mark.parametrize("values", [(0, 1), (-1, 0)])
def test_terms_that_cancel_on_a_large_model(values):
    space = Space.product({f"x{i}": values for i in range(30)})
    a, b, c, *rest = (space[name] for name in space.variables)
    on = sum(values)
    said = [P(b == on) == "1/7", P(c == on) == "1/3", P(a == b + c) == 1]
    m = Assessments(space, [*said, *(P(x == on) >= 0.5 for x in rest)]).credal_set()
    gamble = 10**9 * (a - b - c) + 0.7 * (a == on)
    assert_close(decide.best_mixture(m, [gamble, 0.001 * (a == on)]).value, Fraction(1, 3))
    assert_close(m.upper_cvar(gamble, 0.5), Fraction(2, 3))
