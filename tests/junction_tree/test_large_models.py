import operator
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest

from credal import (
    Assessments,
    E,
    ImpossibleEvidenceError,
    P,
    Range,
    Space,
    SureLossError,
    TooLargeError,
)
from credal.assessments.checking import clique_bets
from credal.junction_tree import cache, local_bounds, program, tree
from credal_solvers.lp import emptiness
from tests.assessments import oracle
from tests.support import seeds


def binary(count):
    space = Space.product({f"x{i}": ["yes", "no"] for i in range(count)})
    return space, [space[name] for name in space.variables]


@pytest.fixture
def factor(monkeypatch):
    """Calling it makes even tiny spaces go by cliques, and tiny trees by windows."""

    def switch():
        for module in tree, cache:
            monkeypatch.setattr(module, "DENSE_OUTCOMES", 1)
        for name, value in {"NARROW": 0, "LEAST_COLUMNS": 0, "MAX_SUBTREE_SHARE": 0.95}.items():
            monkeypatch.setattr(local_bounds, name, value)

    return switch


def event_near(rng, variables, at):
    chosen = rng.permutation(variables[at : at + 3].copy())[: rng.integers(1, 4)]
    literals = [x.event() if rng.random() < 0.5 else ~x for x in chosen]
    return reduce(rng.choice([operator.and_, operator.or_]), literals)


def random_problem(rng, count, coarse):
    """Coarse bounds give conflicts and zeros; the others hold for a hidden distribution."""
    space, variables = binary(count)
    x = np.empty(count, object)
    x[:] = variables
    if rng.random() < 0.4:
        space = space.where(x[1].implies(x[2]) & (x[2] | x[count - 2]))
    hidden, statements = rng.dirichlet(np.full(len(space), 0.3)), []

    def quantity():
        at = rng.integers(count - 1)
        given = event_near(rng, x, at) if rng.random() < 0.4 else None
        given = given if given is not None and space.mask(given).any() else None
        if rng.random() < 0.1:
            return E(0.5 * x[at] + 0.5 * event_near(rng, x, rng.integers(count)), given)
        return P(event_near(rng, x, at), given)

    for _ in range(rng.integers(3, 8) if coarse else 2 * count):
        q = quantity()
        p = hidden * (1 if q.given is None else space.mask(q.given))
        truth = p @ space.gamble(q.on(space).gamble) / p.sum()
        low, high = np.round(truth + rng.uniform(0.01, 0.2, 2) * [-1, 1], 2)
        if coarse:
            low, high = np.sort(rng.integers(0, 5, 2)) / 4
        statements.append(q.between(low, high))
    return space, statements, [quantity() for _ in range(3)]


def close(interval):
    return pytest.approx(tuple(map(float, interval)), rel=2e-9, abs=1e-13)


@pytest.mark.parametrize("seed", seeds(40))
def test_cliques_agree_with_the_dense_program(seed, factor):
    rng = np.random.default_rng(seed)
    count = 10 if seed % 20 == 0 else rng.integers(4, 9)
    space, statements, queries = random_problem(rng, count, coarse=seed % 2)
    exact = seed % 8 in (2, 3)
    dense = Assessments(space, statements)
    expected = dense.check()
    bounds = [] if expected.conflict else [dense.natural_extension(q) for q in queries]
    factor()
    beliefs = Assessments(space, statements, exact=exact)
    report = beliefs.check()
    assert report.summary == expected.summary
    if report.conflict:
        oracle.assert_loses(report)
        assert all(
            dense.take(set(report.conflict) - {s}).avoids_partial_loss() for s in report.conflict
        )
    for query, interval in zip(queries, bounds, strict=False):
        assert tuple(beliefs.natural_extension(query)) == close(interval)
    for found, bound in zip(report.tightened, expected.tightened, strict=True):
        assert (found.statement, found.side) == (bound.statement, bound.side)
        assert [found.value] == close([bound.value])
    for found in report.tightened[:2]:
        implied = beliefs.take(found.implied_by).natural_extension(
            beliefs[found.statement].quantity
        )
        assert [getattr(implied, found.side)] == close([found.value])


