import json
import math
from fractions import Fraction
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

from credal import Assessments, E, P, Range, Space, UnresolvedError
from credal.assessments.checking import agenda, zero_layers
from tests.assessments import oracle
from tests.support import seeds

PAIR = Space.product(a=["yes", "no"], b=["yes", "no"])
a, b = PAIR["a"], PAIR["b"]
WORKSHOP = Path(__file__).with_name("workshop60.csv")


def assert_agenda(beliefs, report, loses):
    """Disjoint and irreducible, with a consistent rest, and with each expert's own first."""
    members = [at for conflict in report.conflicts for at in conflict]
    assert report.complete and len(set(members)) == len(members)
    assert bool(members) == (not report.avoids_partial_loss)
    for conflict in report.conflicts:
        assert loses(conflict)
        assert not any(map(loses, combinations(conflict, len(conflict) - 1)))
    assert not loses([at for at in range(len(beliefs)) if at not in members])
    between = [len({beliefs[at].expert for at in c}) > 1 for c in report.conflicts]
    keys = [(kind, -report.gravities[c]) for kind, c in zip(between, report.conflicts, strict=True)]
    assert keys == sorted(keys)
    own = {at for c, kind in zip(report.conflicts, between, strict=True) if not kind for at in c}
    for expert in beliefs.experts:
        assert not loses(
            [at for at, s in enumerate(beliefs) if s.expert == expert and at not in own]
        )


def assert_clashes(beliefs, report, loses):
    def said(*experts):
        return [at for at, s in enumerate(beliefs) if s.expert in experts]

    sound = [expert for expert in beliefs.experts if not loses(said(expert))]
    assert sound == [name for name, alone in report.experts.items() if alone.avoids_partial_loss]
    # Statements without an expert count for every group, unless they conflict among themselves.
    shared = [] if loses(said(None)) else said(None)
    singles = {(expert,) for expert in sound if loses(shared + said(expert))}
    rest = [expert for expert in sound if (expert,) not in singles]
    pairs = {pair for pair in combinations(rest, 2) if loses(shared + said(*pair))}
    if singles or pairs or not loses(shared + said(*rest)):
        assert set(report.clashes) == singles | pairs
    else:
        (group,) = report.clashes
        smaller = combinations(group, len(group) - 1)
        assert set(group) <= set(rest) and not any(loses(shared + said(*few)) for few in smaller)
    for group, conflict in report.clashes.items():
        assert loses(conflict) and set(conflict) <= {*shared, *said(*group)}


@pytest.mark.parametrize("seed", seeds(60))
def test_random_statements_against_exact_programs(seed):
    rng = np.random.default_rng(seed)
    events = [oracle.random_event(rng, 4) for _ in range(4)] + [np.ones(4, bool)]
    said = []
    for _ in range(9):
        given = events[rng.integers(2)] if rng.random() < 0.3 else None
        event = events[rng.integers(5)]
        quantity = E(3 * event / 4, given) if rng.random() < 0.2 else P(event, given)
        low, high = sorted(rng.integers(0, 6, 2) / 5, reverse=bool(rng.random() < 0.05))
        bounds = [(low, high), (low, None), (None, high)][rng.integers(3)]
        said.append(
            quantity.between(*bounds).replace(expert=["A", "B", "C", None][rng.integers(4)])
        )
    beliefs = Assessments(4, said, exact=seed % 3 == 0)
    report = beliefs.check()

    def loses(indices):
        return oracle.partial_loss(beliefs.take(indices))

    assert_agenda(beliefs, report, loses)
    assert_clashes(beliefs, report, loses)


