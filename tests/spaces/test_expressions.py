import math
import operator
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

from credal import Range, Space
from credal.spaces.outcomes import Outcomes
from tests.support import seeds

SPACE = Space.product(x=[0, 1, 2.5], y=[-1, 0.1], sky=["clear", "light rain"], late=["yes", "no"])
X, Y, SKY, LATE = (SPACE[name] for name in SPACE.variables)
T = Space.product(t=Range(0, math.inf))["t"]


def random_event(rng, depth):
    """An expression, and the same as a function of exact values."""
    if depth == 0:
        return rng.choice(
            [(SKY == "clear", lambda o: o[2] == "clear"), (X > 0, lambda o: o[0] > 0)]
        )
    if rng.random() < 0.3:
        event, truth = random_event(rng, depth - 1)
        return ~event, lambda o: not truth(o)
    if rng.random() < 0.5:
        make, choices = random_event, [operator.and_, operator.or_, operator.xor]
    else:
        make, choices = random_gamble, [operator.lt, operator.le, operator.eq, operator.ne]
    (a, f), (b, g), op = make(rng, depth - 1), make(rng, depth - 1), rng.choice(choices)
    return op(a, b), lambda o: op(f(o), g(o))


def random_gamble(rng, depth):
    if depth == 0:
        return rng.choice([(X, lambda o: Fraction(str(o[0]))), (Y, lambda o: Fraction(str(o[1])))])
    (a, f), (b, g) = random_gamble(rng, depth - 1), random_event(rng, depth - 1)
    op, k = rng.choice([operator.add, operator.sub, operator.mul]), rng.randrange(-9, 9)
    return op(k / 10 * a, b), lambda o: op(Fraction(k, 10) * f(o), g(o))


@pytest.mark.parametrize("seed", seeds(30))
def test_expressions_agree_with_plain_arithmetic(seed):
    f, value = random_gamble(random.Random(seed), 3)
    f = pickle.loads(pickle.dumps(f))
    assert SPACE.gamble(f, exact=True).tolist() == [value(label) for label in SPACE]


def test_numbers_mean_what_was_typed():
    assert SPACE.gamble(0.1 * LATE + np.float64(0.2) * LATE).max() == 0.3
    assert SPACE.mask(Y + 0.7 == 0.8).sum() == len(SPACE) / 2


@pytest.mark.parametrize(
    ("expression", "text"),
    [
        (LATE & ~(SKY == "light rain"), 'late = yes and not (sky = "light rain")'),
        (X.isin([0, 1]) & (Y < 0), "(x = 0 or x = 1) and y < 0"),
        (1 - X / 3 + 1e-6 * LATE, "1 - 1/3 * x + 1e-6 * (late = yes)"),
        (10 - 2 * T < 4, "t > 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_expressions_print_as_in_sheets(expression, text):
    assert str(expression) == text


@pytest.mark.parametrize("holds", [operator.lt, operator.le, operator.ge, operator.gt])
def test_values_that_are_not_numbers_compare_in_their_order(holds):
    levels = ["low", "medium", "high"]
    space = Space.product(a=levels, b=levels)
    places = [tuple(map(levels.index, label)) for label in space]
    assert space.mask(holds(space["a"], "medium")).tolist() == [holds(a, 1) for a, _ in places]
    assert space.mask(holds(space["a"], space["b"])).tolist() == [holds(*pair) for pair in places]


def test_a_range_is_cut_into_cells_with_both_ends():
    points = T.values.points([*(T < 5).cuts, *(T <= 5).cuts], means=True)
    assert list(map(str, points)) == ["0", "just below 5", "5", "just above 5", "inf"]
    outcomes = Outcomes({"t": points})
    assert (T < 5).holds(outcomes).tolist() == [True, True, False, False, False]
    assert (2 * T + (T <= 5)).payoffs(outcomes).array().tolist() == [1, 11, 11, 10, 2]


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: 0 <= X <= 1, "between"),
        (lambda: SKY + 1, "not numeric"),
        (lambda: SKY == "claer", "did you mean 'clear'"),
        (lambda: SKY < X, "same values in the same order"),
        (lambda: SKY.isin("clear"), "collection"),
        (lambda: X & LATE, "not a yes/no"),
        (lambda: X * math.nan, "NaN"),
        (lambda: T * T, "not linear"),
        (lambda: T * X <= 1, "multiplied only by a number"),
    ],
)
def test_errors_name_the_cause(job, message):
    with pytest.raises((ValueError, TypeError), match=message):
        job()


@pytest.mark.parametrize("seed", seeds(10))
def test_a_variable_is_compared_with_a_number_exactly(seed):
    rng = random.Random(seed)
    values = rng.sample([-3, -0.1, 0, 0.1, 1 / 3, 0.3333, 2, 10**17, 10**17 + 1], 6)
    space = Space.product(y=2, x=values)
    space = space.where((space["y"] == 1) | (space["x"] != values[0]))
    for at in [*values, Fraction(1, 7), -4, 10**18]:
        for relation in [operator.lt, operator.le, operator.ge, operator.gt]:
            expected = [relation(x, at) for _, x in space.labels]
            assert space.mask(relation(space["x"], at)).tolist() == expected
