"""The naive credal classifier, against its definition on every completion of small tables."""

import pickle
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import CategoricalNB

from credal.ml import NaiveCredalClassifier, dominance
from tests.support import seeds

GRID = np.array([1e-12, *np.linspace(0, 1, 201)[1:-1], 1 - 1e-12])


def least_ratio(X, y, row, rival, own, s):
    """The least odds of two classes over a grid of priors, where NaN is left out.

    The prior's weights on the two classes vary freely. Within a class, all or none of the weight
    is on the row's values.
    """
    ours, theirs = s * GRID[:, None], s * (1 - GRID[:, None]) * GRID[::50]

    def joint(label, weight, on_value):
        p = (y == label).sum() + weight
        for column, value in zip(X[y == label].T, row, strict=True):
            if not np.isnan(value):
                seen = (~np.isnan(column)).sum()
                p = p * ((column == value).sum() + on_value * weight) / (seen + weight)
        return p

    return (joint(rival, theirs, 0) / joint(own, ours, 1)).min()


def completions(table, categories):
    holes = np.argwhere(np.isnan(table))
    for values in product(*(categories[j] for _, j in holes)):
        filled = table.copy()
        filled[tuple(holes.T)] = values
        yield filled


def brute_force(X, y, row, s, missing):
    """For each class, the greatest of the rivals' least odds against it."""
    categories = [np.unique(column[~np.isnan(column)]) for column in X.T]
    both = np.vstack([X, row])
    tables = list(completions(both, categories)) if missing == "any" else [both]
    return np.array(
        [
            max(
                min(least_ratio(table[:-1], y, table[-1], rival, own, s) for table in tables)
                for rival in set(y) - {own}
            )
            for own in np.unique(y)
        ]
    )


def small_table(rng):
    k, count = int(rng.integers(1, 4)), int(rng.choice([8, 20, 50]))
    y = np.append([0, 1], rng.choice(3, count, p=rng.dirichlet([2, 2, 2])))
    X = np.where(rng.random((len(y), k)) < 0.3, y[:, None] % 2, rng.integers(0, 2, (len(y), k)))
    return np.vstack([np.zeros(k), np.ones(k), X[2:]]), y


@pytest.mark.parametrize("missing", ["any", "random"])
@pytest.mark.parametrize("seed", seeds(12))
def test_against_brute_force(seed, missing):
    rng = np.random.default_rng(seed)
    (X, y), s = small_table(rng), rng.choice([0.5, 1, 2])
    for _ in range(seed % 3):
        X[rng.integers(2, len(y)), rng.integers(X.shape[1])] = np.nan
    rows = np.array(list(product([0, 1, np.nan], repeat=X.shape[1])))
    model = NaiveCredalClassifier(s, missing=missing).fit(X, y)
    kept = model.predict_set(rows)
    odds = np.array([brute_force(X, y, row, s, missing) for row in rows])
    # The grid comes within 1e-9 of a minimum at an end, and within 1e-3 of any other.
    clear = (odds < 1 + 1e-9) | (odds > 1 + 1e-3)
    assert (kept == (odds < 1 + 1e-9))[clear].all() and clear.mean() > 0.9
    assert kept[np.arange(len(rows)), model.predict_proba(rows).argmax(-1)].all()


@pytest.mark.parametrize("seed", seeds(10))
def test_a_missing_value_is_each_category_in_turn(seed):
    """With two classes, a class is kept exactly if some completion keeps it."""
    rng = np.random.default_rng(seed)
    y = (rng.random(150) < 0.12).astype(int)
    X = np.stack([rng.choice(5, 150, p=rng.dirichlet(np.full(5, 6))) for _ in range(3)], 1)
    X[:5] = np.arange(5)[:, None]  # so that every value is a category
    rows = np.array(list(product(range(5), repeat=3)))
    for s in 0.5, 2, 5, 10:
        model = NaiveCredalClassifier(s).fit(X, y)
        whole = model.predict_set(rows).reshape(5, 5, 5, 2)
        holes = model.predict_set([[a, None, None] for a in range(5)])
        assert (holes == whole.any((1, 2))).all()
        holes = model.predict_set([[None, a, b] for a, b in np.ndindex(5, 5)])
        assert (holes == whole.any(0).reshape(-1, 2)).all()


def test_the_worst_category_changes_with_the_prior():
    starts, best = dominance._upper_envelope(np.array([6, 1, 0, 0]), np.array([12, 4, 2, 9]), 2)
    assert (starts.tolist(), best.tolist()) == ([0, 1.2], [0, 2])