@pytest.mark.parametrize("seed", seeds(60))
def test_bounds_on_distribution_functions_against_a_grid(seed):
    """Thresholds are even, so whole numbers stand for all the cells of a range."""
    rng = np.random.default_rng(seed)
    spaces = [Space.product(x=v, y=v) for v in (Range(0, 6), range(7))]
    if seed % 5 == 0:
        spaces = [space.where((space["x"] <= 2) | (space["y"] > 2)) for space in spaces]
    said = [[], []]
    for _ in range(rng.integers(2, 9)):
        name, at, form = rng.choice(["x", "y"]), 2 * int(rng.integers(4)), rng.integers(7)
        low, high = (Fraction(int(k), 4) for k in np.sort(rng.integers(0, 5, 2)))
        bounds = [(low, high), (low, low), (low, None), (None, high)][rng.integers(4)]
        expert = "ABC"[rng.integers(3)]
        for space, own in zip(spaces, said, strict=True):
            v = space[name]
            event = [v <= at, v <= at, v < at, v > at, v >= at, ~(v < at), v == at][form]
            own.append(P(event).between(*bounds).by(expert))
    beliefs, grid = map(Assessments, spaces, said)
    report, expected = beliefs.check(), grid.check()

    def loses(indices):
        return oracle.sure_loss(grid.take(indices))

    assert report.avoids_sure_loss == (not loses(range(len(grid))))
    assert report.summary == expected.summary
    assert not report.conflict or loses(report.conflict)
    assert_agenda(beliefs, report, loses)
    assert_clashes(beliefs, report, loses)


@pytest.mark.parametrize("seed", seeds(10))
def test_gravity_is_the_least_common_share_of_a_plain_lp(seed):
    rng = np.random.default_rng(seed)
    events = np.array([oracle.random_event(rng, 6) for _ in range(14)])
    lower = rng.integers(30, 95, 14) / 100
    report = Assessments(6, [P(e) >= low for e, low in zip(events, lower, strict=True)]).check()
    for conflict, gravity in report.gravities.items():
        rows, bounds = events[list(conflict)], lower[list(conflict)]
        moves = np.column_stack([rows, np.minimum(bounds, 1 - bounds)])
        least = linprog([0] * 6 + [1], -moves, -bounds, [[1] * 6 + [0]], [1]).fun
        assert gravity == pytest.approx(least, rel=0.03)


def test_the_order_of_the_agenda():
    space = Space.product({name: ["yes", "no"] for name in "abcde"})
    a, b, c, d, e = (space[name] for name in "abcde")
    first = [P(a) <= 0.5, P(b) <= 1e-6, P(c, d) <= 0.1, P(e) <= 0.3, P(e & d) >= 0.31]
    second = [P(a) >= 0.6, P(b) >= 1e-3, P(~c, d) <= 0.1]
    report = Assessments(space, {"A": first, "B": second}).check()
    assert report.conflicts == ((3, 4), (2, 7), (1, 6), (0, 5))
    assert list(report.gravities.values()) == pytest.approx([1 / 61, 4, 0.998, 1 / 9], rel=0.02)
    titles = [line for line in str(report).splitlines() if line[:1].isdigit()]
    assert titles[:2] == ["1. A contradicts themselves:", "2. A and B disagree:"]


def test_a_workshop_has_all_six_conflicts_in_one_run():
    report = Assessments.read(WORKSHOP).check()
    rows = [[59, 60, 61], [41, 49], [28, 37], [62, 72], [57, 79], [38, 42, 46, 71]]
    assert json.loads(report.to_json())["conflicts"] == rows
    text = str(report)
    assert all(f"  row {row} (" in text for conflict in rows for row in conflict)
    assert '"A third or more pay"' in text and "cut short" not in text


def test_rounding_is_no_conflict_and_a_faint_conflict_is_one():
    space = Space.product(x=Range(0, 9), y=Range(0, 9), z=Range(0, 9))
    x, y, z = (space[name] for name in "xyz")
    said = [P(x <= 1) >= 0.1 + 0.2, P(x <= 2) <= 0.3, P(y <= 1) >= 2e-20, P(y <= 2) <= 1e-20]
    said += [P(z <= 1) >= 0.6, P(z <= 2) <= 0.5]
    assert Assessments(space, said).check().conflicts == ((2, 3), (4, 5))
    assert Assessments(space, said, exact=True).check().conflicts == ((2, 3), (4, 5), (0, 1))


