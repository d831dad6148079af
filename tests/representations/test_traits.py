"""Every representation's traits and shortcuts, against the exact vertices of its own cone.

The representations are found by themselves, so a new one fails here until it has an example.
"""

import importlib
import pkgutil
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import entr

import credal
from credal import Assessments, CredalSet, P
from credal.networks.marginals import NetworkMarginal
from credal.queries.inclusion import separating_gamble
from credal.queries.ties import resolution
from credal.representations.base import Representation, Traits
from credal.representations.derived.posterior import Posterior
from credal.representations.derived.refinement import Refinement
from credal.representations.families.density_ratio import DensityRatio
from credal.representations.families.kullback_leibler import KullbackLeibler
from credal.representations.families.polyhedron import Polyhedron
from credal.representations.greedy import posterior_minima
from credal.representations.likelihood import Likelihood
from credal.sets.base import wrapped
from credal.spaces.inputs import Labels
from credal_solvers.arithmetic.rationals import floats, fractions
from credal_solvers.geometry.membership import is_member
from credal_solvers.lp import polytope
from tests import subjects
from tests.representations import examples
from tests.support import seeds


def mixture(rng, n, exact):
    parts = [examples.intervals(rng, n).build(exact), examples.vertices(rng, n).build(exact)]
    return CredalSet.mixture(parts, CredalSet.from_intervals([0.2, 0.3], 1, exact=exact))


def merged_intervals(rng, n, exact):
    return examples.intervals(rng, n + 1).build(exact).marginal(lambda label: label % n)


def hull_of_points(rng, n, exact):
    return examples.vertices(rng, n).build(exact) | examples.precise(rng, n).build(exact)


def underflowing(rng, n, exact):
    points = rng.integers(1, 9, (3, n))
    m = CredalSet.from_vertices(fractions(points) / points.sum(1, keepdims=True))
    return m.update([1e200, *[1e-300] * (n - 1)])


def filtered(rng, n, exact):
    seen = examples.intervals(rng, n).build(exact).update(rng.integers(1, 4, n))
    parts = [seen | examples.precise(rng, n).build(exact), examples.vertices(rng, n).build(exact)]
    return CredalSet.mixture(parts, CredalSet.from_intervals([0, 0.3], 1, exact=exact))


def ordered_mixture(rng, n, exact):
    parts = [examples.contamination(rng, n).build(exact), examples.possibility(rng, n).build(exact)]
    return CredalSet.mixture(parts, [0.25, 0.75])


def refined(rng, n, exact):
    coarse = examples.intervals(rng, n - 1).build(exact).representation
    return wrapped(Labels(credal.Space(n)), Refinement(coarse, np.arange(n) % (n - 1)))


def assessed(rng, n, exact):
    return Assessments(n, [P({0}) >= 0.25], exact=exact).credal_set()


def projected(rng, n, exact):
    """It has no cone, so it comes with the listed set that it must equal."""
    space = credal.Space.product(k=n, **{f"x{at}": 2 for at in range(30)})
    k, *others = map(space.__getitem__, space.variables)
    bound = int(rng.integers(1, 9)) / 10
    said = [P((k == 0) & (sum(others) >= 2)) >= bound, P(k == 1) <= 0.125]
    listed = Assessments(n, [P({0}) >= bound, P({1}) <= 0.125], exact=exact).credal_set()
    return Assessments(space, said, exact=exact).credal_set().marginal("k"), listed


BUILDERS = subjects.BUILDERS | {
    build.__name__: build
    for build in (
        mixture,
        filtered,
        ordered_mixture,
        merged_intervals,
        hull_of_points,
        underflowing,
        refined,
        assessed,
        projected,
    )
}
every_kind = pytest.mark.parametrize("kind", BUILDERS)


@cache
def cases(kind):
    """Representations in floats, each with its exact vertices."""
    sizes = [3] if kind == "belief" else [4, 3]  # its cone has a variable for each share
    sets = [
        BUILDERS[kind](np.random.default_rng(s), sizes[s % len(sizes)], False) for s in seeds(8)
    ]
    pairs = [m if isinstance(m, tuple) else (m, m) for m in sets]
    return [(m.representation, listed.vertices(exact=True)) for m, listed in pairs]


