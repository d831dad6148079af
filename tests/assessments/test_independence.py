import math
import random
from fractions import Fraction
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest

from credal import Assessments, E, P, Range, Space, SureLossError, TooLargeError
from credal.assessments.independence import Independence
from credal.networks.diagrams import lower_bounds
from credal.spaces.expressions import RELATIONS, Junction
from tests.networks.tree_oracle import brute_force

EXAMPLES = Path(__file__).parents[2] / "examples"
YES_NO = ["yes", "no"]
SPACE = Space.product(dict.fromkeys("abcgh", YES_NO))
a, b, c, g, h = (SPACE[name] for name in "abcgh")


def local_set(space, statements):
    return Assessments(space, statements).credal_set()


def independent(space, statements=()):
    return Independence(space, Assessments(space, statements).statements, local_set)


def bounds(model, gamble, weight=None):
    graph, rewrite = model.covering([gamble] if weight is None else [gamble, weight])
    lower, upper = lower_bounds(graph, rewrite(gamble), None if weight is None else rewrite(weight))
    assert lower.closed and upper.closed
    return pytest.approx((lower.inner, -upper.inner), rel=1e-9, abs=0)


def grouped(model):
    return [("".join(group.variables), group.statements) for group in model.groups]


def test_plain_intervals_need_no_program_and_keep_their_digits():
    nearly = 1 - Fraction(1, 10**20)
    said = [P(a).between(1e-13, 2e-13), P(~b).between(0.5, 0.9), P(b) <= 0.3, P(c) == nearly]
    model = Independence(SPACE, Assessments(SPACE, said).statements, local_set=None)
    assert bounds(model, a & b & ~c) == (1e-34, 6e-34)
    assert bounds(model, g) == (0, 1)
    assert not model.groups and not model.parents


@pytest.mark.parametrize(
    "rule, truth",
    [
        (g == (a & b), (0.03, 0.08)),
        ((a & b) == g, (0.03, 0.08)),
        ((g == "yes") == (a ^ b), (0.34, 0.44)),
        ((g == "no") == (a & b), (0.92, 0.97)),
        (g == (a + b >= 1), (0.37, 0.52)),
        (g == a * b, (0.03, 0.08)),
        (g == a, (0.1, 0.2)),
        (g == ~a, (0.8, 0.9)),
    ],
)
def test_a_gate_links_nothing(rule, truth):
    model = independent(SPACE.where(rule), [P(a).between(0.1, 0.2), P(b).between(0.3, 0.4)])
    assert model.gates == ("g",) and not model.groups
    assert bounds(model, g) == truth


def test_a_gate_with_many_values():
    space = Space.product(n=[0, 1, 2], a=YES_NO, b=YES_NO, m=[0, 1])
    said = [P(a) == 0.1, P(b).between(0.3, 0.4)]
    model = independent(space.where(space["n"] == a + b), said)
    assert not model.groups and bounds(model, space["n"] == 2) == (0.03, 0.04)
    # This one also says that the sum is not two.
    model = independent(space.where(space["m"] == a + b), said)
    assert grouped(model) == [("abm", ())] and bounds(model, a | b) == (0.4, 0.5)


def test_a_child_is_free_where_nothing_is_said():
    said = [P(a) == 0.5, P(b) == 0.5, P(c, given=a & b) == 0.8, P(c, given=~b & a) <= 0.4]
    model = independent(SPACE, said)
    assert model.parents == {"c": ("a", "b")} and not model.groups
    assert bounds(model, c) == (0.2, 0.8)
    assert bounds(model, c, a & ~b) == (0, 0.4)


def test_a_gate_or_a_member_of_a_group_may_be_a_parent():
    said = [P(a & b) == 0.25, P(c, given=g) == 0.8, P(c, given=~g) == 0, P(h, given=a) >= 0.5]
    model = independent(SPACE.where(g == (a & b)), said)
    assert model.parents == {"c": ("g",), "h": ("a",)} and grouped(model) == [("ab", (0,))]
    assert bounds(model, c) == (0.2, 0.2)


def test_a_comparison_within_one_row_stays_there():
    model = independent(SPACE, [P(b, given=a) >= 3 * P(~b, given=a)])
    assert model.parents == {"b": ("a",)} and bounds(model, b, a) == (0.75, 1)