def test_a_model_too_large_to_list_with_a_mean():
    space = Space.product({f"x{k}": ["yes", "no"] for k in range(60)} | {"T": Range(0, math.inf)})
    x, life = [space[f"x{k}"] for k in range(60)], space["T"]
    chain = [P(x[k + 1], x[k]).between(0.8, 0.95) for k in range(59)]
    odd = [s for k in (5, 30, 50) for s in (P(x[k]) >= 0.9, P(x[k + 1]) <= k / 100)]
    report = Assessments(space, [*chain, *odd, E(life) <= 1, P(life > 10) >= 0.5]).check()
    assert set(report.conflicts) == {(5, 59, 60), (30, 61, 62), (50, 63, 64), (65, 66)}


def study(experts, questions):
    rng = np.random.default_rng(0)
    space = Space.product({f"q{k}": Range(-math.inf, math.inf) for k in range(questions)})
    said = {
        f"E{expert}": [
            P(space[name] <= value) == level
            for name in space.variables
            for value, level in zip(np.sort(rng.normal(size=3)), (0.05, 0.5, 0.95), strict=True)
        ]
        for expert in range(experts)
    }
    return space, said


def test_a_study_leads_with_quantiles_out_of_order_and_is_summarised(monkeypatch):
    space, said = study(12, 30)
    said["Late"] = [P(space["q7"] <= 5) == 0.05, P(space["q7"] <= 4) == 0.5]
    beliefs, solved = Assessments(space, said), []
    solve = zero_layers.ZeroLayers.of
    monkeypatch.setattr(
        zero_layers.ZeroLayers,
        "of",
        lambda bets, *rest: solved.append(len(bets)) or solve(bets, *rest),
    )
    report = beliefs.check()
    text, full, count = str(report), report.to_text(full=True), len(report.conflicts)
    assert report.to_dict()["conflicts"][0] == [1080, 1081] and max(solved) == 4
    assert len(text.splitlines()) < 45 and "1. Late contradicts themselves:" in text
    assert f"cut short: {count - 4} conflicts are not quoted" in text
    assert "on 20 more questions" in text and "consistent: the other 12" in text
    assert f"\n{count}. " in full and "cut short" not in full


def test_a_search_that_runs_out_of_time_says_so(monkeypatch):
    def give_up(*_):
        raise UnresolvedError("out of time", None)

    monkeypatch.setattr(agenda, "small_conflict", give_up)
    report = Assessments(PAIR, [P(a) <= 0.1, P(a) >= 0.5, P(b) <= 0.1, P(b & a) >= 0.2]).check()
    assert report.conflicts == ((0, 1),) and not report.to_dict()["complete"]
    assert "cut short" in str(report)


def test_a_table_with_tied_quantiles_and_some_out_of_order(tmp_path):
    rows = ["expert,question,5%,50%,95%", "A,x,0,0,9", "A,y,1,2,3", "B,x,10,20,30", "B,y,1,3,2"]
    (tmp_path / "study.csv").write_text("\n".join(rows))
    report = Assessments.read(tmp_path / "study.csv").check()
    assert report.to_dict()["conflicts"][:2] == [[5], [2, 4]]
    assert report.experts["A"].coherent and str(report).endswith("B: sure loss in row 5")


def test_an_exact_check_has_an_exact_agenda():
    beliefs = Assessments(PAIR, [P(a) >= 0.1 + 0.2, P(a) <= 0.3, P(b).between(0.5, 0.4)])
    assert beliefs.check().conflicts == ((2,),)
    assert beliefs.check(exact=True).conflicts == ((2,), (0, 1))
