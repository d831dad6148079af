import math
import pickle
from fractions import Fraction as F

import mpmath
import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

from credal import (
    CredalSet,
    ImpossibleEvidenceError,
    Space,
    SureLossError,
    TooLargeError,
    check_joint_coherence,
    limit_posterior,
    marginal_extension,
)
from credal.representations.derived.posterior import Posterior
from credal_solvers.lp.solver_choice import SolverChoice
from tests import oracle
from tests.support import seeds

THETA = np.array([0, 0.1, 0.25])
ONE_IN_TEN = THETA * (1 - THETA) ** 9
ODDS_AND_COUNT = [[0, 1 / 9, 1 / 3], [0, 1, 2.5]]


def ends(interval):
    return pytest.approx(list(interval), rel=1e-9, abs=0)


@pytest.fixture
def linguist():
    return CredalSet.from_previsions(ODDS_AND_COUNT, upper=[0.25, 2])


def test_the_linguist_has_four_vertices(linguist):
    expected = [[1, 0, 0], [F(1, 4), 0, F(3, 4)], [0, 1, 0], [0, F(3, 8), F(5, 8)]]
    assert linguist.vertices(exact=True).tolist() == expected


def test_the_rule_matters_to_the_linguist(linguist):
    regular = linguist.update(ONE_IN_TEN)
    assert ends(regular.bounds(THETA)) == [0.1, 0.25]
    assert ends(linguist.update(ONE_IN_TEN, "natural").bounds(THETA)) == [0, 0.25]
    assert ends(regular.log_evidence) == [-math.inf, math.log(0.1 * 0.9**9)]


def test_without_the_null_prior_the_rules_agree():  # example 6.3.3
    prior = CredalSet.from_previsions([*ODDS_AND_COUNT, [1, 0, 0]], upper=[0.25, 2, 0.8])
    for rule in ["regular", "natural", CredalSet.vacuous(3)]:
        posterior = prior.update(ONE_IN_TEN, rule)
        assert ends(posterior.bounds(THETA)) == [0.1, 0.25]
        assert posterior.log_evidence.lower == pytest.approx(math.log(0.2 * ONE_IN_TEN[2]))


def test_no_successes_leave_zero_possible():  # example 6.3.5
    assert ends(CredalSet.vacuous(3).update((1 - THETA) ** 10).bounds(THETA)) == [0, 0.25]


def test_a_limit_along_a_direction_lies_in_the_regular_extension(linguist):  # example 7.3.3
    limit = limit_posterior(linguist, ONE_IN_TEN, [-3, 1, 2])
    weights = ONE_IN_TEN * [0, 1, 2]
    assert ends(limit.bounds(THETA)) == [weights @ THETA / weights.sum()] * 2
    assert ends(linguist.update(ONE_IN_TEN, rule=limit).bounds(THETA)) == [0.1, 0.25]


def test_a_limit_outside_the_regular_extension_widens_it():  # example 7.3.2
    prior = CredalSet.from_previsions([[0, 1, -1]], 0, exact=True)
    limit = limit_posterior(prior, {1, 2}, [[-4, 1, 3], [-3, 1, 2]])
    assert list(prior.condition({1, 2}).bounds({1})) == [F(1, 2), 1]
    assert list(prior.condition({1, 2}, rule=limit).bounds({1})) == [F(1, 4), 1]
    with pytest.raises(ValueError, match="leave the simplex"):
        limit_posterior(prior, {1, 2}, [0, 1, -1])


def test_monty_hall():
    space = Space.product(car=[1, 2, 3], opened=[2, 3])
    space = space.where(~((space["car"] == 2) & (space["opened"] == 2)))
    space = space.where(~((space["car"] == 3) & (space["opened"] == 3)))
    cars = [space["car"] == door for door in (1, 2, 3)]
    seen = CredalSet.from_previsions(cars, "1/3", space=space, exact=True).condition(
        space["opened"] == 3
    )
    assert list(seen.bounds(cars[0])) == [0, F(1, 2)]
    assert list(seen.bounds(cars[1])) == [F(1, 2), 1]