def descendants(parent):
    return {each for child in parent.__subclasses__() for each in {child, *descendants(child)}}


def test_every_representation_has_an_example():
    for module in pkgutil.walk_packages(credal.representations.__path__, "credal.representations."):
        importlib.import_module(module.name)
    concrete = {
        kind
        for kind in descendants(Representation)
        if "traits" in vars(kind) and kind.__module__.startswith("credal.")
    }
    missing = concrete - {type(one) for kind in BUILDERS for one, _ in cases(kind)}
    # The examples are exact, and a network is not. Its marginals are tested with the networks.
    missing.discard(NetworkMarginal)
    missing.discard(KullbackLeibler)  # it has no vertices, and so has tests of its own
    assert not missing, "add these to KINDS or BATCHED in tests/representations/examples.py"


def check_traits(one, vertices):
    if one.traits.two_monotone:  # one vertex gives every upper level set its least probability
        for order in permutations(range(one.n)):
            chances = vertices[:, order].cumsum(1)
            assert (chances == chances.min(0)).all(1).any(), "two_monotone is false"
    if one.traits.sums_of_data and (step := resolution(one, np.zeros(1, int))[0]):
        multiples = vertices * round(1 / step)
        assert all(value.denominator == 1 for value in multiples.flat), "sums_of_data is false"
    if one.traits.closed_form:
        before = polytope.solve_counts.copy()
        members = one.minimise(np.random.default_rng(0).normal(size=(5, one.n)), True)[1]
        assert polytope.solve_counts == before, "closed_form is false"
        for member in members:
            assert np.isclose(member, floats(vertices), 1e-9, 1e-290).all(1).any()


@every_kind
def test_each_trait_holds(kind):
    for one, vertices in cases(kind):
        check_traits(one, vertices)


def test_each_promise_of_sums_is_put_to_the_test():
    """Data without a common step say nothing about it, so some example must have one."""
    promising = [one for kind in BUILDERS for one, _ in cases(kind) if one.traits.sums_of_data]
    tested = {type(one) for one in promising if resolution(one, np.zeros(1, int))[0]}
    untested = set(map(type, promising)) - tested
    assert not untested, "sums_of_data is declared, but no example has round summands"


@pytest.mark.parametrize("trait", ["two_monotone", "sums_of_data"])
def test_a_false_trait_is_caught(trait):
    class Boastful(DensityRatio):
        traits = DensityRatio.traits._replace(**{trait: True})

    honest = CredalSet.from_density_ratio([1, 2, 3, 1], [2, 4, 6, 2])
    one = Boastful(4, (), honest.representation.data, honest.representation.precision)
    with pytest.raises(AssertionError, match=trait):
        check_traits(one, honest.vertices(exact=True))


def test_traits_are_not_inherited():
    with pytest.raises(TypeError, match="its own traits"):
        type("Silent", (DensityRatio,), {})


def same_hull(points, vertices):
    gambles = np.random.default_rng(0).normal(size=(vertices.shape[1], 200))
    np.testing.assert_allclose(
        (points @ gambles).min(0), (floats(vertices) @ gambles).min(0), atol=1e-9
    )


@every_kind
def test_each_shortcut_to_the_members_agrees_with_the_cone(kind):
    for one, vertices in cases(kind):
        assert (one.support == vertices.any(0)).all()
        assert (one.outcome_bounds(1, True, 1) == vertices.min(0)).all()
        assert (one.outcome_bounds(-1, True, 1) == vertices.max(0)).all()
        events = np.array(list(product([False, True], repeat=one.n)))
        assert (one.may_be_null(events) == ((vertices @ events.T).min(0) == 0)).all()
        if (points := one.spanning_points()) is not None:
            same_hull(points, vertices)
        if (listed := one.extreme_points(1)) is not None:
            same_hull(np.vstack([points for _, points in listed]), vertices)
        if parts := one.hull_of():
            sets = [wrapped(Labels(credal.Space(one.n)), part) for part, _ in parts]
            same_hull(np.vstack([part.vertices() for part in sets]), vertices)
        if limits := one.box():
            low, high = (np.minimum(floats(limit), 1) for limit in limits)
            same_hull(CredalSet.from_intervals(low, high).vertices(), vertices)


