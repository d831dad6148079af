"""Slopes against difference quotients in exact arithmetic, and against closed forms."""

from fractions import Fraction
from itertools import pairwise
from math import inf, nan

import numpy as np
import pytest

from credal import Assessments, CredalSet, E, P, Range, Space, SureLossError
from credal.assessments.reasons import finding
from credal.assessments.reasons.differences import TriedEnd
from credal.assessments.reasons.result import Reason, ranked
from credal.column_generation import choice
from credal.errors import ImpossibleEvidenceError
from tests.assessments import oracle

TINY = Fraction(1, 10**20)
SIDES = "lower", "upper"


def yes_no(*names):
    space = Space.product({name: ["yes", "no"] for name in names})
    return space, *(space[name].event() for name in names)


def nudged(beliefs, changes):
    """With some bounds raised. Tightening one side of a single number moves both."""
    statements = list(beliefs)
    for (at, side), step in changes.items():
        said, value = beliefs[at], getattr(beliefs[at], side) + step
        point = isinstance(said.upper, Fraction) and str(said.lower) == str(said.upper)
        sides = SIDES if point and (step > 0) == (side == "lower") else [side]
        statements[at] = statements[at].replace(**dict.fromkeys(sides, value))
    return beliefs.replace(statements)


def assert_slopes(beliefs, reasons, answer, step=TINY, rel=1e-6, noise=1e-12):
    """Each slope is right, each bound that moves an end is listed, and those listed suffice."""
    base = tuple(answer(beliefs))
    assert tuple(reasons.bounds) == pytest.approx(base)
    bounds = [(at, side) for at, said in enumerate(beliefs) for side, *_ in said.sides()]

    def quotients(changes, h):
        try:
            ends = answer(nudged(beliefs, changes))
        except (SureLossError, ImpossibleEvidenceError):
            return nan, nan
        found = [0 if new == old else (new - old) / h for new, old in zip(ends, base, strict=True)]
        return [nan if abs(q * h) > 1e4 * abs(h) else float(q) for q in found]

    slopes = {bound: [quotients({bound: h}, h) for h in (step, -step)] for bound in bounds}
    for end, own in enumerate([reasons.lower, reasons.upper]):
        if abs(base[end]) == inf:
            assert not own
            continue
        listed = {reason[:2]: np.array(reason[2:], float) for reason in own}
        for bound, both in slopes.items():
            rising, falling = (each[end] for each in both)
            if bound in listed:
                assert listed[bound] == pytest.approx((rising, falling), rel, noise, True), bound
                continue
            tightened, loosened = (rising, falling) if bound[1] == "lower" else (falling, rising)
            inwards = 1 if (bound[1] == "lower") == (end == 0) else -1
            assert loosened == pytest.approx(0, abs=noise), bound
            assert not inwards * tightened > noise, bound
        rest = {b: -step if b[1] == "lower" else step for b in bounds if b not in listed}
        assert quotients(rest, step)[end] == pytest.approx(0, abs=noise)


def exact_answer(f, given=None, pool="conjunction"):
    def answer(beliefs):
        model = beliefs.credal_set(pool, exact=True)
        return (model if given is None else model.condition(given)).bounds(f)

    return answer


def random_panel(rng, experts, n=4):
    """Round bounds around one distribution for each expert, with twins and single numbers."""
    shared, statements = rng.multinomial(4, np.ones(n) / n), []
    for expert in experts:
        counts = shared if expert is None or rng.random() < 0.5 else rng.multinomial(4, [1 / n] * n)
        for _ in range(rng.integers(1, 4)):
            event, given = oracle.random_event(rng, n), oracle.random_event(rng, n)
            given = given if rng.random() < 0.4 else np.ones(n, bool)
            p = Fraction(int(counts @ (event & given)), int(counts @ given) or 1)
            low, high = p - Fraction(int(rng.integers(2)), 4), p + Fraction(int(rng.integers(2)), 4)
            ends = [(low, high), (low, None), (None, high)][rng.integers(3)]
            said = P(event, None if given.all() else given).between(*ends).replace(expert=expert)
            statements += [said] * (1 + (rng.random() < 0.2))
    return Assessments(n, statements)