def test_two_coins_dilate():
    coins = Space.product(first=["H", "T"], second=["H", "T"])
    heads = [coins["first"] == "H", coins["second"] == "H"]
    fair = CredalSet.from_previsions(heads, 0.5, 0.5, space=coins)
    assert ends(fair.bounds(heads[1])) == [0.5, 0.5]
    for seen in [heads[0], ~heads[0]]:
        assert ends(fair.condition(seen).bounds(heads[1])) == [0, 1]


def test_evidence_of_probability_1e_30():
    rows = [[1, -1, 0], [-1, 3, 0], [1, 1, 0]]
    posterior = CredalSet.from_previsions(rows, [0, 0, 1e-30], [None, None, 2e-30]).condition(
        {0, 1}, "natural"
    )
    assert ends(posterior.bounds({0})) == [0.5, 0.75]
    assert ends(posterior.log_evidence) == [math.log(1e-30), math.log(2e-30)]


@pytest.mark.parametrize(
    "a", [0.1 + 0.2, 1 - 0.9999, 1 / 7 + 1e-9, 0.7 * 0.3, math.pi / 10, math.e / 10]
)
def test_computed_complements_leave_nothing(a):
    with pytest.raises(ImpossibleEvidenceError):
        CredalSet.from_previsions(np.eye(2, 3), [a, 1 - a]).condition({2})
    covering = CredalSet.from_previsions(np.eye(2, 3), upper=[a, 1 - a])
    assert covering.condition({2}).log_evidence.lower == -math.inf


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("seed", seeds(8))
def test_posteriors_agree_with_exact_arithmetic(kind, seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(3, 8)
    gambles, lower = kind(rng, n, rng.integers(1, 10))
    weights = oracle.short(10.0 ** -rng.uniform(0, [1, 20, 300][seed % 3], n), 3) * (
        rng.random(n) < 0.8
    )
    queries = oracle.queries(rng, n, 8)
    expected = [oracle.exact_lower(gambles, lower, f, weights) for f in queries]
    if expected[0] is None:
        with pytest.raises((SureLossError, ImpossibleEvidenceError)):
            CredalSet.from_previsions(gambles, lower).update(weights)
        return
    posterior = CredalSet.from_previsions(gambles, lower).update(weights)
    assert posterior.lower(queries, exact=True).tolist() == expected
    for f, value, truth in zip(queries, posterior.lower(queries), expected, strict=True):
        oracle.assert_close(value, truth, abs(f) @ posterior.argmin(f))


def priors(rng, n):
    p = oracle.short(rng.dirichlet(np.ones(n)), 2)
    contour = np.append(1, oracle.short(rng.random(n - 1), 2))
    return [
        CredalSet.from_previsions(*oracle.dense(rng, n, 3)),
        CredalSet.from_intervals(p * (rng.random(n) < 0.5) / 2, np.minimum(2 * p, 1)),
        CredalSet.from_possibility(rng.permutation(contour)),
        CredalSet.from_vertices(rng.multinomial(4, np.ones(n) / n, 3) / 4),
        CredalSet.from_density_ratio(p * (rng.random(n) < 0.5), 2 * p),
    ]


@pytest.mark.parametrize("seed", seeds(8))
def test_log_likelihoods_of_any_span_agree_with_bayes_rule_at_the_vertices(seed):
    rng = np.random.default_rng(seed)
    n = 5
    logs = -rng.exponential([3, 300, 3000, 1e6][seed % 4], n)
    logs[1] = logs[2] - 1  # two that always compete
    for prior in priors(rng, n):
        with mpmath.workdps(40):
            weights = np.array([mpmath.exp(value) for value in logs])
            joint = (
                np.vectorize(lambda v: mpmath.mpf(v.numerator) / v.denominator)(
                    prior.vertices(exact=True)
                )
                * weights
            )
            evidence = [float(mpmath.log(total)) for total in joint.sum(1)]
            points = (joint / joint.sum(1, keepdims=True)).astype(float)
        posterior, queries = prior.update(log_likelihood=logs), oracle.queries(rng, n, 6)
        np.testing.assert_allclose(
            posterior.lower(queries), (queries @ points.T).min(1), rtol=1e-8, atol=1e-280
        )
        assert list(posterior.log_evidence) == pytest.approx([min(evidence), max(evidence)])


@pytest.mark.parametrize("seed", seeds(6))
def test_laws_of_updating(seed):
    rng = np.random.default_rng(seed)
    n, queries = 5, rng.normal(size=(6, 5))
    first, second = rng.random((2, n)) * [1, 1, 1, 1, seed % 2]
    for prior in priors(rng, n):
        if not prior.upper(first):
            continue
        regular = prior.update(first).lower(queries)
        np.testing.assert_allclose(prior.lower(first * (queries - regular[:, None])), 0, atol=1e-9)
        between = prior.update(first, CredalSet.precise(np.ones(n) / n)).lower(queries)
        assert (prior.update(first, "natural").lower(queries) <= between + 1e-9).all()
        assert (between <= regular + 1e-9).all()
        twice = pickle.loads(pickle.dumps(prior.update(first))).update(second)
        np.testing.assert_allclose(
            twice.lower(queries), prior.update(first * second).lower(queries)
        )


@pytest.mark.parametrize("rule", ["regular", "natural", CredalSet.precise([0, 1, 0])])
def test_a_batch_is_conditioned_set_by_set(rule):
    low = np.array([[0, 0, 0.2], [0.1, 0.3, 0.1], [0, 0.1, 0]])
    batch = CredalSet.from_intervals(low, [[0.5, 0.1, 1], [0.5, 0.5, 0.5], [0.2, 0.6, 0.9]])
    masks = np.array([[[True, True, False]], [[False, True, True]]])
    given, f = batch.condition(masks, rule), [1, 4, -2]
    assert given.shape == (2, 3)
    for i, j in np.ndindex(2, 3):
        one = batch[j].condition(masks[i, 0], rule)
        assert given.lower(f)[i, j] == pytest.approx(one.lower(f)) == given[i, j].lower(f)
        assert (
            given.log_evidence.lower[i, j]
            == one.log_evidence.lower
            == given[i][j].log_evidence.lower
        )


def test_impossible_evidence_leaves_only_the_rule():
    prior = CredalSet.precise([1, 0, 0])
    assert ends(prior.condition({1, 2}, "natural").bounds([9, 1, 2])) == [1, 2]
    assert prior.condition({1, 2}, CredalSet.precise([0, 0.5, 0.5])).upper({1}) == 0.5
    assert list(prior.condition({1}, "natural").log_evidence) == [-math.inf] * 2


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda m: m.update([1, -1, 1]), ValueError, "likelihood is negative"),
        (lambda m: m.update([1, np.nan, 1]), ValueError, "likelihood holds NaN"),
        (lambda m: m.update(log_likelihood=[0, np.inf, 0]), ValueError, r"is \+inf"),
        (lambda m: m.update(), TypeError, "either likelihood or log_likelihood"),
        (lambda m: m.update([0, 0, 0]), ImpossibleEvidenceError, "probability zero"),
        (lambda m: m.condition(set()), ValueError, "event is empty"),
        (lambda m: m.condition({0}, "vacuous"), ValueError, "rule must be"),
        (lambda m: m.condition({0}, CredalSet.vacuous(3)), ValueError, "lies on the event"),
        (
            lambda m: m.update(log_likelihood=[0, 1, 2]).lower({0}, exact=True),
            ValueError,
            "not available .* after a log-likelihood",
        ),
    ],
)
def test_bad_evidence_names_its_cause(linguist, call, error, cause):
    with pytest.raises(error, match=cause):
        call(linguist)