@pytest.mark.parametrize(
    "rules, said, groups",
    [
        ([], [P(b) <= 0.5, P(b, given=a) >= 0.2], [("ab", (1,))]),
        ([], [P(a) >= P(b)], [("ab", (0,))]),
        ([], [E(a + b) <= 1, P(c | h) <= 0.5], [("ab", (0,)), ("ch", (1,))]),
        ([], [P(c, given=a | b) >= 0.2], [("abc", (0,))]),
        ([], [P(c, given=a) >= 0.2, P(c, given=b) >= 0.2], [("abc", (0, 1))]),
        ([], [P(a, given=b) >= 0.2, P(b, given=a) >= 0.2], [("ab", (0, 1))]),
        ([], [P(b, given=a) >= 0.2, P(b & c) <= 0.1], [("abc", (0, 1))]),
        ([g == (a | b)], [P(a) <= 0.3, P(g) <= 0.4], [("ab", (1,))]),
        ([g == (a | b)], [P(a, given=g) <= 0.4], [("ab", (0,))]),
        ([g == (a | b), h == (g & c), ~h], [], [("abc", ())]),
        ([g == (a | b), g == (a & c)], [], [("abc", ())]),
        ([g == (a | h), h == (b & g)], [], [("abgh", ())]),
        ([a.implies(b)], [], [("ab", ())]),
    ],
)
def test_what_ties_a_group(rules, said, groups):
    model = independent(SPACE.where(Junction.of("and", rules)), said)
    assert grouped(model) == groups
    assert all(group.statements or group.rules for group in model.groups)


def test_a_rule_on_one_variable_ties_nothing():
    space = Space.product(n=[0, 1, 2], a=YES_NO)
    model = independent(space.where(space["n"] != 1), [P(space["n"] == 2, given=a) == 0.25])
    assert model.parents == {"n": ("a",)} and bounds(model, space["n"], a) == (0.5, 0.5)


def random_beliefs(seed):
    """Statements of every kind around one distribution, so that they are consistent."""
    rng = random.Random(seed)
    rules = [g == (a | b), h == (g & ~c), h == a, a.implies(c), g == (h ^ b)]
    space = SPACE.where(Junction.of("and", rng.sample(rules, rng.randrange(3))))
    p = np.random.default_rng(seed).dirichlet(np.ones(len(space)))
    said = []
    for _ in range(rng.randrange(2, 6)):
        x, y, z = rng.sample([a, b, c, g, h], 3)
        event = rng.choice([x, x, x, ~x, x & z])
        given = rng.choice([None, None, None, y, ~y, y & ~z])
        weights = p * (1 if given is None else space.gamble(given))
        if weights.any():
            value = round(20 * weights @ space.gamble(event) / weights.sum())
            said.append(P(event, given).between(Fraction(value - 1, 20), Fraction(value + 2, 20)))
    return space, said


@pytest.mark.parametrize("seed", range(40))
def test_the_network_keeps_every_statement_and_rule(seed):
    space, said = random_beliefs(seed)
    model, free = independent(space, said), local_set(space, said)
    for rule in space.constraints:
        assert bounds(model, rule) == (1, 1)
    for s in said:
        lower, upper = lower_bounds(model.graph, s.quantity.gamble, s.given, math.inf)
        assert s.lower - 1e-12 <= lower.inner and -upper.inner <= s.upper + 1e-12
    gamble = 3 * (a & c) - 2 * h + (b ^ g)
    lower, upper = lower_bounds(model.graph, gamble, None, math.inf)
    assert free.lower(gamble) - 1e-9 <= lower.inner and -upper.inner <= free.upper(gamble) + 1e-9


def test_two_common_causes_across_two_trains():
    space = Space.product(dict.fromkeys("abcd", YES_NO))
    d = space["d"]
    said = [P(x).between(0.01, 0.03) for x in (a, b, c, d)]
    said += [P(b, given=a).between(0.1, 0.2), P(d, given=c).between(0.05, 0.5)]
    model, top = independent(space, said), (a | c) & (b | d)
    for gamble, weight in (top, None), (a, top):
        assert bounds(model, gamble, weight) == brute_force(model.graph, gamble, weight)


def test_a_conflict_is_named_by_its_rows():
    said = [P(c) <= 0.5, P(b, given=a) >= 0.6, P(b, given=~a) <= 0.1, P(b, given=a) <= 0.5]
    with pytest.raises(
        SureLossError, match=r"(?s)row 11.*P\(b = yes \| a = yes\).*row 13"
    ) as caught:
        independent(SPACE, [s.replace(row=10 + at) for at, s in enumerate(said)])
    assert caught.value.conflict == (1, 3)


def test_a_statement_about_no_variable_is_still_checked():
    never = Junction.of("or", [])
    assert bounds(independent(SPACE, [P(never) <= 0.5]), a) == (0, 1)
    with pytest.raises(SureLossError):
        independent(SPACE, [P(never) >= 0.5])


def test_continuous_variables():
    space = Space.product(x=Range(0, 10), life=Range(0, math.inf), a=YES_NO, g=YES_NO)
    x, life = space["x"], space["life"]
    said = [E(x).between(1, 2), P(a) == 0.5, P(life <= 3, given=a).between(0.1, 0.2)]
    model = independent(space.where(g == ((x >= 8) & a)), said)
    assert not model.groups and model.parents == {"life": ("a",)}
    assert bounds(model, g) == (0, 0.125)  # by Markov's inequality
    assert bounds(model, (x > 4) & (life < 2), a) == (0, 0.1)
    assert bounds(model, x * a + 1) == (1.5, 2)
    with pytest.raises(ValueError, match="the query uses the mean of 'life'"):
        model.covering([life])
    with pytest.raises(ValueError, match=r"row 7 uses the mean of 'life'.*two finite ends"):
        independent(space, [(E(life) <= 3).replace(row=7)])


