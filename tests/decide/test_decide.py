"""Each criterion against its definition, in exact arithmetic over the vertices."""

from concurrent.futures import ProcessPoolExecutor
from fractions import Fraction
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

from credal import Assessments, CredalSet, P, Range, Space, decide
from tests.oracle import dense, exact_lower
from tests.representations.examples import batch, exactly
from tests.subjects import batched, ensembles, every_kind, subjects, tier  # noqa: F401
from tests.support import seeds, use_small_chunks

CRITERIA = {name: getattr(decide, name) for name in decide.__all__ if "mix" not in name.lower()}
CRITERIA["hurwicz"] = partial(decide.hurwicz, optimism=0.3)


def by_definition(points, acts):
    """Each criterion's mask, from the expectation of each act under each vertex."""
    table = points if acts is None else points @ exactly(acts).T
    low, high = table.min(0), table.max(0)
    regret, blend = (table.max(1)[:, None] - table).max(0), 3 * high + 7 * low
    zeros = [0] * table.shape[1]
    return {
        "gamma_maximin": low == low.max(),
        "gamma_maximax": high == high.max(),
        "hurwicz": blend == blend.max(),
        "minimax_regret": regret == regret.min(),
        "interval_dominance": high >= low.max(),
        "maximal": [not (table > f[:, None]).all(0).any() for f in table.T],
        "e_admissible": [exact_lower(f - table.T, zeros, 0 * f) is not None for f in table.T],
    }


def assert_by_definition(m, points, acts):
    for name, expected in by_definition(points, acts).items():
        assert CRITERIA[name](m, acts).tolist() == np.flatnonzero(expected).tolist(), name


def menus(rng, n):
    """Classes, round utilities with a copy, a mixture and a near copy, and a large offset."""
    yield None
    acts = rng.integers(0, 8, (6, n)) / 10
    acts[3], acts[4], acts[5] = (
        acts[0],
        (acts[1] + acts[2]) / 2,
        acts[1] + 1e-12 * rng.integers(-1, 2, n),
    )
    yield acts.round(12)
    yield (rng.normal(size=(8, n)) + rng.choice([0, 1e6])).round(2)


@every_kind
def test_every_kind_of_set(kind):
    for rng, m, exact, points in subjects(kind, 2):
        for acts in menus(rng, len(m.space)):
            assert_by_definition(m, points, acts)
        for acts in list(menus(rng, len(m.space)))[:2]:
            assert_by_definition(exact, points, acts)


@pytest.mark.usefixtures("tier")
@pytest.mark.parametrize("voters", [7, 10, 1001, 97, 4999])
@pytest.mark.slow
def test_ensembles_of_votes_tie_as_typed(voters):
    for seed in seeds(1):
        rng = np.random.default_rng(seed)
        votes = rng.multinomial(7, np.full(4, 0.25), (8, 3))
        votes[..., :] *= voters // 7
        votes[..., 0] += voters % 7
        shares, typed = votes / voters, votes.astype(object) * Fraction(1, voters)
        hull = CredalSet.from_vertices(shares)
        box = CredalSet.from_intervals(shares.min(1), shares.max(1))
        for m, points in (hull, typed), (box, [one.vertices(exact=True) for one in box]):
            for acts in None, rng.integers(0, 4, (5, 4)) / 10:
                expected = [by_definition(own, acts) for own in points]
                for name, criterion in CRITERIA.items():
                    found = criterion(m, acts, mask=True).tolist()
                    assert found == [list(masks[name]) for masks in expected], name


def test_many_acts_on_a_polytope():
    for seed in seeds(2):
        rng = np.random.default_rng(seed)
        m = CredalSet.from_previsions(*dense(rng, 4, 5))
        acts = rng.normal(size=(40, 4))
        acts = (acts - (acts @ m.vertices().mean(0))[:, None] * 0.8).round(3)
        assert_by_definition(m, m.vertices(exact=True), acts)


def test_acts_that_tie_under_one_member_share_their_proof(monkeypatch):
    """Mixtures of two bets are all best where the bets tie, and a hair less never is."""
    from credal.decide import admissible

    proofs, prove = [], admissible._best_with
    monkeypatch.setattr(admissible, "_best_with", lambda *a: proofs.append(a) or prove(*a))
    m = CredalSet.from_vertices([[0.913, 0.087], [0.0123457, 0.9876543]])
    shares = np.arange(61)[:, None]
    acts = (shares * [3, 0] + (60 - shares) * [0, 4]) / 10
    acts = np.vstack([acts, acts[:5], [[9.15, 11.79999999999]]])
    assert decide.e_admissible(m, acts).tolist() == list(range(66))
    assert len(proofs) <= 2


def test_the_coin_of_troffaes_2007():
    acts = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
    m = CredalSet.from_previsions([[1, 0]], 0.28, 0.7)
    assert decide.gamma_maximin(m, acts).tolist() == [4]
    assert decide.gamma_maximax(m, acts).tolist() == [1]
    assert decide.interval_dominance(m, acts).tolist() == [0, 1, 2, 4, 5]
    assert decide.maximal(m, acts).tolist() == [0, 1, 2, 4]
    assert decide.e_admissible(m, acts).tolist() == [0, 1, 2]