class TestPartitions:
    blocks = ({0, 1}, {2, 3})

    def on(self, block, low, high):
        points = np.zeros((2, 4))
        points[:, sorted(block)] = [[low, 1 - low], [high, 1 - high]]
        return CredalSet.from_vertices(points)

    def joint(self, least=0.25):
        conditionals = [self.on({0, 1}, 0.25, 0.5), self.on({2, 3}, 0.5, 0.75)]
        return marginal_extension(
            CredalSet.from_intervals([least, 0.5], 1), conditionals
        ), conditionals

    def test_marginal_extension_is_the_iterated_lower_expectation(self):
        joint, conditionals = self.joint()
        assert joint.lower([4, 0, 8, 0]) == pytest.approx(0.5 * 1 + 0.5 * 4)
        assert check_joint_coherence(joint, self.blocks, conditionals)

    @pytest.mark.parametrize(("low", "high", "sign"), [(0.375, 0.5, -1), (0.125, 0.5, 1)])
    def test_a_wrong_conditional_is_shown_by_a_gamble(self, low, high, sign):
        joint, (_, second) = self.joint()
        wrong = self.on({0, 1}, low, high)
        verdict = check_joint_coherence(joint, self.blocks, [wrong, second])
        assert not verdict and verdict.block == 0
        residual = joint.lower([1, 1, 0, 0] * (verdict.gamble - wrong.lower(verdict.gamble)))
        assert residual == pytest.approx(verdict.residual) and sign * residual > 1e-3

    def test_a_block_that_may_be_null_allows_a_wider_conditional(self):
        joint, (_, second) = self.joint(least=0)
        assert check_joint_coherence(joint, self.blocks, [self.on({0, 1}, 0, 1), second])

    def test_a_partition_covers_each_outcome_once(self):
        joint, conditionals = self.joint()
        with pytest.raises(ValueError, match="covers 1 2 times"):
            check_joint_coherence(joint, [{0, 1}, {1, 2, 3}], conditionals)