def random_case(seed, experts, pool):
    rng = np.random.default_rng(seed)
    while True:
        beliefs, f = random_panel(rng, experts), rng.integers(-2, 3, 4).tolist()
        given = oracle.random_event(rng, 4) if seed % 2 else None
        try:
            exact_answer(f, given, pool)(beliefs)
        except (SureLossError, ImpossibleEvidenceError):
            continue
        return beliefs, f, given


@pytest.fixture(params=["programs", "trials"])
def method(request, monkeypatch):
    if request.param == "trials":
        monkeypatch.setattr(finding.Explanation, "_programs", [])


@pytest.mark.parametrize("seed", range(24))
def test_slopes_match_an_independent_exact_solver(seed):
    rng = np.random.default_rng(seed)
    while oracle.partial_loss(beliefs := oracle.random_beliefs(rng)):
        pass
    n = len(beliefs.space)
    f = rng.integers(-2, 3, n).astype(object)
    given = oracle.random_event(rng, n) if seed % 2 else np.ones(n, bool)

    def answer(beliefs):
        if oracle.partial_loss(beliefs):
            raise SureLossError("", [])
        return oracle.williams(beliefs, f, given), -oracle.williams(beliefs, -f, given)

    assert_slopes(beliefs, beliefs.why(f.tolist(), given, rule="natural"), answer)


