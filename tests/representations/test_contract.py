"""What every kind of set promises, against its definition and against the LP of its own cone."""

import importlib
import pickle
import pkgutil
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest

import credal
from credal.representations.base import Representation
from credal.sets.saving.document import writer_for
from credal_solvers.arithmetic.matrix import Matrix
from credal_solvers.geometry.membership import is_member
from credal_solvers.lp.polytope import Polytope
from tests.oracle import assert_close, queries
from tests.representations.examples import (
    BATCHED,
    KINDS,
    amounts,
    batch,
    distribution,
    exactly,
    rounded,
)
from tests.representations.test_traits import BUILDERS, descendants
from tests.support import seeds, use_small_chunks

every_kind = pytest.mark.parametrize("kind", KINDS)
batched = pytest.mark.parametrize("kind", BATCHED)


def cases(kind, count):
    for seed in seeds(count):
        rng, n = np.random.default_rng(seed), [3, 4, 2, 5, 4, 1][seed % 6]
        yield kind(rng, n), queries(rng, n, 8)


def assert_digits(found, expected, f, member):
    assert_close(found, expected, abs(f) @ member.astype(float))


@every_kind
def test_bounds_are_those_of_the_definition(kind):
    for example, gambles in cases(kind, 18):
        m = example.build()
        lower, upper = m.bounds(gambles)
        for f, low, high in zip(gambles, lower, upper, strict=True):
            assert_digits(low, example.lower(f), f, m.argmin(f))
            assert_digits(high, -example.lower(-f), f, m.argmax(f))


@every_kind
def test_exact_bounds_are_those_of_the_definition_and_of_the_cone(kind):
    for example, gambles in cases(kind, 6):
        m = example.build(exact=True)
        expected = [example.lower(f) for f in gambles]
        for found in m.lower(gambles), example.build().lower(gambles, exact=True):
            assert found.tolist() == expected
            assert {type(value) for value in found} == {Fraction}
        for cone in m.representation.cone(), example.build().representation.cone():
            polytope = Polytope(cone)
            assert [polytope.minimise_exactly(f)[0] for f in gambles] == expected
        for f, value, exact in zip(gambles, m.lower(gambles, exact=False), expected, strict=True):
            assert_digits(value, exact, f, m.argmin(f))


@every_kind
def test_each_outcomes_probability_keeps_its_digits_and_its_zeros(kind):
    for example, gambles in cases(kind, 18):
        m, units = example.build(), np.eye(gambles.shape[1])
        lower, upper = [example.lower(f) for f in units], [-example.lower(-f) for f in units]
        for found, expected in zip([*m.lower(), *m.upper()], lower + upper, strict=True):
            assert_close(found, expected)
        for exact in m.bounds(exact=True), example.build(exact=True).bounds():
            assert [end.tolist() for end in exact] == [lower, upper]
            assert {type(value) for end in exact for value in end} == {Fraction}


@every_kind
def test_a_minimiser_is_a_member_that_attains_the_bound(kind):
    for example, gambles in cases(kind, 6):
        m = example.build()
        members, lower = m.argmin(gambles, exact=True), [example.lower(f) for f in gambles]
        means = members @ exactly(gambles).T
        assert (members >= 0).all() and (members.sum(1) == 1).all()
        assert means.diagonal().tolist() == lower and (means >= lower).all()
        assert (members >= m.lower(exact=True)).all() and (members <= m.upper(exact=True)).all()
        for f, member, value in zip(gambles, m.argmin(gambles), lower, strict=True):
            assert abs(f @ member - value) <= 1e-9 * abs(f) @ member
            assert abs(member.sum() - 1) < 1e-9 and not member[m.upper(exact=True) == 0].any()


@batched
def test_closed_forms_keep_tiny_probabilities_under_payoffs_of_any_size(kind):
    for example, gambles in cases(kind, 18):
        rng = np.random.default_rng(gambles.size)
        gambles = np.sign(gambles) * [
            float(f"1e{k}") for k in rng.integers(-250, 300, len(gambles.T))
        ]
        m = example.build()
        values, members = m.representation.minimise(gambles, members=True, rtol=0.5)
        for f, value, member in zip(gambles, values, members, strict=True):
            expected = example.lower(f)
            assert abs(value - expected) <= abs(expected) / 2 + 3e-14 * abs(f) @ member
            assert_digits(m.lower(f), expected, f, member)


