"""Calibration, the conformal classifier, the scores, and scikit-learn's own checks."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate, train_test_split
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from credal import decide, ml
from tests.support import seeds


def predictions(rng, count, votes=0):
    """Probabilities of four classes, perhaps as shares of votes, and labels drawn from them."""
    p = rng.dirichlet(np.full(4, 0.3), count)
    return rng.multinomial(votes, p) / votes if votes else p, rng.multinomial(1, p).argmax(-1)


@pytest.mark.filterwarnings("ignore:.*a coverage of", "ignore:most rows will keep")
@parametrize_with_checks(
    [
        ml.CredalClassifier(LogisticRegression()),
        ml.CredalClassifier(DecisionTreeClassifier(), 0.8, allow_empty=False),
        ml.CredalClassifier(GaussianNB(), by_class=True),
        ml.NaiveCredalClassifier(),
        ml.NaiveCredalClassifier(2, missing="random"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("count", [20, 30, 47])
@pytest.mark.parametrize("coverage", ["0.95", "0.9", "0.7", "2/3"])
@pytest.mark.parametrize("votes", [0, 10])
def test_the_guarantee_holds_exactly_over_exchangeable_rows(count, coverage, votes):
    """Each row is as likely as any other to be the new one, so try them all."""
    (p, y), level = predictions(np.random.default_rng(count), count, votes), Fraction(coverage)
    hits = 0
    for new in range(count):
        fitted = ml.calibrate(np.delete(p, new, 0), np.delete(y, new), float(level))
        hits += int(fitted.predict_set(p[new])[y[new]])
    assert level * count <= hits and (votes or hits < level * count + 1)


@pytest.mark.parametrize("seed", seeds(6))
def test_the_sets_of_classes_follow_from_the_credal_sets(seed):
    rng = np.random.default_rng(seed)
    p, y = predictions(rng, 300, [0, 20][seed % 2])
    p = p.astype(["f8", "f8", "f4"][seed % 3])
    fitted = ml.calibrate(p[:100], y[:100], rng.choice([0.5, 0.8, 0.95]))
    sets, kept = fitted.predict_credal(p), fitted.predict_set(p)
    assert (kept == (p >= fitted.threshold)).all()
    assert (kept == (sets.upper() == 1)).all()
    assert (kept == sets.contains(np.eye(4)[:, None]).T).all()
    assert (fitted.predict_set(p, allow_empty=False) == decide.gamma_maximax(sets, mask=True)).all()
    assert sets.contains(p).all()
    f, covered = rng.normal(size=4), kept[np.arange(300), y]
    low, high = sets.bounds(f)
    assert ((low - 1e-12 <= f[y]) & (f[y] <= high + 1e-12))[covered].all()


def test_too_few_rows_keep_every_class():
    p, y = predictions(np.random.default_rng(0), 19)
    assert ml.calibrate(p, y).threshold == p[np.arange(19), y].min()
    with pytest.warns(UserWarning, match="takes 19 rows to calibrate, and there are 18"):
        fitted = ml.calibrate(p[1:], y[1:])
    assert fitted.predict_set([1, 0, 0, 0]).all()
    assert [*fitted.predict_credal([1, 0, 0, 0]).bounds({3})] == [0, 1]


def test_a_threshold_above_a_rows_rounded_sum():
    row = np.float32([0.5, 0.4999995])
    assert ml.Calibration(1, 2).predict_credal(row).lower({0}) == pytest.approx(0.5, 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["digits", "wine", "breast_cancer"])
def test_coverage_on_real_data(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    found = []
    for seed in range(20):
        train, test, labels, truth = train_test_split(X, y, random_state=seed)
        model = ml.CredalClassifier(LinearDiscriminantAnalysis(), random_state=seed)
        found.append(ml.scores(model.fit(train, labels).predict_set(test), truth))
    table = pd.DataFrame(found)
    assert table["coverage"].mean() >= 0.95 - 2.5 * table["coverage"].sem()
    assert table["size"].mean() < 1.1


def test_pipelines_searches_and_cross_validation():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    y = y.map(dict(enumerate(["setosa", "versicolor", "virginica"])))
    conformal = ml.CredalClassifier(GaussianNB(), random_state=0)
    bins = KBinsDiscretizer(4, encode="ordinal", strategy="uniform")
    for steps in (StandardScaler(), conformal), (bins, ml.NaiveCredalClassifier()), (conformal,):
        found = cross_validate(make_pipeline(*steps), X, y, scoring=ml.scorer, error_score="raise")
        assert found["test_coverage"].mean() > 0.85 and found["test_size"].mean() < 1.5
    search = GridSearchCV(conformal, {"coverage": [0.5, 0.95]}, scoring=ml.scorer, refit="u65")
    best = search.fit(X, y).best_estimator_
    assert best.coverage == 0.95
    assert best.predict_credal(X[:1]).upper({"setosa"}).tolist() == [1]
    assert ml.scorer(best, X, y) == ml.scores(best.predict_set(X), best.classes_.searchsorted(y))


def test_text_goes_straight_to_the_classifier():
    model = ml.CredalClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), random_state=0)
    model.fit(["good film", "bad film"] * 40, [True, False] * 40)
    assert model.predict_set(["good", "bad"]).tolist() == [[False, True], [True, False]]


def test_a_frozen_classifier_calibrates_on_every_row_even_of_a_new_class():
    X, y = datasets.load_iris(return_X_y=True)
    fitted = GaussianNB().fit(X[50::2], y[50::2])
    model = ml.CredalClassifier(FrozenEstimator(fitted), 0.9).fit(X[49::2], y[49::2])
    p = np.pad(fitted.predict_proba(X[49::2]), [(0, 0), (1, 0)])
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.calibration_ == ml.calibrate(p, y[49::2], 0.9, classes=[0, 1, 2])


def test_the_size_of_the_split():
    X, y = datasets.load_iris(return_X_y=True)
    for options, trained in ({}, 112), ({"coverage": 0.98}, 101), ({"calibration_size": 0.5}, 75):
        model = ml.CredalClassifier(GaussianNB(), **options).fit(X, y)
        assert model.estimator_.class_count_.sum() == trained
    with pytest.raises(ValueError, match="calibration_size must be"):
        ml.CredalClassifier(GaussianNB(), calibration_size=150).fit(X, y)
    with pytest.raises(TypeError, match="must have predict_proba"):
        ml.CredalClassifier(LinearSVC()).fit(X, y)


def test_scores():
    mask = [[1, 0, 0], [1, 1, 0], [1, 1, 1], [0, 0, 0], [0, 1, 0]]
    assert ml.scores(mask, [0, 1, 2, 0, 0]) == pytest.approx(
        {
            "coverage": 3 / 5,
            "size": 7 / 5,
            "determinacy": 2 / 5,
            "u65": (1 + 0.65 + 1.6 / 3 - 0.6 / 9) / 5,
            "u80": (1 + 0.8 + 0.6) / 5,
        }
    )


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: ml.scores([[0.3, 0.7]], [1]), "neither True nor False"),
        (lambda: ml.scores([True, False], [1]), r"shape \(rows, classes\)"),
        (lambda: ml.scores([[True, False]], [-1]), "indices from 0 to 1, not -1"),
        (lambda: ml.scores([[True, False]], [0.5]), "indices from 0 to 1"),
        (lambda: ml.scores([[True, False]], ["cat"]), "indices of classes"),
        (lambda: ml.scores([[True, False]], [0, 1]), "mask has 1 rows"),
        (lambda: ml.calibrate([[2, -1]], [0]), "logits"),
        (lambda: ml.calibrate([[2, 1]], [0]), "sum"),
        (lambda: ml.calibrate([[np.nan, 1]], [0]), "probabilities"),
        (lambda: ml.calibrate([0.5, 0.5], [0]), r"shape \(rows, classes\)"),
        (lambda: ml.calibrate([[0.5, 0.5]], [0], 95), "strictly between 0 and 1"),
        (lambda: ml.Calibration(0.1, 3).predict_set([[0.5, 0.5]]), "3 were calibrated"),
    ],
)
def test_bad_input(call, why):
    with pytest.raises((TypeError, ValueError), match=why):
        call()


def test_without_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; from credal import *; import credal.ml"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: credal.ml needs scikit-learn: pip install scikit-learn" in done.stderr