@pytest.mark.parametrize("relation", ["<", "<=", "=", ">=", ">"])
def test_a_continuous_variable_compared_with_finite_ones(relation):
    space = Space.product(x=Range(0, 4), y=Range(0, 1), k=[0, 1, 2], a=YES_NO, g=YES_NO)
    x, y, k = space["x"], space["y"], space["k"]
    event = (3 * k - a + 2 * (y > 0.5) - 2 * x).compared(relation, Fraction(-1))
    said = [P(x <= 1) == 0.3, P(a) == 0.25, P(y > 0.5) == 0.5, P(k == 0) == 0.2, P(k == 1) == 0.7]

    def chance(at):
        cases = product(enumerate([0.2, 0.7, 0.1]), enumerate([0.75, 0.25]), (0, 1))
        holds = RELATIONS[relation]
        return sum(p * q / 2 * holds(3 * i - j + 2 * m - 2 * at, -1) for (i, p), (j, q), m in cases)

    below, above = ([chance(n / 4) for n in part] for part in (range(5), range(5, 17)))
    truth = tuple(0.3 * end(below) + 0.7 * end(above) for end in (min, max))
    assert bounds(independent(space, said), event) == truth
    assert bounds(independent(space.where(g == event), said), g) == truth
    assert bounds(independent(space, [P(event).between(0.1, 0.2)]), event) == (0.1, 0.2)


def test_comparisons_that_cannot_be_cut_are_refused():
    space = Space.product(x=Range(0, 1), y=Range(0, 1), n=range(2000), a=YES_NO)
    x, y = space["x"], space["y"]
    with pytest.raises(ValueError, match="the query compares the continuous variables 'x', 'y'"):
        independent(space).covering([x > y])
    with pytest.raises(ValueError, match="row 7 compares"):
        independent(space, [(P(a, given=x > y) <= 0.5).replace(row=7)])
    with pytest.raises(ValueError, match=r"the rule always .* compares"):
        independent(space.where(a == (x > y)))
    with pytest.raises(TooLargeError, match="would cut the range of 'x'"):
        independent(space).covering([2000 * x > space["n"]])


def test_a_large_group_enters_by_what_the_query_needs():
    space = Space.product({f"e{k}": YES_NO for k in range(31)})
    *chain, other = (space[name] for name in space.variables)
    said = [P(x ^ y) <= 0.01 for x, y in pairwise(chain)]
    model = independent(space, [*said, P(chain[0]) == 0.5, P(other) == 0.1])
    assert bounds(model, chain[-1] & other) == (0.021, 0.079)
    with pytest.raises(TooLargeError, match=r"'e0'.* tied by statement 0, statement 1"):
        model.covering([sum(chain)])


def test_the_cooling_system():
    beliefs = Assessments.read(EXAMPLES / "cooling_system.csv")
    model = independent(beliefs.space, beliefs.statements)
    assert [(group.variables, group.rows) for group in model.groups] == [
        (("pump_a", "pump_b"), (28,))
    ]

    def top(pumps, burst, power, chiller):
        return 1 - (1 - pumps) * (1 - burst) * (1 - power) * (1 - 3 * chiller**2 + 2 * chiller**3)

    truth = top(0.01 * 0.05, 1e-5, 0.05 * 0.02 * 0.01, 0.005), top(0.002, 1e-4, 1.5e-4, 0.01)
    assert bounds(model, beliefs.space["no_cooling"]) == truth


def test_statements_about_gates_tie_a_whole_tree():
    beliefs = Assessments.read(EXAMPLES / "fault_tree.csv")
    model, outage = independent(beliefs.space, beliefs.statements), beliefs.space["outage"]
    (group,) = model.groups
    assert group.rows == tuple(s.row for s in beliefs if s.given is not None)
    assert bounds(model, outage) == tuple(beliefs.credal_set().bounds(outage))


def test_a_condition_on_the_statements_own_variable_counts():
    assert tuple(Assessments(SPACE, [P(a, given=a) >= 0.9]).independent().bounds(a)) == (0, 1)
    never = Assessments(SPACE, [P(a, given=a) <= 0.5, P(a) >= 0.1])
    with pytest.raises(SureLossError):
        never.independent().bounds(a)


@pytest.mark.parametrize("weight, payoff", [(1e-200, 1e-200), (1e300, 1e100), (1e-300, 1e300)])
def test_the_scale_of_a_likelihood_or_a_gamble_does_not_matter(weight, payoff):
    statements = [P(event).between(0.1, 0.2) for event in (a, b)]
    network = Assessments(SPACE.where(g == (a | b)), statements).independent()
    found = network.update(weight * g).bounds(payoff * a)
    assert [end / payoff for end in found] == pytest.approx([0.1 / 0.28, 0.2 / 0.28], rel=1e-9)
