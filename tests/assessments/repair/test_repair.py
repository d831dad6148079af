import math
import pickle
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from credal import Assessments, E, P, Range, Space, SureLossError
from credal.assessments.repair import drops
from tests.support import seeds

PAIR = Space.product(a=["yes", "no"], b=["yes", "no"])
a, b = PAIR["a"], PAIR["b"]


def moved(repair):
    return {(at, side): float(new) for at, side, _, new in repair.changes}


def random_beliefs(rng, n, count, conditional, rare=False):
    def event():
        mask = rng.random(n) < 0.5
        mask[rng.permutation(n)[:2]] = True, False
        return mask

    statements = []
    for _ in range(count):
        low, high = np.sort(rng.integers(0 if rare else 1, 21 if rare else 20, 2)) / 20
        if rare and rng.random() < 0.4:
            low, high = (
                float(f"{end}e-{power}") for power in [rng.integers(9)] for end in (low, high)
            )
        given = event() if rng.random() < conditional else None
        statements.append(
            P(event(), given).between(*[(low, high), (high, None), (None, low)][rng.integers(3)])
        )
    return Assessments(n, statements)


def cost(repair, weights, relative=True):
    return sum(
        weights[at] * abs(new - old) / (min(old, 1 - old) if relative else 1)
        for at, _, old, new in repair.changes
    )


def sides(beliefs):
    """Each bound's statement, sign, value, event and condition."""
    mask = beliefs.space.mask
    for at, s in enumerate(beliefs):
        given = np.ones(len(beliefs.space), bool) if s.given is None else mask(s.given)
        for side, quantity, bound in s.sides():
            yield at, 1 if side == "lower" else -1, float(bound), mask(quantity.gamble), given


@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize("seed", sorted({*seeds(15), 28, 160}))  # these two move a bound to zero
def test_the_least_change_is_that_of_a_plain_lp(seed, relative):
    rng = np.random.default_rng(seed)
    beliefs, weights = random_beliefs(rng, 5, 9, 0), rng.integers(1, 5, 9)
    owner, sign, bound, event, _ = map(np.array, zip(*sides(beliefs), strict=True))
    prices = weights[owner] / (np.minimum(bound, 1 - bound) if relative else 1)
    least = linprog(
        np.append(np.zeros(5), prices),
        A_ub=-np.hstack([sign[:, None] * event, np.eye(len(sign))]),
        b_ub=-sign * bound,
        A_eq=[[1] * 5 + [0] * len(sign)],
        b_eq=[1],
        bounds=[(0, None)] * 5 + [(0, 0 if at == 0 else None) for at in owner],
    ).fun
    repair = beliefs.repair(fixed=[0], weights=weights, relative=relative)
    assert repair.least and repair.avoids_partial_loss(exact=True)
    assert least - 1e-9 <= cost(repair, weights, relative) <= 1.001 * least + 1e-9


@pytest.mark.parametrize("seed", seeds(15))
def test_a_conditional_repair_is_about_as_small_as_the_best_of_many_distributions(seed):
    rng = np.random.default_rng(seed)
    beliefs = random_beliefs(rng, 4, 6, 0.6)
    p, costs = rng.dirichlet(np.ones(4), 50_000), 0
    for _, sign, bound, event, given in sides(beliefs):
        chance = p @ (event & given) / (p @ given)
        costs += np.maximum(sign * (bound - chance), 0) / min(bound, 1 - bound)
    repair = beliefs.repair()
    assert repair.avoids_partial_loss(exact=True)
    assert all(change.new.denominator <= 10**8 for change in repair.changes)
    assert cost(repair, np.ones(6)) <= 1.1 * costs.min() + 1e-9


@pytest.mark.parametrize("seed", seeds(25))
def test_a_repair_passes_the_check_after_a_round_trip(seed, tmp_path):
    rng = np.random.default_rng(seed)
    beliefs = random_beliefs(rng, 5, 8, 0.5, rare=True)
    fixed = [at for at in (0, 1) if beliefs[: at + 1].avoids_partial_loss()][: seed % 3]
    repair = beliefs.repair(fixed=fixed)
    repair.write(path := tmp_path / f"mended.{['csv', 'xlsx'][seed % 2]}")
    assert Assessments.read(path).check().avoids_partial_loss
    unmoved = list(beliefs)
    for at, side, old, new in repair.changes:
        assert at not in fixed and 0 <= new <= 1 and (new < old) == (side == "lower")
        unmoved[at] = unmoved[at].replace(**{side: None})
    for statement in beliefs:
        if statement.given is not None and not repair.natural_extension(statement.given).upper:
            assert not beliefs.replace(unmoved).natural_extension(statement.given).upper