@pytest.mark.parametrize("solver", ["highs", "kernel"])
def test_a_weight_does_not_magnify_a_solvers_error(solver, monkeypatch):
    monkeypatch.setattr(SolverChoice, "choose", lambda *_: solver)
    offset = CredalSet.from_previsions(sparse.csr_array([[1e10, 1e10 + 1]]), 1e10 + 0.5)
    assert offset.condition({0, 1}).lower({1}) == pytest.approx(0.5, rel=1e-9)
    assert offset.argmin([0, 1e-30]) == pytest.approx([0.5, 0.5])

    rows = np.array(
        [[1, 0, 1, 0, 0], [0, 1, 1, 0, 0], [1, 0, 1, 1, 0], [0, 0, 0, 0, 1], [0, 0, 1, 0, 0]]
    )
    gambles, lower = np.vstack([-rows, rows[1:3]]), [-0.7, -0.8, -0.7, -0.4, -1e-13, 0.4, 0.6]
    weights = [1e-36, 6e-6, 0, 3.5e-24, 7e-33]
    truth = -oracle.exact_lower(gambles, lower, [0, 0, 0, 0, -1], weights)
    for form in [np.array, sparse.csr_array]:
        oracle.assert_close(
            CredalSet.from_previsions(form(gambles), lower).update(weights).upper({4}), truth
        )

    gambles, weights = (
        [[0, 0, 0, 0.99], [-1e-90, 0, 0, 1], [1, 0, 0, -1e87]],
        [7e-54, 9e-116, 2e-219, 0],
    )
    f = [3.1e-202, 1.19e-200, 2.18e-201, 4.18e-201]  # times a weight, each underflows
    truth = oracle.exact_lower(gambles, [0, 0, 0], f, weights)
    oracle.assert_close(CredalSet.from_previsions(gambles, 0).update(weights).lower(f), truth)


def test_a_bound_that_cancels_to_zero_has_a_member():
    given = CredalSet.from_previsions([[1, 0, 0]], 0.2, 0.5).condition({0, 1})
    assert given.argmin([4, -1, 0]) == pytest.approx([0.2, 0.8, 0])