@every_kind
def test_a_certificate_proves_the_bound(kind):
    for example, gambles in cases(kind, 2):
        f = exactly(gambles[0])
        proof = example.build().certificate(f, exact=True)
        assert proof.lower == proof.member @ f == example.lower(f)
        assert (proof.image.T @ (f - proof.lower) >= proof.rows.T @ proof.multipliers).all()
        assert (proof.multipliers[~proof.equal] >= 0).all()


@every_kind
@pytest.mark.slow
def test_membership_is_that_of_the_cone(kind):
    for example, gambles in cases(kind, 6):
        m, rng = example.build(exact=True), np.random.default_rng(0)
        members = m.argmin(gambles)
        beyond = members + (members - members[::-1]) / 10**4
        others = [distribution(rng, len(m.space)) for _ in range(4)]
        points = np.vstack([beyond[(beyond >= 0).all(1)], others])
        assert m.contains(members).all() and example.build().contains(rounded(members)).all()
        expected = np.array([is_member(m.representation.cone(), p, 0) for p in points])
        assert m.contains(points).tolist() == expected.tolist()
        near = [is_member(m.representation.cone(), p, 1e-14) for p in points]
        found = example.build().contains(rounded(points))
        assert (expected <= found).all() and (found <= near).all()


@every_kind
def test_a_posterior_is_the_charnes_cooper_transform_of_the_cone(kind):
    for example, gambles in cases(kind, 6):
        m, rng = example.build(), np.random.default_rng(gambles.size)
        first, second = rounded(amounts(rng, (2, len(m.space))))
        first[likeliest := m.upper().argmax()], second[likeliest] = 0.3, 0.7
        weights = Matrix.diagonal(exactly(first) * exactly(second))
        polytope = Polytope(example.build(exact=True).representation.cone().mapped(weights))
        posterior = pickle.loads(pickle.dumps(m.update(first).update(second)))
        exact = example.build(exact=True).update(first).update(second)
        for f, value, member in zip(
            gambles, posterior.lower(gambles), exact.argmin(gambles), strict=True
        ):
            expected = polytope.minimise_exactly(f)[0]
            assert posterior.lower(f, exact=True) == exact.lower(f) == expected
            assert_digits(value, expected, f, member)
        assert posterior.log_evidence.upper <= 1e-15


@batched
@pytest.mark.parametrize("rule", ["regular", "natural"])
@pytest.mark.parametrize("seed", seeds(3))
def test_membership_of_a_batch_of_posteriors_is_that_of_their_cones(kind, rule, seed):
    rng = np.random.default_rng(seed)
    stacked, likelihoods = batch(kind, rng, 4, (5,))[1], rng.choice([0, 0.2, 0.5, 1], (5, 4))
    likelihoods[np.arange(5), stacked.build().upper().argmax(1)] = 0.3
    m, exact = (stacked.build(e).update(likelihoods, rule) for e in (False, True))
    members = exact.argmin(queries(rng, 4, 4)[:, None])
    assert m.contains(rounded(members)).all()
    others = exactly(rng.integers(1, 9, (2, 5, 4)) * (likelihoods > 0))
    points = np.vstack([abs(members + (members - members[::-1]) / 10**4), others])
    points /= points.sum(-1, keepdims=True)
    for (k, row), found in np.ndenumerate(m.contains(rounded(points))):
        cone, p = exact[row].representation.cone(), points[k, row]
        assert is_member(cone, p, 1e-14) if found else not is_member(cone, p, 0)