@pytest.mark.parametrize("seed", seeds(6))
def test_credal_sets_agree_with_dense_ones(seed, factor):
    rng = np.random.default_rng(seed)
    space, statements, _ = random_problem(rng, 6, coarse=False)
    statements = {"A": statements[::2], "B": statements[1::2]}
    pool = ["conjunction", "hull", {"A": 0.3, "B": 0.7}][seed % 3]
    x = [space[name] for name in space.variables]
    f, given = x[0] - 2 * (x[3] & x[4]), x[1] | x[5]

    def answers():
        m = Assessments(space, statements).credal_set(pool)
        sets = [m, m.condition(given), m.condition(given & x[0] & x[3], "natural")]
        sets += [
            m.update(0.1 + 0.7 * x[2]).condition(x[5]),
            m.condition(x[5]).marginal("x4", "x0", "x3"),
        ]
        for one in sets:
            assert one.argmax(f) @ one.space.gamble(f) == pytest.approx(one.upper(f))
            yield from [*one.bounds(f), *one.quantile(f, 0.4), *one.cdf(f, 0), *one.variance(f)]
        yield from [end for one in sets[1:4] for end in one.log_evidence]
        yield from m.marginal("x2", "x1").upper()

    expected = list(answers())
    factor()
    assert list(answers()) == pytest.approx(expected, rel=1e-8, abs=1e-12)


@pytest.fixture(scope="module")
def chain():
    space, x = binary(120)
    space = space.where(reduce(operator.and_, [b.implies(a) for a, b in pairwise(x)]))
    return Assessments(space, [P(x[0]) >= 0.9, *(P(b, a) >= 0.99 for a, b in pairwise(x))]), x


@pytest.mark.slow
def test_a_chain_of_120(chain):
    beliefs, x = chain
    assert beliefs.check().coherent
    assert tuple(beliefs.natural_extension(x[-1])) == close([0.9 * 0.99**119, 1])
    assert beliefs.natural_extension(x[-1], x[20], exact=True).lower == Fraction(99, 100) ** 99
    assert beliefs.credal_set().lower(sum(x)) == pytest.approx(90 * (1 - 0.99**120))


def test_a_planted_conflict_is_reported_as_its_few_statements(chain):
    beliefs, x = chain
    report = (beliefs + [P(x[50] & ~x[52]) >= 0.1]).check()  # noqa: RUF005
    assert report.conflict == (51, 52, 120)
    oracle.assert_loses(report)


@pytest.mark.parametrize("exact", [False, True])
def test_members_come_back_factored(chain, exact):
    beliefs, x = chain
    m = pickle.loads(pickle.dumps(beliefs.credal_set(exact=exact)))
    member = m.argmin(x[-1])
    assert member.expectation(x[-1]) == (m.lower(x[-1]) if exact else pytest.approx(m.lower(x[-1])))
    assert float(member.expectation(x[3] & x[90])) == pytest.approx(0.9 * 0.99**90)
    assert float(m.condition(x[7]).argmin(x[9]).marginal("x9", "x2")[0, 0]) == pytest.approx(
        0.99**2
    )
    with pytest.raises(ImpossibleEvidenceError):
        beliefs.replace([P(x[3]) <= 0]).credal_set(exact=exact).condition(x[5])


def test_windows_spare_the_whole_program(monkeypatch):
    space, x = binary(800)
    beliefs = Assessments(space, [P(a & b).between(0.2, 0.4) for a, b in pairwise(x)])
    monkeypatch.setattr(program.CliqueProgram, "polytope", None)
    assert tuple(beliefs.natural_extension(x[400] & x[401] & x[402])) == close([0, 0.4])
    assert tuple(beliefs.natural_extension(x[401], x[400], exact=True)) == (Fraction(1, 5), 1)


def test_a_conflict_in_a_long_model_is_found_in_a_window(monkeypatch):
    space, x = binary(600)
    planted = [P(x[300]) >= 0.5, P(x[301], x[300]) >= 0.7, P(x[302], x[301]) >= 0.9]
    beliefs = Assessments(space, planted + [P(a & b).between(0.1, 0.6) for a, b in pairwise(x)])
    widths, program = [], emptiness.Program
    monkeypatch.setattr(
        emptiness, "Program", lambda *cone: widths.append(cone[0].shape[1]) or program(*cone)
    )
    report = beliefs.replace([P(x[302]) <= 0.3, *beliefs]).check()
    assert report.conflict == (0, 1, 2, 3) and report.dutch_book.sure
    assert max(widths) < 500


