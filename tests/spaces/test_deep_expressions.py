"""Expressions that a loop nests deeply can be queried, printed, pickled and saved."""

import copy
import json
import operator
import pickle
import random
import sys
from functools import reduce

import numpy as np
import pytest
from scipy import stats

import credal
from credal import Assessments, CredalSet, P, Range, Space, idm, im
from credal.errors import TooLargeError
from credal.networks import diagrams, elimination
from credal.networks.graph import Graph, Node
from credal.sets.saving.spaces import read_expression, write_expression
from credal.spaces.expressions import stepwise
from tests.support import seeds

SPACE = Space.product(x=40, y=3)
X, Y = SPACE["x"], SPACE["y"]
# Each turn of a loop, on events and on truth values.
TURNS = [
    (lambda e, a: e | a, lambda e, a: e or a),
    (lambda e, a: ~a & e, lambda e, a: e and not a),
    (lambda e, a: a ^ e, operator.ne),
    (lambda e, a: e == a, operator.eq),
    (lambda e, a: e.implies(a), lambda e, a: a or not e),
    (lambda e, a: 2 * e - a > 1, lambda e, a: 2 * e - a > 1),
]


def looped(seed, depth):
    """An event of at least this depth, and its truth at each outcome."""
    rng = random.Random(seed)
    event, truths = Y == 0, [y == 0 for _, y in SPACE]
    while event.depth < depth:
        # Few turns overwrite each outcome, so the innermost ones still matter.
        (turn, truth), at = rng.choice(TURNS), (rng.randrange(40), rng.randrange(3))
        event = turn(event, X.isin(at[:1]) & Y.isin(at[1:]))
        truths = [truth(old, label == at) for old, label in zip(truths, SPACE, strict=True)]
    return event, truths


def alternating(depth):
    """An event of exactly this depth, and its text."""
    event, text = X == 0, "x = 0"
    for level in range(depth):
        if level % 2:
            event, text = event & (Y == 1), f"({text}) and y = 1"
        else:
            event, text = event | (Y == 2), f"{text} or y = 2"
    return event, text


@pytest.mark.parametrize("depth", [33, 34, 70, 990])
@pytest.mark.parametrize("seed", seeds(2))
def test_a_deep_event_agrees_with_plain_logic(seed, depth, tmp_path):
    event, truths = looped(seed, depth)
    assert SPACE.mask(event).tolist() == truths
    uniform = CredalSet.precise([1 / 120] * 120, space=SPACE)
    assert uniform.lower(3 * event - 1) == pytest.approx(sum(truths) / 40 - 1)
    for twin in pickle.loads(pickle.dumps(event)), copy.deepcopy(event):
        assert SPACE.mask(twin).tolist() == truths and str(twin) == str(event)
    CredalSet.vacuous(SPACE.where(event)).save(tmp_path / "m.json")
    kept = tuple(label for label, truth in zip(SPACE, truths, strict=True) if truth)
    assert credal.load(tmp_path / "m.json").space.labels == kept


def test_the_limit_is_reached_and_not_passed():
    event, text = alternating(limit := sys.getrecursionlimit())
    assert str(event) == text and len(list(event.walk())) == 3 * limit + 2
    with pytest.raises(TooLargeError, match=f"nested more than {limit:,} deep"):
        alternating(limit + 1)


def test_the_limit_follows_that_on_recursion(monkeypatch):
    monkeypatch.setattr(sys, "getrecursionlimit", lambda: 3000)
    event, text = alternating(2500)
    assert str(event) == text


def test_no_file_is_written_that_is_too_deep_to_open(tmp_path):
    event = alternating(sys.getrecursionlimit() - 1)[0] == (Y == 1)
    with pytest.raises(TooLargeError, match="nested"):
        CredalSet.vacuous(SPACE.where(event)).save(tmp_path / "m.json")


def test_a_deep_expression_is_also_read_from_nested_objects():
    text = '{"is": "x", "at": [0]}'
    for _ in range(100):
        text = f'{{"or": [{text}, {{"is": "y", "at": [2]}}]}}'
        text = f'{{"and": [{text}, {{"is": "y", "at": [1]}}]}}'
    assert str(read_expression(json.loads(text), SPACE)) == alternating(200)[1]


@pytest.mark.parametrize("positions", [[0], [1, 1], [2], [-1]])
def test_a_step_must_be_a_later_one_and_used_once(positions):
    steps = [{"and": [{"step": at} for at in positions]}, write_expression(X == 0)]
    with pytest.raises(ValueError, match="not an event"):
        read_expression({"steps": steps}, SPACE)


@pytest.mark.parametrize("join", [operator.xor, lambda chain, event: event ^ chain])
def test_a_long_chain_of_exclusive_ors_stays_shallow(join):
    rng = random.Random(0)
    values = [rng.randrange(40) for _ in range(1200)]
    event = reduce(join, [X.isin([value]) for value in values])
    assert event.depth < 50
    assert SPACE.mask(event).tolist() == [values.count(x) % 2 == 1 for x, _ in SPACE]


def test_the_parity_of_many_independent_events():
    space = Space.product({f"bit{i}": ["yes", "no"] for i in range(400)})
    bits = [space[name] for name in space.variables]
    network = Assessments(space, [P(bit) == 0.001 for bit in bits]).independent()
    assert network.lower(reduce(operator.xor, bits)) == pytest.approx((1 - 0.998**400) / 2)


