"""Data frames, labels, rare classes, searches, and the warnings that explain a vacuous answer."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from credal import ml


@pytest.fixture
def iris():
    X, y = datasets.load_iris(return_X_y=True, as_frame=True)
    X = X.sample(frac=1, random_state=0)
    return X, y.map(dict(enumerate(["setosa", "versicolor", "virginica"])))[X.index]


@pytest.mark.parametrize("coverage", ["0.9", "2/3"])
def test_by_class_the_guarantee_holds_exactly_for_each_class(coverage):
    rng, level = np.random.default_rng(0), Fraction(coverage)
    p, y = rng.dirichlet([9, 1, 1], 90), np.repeat([0, 1, 2], [65, 14, 11])
    hits = np.zeros(3, int)
    for new in range(90):
        fitted = ml.calibrate(np.delete(p, new, 0), np.delete(y, new), float(level), by_class=True)
        hits[y[new]] += fitted.predict_set(p[new])[y[new]]
    for hit, count in zip(hits.tolist(), [65, 14, 11], strict=True):
        assert level * count <= hit < level * count + 1
    sets = fitted.predict_credal(p)
    assert ((sets.upper() == 1) == (p >= fitted.threshold)).all() and sets.contains(p).all()


def test_a_class_with_too_few_rows_is_always_kept():
    p, y = [[0.9, 0.1, 0]] * 19 + [[0.2, 0.8, 0]] * 19, ["ok"] * 19 + ["late"] * 19
    with pytest.warns(UserWarning, match="'fraud'.* 19 rows .* are 0, so every row keeps 'fraud'"):
        fitted = ml.calibrate(p, y, by_class=True, classes=["ok", "late", "fraud"])
    assert fitted.threshold == (0.9, 0.8, 0)
    assert fitted.predict_set([1, 0, 0]).tolist() == [True, False, True]


def test_a_split_that_leaves_one_class_to_train_on():
    X, y = np.arange(80.0)[:, None], np.arange(80) == 0
    with pytest.warns(UserWarning, match="gave 0 to the true class in 1 of 20 rows"):
        models = [ml.CredalClassifier(LogisticRegression(), random_state=k) for k in range(12)]
        assert any(model.fit(X, y).predict_set(X).all() for model in models)


def test_frames_are_aligned_by_label():
    p = pd.DataFrame({3: [0.9, 0.3, 0.6, 0.2], 1: [0.1, 0.7, 0.4, 0.8]}, list("abcd"))
    y = pd.Series({"d": 1, "c": 1, "b": 1, "a": 3})
    fitted = ml.calibrate(p, y, 0.8)
    assert fitted.threshold == 0.4
    assert fitted.predict_set(p[[1, 3]]).tolist() == (p >= 0.4).to_numpy().tolist()
    sets = fitted.predict_credal(p[[1, 3]])
    assert list(sets.index) == list("abcd") and sets.upper({3}) == pytest.approx([1, 0.75, 1, 0.5])
    assert fitted.predict_credal(p.loc["b", [1, 3]]).upper({3}) == pytest.approx(0.75)
    assert ml.scores(p >= 0.5, y)["coverage"] == 0.75
    assert ml.calibrate(p.set_axis(["x", "y"], axis=1), [0, 1, 1, 1], 0.8).threshold == 0.4
    with pytest.raises(ValueError, match="lacks the class 1"):
        fitted.predict_set(p.rename(columns={1: 2}))
    with pytest.raises(ValueError, match="in 1 rows, y is none of the classes"):
        ml.calibrate(p, [3, 1, 1, 0], 0.8)
    with pytest.raises(ValueError, match="a label of its own"):
        ml.calibrate(p, y, 0.8, classes=[1, 1])


def test_scores_of_labels():
    mask = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert ml.scores(mask, [1, 2, 7], classes=[1, 2, 3])["coverage"] == 2 / 3


def test_credal_sets_keep_the_index_of_the_inputs(iris):
    X, y = iris
    model = ml.CredalClassifier(GaussianNB(), random_state=0).fit(X, y)
    sets, truth = model.predict_credal(X), pd.get_dummies(y).astype(float)
    assert (sets.upper(truth.sort_index()) == sets.upper(truth.to_numpy())).all()
    assert model.predict_credal(pd.concat([X[:2], X[:2]])).shape == (4,)


def test_searches_inside_and_around_pipelines(iris):
    X, y = iris
    steps = make_pipeline(StandardScaler(), ml.CredalClassifier(GaussianNB(), random_state=0))
    grid = {"credalclassifier__coverage": [0.5, 0.95]}
    search = GridSearchCV(steps, grid, scoring=ml.scorer, refit="u65", cv=2)
    nested = cross_validate(search, X, y, scoring=ml.scorer, cv=2, error_score="raise")
    assert nested["test_coverage"].mean() > 0.9
    scale, final = search.fit(X, y).best_estimator_
    assert (ml.predict_set(search, X) == final.predict_set(scale.transform(X))).all()
    with pytest.raises(TypeError, match="GaussianNB has no predict_set"):
        ml.predict_set(GaussianNB().fit(X, y), X)


def test_precomputed_distances():
    X, y = datasets.make_classification(200, random_state=0)
    found = [
        ml.CredalClassifier(KNeighborsClassifier(25, metric=metric), random_state=0)
        .fit(table[:150, :width], y[:150])
        .predict_set(table[150:, :width])
        for metric, table, width in [("l2", X, 20), ("precomputed", pairwise_distances(X), 150)]
    ]
    assert (found[0] == found[1]).all() and not found[0].all()
    with pytest.raises(ValueError, match="must be a square matrix"):
        ml.CredalClassifier(KNeighborsClassifier(metric="precomputed")).fit(abs(X), y)


def test_features_that_make_the_naive_classifier_vacuous_are_named():
    X, y = pd.DataFrame({"id": range(20), "sky": ["sun", "rain"] * 10, "note": None}), [0, 1] * 10
    with pytest.warns(UserWarning, match="'id' have mostly values that occur once"):
        ml.NaiveCredalClassifier(missing="random").fit(X, y)
    with pytest.warns(UserWarning, match="'note' have no values"):
        ml.NaiveCredalClassifier().fit(X[["sky", "note"]], y)


def test_by_default_gaps_that_depend_on_the_values_drop_no_right_class():
    """Most of the sick who tested positive have no record, so `"random"` rules sickness out."""
    full = [["+"]] * 40 + [["-"]] * 20 + [["+"]] * 20 + [["-"]] * 40
    gaps, y = [[None]] * 38 + full[38:], ["sick"] * 60 + ["well"] * 60
    found = [
        ml.NaiveCredalClassifier(**options).fit(X, y).predict_set([["+"]])[0].tolist()
        for X, options in [(full, {}), (gaps, {}), (gaps, {"missing": "random"})]
    ]
    assert found == [[True, False], [True, True], [False, True]]