@batched
@pytest.mark.slow
def test_a_compiled_posterior_is_exact_arithmetics_to_nine_digits(kind, monkeypatch):
    monkeypatch.setattr("credal_solvers.runtime.jit.INTERPRETED_STEPS", -1)
    for seed in seeds(12):
        rng, n = np.random.default_rng(seed), [3, 5, 2, 4, 6, 1][seed % 6]
        m, gambles = batch(kind, rng, n, (2,))[1].build(), queries(rng, n, 8)[:, None, None]
        likelihood = rounded(amounts(rng, (2, 2, n))) ** (seed % 3 / 2)
        likelihood[:, [0, 1], m.upper().argmax(1)] = 0.3
        m = m.update(likelihood)
        values, members, exact = m.lower(gambles), m.argmin(gambles), m.lower(gambles, exact=True)
        for index, truth in np.ndenumerate(exact):
            f, member = gambles[index[0], 0, 0], members[index]
            assert_digits(values[index], truth, f, member)
            assert abs(f @ member - truth) <= 1e-9 * abs(f) @ member


@every_kind
def test_labels_and_events(kind):
    example = kind(np.random.default_rng(0), 3)
    m = example.build(space=["a", "b", "c"])
    assert list(m.space) == ["a", "b", "c"] and m.shape == () and m
    assert_close(m.lower({"a", "c"}), example.lower([1, 0, 1]))
    assert_close(m.lower({"c": 1, "a": 5, "b": 2}), example.lower([5, 2, 1]))
    assert type(m.lower({"a"})) is float and "3 outcomes" in repr(m)
    assert m.lower(np.zeros((0, 3))).shape == (0,)
    for misuse in len, list, lambda m: m[0]:
        with pytest.raises(TypeError):
            misuse(m)


@every_kind
def test_a_set_keeps_its_own_data_and_survives_pickling(kind):
    example = kind(np.random.default_rng(1), 4)
    arguments = list(map(rounded, example.arguments))
    m, gambles = example.constructor(*arguments), queries(np.random.default_rng(1), 4, 4)
    for argument in arguments:
        for array in argument.values() if isinstance(argument, dict) else [argument]:
            array[...] = 7
    m.upper()[:], m.argmin(gambles)[:] = 7, 7
    for other in m, pickle.loads(pickle.dumps(m)):
        np.testing.assert_allclose(other.lower(gambles), example.build().lower(gambles), rtol=2e-9)
        np.testing.assert_allclose(other.upper(), example.build().upper(), rtol=2e-9)


@batched
@pytest.mark.parametrize("leading", [(), (3,), (2, 1), (2, 3), (4, 1, 1), (4, 2, 3)])
def test_a_batch_broadcasts_against_gambles(kind, leading, monkeypatch):
    use_small_chunks(monkeypatch, 80)
    rng = np.random.default_rng(len(leading))
    examples, stacked = batch(kind, rng, 4, (2, 3))
    gambles = queries(rng, 4, int(np.prod(leading))).reshape(*leading, 4)
    m, shape = stacked.build(), np.broadcast_shapes((2, 3), leading)
    values, members, exact = m.lower(gambles), m.argmin(gambles), m.lower(gambles, exact=True)
    assert values.shape == exact.shape == shape and members.shape == (*shape, 4)
    for index in np.ndindex(shape):
        f = np.broadcast_to(gambles, (*shape, 4))[index]
        assert exact[index] == examples[index[-2:]].lower(f)
        assert_digits(values[index], exact[index], f, members[index])
        assert abs(members[index] @ f - exact[index]) <= 1e-9 * members[index] @ abs(f)


@batched
@pytest.mark.parametrize("exact", [False, True])
def test_a_batch_is_indexed_as_an_array_is(kind, exact):
    examples, stacked = batch(kind, np.random.default_rng(2), 3, (2, 3))
    m, upper = (
        stacked.build(exact),
        np.array([[e.build().upper() for e in row] for row in examples]),
    )
    mask = np.array([[True, False, True], [False, False, True]])
    for index in (
        1,
        (1, -1),
        (..., 0),
        (slice(None), [2, 0]),
        mask,
        None,
        slice(0),
        ([0, 1], [1, 2]),
    ):
        expected = np.stack([column[index] for column in np.moveaxis(upper, -1, 0)], -1)
        assert m[index].shape == expected.shape[:-1] and m[index].exact == exact
        np.testing.assert_allclose(m[index].upper().astype(float), expected, rtol=2e-9)
        assert np.shape(m[index].lower([1, 2, 3])) == m[index].shape
    assert len(m) == 2 and [row.shape for row in m] == [(3,), (3,)]
    with pytest.raises(IndexError):
        m[0, 0, 0]
    with pytest.raises(ValueError, match="broadcast"):
        m.lower(np.ones((4, 3)))


