"""How good set-valued predictions are."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from credal.common.checks import refuse
from credal.ml.labels import UNKNOWN, column_labels, true_columns
from credal.spaces.alignment import untensored
from credal_solvers.arithmetic.rationals import Array


def scores(mask: Any, y: Any, *, classes: Any = None) -> dict[str, float]:
    """Five means over the rows, where `k` is the number of classes that a row keeps.

    `coverage` is how often the true class is kept, `size` the mean of `k`, and `determinacy` how
    often `k` is 1. The utility-discounted accuracies (Zaffalon, Corani and Maua 2012) pay nothing
    for a miss. For a hit, `u65` pays `1.6 / k - 0.6 / k**2`, and `u80` pays `2.2 / k - 1.2 / k**2`.

    Args:
        mask: Booleans of shape `(rows, classes)`, as `predict_set` gives them.
        y: Each row's true class: its label if the columns have labels, and else its column's index.
        classes: The columns' labels, such as `model.classes_`. By default those of a data frame.
            A label that is not among them is a miss.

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
    columns = true_columns(mask, kept.shape, y, column_labels(mask, kept.shape, classes), "mask")
    hits = (kept[np.arange(len(kept)), columns] != 0) & (columns != UNKNOWN)
    sizes = np.count_nonzero(kept, -1)
    k = np.maximum(sizes, 1)
    each = {
        "coverage": hits,
        "size": sizes,
        "determinacy": sizes == 1,
        "u65": hits * (8 * k - 3) / (5 * k**2),
        "u80": hits * (11 * k - 6) / (5 * k**2),
    }
    return {name: float(values.mean()) for name, values in each.items()}


def scorer(estimator: Any, X: Any, y: Any) -> dict[str, float]:
    """The `scores` of a fitted classifier, in the form that scikit-learn takes as `scoring=`.

    Args:
        estimator: One with `predict_set`, or a pipeline or a fitted search that ends in one.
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
    final, inputs = _final_step(estimator, X)
    return scores(final.predict_set(inputs), np.ravel(y), classes=final.classes_)


def predict_set(estimator: Any, X: Any) -> Array:
    """`predict_set` through pipelines and searches, which scikit-learn does not pass it through.

    Args:
        estimator: As for `scorer`.
        X: The inputs.

    Returns:
        A mask with a row for each input, and a column for each of `estimator.classes_`.

    Examples:
        >>> from sklearn.pipeline import make_pipeline
        >>> from sklearn.preprocessing import Binarizer
        >>> from credal import ml
        >>> steps = make_pipeline(Binarizer(), ml.NaiveCredalClassifier())
        >>> ml.predict_set(steps.fit([[-1], [1]] * 5, ["loss", "win"] * 5), [[7]])
        array([[False,  True]])
    """
    final, inputs = _final_step(estimator, X)
    return final.predict_set(inputs)


def _final_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The classifier that gives sets, and the inputs as they reach it."""
    if hasattr(estimator, "predict_set"):
        return estimator, X
    if isinstance(estimator, Pipeline):
        inputs = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _final_step(estimator[-1], inputs)
    if hasattr(estimator, "best_estimator_"):
        return _final_step(estimator.best_estimator_, X)
    raise TypeError(
        f"{type(estimator).__name__} has no predict_set: give a CredalClassifier or a "
        "NaiveCredalClassifier, or a pipeline or a refitted search that ends in one"
    )
