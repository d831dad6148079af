"""Maximal groups, silent experts, and bounds on distribution functions that need no program."""

import pickle
from fractions import Fraction
from itertools import combinations
from math import inf

import numpy as np
import pytest

from credal import Assessments, CredalSet, E, P, Range, Space, SureLossError, TooLargeError
from credal.assessments import pooling
from tests.assessments import oracle

TWO = Space.product(a=["yes", "no"], b=["yes", "no"])
A, B = TWO["a"], TWO["b"]


def largest(experts, agree):
    groups = [set(g) for k in range(len(experts)) for g in combinations(experts, k + 1) if agree(g)]
    return {frozenset(g) for g in groups if not any(g < other for other in groups)}


@pytest.mark.parametrize("seed", range(25))
def test_maximal_groups_match_a_search_of_every_subset(seed):
    rng, said = np.random.default_rng(seed), {}
    while len(said) < 5:
        given = oracle.random_event(rng, 4) if rng.random() < 0.3 else None
        low = Fraction(int(rng.integers(0, 8)), 10)
        own = [P(oracle.random_event(rng, 4), given).between(low, low + Fraction(1, 5))]
        if not oracle.partial_loss(Assessments(4, own)):
            said[f"E{len(said)}"] = own
    beliefs, f = Assessments(4, said), rng.integers(-3, 4, 4)

    def of(group):
        return Assessments(4, {name: said[name] for name in group})

    groups = largest(said, lambda group: not oracle.partial_loss(of(group)))
    assert set(map(frozenset, beliefs.groups())) == groups
    least = min(oracle.williams(of(g), f.astype(object), np.ones(4, bool)) for g in groups)
    assert beliefs.credal_set("maximal", exact=True).lower(f) == least


def test_three_experts_who_agree_only_in_pairs():
    beliefs = Assessments(3, {name: [P({at}) >= 0.4] for at, name in enumerate("ABC")})
    assert beliefs.groups() == (("A", "B"), ("A", "C"), ("B", "C"))
    assert beliefs.credal_set("maximal").upper({0}) == pytest.approx(0.6)


def test_the_maximal_pool_does_not_drop_an_expert_who_contradicts_themselves():
    beliefs = Assessments(TWO, {"A": [P(A) >= 0.1], "B": [P(B) >= 0.6, P(A & B) >= 0, P(B) <= 0.5]})
    with pytest.raises(SureLossError) as caught:
        beliefs.credal_set("maximal")
    assert tuple(caught.value.conflict) == (1, 3)


def test_too_many_maximal_groups_are_refused():
    space = Space.product({f"x{at}": ["yes", "no"] for at in range(12)})
    said = {f"{x}={p}": [P(space[x]) == p] for x in space.variables for p in (0, 1)}
    with pytest.raises(TooLargeError, match="maximal groups"):
        Assessments(space, said).groups()


def test_only_those_who_answered_are_pooled():
    said = {"A": [P(A, given=B) >= 0.1], "B": [P(B) == 0.2], "C": [P(B) == 0.6]}
    beliefs = Assessments(TWO, said)
    assert beliefs.answered("b") == beliefs.answered(P(B, given=A)) == ("B", "C")
    shares = CredalSet.from_intervals([0.5, 0.1, 0.1], [0.5, 0.4, 0.4], space=list(said))
    for pool, expected in [
        ("equal", (0.4, 0.4)),
        ("hull", (0.2, 0.6)),
        ({"A": 5, "B": 3, "C": 1}, (0.3, 0.3)),
        (shares, (0.28, 0.52)),
        ({"A": 1, "B": 0, "C": 0}, (0, 1)),
    ]:
        assert tuple(beliefs.credal_set(pool, answered=B).bounds(B)) == pytest.approx(expected)
    assert tuple(beliefs.credal_set("equal").bounds(B)) == pytest.approx((0.8 / 3, 1.8 / 3))


def test_a_gate_stands_for_its_inputs():
    space = Space.product({name: ["yes", "no"] for name in ("a", "b", "c", "top")})
    space = space.where(space["top"].event() == (space["a"] | space["b"]))
    beliefs = Assessments(space, {n.upper(): [P(space[n]) <= 0.1] for n in ("a", "c", "top")})
    assert beliefs.answered("top") == beliefs.answered("a") == ("A", "TOP")