def test_ellsbergs_urn_by_label():
    m = CredalSet.from_intervals(["1/3", 0, 0], ["1/3", 1, 1], space=["red", "black", "yellow"])
    assert decide.gamma_maximin(m, [{"red"}, {"black"}]).tolist() == [0]
    bets = pd.DataFrame({"yellow": [1, 1], "red": [1, 0], "black": [0, 1]})
    assert decide.gamma_maximin(m, bets).tolist() == [1]


def test_an_act_that_is_best_only_between_the_vertices_is_admissible():
    m = CredalSet.from_vertices([[1, 0], [0, 1]])
    for sure, expected in (0.6, [0, 1, 2]), (0.5, [0, 1, 2]), (0.499999999999, [0, 1]):
        assert decide.e_admissible(m, [[1, 0], [0, 1], [sure, sure]]).tolist() == expected


@pytest.mark.parametrize("criterion", CRITERIA.values())
def test_a_tie_that_floats_miss(criterion):
    m = CredalSet.precise([0.5, 0.5])
    assert criterion(m, [[0.1, 0.7], [0.8, 0], [0.799999999999, 0]]).tolist() == [0, 1]
    assert criterion(m, [[1, 2]]).tolist() == [0]


@batched
def test_a_batch_answers_as_its_sets_do(kind, monkeypatch):
    use_small_chunks(monkeypatch, 60)
    rng = np.random.default_rng(0)
    m = batch(kind, rng, 3, (2, 3))[1].build()
    for sets, acts in zip([m, m, m.update([0.2, 0.5, 1])], menus(rng, 3), strict=True):
        for criterion in CRITERIA.values():
            expected = [[criterion(one, acts, mask=True).tolist() for one in row] for row in sets]
            assert criterion(sets, acts, mask=True).tolist() == expected
            assert criterion(sets[:0], acts, mask=True).shape[:2] == (0, 3)


def test_the_criteria_nest_on_softmax_ensembles():
    points = ensembles(np.random.default_rng(0), 2000, 5, 10)
    for m in (
        CredalSet.from_vertices(points),
        CredalSet.from_intervals(points.min(1), points.max(1)),
    ):
        masks = {name: criterion(m, mask=True) for name, criterion in CRITERIA.items()}
        assert all(mask.any(-1).all() for mask in masks.values())
        assert np.take_along_axis(masks["e_admissible"], points.argmax(-1), -1).all()
        assert (masks["maximal"] <= masks["interval_dominance"]).all()
        for name in set(masks) - {"interval_dominance"}:
            assert (masks[name] <= masks["maximal"]).all()


def test_other_processes_can_do_the_work():
    m = CredalSet.from_vertices(ensembles(np.random.default_rng(0), 20, 3, 4))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert (decide.hurwicz(m, mask=True, workers=pool) == decide.hurwicz(m, mask=True)).all()
        assert m.upper_entropy(workers=pool) == pytest.approx(m.upper_entropy())
        assert m.quantile(range(4), 0.5, workers=pool) == m.quantile(range(4), 0.5)


@pytest.mark.parametrize(
    ("ask", "error", "message"),
    [
        (lambda m: decide.maximal(CredalSet.precise(np.eye(2))), ValueError, "mask=True"),
        (lambda m: decide.maximal([[1, 0]], m), TypeError, "credal_set must be a CredalSet"),
        (lambda m: decide.maximal(m, [1, 0]), ValueError, "one act a row"),
        (lambda m: decide.maximal(m, np.zeros((0, 2))), ValueError, "at least one"),
        (lambda m: decide.maximal(m, [[1, 0, 0]]), ValueError, "acts has shape"),
        (lambda m: decide.maximal(m, [[1, np.nan]]), ValueError, "acts holds NaN"),
        (lambda m: decide.hurwicz(m, optimism=1.5), ValueError, "optimism"),
        (lambda m: decide.hurwicz(m, optimism=[0.5, 0.6]), ValueError, "optimism"),
    ],
)
def test_bad_input_is_named(ask, error, message):
    with pytest.raises(error, match=message):
        ask(CredalSet.vacuous(2))


def test_acts_on_a_space_that_cannot_be_listed():
    space = Space.product(rain=["yes", "no"], crowd=Range(0, 60000))
    rain = space["rain"] == "yes"
    beliefs = Assessments(space, [P(rain).between(0.2, 0.4), P(space["crowd"] <= 20000) >= 0.1])
    acts = [1 * rain, 0.3 + 0 * rain, 0.1 * ~rain]  # [0.2, 0.4], 0.3 and [0.06, 0.08]
    assert decide.maximal(beliefs.credal_set(), acts).tolist() == [0, 1]
    assert decide.gamma_maximin(beliefs.credal_set(), acts).tolist() == [1]