@every_kind
def test_each_shortcut_to_a_summary_agrees_with_the_general_method(kind):
    for one, vertices in cases(kind):
        general = CredalSet.from_vertices(floats(vertices))
        if (found := one.min_entropy()) is not None:
            assert entr(found).sum() == pytest.approx(entr(floats(vertices)).sum(1).min(), abs=1e-9)
        if (found := one.max_entropy()) is not None and not np.isnan(found).any():
            assert entr(found).sum() == pytest.approx(general.upper_entropy(), abs=1e-8)
        if (leads := one.greatest_leads()) is not None:
            admissible = credal.decide.e_admissible(general, mask=True)
            clear = credal.decide.maximal(general, mask=True) & (abs(leads[0]) > 1e-9)
            assert (admissible == (leads[0] > 0))[clear].all()


@every_kind
def test_a_familys_own_posterior_is_the_general_one(kind):
    for one, _ in cases(kind):
        likelihood = Likelihood((np.arange(1.0, one.n + 1),)).within(one.support)
        if (own := one.posterior(likelihood)) is not None:
            general = Posterior(Polyhedron(one.polytope, one.precision), likelihood)
            for gamble in fractions(np.random.default_rng(0).integers(-3, 4, (4, one.n))):
                assert own.minimise_exactly(gamble)[0] == general.minimise_exactly(gamble)[0]


def test_a_set_without_a_cone_refuses_geometric_questions():
    class Round(Representation):
        kind, traits = "disc", Traits(False, False, False)

    m = wrapped(
        Labels(credal.Space(3)), Round(3, (), CredalSet.vacuous(3).representation.precision)
    )
    with pytest.raises(credal.CredalError, match="finitely many vertices, not a disc"):
        m.vertices()


def lies_within(points, outer):
    return all(is_member(outer.polytope.cone, point, 0) for point in points)


@every_kind
def test_each_shortcut_to_an_inclusion_agrees_with_the_vertices(kind):
    others = [*cases(kind), *cases("intervals"), *cases("total_variation")]
    for (outer, _), (inner, vertices) in product(cases(kind)[:4], others):
        if inner.n != outer.n or (inner.support & ~outer.support).any():
            continue
        if (parts := outer.critical_gambles(inner)) is not None:
            gambles = [fractions(f) for part in parts for f in part]
            held = all((vertices @ f).min() >= outer.minimise_exactly(f)[0] for f in gambles)
            assert held == lies_within(vertices, outer)
        implying = outer.includes_if(inner)
        if implying is not None and all(separating_gamble(*pair) is None for pair in implying):
            assert lies_within(vertices, outer)


@every_kind
def test_pulling_costs_back_keeps_the_sign_of_their_lower_bound(kind):
    for one, vertices in cases(kind):
        for costs in fractions(np.random.default_rng(0).integers(-2, 6, (6, one.n))):
            if pulled := one.pulled_back(costs) if one.updates else None:
                inner, own, image = pulled
                least, member = inner.minimise_exactly(own, True)
                assert (least < 0) == ((vertices @ costs).min() < 0) == (image(member) @ costs < 0)


@every_kind
def test_a_greedy_rule_finds_the_best_vertex(kind):
    rng, certified = np.random.default_rng(0), []
    for one, vertices in cases(kind):
        if (rule := one.greedy_rule()) is not None:
            weights, gambles = rng.random((1, one.n)), rng.normal(size=(20, one.n))
            joint = floats(vertices) * weights
            expected = (gambles @ (joint / joint.sum(1, keepdims=True)).T).min(1)
            found = posterior_minima(rule, weights, gambles, 20, False, 1e-9)[0]
            certified += list(sure := ~np.isnan(found))
            np.testing.assert_allclose(found[sure], expected[sure], rtol=1e-9)
    assert sum(certified) >= 0.9 * len(certified)
