"""Sharing a move, naming what it pinned, widening, and dropping from a panel."""

import json
import math
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from credal import Assessments, E, P, Range, Space
from credal.assessments.repair import pinning
from tests.assessments import oracle
from tests.assessments.repair.test_repair import PAIR, a, b, moved, random_beliefs, sides
from tests.support import seeds


def bounds(repair):
    return [
        tuple(None if end is None else float(end) for end in (s.lower, s.upper)) for s in repair
    ]


def pinned(repair):
    return {str(pin.quantity): pytest.approx(pin[1:]) for pin in repair.pinned}


@pytest.mark.parametrize("given", [None, b])
def test_equal_parties_meet_halfway(given):
    said = {"A": [P(a, given).between(0.1, 0.2)], "B": [P(a, given).between(0.8, 0.9)]}
    beliefs = Assessments(PAIR, said)
    assert bounds(beliefs.repair()) == [(0.1, 0.5), (0.5, 0.9)]
    assert bounds(beliefs.repair(weights={"A": 1.01})) == [(0.1, 0.2), (0.2, 0.9)]


def test_each_conflict_is_shared_whatever_its_size():
    space = Space.product(x=4, a=["yes", "no"], b=["yes", "no"])
    x, a, b = (space[name] for name in "xab")
    said = [P(x == k) >= 0.3 for k in range(4)] + [P(a) <= 0.1, P(a) >= 0.9]
    repair = Assessments(space, [*said, P(b) <= 0.499, P(b) >= 0.501]).repair()
    assert repair.least and list(moved(repair).values()) == [0.25] * 4 + [0.5] * 4


@pytest.mark.parametrize("seed", seeds(15))
def test_no_repair_of_the_least_cost_is_evener(seed):
    """By convexity, it is enough that none lies lower along the gradient of the sum of squares."""
    beliefs = random_beliefs(np.random.default_rng(seed), 5, 9, 0)
    owner, sign, bound, event, _ = map(np.array, zip(*sides(beliefs), strict=True))
    changed = moved(beliefs.repair(relative=False))
    keys = zip(owner, np.where(sign > 0, "lower", "upper"), bound, strict=True)
    moves = np.array([abs(changed.get((at, side), old) - old) for at, side, old in keys])
    rows, total = -np.hstack([sign[:, None] * event, np.eye(len(sign))]), [0] * 5 + [1] * len(sign)
    mass = [[1] * 5 + [0] * len(sign)], [1]
    least = linprog(total, rows, -sign * bound, *mass).fun
    lowest = linprog([0] * 5 + [*moves], [*rows, total], [*(-sign * bound), least], *mass).fun
    assert moves.sum() <= 1.001 * least + 1e-9 and moves @ moves <= 1.003 * lowest + 1e-9


@pytest.mark.parametrize("seed", seeds(25))
def test_pinned_quantities_against_exact_extensions(seed):
    beliefs = random_beliefs(np.random.default_rng(seed), 4, 6, 0.3)
    repair = beliefs.repair()
    changed = {change.statement for change in repair.changes}
    unmoved = beliefs.take(at for at in range(6) if at not in changed)
    named = {str(pin.quantity) for pin in repair.pinned}

    def width(among, statement):
        f = beliefs.space.mask(statement.quantity.gamble).astype(int).astype(object)
        on = np.ones(4, bool) if statement.given is None else beliefs.space.mask(statement.given)
        return -oracle.williams(among, -f, on) - oracle.williams(among, f, on)

    for at, statement in enumerate(beliefs):
        if str(statement.quantity) in named:
            assert width(repair, statement) <= 0.02
        elif at in changed or width(unmoved, statement):
            assert width(repair, statement) > 0


def test_only_what_the_repair_pinned_is_named():
    space = Space.product({name: ["yes", "no"] for name in "abcd"})
    a, b, c, d = (space[name] for name in "abcd")
    said = [P(a).between(0.1, 0.2), P(a).between(0.6, 0.7), P(b) >= 0.1, P(c) == 0.3, P(d) >= 0.5]
    repair = Assessments(space.where(a == b), said).repair()
    assert pinned(repair) == {"P(a = yes)": (0.2, 0.2), "P(b = yes)": (0.2, 0.2)}
    assert "not findings:\n  P(a = yes) = 0.2\n  P(b = yes) = 0.2\n" in str(repair)
    assert not repair.original.repair("drop").pinned and not repair.original.repair("widen").pinned


def test_a_quantity_is_pinned_at_zero_although_rounding_leaves_it_room():
    beliefs = Assessments(3, [P({0}) >= Fraction(2, 3), P({1}) >= 0.9, P({2}) <= 0.1])
    named = pinned(beliefs.repair(fixed=0))
    assert named["P(outcome = 2)"] == (0, 1 / 3 - 0.333) and len(named) == 3


def test_a_search_for_pinned_quantities_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(pinning, "PINNING_SECONDS", 0)
    repair = Assessments(PAIR, [P(a) <= 0.1, P(a) >= 0.5]).repair()
    assert repair.to_dict()["unexamined"] == 1 and "More may be pinned" in str(repair)