def test_cliques_that_are_too_large_are_refused_with_their_cause():
    """Only cliques can take the mean of an unbounded variable."""
    space = Space.product({f"x{i}": ["yes", "no"] for i in range(60)}, cost=Range(0, np.inf))
    *x, cost = map(space.__getitem__, space.variables)
    wide = E(cost, given=reduce(operator.or_, x[:30])) >= 0.5
    with pytest.raises(
        TooLargeError, match=r"(?s)31 variables 'x0'.*'cost'.*statement 1: E"
    ) as error:
        Assessments(space, [P(x[40] & x[41]) >= 0.1, wide]).check()
    assert "statement 0" not in str(error.value)
    pairs = [P(a & b) <= 0.5 for i, a in enumerate(x[:25]) for b in x[:i]]
    with pytest.raises(TooLargeError, match="292 more"):
        Assessments(space, [*pairs, E(cost, given=x[0]) >= 1]).check()
    with pytest.raises(TooLargeError, match="the query"):
        Assessments(space).natural_extension(cost, given=sum(x) >= 3)


def interval_chain(count, first):
    space, x = binary(count)
    said = [P(x[0]).between(*first)]
    for a, b in pairwise(x):
        said += [P(b, given=a).between(0.7, 0.8), P(b, given=~a).between(0.2, 0.3)]
    return Assessments(space, said), x


@pytest.mark.parametrize(("count", "first"), [(300, (0.49, 0.51)), (300, (0.5, 0.5))])
@pytest.mark.slow
def test_a_chain_is_bounded_on_a_subtree_even_with_an_equality(count, first, monkeypatch):
    beliefs, x = interval_chain(count, first)
    monkeypatch.setattr(program.CliqueProgram, "polytope", None)  # the whole program
    for at in 2, 280:  # each step halves the distance to the fixed point
        expected = [
            end + (start - end) / 2**at for start, end in zip(first, (0.4, 0.6), strict=True)
        ]
        assert [*beliefs.natural_extension(x[at])] == pytest.approx(expected, rel=1e-9)


def test_many_thresholds_keep_the_program_sparse():
    space, count = Space.product(x=Range(0, np.inf)), 150
    x, step = space["x"], Fraction(1, 200)
    said = [P(x <= k + 1).between(k * step, (k + 1) * step) for k in range(count)]
    said += [P(x > k + 1) <= 1 - k * step for k in range(count)] + [P(x.between(3, 4)) >= 0.001]
    beliefs = Assessments(space, [*said, P(x > 150) >= 0.25, P(x > 200) == 0], exact=True)
    ((_, layers),) = beliefs._checker(None).parts
    assert len(layers.measures.polytope.cone.rows.values) < 20 * count
    least = sum(1 - k * step for k in range(1, count + 1))  # the area above the highest cdf
    most = sum(1 - k * step for k in range(count - 1)) + 1 + 50 * (1 - (count - 1) * step)
    assert tuple(beliefs.natural_extension(x)) == (least, most)
    assert Assessments(space, said).natural_extension(x).upper == np.inf
    clash = Assessments(space, [*said[:count], P(x <= 100) >= 0.6])
    assert len(clash.conflict()) == 2 and clash.repair(fixed=range(count))[-1].lower == 0.5


def test_unrelated_questions_are_solved_apart(monkeypatch):
    space = Space.product({f"q{i}": Range(0, 100) for i in range(90)})
    q = [space[name] for name in space.variables]
    said = [P(x <= at) == p for x in q for at, p in [(10, 0.25), (50, 0.75)]]
    beliefs, widths = Assessments(space, said), []
    assert beliefs.avoids_partial_loss()
    build = program.CliqueProgram.of
    monkeypatch.setattr(
        program.CliqueProgram, "of", lambda m, p: widths.append(m.width) or build(m, p)
    )
    assert [*beliefs.natural_extension(q[70])] == pytest.approx([17.5, 52.5])
    assert widths == [6]
    clash = beliefs.replace([*said, P(q[80] <= 5) >= 0.5])
    assert clash.conflict() == (160, 180)
    with pytest.raises(SureLossError):
        clash.natural_extension(q[0])