@batched
def test_the_answer_does_not_depend_on_workers(kind, monkeypatch):
    class Elsewhere(ThreadPoolExecutor):
        def submit(self, job, piece):
            return super().submit(*pickle.loads(pickle.dumps((job, piece))))

    use_small_chunks(monkeypatch, 32)
    monkeypatch.setattr("credal.representations.closed_form.THREADED", 0)
    m, f = batch(kind, np.random.default_rng(3), 3, (12,))[1].build(), [3, -1, 2]
    with Elsewhere(2) as pool:
        for workers in 2, pool:
            np.testing.assert_array_equal(m.lower(f, workers=workers), m.lower(f, workers=1))
            np.testing.assert_array_equal(m.upper(workers=workers), m.upper(workers=1))


def test_every_representation_can_be_saved():
    for module in pkgutil.walk_packages(credal.__path__, "credal."):
        if module.name.split(".")[1] not in ("__main__", "ml", "plot"):
            importlib.import_module(module.name)
    for kind in descendants(Representation):
        if "traits" in vars(kind) and kind.__module__.startswith("credal."):
            writer_for(kind)  # which raises if the format has no part for it


def assert_survives_saving(m, path):
    m.save(path)
    loaded, gambles = credal.load(path), queries(np.random.default_rng(0), len(m.space), 4)
    gambles = gambles.reshape(4, *[1] * len(m.shape), -1)
    assert (type(loaded), loaded.space, loaded.shape) == (type(m), m.space, m.shape)
    assert loaded.representation.precision == m.representation.precision
    assert loaded.representation.rational == m.representation.rational
    assert (loaded.representation.support == m.representation.support).all()
    if m.representation.rational:
        assert loaded.bounds(gambles, exact=True) == m.bounds(gambles, exact=True)
    np.testing.assert_allclose(loaded.bounds(exact=False), m.bounds(exact=False), 2e-9)
    if hasattr(m, "log_evidence"):
        np.testing.assert_allclose(loaded.log_evidence, m.log_evidence, 1e-9, 1e-9)
    return loaded


@pytest.mark.parametrize("kind", BUILDERS)
@pytest.mark.parametrize("exact", [False, True])
def test_a_set_and_its_posteriors_survive_saving(kind, exact, tmp_path):
    for seed in seeds(2):
        rng, path = np.random.default_rng(seed), tmp_path / "set.json"
        m = BUILDERS[kind](rng, n := 3 + seed % 2, exact)
        if isinstance(m, tuple):  # the marginal of a large model, whose every bound is a search
            (m[0] | m[0]).save(path)
            assert credal.load(path).lower({0}, exact=True) == m[1].lower({0}, exact=True)
            continue
        assert repr(assert_survives_saving(m, path)) == repr(m)
        likelihood = rng.choice([0, 0.1, 0.7], n)
        likelihood[m.upper().argmax()] = 0.3
        assert_survives_saving(m.update(likelihood).update(likelihood + 1), path)
        assert_survives_saving(m.update(log_likelihood=likelihood), path)


@pytest.mark.parametrize("kind", [*BATCHED, "kullback_leibler"])
@pytest.mark.parametrize("exact", [False, True])
def test_a_batch_survives_saving(kind, exact, tmp_path):
    rng, path = np.random.default_rng(5), tmp_path / "sets.json"
    if kind == "kullback_leibler":
        m = credal.CredalSet.kullback_leibler(rng.dirichlet([1] * 3, (2, 2)), [0.1, 0.3])
    else:
        m = batch(kind, rng, 3, (2, 2))[1].build(exact)
    seen = m.upper() == m.upper().max(-1, keepdims=True)
    for each in m, m[1], m[0, 1], m[:0], m.condition(seen | [True, False, False], "natural"):
        assert_survives_saving(each, path)
    assert_survives_saving(m.update(credal.Interval(seen * 0.5, [1, 2, 3])), path)