SHARES = CredalSet.from_intervals([0.25, 0], [1, 0.75], space=["A", "B"], exact=True)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("pool", ["conjunction", "hull", "equal", SHARES], ids=str)
def test_slopes_in_pools(pool, seed, method):
    beliefs, f, given = random_case(seed, ["A", "B", None][: 2 + seed % 3 // 2], pool)
    assert_slopes(beliefs, beliefs.why(f, given, pool=pool), exact_answer(f, given, pool))


def tenths(rng, event, p, given=None):
    low, high = p - Fraction(int(rng.integers(3)), 10), p + Fraction(int(rng.integers(3)), 10)
    return P(event, given).between(max(low, 0), min(high, 1))


def random_event(rng, variables):
    a, b, c = (variables[at] for at in rng.permutation(len(variables))[:3])
    return [a & b, a | b, a ^ b, (a & ~b) | c, a & b & c][rng.integers(5)]


@pytest.fixture
def no_trials(monkeypatch):
    monkeypatch.setattr(TriedEnd, "holders", lambda end: pytest.fail("bounds were moved"))


@pytest.mark.parametrize("seed", range(12))
def test_slopes_by_cliques_and_by_generated_columns(seed, monkeypatch, no_trials):
    rng, (space, *xs) = np.random.default_rng(seed), yes_no(*"abcd")
    half = Fraction(1, 2)
    said = [tenths(rng, x, half).by("AB"[at % 2]) for at, x in enumerate(xs)]
    said += [tenths(rng, xs[at], half, xs[at - 1]).by("AB"[at % 2]) for at in (1, 2, 3)]
    beliefs, f, given = Assessments(space, said), random_event(rng, xs), [None, xs[0]][seed % 2]
    pool = ["conjunction", "hull", "equal"][seed % 3]
    with monkeypatch.context() as patch:
        if seed >= 6:
            patch.setattr(choice, "suits_cliques", lambda *_: False)
        reasons = beliefs.why(f, given, pool=pool)
    assert_slopes(beliefs, reasons, exact_answer(f, given, pool))


def test_a_wide_conjunction_has_frechets_slopes(no_trials):
    space, *xs = yes_no(*(f"x{at}" for at in range(40)))
    said = [P(x).between(0.99, 0.995 if at < 2 else 0.999) for at, x in enumerate(xs)]
    reasons = Assessments(space, said).why(sum(xs) >= 40)
    assert reasons.lower == tuple(
        (at, "lower", 1, 1) for at in sorted(range(40), key=lambda k: k < 2)
    )
    assert reasons.upper == ((0, "upper", 0, 1), (1, "upper", 0, 1))


def test_a_long_chain_has_the_slopes_of_its_recursion(no_trials):
    space, *xs = yes_no(*(f"x{at}" for at in range(30)))
    said = [P(xs[0]) >= 0.8, *(P(b, given=a) >= 0.9 for a, b in pairwise(xs))]
    reasons = Assessments(space, said).why(xs[-1])
    slopes = {reason.statement: reason.slope for reason in reasons.lower}
    assert slopes == pytest.approx({0: 0.9**29} | dict.fromkeys(range(1, 30), 0.8 * 0.9**28))


@pytest.mark.parametrize("pool", ["equal", "hull", "maximal"])
def test_slopes_with_continuous_variables(pool, method):
    x = (space := Space.product(x=Range(0, inf)))["x"]
    said = {
        "A": [P(x <= 10) == 0.25, P(x <= 20).between(0.5, 0.75), E(x) <= 30],
        "B": [P(x <= 5) == 0.5, P(x > 40) <= 0, E(x, given=x > 5) >= 12],
    }
    beliefs = Assessments(space, said)
    for f, given in (x, None), (x > 15, None), (x, x > 10):
        assert_slopes(beliefs, beliefs.why(f, given, pool=pool), exact_answer(f, given, pool))


def test_kinks_ties_and_single_numbers(method):
    space, a, b = yes_no("a", "b")

    def lower(f, said, **how):
        return Assessments(space, said).why(f, **how).lower

    assert lower(a, [P(a) >= 0.2, P(a) >= 0.2]) == ((0, "lower", 1, 0), (1, "lower", 1, 0))
    assert lower(a, [P(a) == 0.25]) == ((0, "lower", 1, 1),)
    assert lower(a, [P(a) >= 0.25, P(a) <= 0.25]) == ((0, "lower", None, 1),)
    assert lower(a & b, [P(a) >= 0.5, P(b) >= 0.5]) == ((0, "lower", 1, 0), (1, "lower", 1, 0))
    twice = {"A": [P(a) >= 0.2] * 2, "B": [P(a) >= 0.2] * 2}
    assert {reason[2:] for reason in lower(a, twice, pool="hull")} == {(0, 0)}


def test_rare_events_keep_their_slopes(method):
    space, a, b = yes_no("a", "b")
    said = [P(a).between(1e-9, 3e-9), P(b, given=a).between(2e-7, 5e-7), P(b, given=~a) <= 0]
    found = {reason[:2]: reason[2:] for reason in Assessments(space, said).why(b).lower}
    assert found[0, "lower"] == pytest.approx((2e-7, 2e-7), rel=1e-6, abs=0)
    assert found[1, "lower"] == pytest.approx((1e-9, 1e-9), rel=1e-6, abs=0)


def test_a_tie_that_rounding_hides_is_still_a_tie():
    space, a, b = yes_no("a", "b")
    said = [P(a) >= np.pi / 10, P(a) >= np.nextafter(np.pi / 10, 1), P(b) >= np.e / 10]
    reasons = Assessments(space, said).why(a).lower
    np.testing.assert_allclose([reason[2:] for reason in reasons], [(1, 0), (1, 0)])


@pytest.mark.parametrize("seed", range(4))
def test_slopes_where_the_optimum_is_unique(seed):
    rng, (space, *xs) = np.random.default_rng(seed), yes_no(*"abc")
    rows = [(xs[0], None), *((b, given) for a, b in pairwise(xs) for given in (a, ~a))]
    ends = np.sort(rng.integers(1, 997, (len(rows), 2))).tolist()
    said = [
        P(*row).between(Fraction(low, 997), Fraction(high, 997))
        for row, (low, high) in zip(rows, ends, strict=True)
    ]
    beliefs, given = Assessments(space, said), xs[0] if seed % 2 else None
    assert_slopes(beliefs, beliefs.why(xs[-1], given), exact_answer(xs[-1], given))


def test_a_long_product_of_computed_bounds_is_no_tie(monkeypatch):
    monkeypatch.setattr(TriedEnd, "holders", None)  # so that a fall-back on trials fails
    space, *xs = yes_no(*(f"x{at}" for at in range(14)))
    high, low = np.pi / 6, np.e / 6
    said = [P(xs[0]).between(0.4, 0.5)]
    for a, b in pairwise(xs):
        said += [P(b, a).between(high, high + 0.01), P(b, ~a).between(low, low + 0.01)]
    slopes = {reason[:2]: reason.slope for reason in Assessments(space, said).why(xs[-1]).lower}
    assert slopes[0, "lower"] == pytest.approx((high - low) ** 13, rel=1e-9, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_slopes_under_independence(seed):
    rng, (space, *xs) = np.random.default_rng(seed), yes_no(*"abcd")
    a, b, c, d = xs
    rows = [(a, None), (~b, None), (c, a), (c, ~a), (d, None)]
    rows += [[], [(d, None)], [(b & d, None)]][seed % 3]
    centres = [Fraction(1, 4 if "and" in str(event) else 2) for event, _ in rows]
    said = [tenths(rng, e, p, given) for (e, given), p in zip(rows, centres, strict=True)]
    beliefs, f, given = Assessments(space, said), random_event(rng, xs), [None, c | d][seed % 2]

    def answer(beliefs):
        network = beliefs.independent()
        return (network if given is None else network.condition(given)).bounds(f)

    reasons = beliefs.why(f, given, independent=True)
    assert_slopes(beliefs, reasons, answer, Fraction(1, 10**7), rel=1e-4, noise=1e-6)


def test_a_fault_tree_has_birnbaums_importances(monkeypatch):
    space, *xs = yes_no(*(f"x{at}" for at in range(60)))
    low = np.arange(1, 61) / 1000
    beliefs = Assessments(space, [P(x).between(p, 0.1) for x, p in zip(xs, low, strict=True)])
    monkeypatch.setattr(TriedEnd, "_rate", lambda *_: pytest.fail("bounds were moved"))
    top = sum(a & b for a, b in zip(xs[::2], xs[1::2], strict=True)) >= 1
    slopes = {r.statement: r.slope for r in beliefs.why(top, independent=True).lower}
    sound = 1 - low[::2] * low[1::2]
    expected = {at: low[at ^ 1] * sound.prod() / sound[at // 2] for at in range(60)}
    assert slopes == pytest.approx(expected, rel=1e-9)


def test_the_widest_of_equal_slopes_is_asked_first():
    space, a, b = yes_no("a", "b")
    said = {"Ann": [P(a).between(0.1, 0.11)], "Bo": [P(b).between(0.1, 0.4)]}
    assert "To lower it, ask Bo about statement 1." in str(Assessments(space, said).why(a | b))


def test_an_expert_who_avoids_the_condition_may_still_hold_a_hull():
    said = {
        "A": [P({0}) <= 0, P({0}) <= 0, P({0}, given={0, 1}) <= 0.9],
        "B": [P({0}, given={0, 1}) <= 0.25],
    }
    beliefs, question = Assessments(3, said), ({0}, {0, 1})
    assert_slopes(beliefs, beliefs.why(*question, pool="hull"), exact_answer(*question, "hull"))


def test_one_group_under_independence_needs_no_trials(no_trials):
    space, a, b, c = yes_no(*"abc")
    said = [P(c, given=a) >= 0.5, P(a) >= 0.5, P(a & b) <= 0.25, P(b, given=a) >= 0.25]
    beliefs = Assessments(space, said)
    reasons = beliefs.why(a & ~b, independent=True)
    assert_slopes(
        beliefs, reasons, lambda each: each.independent().bounds(a & ~b), 1e-7, 1e-5, 1e-7
    )


@pytest.mark.parametrize("about", ["a", "b"])
def test_a_conflict_anywhere_is_named_by_the_callers_indices(about):
    space, a, b = yes_no("a", "b")
    with pytest.raises(SureLossError) as caught:
        Assessments(space, [P(a) >= 0.5, P(b) >= 0.6, P(b) <= 0.4]).why(space[about].event())
    assert tuple(caught.value.conflict) == (1, 2)


def test_slopes_that_differ_by_noise_keep_the_order_of_the_statements():
    said = Assessments(2, [P({0}) >= 0.5] * 2).statements
    for slopes in (0.12345649, 0.12345651), (0.12345651, 0.12345649):
        reasons = [Reason(at, "lower", slope, slope) for at, slope in enumerate(slopes)]
        assert [reason.statement for reason in ranked(reasons[::-1], said, 1)] == [0, 1]


def test_the_empty_event_on_a_model_too_wide_for_cliques():
    space = Space.product({f"x{at}": ["yes", "no"] for at in range(30)})
    beliefs = Assessments(space, [P(sum(space[f"x{at}"] for at in range(1, 30)) >= 6) == 1])
    assert tuple(beliefs.credal_set().bounds(set())) == tuple(beliefs.why(set()).bounds) == (0, 0)