def test_logical_constraints_that_leave_nothing():
    space, x = binary(60)
    space = space.where(
        reduce(operator.and_, [a.implies(b) for a, b in pairwise(x)]) & x[0] & ~x[59]
    )
    with pytest.raises(ValueError, match="leave no outcome"):
        Assessments(space).check()


def test_a_wide_flat_space_stays_sparse(monkeypatch):
    statements = [P(set(range(k, 300, 40))).between(0.02, 0.1 + k / 100) for k in range(30)]
    statements += [P({0}, given=set(range(200))) >= 0.5, P({1, 41}) >= 0.03]
    expected = Assessments(300, statements).check()
    monkeypatch.setattr(clique_bets, "FILLED_ENTRIES", 0)
    beliefs = Assessments(300, statements)
    ((_, layers),) = beliefs._checker(None).parts
    assert layers.measures.polytope.cone.rows.shape[1] == 302
    report = beliefs.check()
    assert [t.value for t in report.tightened] == close([t.value for t in expected.tightened])
    assert (beliefs + [P({1}) >= 0.2]).conflict() == (1, 32)  # noqa: RUF005


class Remote(ThreadPoolExecutor):
    """Its jobs go through pickle, as they would to another machine."""

    jobs = 0

    def submit(self, *call):
        self.jobs += 1
        return super().submit(*pickle.loads(pickle.dumps(call)))


def test_an_executor_gives_the_same_report():
    space, statements, _ = random_problem(np.random.default_rng(0), 12, coarse=False)
    with Remote(1) as pool:
        remote = Assessments(space, statements).check(workers=pool).tightened
    local = Assessments(space, statements).check(workers=1).tightened
    assert pool.jobs and local and [t.value for t in remote] == close([t.value for t in local])


def test_small_spaces_do_not_load_networkx():
    script = (
        "import sys; from credal import *; s = Space.product(a=3, b=4);"
        "Assessments(s, [P(s['a'] > 0) >= 0.5]).check(); sys.exit('networkx' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize(("rare", "common"), [(0, 13), (13, 0), (6, 9)])
def test_a_pair_in_distant_cliques_is_preferred_to_a_sharper_conflict(rare, common):
    space, x = binary(30)
    step = 1 if rare < common else -1
    for at in range(rare, common, step):
        space = space.where(x[at].implies(x[at + step]))
    said = [P(x[20]) >= 0.5, P(x[common], x[20]) >= 0.5, P(x[rare]) >= 0.002, P(x[common]) <= 0.001]
    said += [P(a | b) >= 0.001 for a, b in pairwise(x[14:])]
    assert Assessments(space, said).conflict() == (2, 3)


def test_the_check_of_a_long_chain_settles_many_bounds_a_solve(monkeypatch):
    monkeypatch.setenv("CREDAL_SOLVER", "kernel")  # the count depends on which optima are found
    space, x = binary(600)
    beliefs = Assessments(space, [P(b, a) >= 0.99 for a, b in pairwise(x)])
    made, make = [], local_bounds.Subtree.__init__
    monkeypatch.setattr(local_bounds.Subtree, "__init__", lambda *args: made.append(make(*args)))
    assert beliefs.check().coherent
    assert 0 < len(made) < 60


@pytest.mark.parametrize("count", [2, 40])
def test_a_number_is_a_constant_gamble_on_several_variables(count):
    space = Space.product({f"x{i}": 2 for i in range(count)})
    model = Assessments(space, [P(space["x0"]) >= 0.5]).credal_set()
    assert model.lower(3) == 3 and model.upper(0.1, exact=True) == Fraction(1, 10)
    assert model.lower([0, space["x0"], -1.5]).tolist() == [0, 0.5, -1.5]
    with pytest.raises((TypeError, ValueError), match="event"):
        model.condition(1)


def test_a_number_is_refused_where_it_may_be_a_label():
    with pytest.raises(ValueError, match="an event is a set"):
        Assessments(Space(4), []).credal_set().lower(3)