def test_widened_experts_cover_each_other_and_none_decides_alone():
    views = [P(a).between(0.1, 0.2), P(~a).between(0.3, 0.4), P(a).between(0.8, 0.9), P(b) >= 0.5]
    beliefs = Assessments(PAIR, views)
    assert bounds(beliefs.repair("widen")) == [(0.1, 0.9)] * 3 + [(0.5, None)]
    assert bounds(beliefs.repair("widen", fixed=0))[:2] == [(0.1, 0.2), (0.1, 0.9)]
    with pytest.raises(ValueError, match="no weights"):
        beliefs.repair("widen", weights={0: 2})


def test_widening_reaches_a_statement_that_could_take_a_members_place():
    said = [P(a).between(0.6, 0.7), P(a).between(0.55, 0.8), P(~a & b).between(0.5, 0.6)]
    assert bounds(Assessments(PAIR, said).repair("widen")) == [(0, 0.7), (0, 0.8), (0, 0.6)]


def test_widening_crossed_bounds_comparisons_and_quantiles():
    assert bounds(Assessments(PAIR, [P(a).between(0.6, 0.4)]).repair("widen")) == [(0.4, 0.6)]
    said = [P(a) >= P(b), P(a).between(0.1, 0.2), P(b).between(0.3, 0.4)]
    assert str(Assessments(PAIR, said).repair("widen", fixed=[1, 2])[0]).endswith(" - 0.3")
    space = Space.product(x=Range(0, math.inf))
    x = space["x"]
    repair = Assessments(space, [P(x <= 2) == 0.95, P(x > 10) == 0.95]).repair("widen")
    assert bounds(repair) == [(0, 0.95), (0, 0.95)]


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_bound_that_must_widen_without_limit_is_removed(tmp_path, suffix):
    rows = ["expert,event,lower,upper", ",x: -inf .. inf", "A,E(x),1,2", "B,E(x),5,"]
    rows += [",y: -inf .. inf", "A,E(y),,2", "B,E(y),5,", "B,x > 0,0.5,"]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    repair = Assessments.read(tmp_path / "in.csv").repair("widen")
    repair.write(tmp_path / f"out.{suffix}")
    expected = [(1, None), (1, None), (0.5, None)]
    assert bounds(repair) == bounds(Assessments.read(tmp_path / f"out.{suffix}")) == expected
    assert "upper: 2 -> none" in str(repair) and "no bound is left" in str(repair)
    assert json.loads(json.dumps(repair.to_dict()))["changes"][0]["new"] is None


@pytest.mark.parametrize("seed", seeds(30))
def test_widening_ends_all_conflict_and_only_loosens(seed):
    rng = np.random.default_rng(seed)
    stated = oracle.random_beliefs(rng) if seed % 2 else random_beliefs(rng, 4, 6, 0.3)
    beliefs = Assessments(stated.space, stated, exact=seed % 3 == 0)
    repair = beliefs.repair("widen")
    assert not oracle.partial_loss(repair) and bool(repair.changes) == oracle.partial_loss(beliefs)
    for _, side, old, new in repair.changes:
        assert not isinstance(old, Fraction) or (new < old) == (side == "lower")


@pytest.mark.parametrize("seed", seeds(10))
def test_the_fewest_dropped_from_a_panel_against_an_integer_program(seed):
    rng = np.random.default_rng(seed)
    events = np.array([oracle.random_event(rng, 5) for _ in range(4)])[rng.integers(4, size=30)]
    low = (events @ rng.dirichlet(np.ones(5)) + 0.1 * rng.normal(size=30)).clip(0, 0.9).round(2)
    high, weights = (low + 0.1).round(2), rng.integers(1, 4, 30)
    said = [(P, E)[seed % 2](e).between(*ends) for e, *ends in zip(events, low, high, strict=True)]
    rows = [
        LinearConstraint(np.hstack([events, np.eye(30)]), lb=low),
        LinearConstraint(np.hstack([events, -np.eye(30)]), ub=high),
        LinearConstraint([1] * 5 + [0] * 30, 1, 1),
    ]
    costs = np.append(np.zeros(5), weights)
    least = milp(costs, constraints=rows, integrality=costs > 0, bounds=Bounds(0, 1)).fun
    repair = Assessments(5, said).repair("drop", weights=weights)
    assert repair.least and not oracle.sure_loss(repair)
    assert sum(weights[change.statement] for change in repair.changes) == round(least)


@pytest.mark.parametrize("seed", seeds(15))
def test_the_fewest_dropped_with_thresholds_and_crossed_bounds_against_every_subset(seed):
    rng = np.random.default_rng(seed)
    space = Space.product(x=Range(0, 4))
    x, said = space["x"], []
    for _ in range(6):
        at, ends = int(rng.integers(1, 4)), rng.integers(0, 5, 2) / 4
        event = [x <= at, x > at, x < at][rng.integers(3)]
        said.append(P(event).between(*(ends if rng.random() < 0.2 else np.sort(ends))))
    beliefs = Assessments(space, said)
    subsets = (c for size in range(6, -1, -1) for c in combinations(range(6), size))
    most = next(len(kept) for kept in subsets if beliefs.take(kept).avoids_partial_loss())
    repair = beliefs.repair("drop")
    assert repair.least and repair.avoids_partial_loss() and len(repair) == most
