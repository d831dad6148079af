"""How good set-valued predictions are."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from credal.common.checks import refuse
from credal.spaces.alignment import untensored
from credal_solvers.arithmetic.rationals import Array


def scores(mask: Any, y: Any) -> dict[str, float]:
    """Five means over the rows, where `k` is the number of classes that a row keeps.

    `coverage` is how often the true class is kept, `size` the mean of `k`, and `determinacy` how
    often `k` is 1. The utility-discounted accuracies (Zaffalon, Corani and Maua 2012) pay nothing
    for a miss. For a hit, `u65` pays `1.6 / k - 0.6 / k**2`, and `u80` pays `2.2 / k - 1.2 / k**2`.

    Args:
        mask: Booleans of shape `(rows, classes)`, as `predict_set` gives them.
        y: Each row's true class, as the index of its column.

    Returns:
        The five scores by name.

    Examples:
        >>> from credal import ml
        >>> ml.scores([[True, False], [True, True]], [1, 1])
        {'coverage': 0.5, 'size': 1.5, 'determinacy': 0.5, 'u65': 0.325, 'u80': 0.4}
    """
    kept = np.asarray(untensored(mask))
    if kept.ndim != 2 or not kept.size:
        raise ValueError(
            f"mask must have shape (rows, classes), and some of each, not {kept.shape}"
        )
    refuse((kept != 0) & (kept != 1), "mask is neither True nor False", kept)
    return _means(np.count_nonzero(kept, -1), at_true_class(kept, y, "mask") != 0)


def scorer(estimator: Any, X: Any, y: Any) -> dict[str, float]:
    """The `scores` of a fitted classifier, in the form that scikit-learn takes as `scoring=`.

    Args:
        estimator: One with `predict_set`, or a pipeline that ends in one.
        X: The inputs.
        y: Their true labels. One that the classifier has never seen is a miss.

    Returns:
        The five scores by name.

    Examples:
        >>> from sklearn.model_selection import cross_validate
        >>> from credal import ml
        >>> X, y = [["red"], ["green"]] * 10, ["stop", "go"] * 10
        >>> cross_validate(ml.NaiveCredalClassifier(), X, y, scoring=ml.scorer)["test_u65"]
        array([1., 1., 1., 1., 1.])
    """
    while isinstance(estimator, Pipeline):
        X, estimator = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
    kept, truth = estimator.predict_set(X), np.reshape(np.asarray(y), (-1, 1))
    if len(truth) != len(kept):
        raise ValueError(f"y has {len(truth):,} labels, but X has {len(kept):,} rows")
    return _means(kept.sum(-1), (kept & (truth == estimator.classes_)).any(-1))


def at_true_class(table: Array, y: Any, name: str) -> Array:
    """Each row's entry in the column that a caller's `y` gives."""
    columns, (count, n) = np.asarray(untensored(y)), table.shape
    if columns.shape != (count,):
        raise ValueError(f"y has shape {columns.shape}, but {name} has {count:,} rows")
    advice = "for labels, give np.searchsorted(classes_, y)"
    if columns.dtype.kind not in "biuf":
        raise TypeError(f"y must hold indices of classes, not {columns.dtype}: {advice}")
    if (bad := ~np.isin(columns, np.arange(n))).any():
        raise ValueError(f"y must hold indices from 0 to {n - 1}, not {columns[bad][0]}: {advice}")
    return table[np.arange(count), columns.astype(np.intp)]


def _means(sizes: Array, hits: Array) -> dict[str, float]:
    k = np.maximum(sizes, 1)
    each = {
        "coverage": hits,
        "size": sizes,
        "determinacy": sizes == 1,
        "u65": hits * (8 * k - 3) / (5 * k**2),
        "u80": hits * (11 * k - 6) / (5 * k**2),
    }
    return {name: float(values.mean()) for name, values in each.items()}
