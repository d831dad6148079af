"""Conformal sets beside MAPIE's, if that is installed, and the naive credal classifier's speed."""

from functools import partial
from importlib.util import find_spec

import numpy as np
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import CategoricalNB

from benchmarks.harness import duration, report, seconds
from credal import ml

SPLITS, COVERAGE = 20, 0.95


def split(X, y, seed):
    """Our mask, MAPIE's, and the truth. Both get the same forest and the same held-out rows."""
    from mapie.classification import SplitConformalClassifier

    known, test, labels, truth = train_test_split(X, y, random_state=seed)
    ours = ml.CredalClassifier(RandomForestClassifier(random_state=seed), COVERAGE)
    ours.set_params(calibration_size=0.25, random_state=seed).fit(known, labels)
    _, held, _, answers = train_test_split(known, labels, test_size=0.25, random_state=seed)
    peer = SplitConformalClassifier(FrozenEstimator(ours.estimator_), COVERAGE)
    return (
        ours.predict_set(test),
        peer.conformalize(held, answers).predict_set(test)[1][..., 0],
        truth,
    )


def conformal(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    runs = [split(X, y, seed) for seed in range(SPLITS)]
    ours, theirs = ([ml.scores(run[k], run[2]) for run in runs] for k in (0, 1))
    coverages = [100 * each["coverage"] for each in ours]
    error = np.std(coverages, ddof=1) / SPLITS**0.5
    report(
        f"{name}, coverage at {COVERAGE:.0%}",
        np.mean(coverages),
        at_least=round(100 * COVERAGE - 2 * error, 2),
        unit="%",
        note=f"standard error {error:.2f}%, and the target allows two",
    )
    size, peer = (np.mean([each["size"] for each in side]) for side in (ours, theirs))
    report(
        f"{name}, size over MAPIE's",
        size / peer,
        at_most=1,
        note=f"credal {size:.3f}, MAPIE {peer:.3f}",
    )


def naive(rng, classes, trained, share_missing, words=False):
    """100,000 rows of 20 features, each with five values."""
    y = rng.integers(classes, size=trained + 100_000)
    cdfs = rng.dirichlet(np.full(5, 5), (classes, 20)).cumsum(-1)[..., :-1]
    X = (rng.random((len(y), 20, 1)) > cdfs[y]).sum(-1)
    peer = partial(CategoricalNB().fit(X[:trained], y[:trained]).predict, X[trained:])
    if words:
        X = np.array(["none", "low", "middle", "high", "all"], object)[X]
    if share_missing:
        X = np.where(rng.random(X.shape) < share_missing, np.nan, X)
    ours = partial(
        ml.NaiveCredalClassifier().fit(X[:trained], y[:trained]).predict_set, X[trained:]
    )
    report(
        f"naive, {classes} classes, {trained:,} seen, {share_missing:.0%} missing"
        + ", text" * words,
        seconds(ours),
        at_most=1,
        unit=" s",
        note=f"{ours().sum(-1).mean():.2f} classes a row; CategoricalNB {duration(seconds(peer))}",
    )


def run():
    rng = np.random.default_rng(0)
    for classes in 2, 10:
        for trained in 300, 100_000:
            for share_missing in 0, 0.05:
                naive(rng, classes, trained, share_missing)
    naive(rng, 5, 5000, 0.01, words=True)
    if not find_spec("mapie"):
        print("  The comparison with MAPIE is skipped: pip install mapie")
        return
    for name in "digits", "wine", "breast_cancer":
        conformal(name)
