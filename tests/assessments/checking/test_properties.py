import numpy as np
import pytest

from credal import Assessments, E, SureLossError
from tests.assessments import oracle
from tests.support import seeds


@pytest.mark.parametrize("seed", seeds(150))
def test_random_statements_against_the_definitions(seed):
    rng = np.random.default_rng(seed)
    beliefs, exact = oracle.random_beliefs(rng), seed % 3 == 0
    report = beliefs.check(exact=exact)
    assert report.avoids_sure_loss == (not oracle.sure_loss(beliefs))
    assert report.avoids_partial_loss == (not oracle.partial_loss(beliefs))
    assert str(report) and report.to_json()
    if report.conflict:
        check_conflict(beliefs, report)
    else:
        check_tightenings(beliefs, report, exact)
        check_extension(beliefs, rng, exact)


def close(value, exact):
    return value if exact else pytest.approx(float(value), rel=1e-9, abs=1e-14)


def check_conflict(beliefs, report):
    oracle.assert_loses(report)
    for dropped in report.conflict:
        assert not oracle.partial_loss(beliefs.take(set(report.conflict) - {dropped}))
    for job in beliefs.credal_set, lambda: beliefs.natural_extension({0}):
        with pytest.raises(SureLossError) as error:
            job()
        assert oracle.partial_loss(beliefs.take(error.value.conflict))


def check_tightenings(beliefs, report, exact):
    found = {(bound.statement, bound.side): bound for bound in report.tightened}
    assert report.coherent == (not found)
    for key, (gain, on) in oracle.bets_of(beliefs).items():
        gap = oracle.williams(beliefs, gain, on)
        assert (key in found) == (gap > 0)
        if bound := found.get(key):
            stated = {side: b for side, _, b in beliefs[key[0]].sides()}[bound.side]
            assert bound.value == close(stated + (gap if bound.side == "lower" else -gap), exact)
            assert oracle.williams(beliefs.take(bound.implied_by), gain, on) == gap


def check_extension(beliefs, rng, exact):
    n = len(beliefs.space)
    for _ in range(3):
        f, given = rng.integers(-3, 4, n).astype(object), oracle.random_event(rng, n)
        lower, upper = beliefs.natural_extension(f, given, exact=exact)
        assert lower == close(oracle.williams(beliefs, f, given), exact)
        assert upper == close(-oracle.williams(beliefs, -f, given), exact)


@pytest.mark.parametrize("seed", seeds(8))
def test_reasons_suffice_for_computed_bounds(seed):
    rng = np.random.default_rng(seed)
    gambles = rng.normal(size=(12, 4))
    lower = gambles @ rng.dirichlet(np.ones(4)) - rng.uniform(0.01, 1, 12)
    beliefs = Assessments(4, [E(f) >= bound for f, bound in zip(gambles, lower, strict=True)])
    tightened = beliefs.check().tightened
    assert tightened
    for bound in tightened:
        few = beliefs.take(bound.implied_by)
        implied = few.natural_extension(gambles[bound.statement], exact=True).lower
        assert float(implied) == pytest.approx(bound.value, rel=1e-8)