class TestProbabilitiesBeyondFloats:
    """After much data a posterior has probabilities such as exp(-1000), and still composes."""

    def test_its_cone_is_right(self):
        vacuous = CredalSet.from_previsions([[1, 0]], 0).update(log_likelihood=[-1000, 0])
        assert ends((vacuous & CredalSet.vacuous(2)).bounds([1, 2])) == [1, 2]
        assert vacuous.certificate([1, 2]).lower == 1
        ordered = CredalSet.from_previsions([[0, 1, -1]], 0).update(
            log_likelihood=[0, -1000, -1000]
        )
        assert [0, 0.1, 0.9] not in ordered and [0, 0.9, 0.1] in ordered
        assert ordered.certificate([2, 1, 0]).lower == 0.5
        assert len(ordered.halfspaces()[1]) == 1

    @pytest.mark.parametrize("seed", seeds(4))
    def test_later_evidence_brings_outcomes_back(self, seed):
        rng = np.random.default_rng(seed)
        first, total = -rng.exponential(3000, 4), -rng.exponential(2, 4)
        queries, anchor = rng.normal(size=(3, 4)), CredalSet.precise(np.full(4, 0.25))
        for prior in priors(rng, 4):
            deep = (prior | anchor).update(log_likelihood=first).marginal(lambda label: label)
            twice, once = (
                deep.update(log_likelihood=total - first),
                (prior | anchor).update(log_likelihood=total),
            )
            np.testing.assert_allclose(twice.lower(queries), once.lower(queries), rtol=1e-8)
            with np.errstate(divide="ignore"):
                logs = np.log((prior | anchor).vertices())
            evidence = logsumexp(logs + total, 1) - logsumexp(logs + first, 1)
            assert list(twice.log_evidence) == pytest.approx([evidence.min(), evidence.max()])

    def test_log_evidence_of_a_lost_outcome(self):
        deep = CredalSet.precise([0.5, 0.5]).update(log_likelihood=[0, -730])
        assert ends(deep.condition({1}).log_evidence) == [-730, -730]
        doubted = CredalSet.from_previsions([[1, 0]], upper=0.5).update(log_likelihood=[-1000, 0])
        assert ends(doubted.condition({0}).log_evidence) == [-math.inf, -1000]
        rare = CredalSet.from_previsions([[1, 0]], upper="1e-400").condition({0})
        assert rare.log_evidence.upper == pytest.approx(-400 * math.log(10))

    def test_a_mixture_refuses_rather_than_guesses(self):
        deep = CredalSet.precise([0.5, 0.5]).update(log_likelihood=[0, -9000])
        with pytest.raises(TooLargeError, match="update its parts"):
            CredalSet.mixture([deep, deep], [0.5, 0.5]).update(log_likelihood=[-9000, 0])

    def test_huge_logs_keep_their_differences(self):
        tied = CredalSet.from_previsions([[0, 1, -1]], 0, 0)
        assert tied.update(log_likelihood=[0.3, -1e10, -1e10 - 1]).upper({1}) == pytest.approx(
            1 / (1 + math.exp(-1)), rel=1e-9
        )
        assert tied.update(log_likelihood=[0, -1e19, -2e19]).upper().tolist() == pytest.approx(
            [1, 1, 0]
        )
        masked = [0, np.finfo(float).min, 0]
        assert CredalSet.precise([0.2, 0.3, 0.5]).update(log_likelihood=masked).update(
            log_likelihood=masked
        ).lower({0}) == pytest.approx(2 / 7)

    def test_nothing_irrational_is_called_exact(self):
        posterior = CredalSet.from_previsions([[1, 0]], 0.2, exact=True).update(
            log_likelihood=[0, -1]
        )
        assert posterior.argmin([1, 0]) in posterior
        for derived in [posterior, posterior | posterior.marginal(lambda label: label)]:
            for call in [derived.lower, derived.vertices]:
                with pytest.raises(ValueError, match=r"not available .* after a log-likelihood"):
                    call(exact=True)


def test_a_stated_probability_is_never_taken_for_rounding():
    stated = CredalSet.from_previsions(np.eye(3), [0.5, 0.4999999999999999, 1e-20])
    assert stated.update([1e-30, 1e-30, 1]).lower({2}) == pytest.approx(1 - 1e-10, rel=1e-9)
    implied = CredalSet.from_previsions(
        [[1, 0, 1, 0], [-1, 0, 0, -1], [0, 0, 0, 1]], [0.5, -0.5, 1e-20]
    )
    assert implied.condition({2}).log_evidence.lower == pytest.approx(math.log(1e-20))


@pytest.mark.parametrize("seed", seeds(4))
def test_a_bound_near_underflow_needs_no_exact_solve(seed, monkeypatch):
    monkeypatch.setattr(Posterior, "minimise_exactly", None)
    rng = np.random.default_rng(seed)
    logs = np.concatenate([[0], -rng.uniform(500, 640, 9), -rng.uniform(900, 1100, 10)])
    event = np.arange(20) % 2 == 1
    # The worst member has 1/40 on each outcome, and the other half on the one that fits best.
    joint = logs + np.log(np.where(logs == 0, 21, 1) / 40)
    posterior = CredalSet.contamination(np.full(20, 0.05), 0.5).update(log_likelihood=logs)
    expected = np.exp(logsumexp(joint[event]) - logsumexp(joint))
    assert posterior.lower(event) == pytest.approx(expected, rel=1e-9, abs=0)