@pytest.mark.parametrize("missing", ["any", "random"])
@pytest.mark.parametrize("seed", seeds(5))
def test_floats_agree_with_exact_arithmetic(seed, missing, monkeypatch):
    X, y = small_table(rng := np.random.default_rng(seed))
    X[2:][rng.random(X[2:].shape) < 0.05] = np.nan
    model = NaiveCredalClassifier(missing=missing).fit(X, y)
    kept = model.predict_set(X)
    monkeypatch.setattr(dominance, "MARGIN_ATOL", 1e9)
    assert (model.predict_set(X) == kept).all()


def test_a_tie_keeps_both_classes():
    """With one feature the test is `3 > 2 + s`."""
    X, y = [["a"]] * 5 + [["b"]] * 11, [0] * 3 + [1] * 6 + [0] * 7
    for s, kept in (1, True), (1 - 1e-14, False), (1 + 1e-14, True):
        assert NaiveCredalClassifier(s).fit(X, y).predict_set([["a"]]).tolist() == [[True, kept]]


def test_the_exact_test_finds_a_dip_between_two_good_ends():
    """The margin has the sign of `a**2 (9 + t) - t**2 (n + s - t)`, with `n = a = 4`."""
    rival, own, verdicts = (4, (4, 4), (4, 4)), (9, (0, 0), (9, 9)), []
    for s in np.arange(60, 100) * Fraction(1, 10):
        t = float(s) * GRID
        margins = 16 * (9 + t) - t**2 * (4 + float(s) - t)
        verdicts.append((margins[[0, -1]].min() > 0, margins.min() > 0))
        assert dominance._has_margin_exactly(rival, own, s) == verdicts[-1][1]
    assert {(True, True), (True, False)} <= set(verdicts)


def test_the_point_prediction_is_naive_bayes():
    X, y = small_table(np.random.default_rng(3))
    prior = (np.bincount(y) + 1) / (len(y) + 3)
    peer = CategoricalNB(alpha=0.5, class_prior=prior).fit(X, y)
    np.testing.assert_allclose(
        NaiveCredalClassifier(3).fit(X, y).predict_proba(X), peer.predict_proba(X)
    )


def test_every_form_of_table_gives_the_same_sets():
    X, y = small_table(np.random.default_rng(4))
    X = np.hstack([X, X[:, :1]])
    X[5, 0] = X[6, -1] = np.nan
    expected, labels = NaiveCredalClassifier().fit(X, y).predict_set(X), np.array(list("abc"))[y]
    frame = pd.DataFrame(X).rename(columns=str)
    words = frame.assign(**{"0": frame["0"].map({0: "no", 1: "yes"})})
    forms = frame.astype("Int64"), words, words.astype("category"), words.convert_dtypes()
    for table in *forms, words.to_numpy().tolist(), np.where(np.isnan(X), None, X), X.astype("f4"):
        model = pickle.loads(pickle.dumps(NaiveCredalClassifier().fit(table, labels)))
        assert (model.predict_set(table) == expected).all()
    assert not expected.all()


@pytest.mark.parametrize("missing", ["any", "random"])
def test_unseen_values_empty_columns_and_one_class(missing):
    model = NaiveCredalClassifier(missing=missing).fit([["a"], ["b"]] * 9, [0, 1] * 9)
    assert model.predict_set([["a"], ["new"]]).tolist() == [[True, False], [True, True]]
    model.fit([["a", None], ["b", None]] * 9, [0, 1] * 9)
    assert model.predict_set([["a", None]]).tolist() == [[True, missing == "any"]]
    assert model.fit([["a"]], [7]).predict_set([["a"], ["b"]]).all()


@pytest.mark.parametrize("kind", ["i1", "i8", "u8"])
def test_whole_numbers_are_labels_like_any_other(kind):
    rng = np.random.default_rng(0)
    X = rng.choice([-128, 0, 3, 127], (600, 2)).astype(kind)
    y, rows = (X[:, 0] == 3) ^ (rng.random(600) < 0.2), np.vstack([X, X[:9] // 2])
    words = NaiveCredalClassifier().fit(X.astype(str), y).predict_set(rows.astype(str))
    assert (NaiveCredalClassifier().fit(X, y).predict_set(rows) == words).all()


def test_bad_parameters():
    for bad in {"s": 0}, {"s": np.nan}, {"s": "1"}, {"missing": "drop"}:
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            NaiveCredalClassifier(**bad).fit([[0], [1]], [0, 1])
