"""Expressions that a loop nests deeply can be evaluated, printed, pickled and saved."""

import copy
import json
import operator
import pickle
import random
import sys
from functools import reduce

import pytest

import credal
from credal import Assessments, CredalSet, P, Space
from credal.errors import TooLargeError
from credal.sets.saving.spaces import read_expression, write_expression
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