@pytest.mark.parametrize("depth", [34, 990])
@pytest.mark.parametrize("seed", seeds(1))
def test_both_engines_of_a_network_agree_with_plain_logic(seed, depth):
    event, truths = looped(seed, depth)
    xs, ys = [(x + 1) / 820 for x in range(40)], [0.2, 0.3, 0.5]
    nodes = Node(("x",), (), CredalSet.precise(xs)), Node(("y",), (), CredalSet.precise(ys))
    graph = Graph(SPACE, nodes)
    chance = sum(xs[x] * ys[y] for (x, y), truth in zip(SPACE, truths, strict=True) if truth)
    assert elimination.lower_bound(graph, event).inner == pytest.approx(chance)
    assert diagrams.lower_bounds(graph, event, signs=[1])[0].inner == pytest.approx(chance)


def decision_list(first, rules):
    """Of the rules that hold, the last decides: an even one for the event, an odd one against."""
    for at, rule in enumerate(rules):
        first = first & ~rule if at % 2 else first | rule
    return first


def test_a_decision_list_on_independent_events():
    space = Space.product({f"bit{i}": ["yes", "no"] for i in range(991)})
    first, *rules = [space[name] for name in space.variables]
    rare = CredalSet.from_intervals([0.001, 0.998], [0.002, 0.999])
    nodes = [Node(("bit0",), (), CredalSet.precise([0.9, 0.1]))]
    nodes += [Node((rule.name,), (), rare) for rule in rules]
    low = high = 0.9
    for _ in rules[::2]:
        low, high = (0.001 + 0.999 * low) * 0.998, (0.002 + 0.998 * high) * 0.999
    graph, event = Graph(space, tuple(nodes)), decision_list(first, rules)
    assert elimination.lower_bound(graph, event).inner == pytest.approx(low)
    ends = [bound.inner for bound in diagrams.lower_bounds(graph, event)]
    assert ends == pytest.approx([low, -high])


def test_a_decision_list_on_a_deep_gate_has_the_bounds_of_frechet():
    space = Space.product({f"bit{i}": ["yes", "no"] for i in range(18)})
    gate, first, *rules = [space[name] for name in space.variables]
    # Going through the same rules again changes nothing but the depth.
    space = space.where(gate == decision_list(first, rules[:8] * 70))
    beliefs = Assessments(space, [P(first) == 0.5, *(P(rule) <= 0.01 for rule in rules)])
    found = beliefs.natural_extension(decision_list(gate, rules[8:] * 70))
    assert tuple(found) == pytest.approx((0.5 - 8 * 0.01, 0.5 + 8 * 0.01))


def test_comparisons_of_a_continuous_variable_count_as_levels():
    space = Space.product(load=Range(0, 10), y=3)
    event, text = space["y"] == 0, "y = 0"
    for _ in range(150):
        event, text = space["load"] + event > 3, f"load + ({text}) > 3"
    assert event.depth == 300 and str(pickle.loads(pickle.dumps(event))) == text
    assert str(read_expression(json.loads(json.dumps(write_expression(event))), space)) == text


def test_a_walk_keeps_apart_the_values_for_other_arguments():
    @stepwise(0)
    def levels(event, unit):
        if event.depth == 100 and unit == 1:
            assert levels(event.parts[0], 2) == 2 * 99
        return levels(event.parts[0], unit) + unit if event.depth else 0

    assert levels(alternating(200)[0], 1) == 200


def test_a_sheet_holds_as_deep_an_event_as_it_can_read(tmp_path):
    event = X == 0
    for value in range(1, 32):  # each turn takes four levels, and one pair of parentheses
        event = (2 * event + Y > 1) & (Y < 2) | X.isin([value])
    Assessments(SPACE, [P(event) >= 0.5]).write(tmp_path / "sheet.csv")
    (statement,) = read = Assessments.read(tmp_path / "sheet.csv")
    expected = [x == 31 or (x < 31 and y < 2) for x, y in SPACE]
    assert read.space.mask(statement.quantity.means[0].subject).tolist() == expected


@pytest.mark.parametrize("depth", [70, 990])
def test_a_deeper_event_is_too_large_for_a_sheet(depth, tmp_path):
    event, _ = alternating(depth)
    for beliefs in Assessments(SPACE, [P(event) >= 0.5]), Assessments(SPACE.where(event), []):
        with pytest.raises(TooLargeError, match="nested deeper than the limit of 32 levels"):
            beliefs.write(tmp_path / "sheet.csv")
    assert not list(tmp_path.iterdir())


def test_a_conflict_about_a_deep_event_is_found():
    one, twin = alternating(990)[0], alternating(990)[0]
    assert not Assessments(SPACE, [P(one) >= 0.6, P(twin) <= 0.5]).check().avoids_sure_loss


def test_a_deep_event_on_a_range_under_independence():
    space = Space.product(load=Range(0, 10), wet=["yes", "no"])
    low, wet = space["load"] <= 3, space["wet"]
    network = Assessments(space, [P(low) == 0.3, P(wet) == 0.2]).independent()
    assert network.lower(decision_list(low, [low, wet] * 495)) == pytest.approx(0.3 * 0.8)


def test_a_deep_event_on_a_table_of_counts():
    event = decision_list(X == 0, [Y == 1, X == 5] * 495)  # which holds in 41 cells
    found = idm.IDM(np.ones((40, 3)), s=2, space=SPACE).bounds(event)
    assert tuple(found) == pytest.approx((41 / 122, 43 / 122))


def test_a_deep_hypothesis_about_a_parameter_on_a_grid():
    model = im.InferentialModel.from_family(stats.poisson, range(1, 21))
    result, rate = model.observe(4), model.parameters["outcome"]
    deep = decision_list(rate < 3, [rate > 7, rate > 9] * 490)
    assert result.upper(deep) == result.upper({1, 2, 8, 9})