def test_a_part_keeps_the_whole_panel_and_only_its_own_conflicts():
    beliefs = Assessments(TWO, {"A": [P(A).between(0.6, 0.4)], "B": [P(B) == 0.2]})
    pool = beliefs.about("b").credal_set({"A": 1, "B": 3})
    assert tuple(pool.bounds(B)) == pytest.approx((0.15, 0.4))
    with pytest.raises(SureLossError):
        beliefs.about("a").credal_set("equal")


def random_study(rng):
    """Bounds that hold for a distribution with atoms at the very thresholds that they use."""
    space = Space.product(x=[Range(0, 6), Range(-inf, inf), Range(1, inf)][rng.integers(3)])
    x, said = space["x"], {}
    for name in "ABC":
        atoms, said[name] = rng.integers(1, 7, 4), []
        for at in rng.integers(0, 8, 3).tolist():
            kind = ["__le__", "__lt__", "__ge__", "__gt__"][rng.integers(4)]
            p = Fraction(int(getattr(atoms, kind)(at).sum()), 4)
            low, high = (p + Fraction(int(k), 10) for k in (-rng.integers(2), rng.integers(2)))
            event = getattr(x, kind)(at)
            said[name].append(P(event).between(max(low, 0), min(high, 1) if at % 3 else None))
    return Assessments(space, said)


@pytest.mark.parametrize("seed", range(20))
def test_steps_agree_with_the_programs(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    beliefs = random_study(rng)
    x, levels = beliefs.space["x"], [0, 0.1, 0.25, 0.5, 0.9, 1]
    shares = CredalSet.from_intervals([0.1, 0.2, 0], [0.6, 0.5, 0.5], space=["A", "B", "C"])
    pool = ["equal", "hull", "maximal", {"A": 3, "B": 0, "C": 1}, shares][seed % 5]
    events = [e for at in np.arange(-1, 8, 0.5).tolist() for e in (x <= at, x < at, ~(x > at))]

    def answers(beliefs):
        model = beliefs.credal_set(pool, exact=True)
        found = model.bounds(events), model.quantile(x, levels), model.cdf(x, [-9, 99])
        return [end.tolist() for bounds in found for end in bounds], beliefs.groups()

    with monkeypatch.context() as patch:
        patch.setattr(pooling, "_mixed", pytest.fail)
        quick = answers(beliefs)
    # A statement that says nothing, but is no bound on the distribution function.
    assert quick == answers(beliefs.replace([*beliefs, P(x == 3) >= 0]))


def test_the_equal_pool_of_quantiles_is_the_mean_of_the_step_functions():
    rng, levels = np.random.default_rng(0), np.array([0.05, 0.5, 0.95])
    values = np.sort(rng.lognormal(size=(12, 3)).round(3), axis=1)
    x = (space := Space.product(x=Range(-inf, inf)))["x"]
    said = {
        f"E{at}": [P(x <= value) == level for value, level in zip(own, levels, strict=True)]
        for at, own in enumerate(values)
    }
    pool = pickle.loads(pickle.dumps(Assessments(space, said).credal_set("equal")))
    grid = np.sort(values, axis=None)
    passed = (values[:, :, None] <= grid).sum(1)
    lower, upper = np.r_[0, levels][passed].mean(0), np.r_[levels, 1][passed].mean(0)
    np.testing.assert_allclose(list(pool.cdf(x, grid + 1e-6)), [lower, upper])
    for level in 0.11, 0.51, 0.91:
        assert tuple(pool.quantile(x, level)) == (grid[upper >= level][0], grid[lower >= level][0])
    assert tuple(pool.quantile(x, 0.99))[1] == inf


def test_steps_leave_conflicts_rounding_and_means_to_the_programs():
    x = (space := Space.product(x=Range(0, 10)))["x"]
    with pytest.raises(SureLossError):
        Assessments(space, {"A": [P(x <= 2) == 0.5, P(x <= 3) == 0.4]}).credal_set("equal")
    rounded = Assessments(space, [P(x <= 2) >= 0.1 + 0.2, P(x <= 3) <= 0.3]).credal_set()
    assert tuple(rounded.cdf(x, 2.5)) == pytest.approx((0.3, 0.3))
    markov = Assessments(space, [P(x <= 1) >= 0, E(x) <= 1]).credal_set()
    assert markov.upper(x >= 4) == pytest.approx(0.25)