@pytest.mark.parametrize("seed", seeds(10))
def test_the_fewest_dropped_against_every_subset(seed):
    rng = np.random.default_rng(seed)
    beliefs = random_beliefs(rng, 4, 7, 0.3)
    weights = rng.integers(1, 4, 7) if seed % 2 else np.ones(7)
    fixed = [0] if beliefs[:1].avoids_partial_loss() else []
    free = [at for at in range(7) if at not in fixed]
    subsets = [list(c) for size in range(8) for c in combinations(free, size)]
    least = next(
        weights[gone].sum()
        for gone in sorted(subsets, key=lambda gone: weights[gone].sum())
        if beliefs.take(at for at in range(7) if at not in gone).avoids_partial_loss()
    )
    repair = beliefs.repair("drop", fixed=fixed, weights=weights)
    gone = [change.statement for change in repair.changes]
    assert repair.least and repair.avoids_partial_loss() and len(repair) == 7 - len(gone)
    assert weights[gone].sum() == least and set(gone) <= set(free)


def test_a_search_that_is_cut_short_says_so_and_drops_nothing_needlessly(monkeypatch):
    monkeypatch.setattr(drops, "MAX_MEMBERS", 1)
    beliefs = random_beliefs(np.random.default_rng(0), 5, 30, 0)
    repair = beliefs.repair("drop")
    assert not repair.least and "not proven" in str(repair) and repair.avoids_partial_loss()
    assert not any((repair + [beliefs[at]]).avoids_partial_loss() for at, *_ in repair.changes)  # noqa: RUF005


def test_consistent_statements_stay():
    repair = Assessments(PAIR, [P(a) >= 0.1]).repair()
    assert (repair.changes, repair.least, str(repair[0])) == ((), True, "P(a = yes) >= 0.1")


def test_a_rare_bound_is_dear_to_move():
    beliefs = Assessments(PAIR, [P(a) <= 1e-6, P(a & b) >= 1e-3])
    assert moved(beliefs.repair()) == {(1, "lower"): 1e-6}
    assert moved(beliefs.repair(weights=[1, 2])) == {(1, "lower"): 1e-6}
    assert moved(beliefs.repair(weights=[1, 2], relative=False)) == {(0, "upper"): 1e-3}


@pytest.mark.parametrize(
    "held, new",
    [
        (P(a) <= 0.25, 0.25),
        (P(a) <= 1 / 3, 0.333),
        (P(a) <= 0, 0),
        (P(a) <= 3e-15, 3e-15),
        (P(a) <= 0.899999999999, 0.899999999999),
        (P(~a) >= 0.123456, 0.876544),
    ],
)
def test_new_bounds_are_round(held, new):
    repair = Assessments(PAIR, [held, P(a) >= 0.9]).repair(fixed=0)
    assert repair.least and moved(repair) == {(1, "lower"): new}


def test_exact_statements_get_an_exact_repair():
    statements = [P(a) <= 0.5, P(a) >= Fraction(1, 2) + Fraction(1, 10**30)]
    repair = Assessments(PAIR, statements, exact=True).repair()
    assert repair.exact and repair.avoids_partial_loss()
    assert 0 < cost(repair, [1, 1]) < 1e-6


def test_experts_can_be_fixed_or_weighed():
    beliefs = Assessments(PAIR, {"A": [P(a, b) >= 0.7], "B": [P(a, b) <= 0.4]})
    assert moved(beliefs.repair(fixed="B")) == {(0, "lower"): 0.4}
    repair = pickle.loads(pickle.dumps(beliefs.repair(weights={"B": 0.1})))
    assert moved(repair) == {(1, "upper"): 0.7}
    assert not repair.least and "not proven" in str(repair)
    with pytest.raises(SureLossError, match="fixed statements") as caught:
        beliefs.repair(fixed=["A", "B"])
    assert caught.value.conflict == (0, 1)


def test_no_escape_through_an_impossible_condition():
    repair = Assessments(PAIR, [P(b) >= 0.3, P(a, b) >= 0.9, P(a & b) <= 0]).repair()
    assert moved(repair) == {(1, "lower"): 0}
    squeezed = [P(a & ~b) >= 0.6, P(~a & ~b) >= 0.6, P(a, b) >= 0.5]
    assert Assessments(PAIR, squeezed).repair().natural_extension(b).upper > 1e-4


@pytest.mark.parametrize("fixed", [[], [0]])
def test_a_condition_that_was_ruled_out_stays_so(fixed):
    beliefs = Assessments(PAIR, [P(b) <= 0, P(a, b) >= 0.7, P(a, b) <= 0.4])
    assert moved(beliefs.repair(fixed=fixed)) == {(2, "upper"): 0.7}


def test_comparisons_means_and_crossed_bounds():
    repair = Assessments(PAIR, [P(a) >= P(b), P(a) <= 0.2, P(b) >= 0.3]).repair(fixed=[1, 2])
    assert str(repair[0]) == "P(a = yes) >= P(b = yes) - 0.1"
    assert moved(Assessments(PAIR, [P(a).between(0.6, 0.1)]).repair()) == {(0, "lower"): 0.1}
    assert moved(Assessments(PAIR, [E(3 * a + b) >= 10]).repair()) == {(0, "lower"): 4}


def test_a_mean_that_needs_a_tail():
    space = Space.product(T=Range(0, math.inf))
    life = space["T"]
    repair = Assessments(space, [E(life) >= 10, P(life > 5) <= 0]).repair()
    assert repair.avoids_partial_loss() and not repair.least and len(repair.changes) == 1


@pytest.mark.parametrize("method", ["move", "drop"])
def test_a_space_too_large_to_list(method):
    space = Space.product({f"x{k}": ["yes", "no"] for k in range(60)})
    x = [space[name] for name in space.variables]
    chain = [P(x[k + 1], x[k]).between(0.8, 0.95) for k in range(59)]
    repair = Assessments(space, [*chain, P(x[30]) >= 0.9, P(x[31]) <= 0.5]).repair(method)
    assert repair.avoids_partial_loss()
    assert [at for at, *_ in repair.changes] in ([30], [59], [60])
    assert method == "drop" or moved(repair) == {(60, "upper"): 0.72}


@pytest.mark.parametrize(
    "options, error, cause",
    [
        ({"method": "mend"}, ValueError, "method"),
        ({"fixed": [5]}, ValueError, "fixed has the index 5"),
        ({"fixed": ["Z"]}, ValueError, "unknown expert"),
        ({"fixed": [True]}, TypeError, "fixed takes"),
        ({"weights": [1, 2]}, ValueError, "one number for each"),
        ({"weights": {0: 0}}, ValueError, "positive"),
        ({"weights": [math.nan]}, ValueError, "NaN"),
    ],
)
def test_bad_arguments(options, error, cause):
    with pytest.raises(error, match=cause):
        Assessments(PAIR, [P(a) >= 0.1]).repair(**options)


@pytest.mark.parametrize("labels", [["Bo", "Ann"], [1, 0]])
def test_a_series_of_weights_goes_by_its_labels(labels):
    beliefs = Assessments(["a", "b"], {"Ann": [P({"a"}) >= 0.7], "Bo": [P({"b"}) >= 0.4]})
    assert beliefs.repair("drop", weights=pd.Series([5, 1], labels)).experts == ("Bo",)
    assert beliefs.repair("drop", weights=pd.Series([1, 5], labels)).experts == ("Ann",)
    for ambiguous in pd.Series([5, 1], [labels[0]] * 2), pd.DataFrame({labels[0]: [5]}):
        with pytest.raises(ValueError, match="each label at most once"):
            beliefs.repair(weights=ambiguous)


@pytest.mark.parametrize("seed", seeds(15))
def test_crossed_bounds_leave_the_repair_of_the_others_as_it_was(seed):
    rng = np.random.default_rng(seed)
    sound = random_beliefs(rng, 4, 5, 0.4)
    slips = [sound[at].replace(lower=rng.choice([0.6, 1]), upper=0.05) for at in range(2)]
    repair = sound.replace([*sound, *slips]).repair(weights={5: 100})
    assert repair.avoids_partial_loss(exact=True) and not repair.least
    assert tuple(c for c in repair.changes if c.statement < 5) == sound.repair().changes


def test_bounds_that_cross_by_rounding_alone_do_not_give_way():
    said = [P(a).between(1 / 7 + 3e-17, 1 / 7), P(a) >= 0.5]
    assert said[0].is_crossed and list(moved(Assessments(PAIR, said).repair())) == [(1, "lower")]
