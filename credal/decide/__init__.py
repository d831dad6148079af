"""The acts that are optimal under a set of distributions, by seven criteria, and the best mixture.

Every criterion returns all optimal acts. Ties are those of the numbers as typed, and an act is
dominated only strictly. Troffaes (2007), "Decision making under uncertainty using imprecise
probabilities", compares most of the criteria.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from credal.decide import admissible, dominance, mixtures, scores
from credal.decide.choice import Choice
from credal.decide.mixtures import MixedAct
from credal.junction_tree.cache import as_expressions
from credal.representations.base import Representation
from credal.representations.batches import in_chunks, to_scalar
from credal.sets.base import CredalSet
from credal.sets.labelled import INEXACT
from credal.sets.unlisted import UnlistedCredalSet
from credal.spaces.inputs import intended
from credal_solvers.arithmetic.rationals import Array, numbers
from credal_solvers.runtime.parallel import Workers

__all__ = [
    "MixedAct",
    "best_mixture",
    "e_admissible",
    "gamma_maximax",
    "gamma_maximin",
    "hurwicz",
    "interval_dominance",
    "maximal",
    "minimax_regret",
]


def gamma_maximin(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """Gamma-maximin: the acts `f` of greatest `lower(f)` (Gilboa and Schmeidler 1989).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.gamma_maximin(coin, bets)
        array([4])
    """
    return hurwicz(credal_set, acts, 0, mask=mask, workers=workers)


def gamma_maximax(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """Gamma-maximax: the acts `f` of greatest `upper(f)` (Satia and Lave 1973).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.gamma_maximax(coin, bets)
        array([1])
    """
    return hurwicz(credal_set, acts, 1, mask=mask, workers=workers)


def hurwicz(
    credal_set: CredalSet,
    acts: Any = None,
    optimism: Any = 0.5,
    *,
    mask: bool = False,
    workers: Workers = None,
) -> Array:
    """The acts `f` of greatest `optimism * upper(f) + (1 - optimism) * lower(f)` (Hurwicz 1951).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        optimism: From 0, which is Gamma-maximin, to 1, which is Gamma-maximax.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.hurwicz(coin, bets, optimism=0.5)
        array([2])
    """
    weight = numbers(optimism, "optimism", exact=True)
    if weight.ndim or not 0 <= weight <= 1:
        raise ValueError(f"optimism must be one number between 0 and 1, not {optimism!r}")
    return _decide(partial(scores.hurwicz, optimism=weight.item()), credal_set, acts, mask, workers)


def minimax_regret(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """Minimax regret: the acts `f` of least `max_g upper(g - f)` over the acts `g` (Savage 1951).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.minimax_regret(coin, bets)
        array([4])
    """
    return _decide(scores.minimax_regret, credal_set, acts, mask, workers)


def interval_dominance(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """Interval dominance: the acts `f` for which no act `g` has `lower(g) > upper(f)`.

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.interval_dominance(coin, bets)
        array([0, 1, 2, 4, 5])
    """
    return _decide(scores.interval_dominance, credal_set, acts, mask, workers)


def maximal(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """Maximality: the acts `f` for which no act `g` has `lower(g - f) > 0` (Walley 1991).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.maximal(coin, bets)
        array([0, 1, 2, 4])
    """
    return _decide(dominance.maximal, credal_set, acts, mask, workers)


def e_admissible(
    credal_set: CredalSet, acts: Any = None, *, mask: bool = False, workers: Workers = None
) -> Array:
    """E-admissibility: the acts of greatest expectation under some member of the set (Levi 1974).

    The member need not be an extreme point.

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0, which makes the criterion a set-valued classifier.
        mask: Whether to return booleans of shape `(..., acts)`. A batch of sets needs it.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The sorted indices of the optimal acts, or their mask.

    Examples:
        >>> from credal import CredalSet, decide
        >>> coin = CredalSet.from_intervals([0.28, 0.3], [0.7, 0.72])
        >>> bets = [[4, 0], [0, 4], [3, 2], [0.5, 3], [2.35, 2.35], [4.1, -0.3]]
        >>> decide.e_admissible(coin, bets)
        array([0, 1, 2])
    """
    return _decide(admissible.e_admissible, credal_set, acts, mask, workers)


def best_mixture(
    credal_set: CredalSet, acts: Any = None, *, exact: bool | None = None, workers: Workers = None
) -> MixedAct:
    """Gamma-maximin over lotteries: the weights `w` with the greatest `lower(w @ acts)`.

    A lottery can hedge, and so be worth more than every act (Raiffa 1961).

    Args:
        credal_set: One set, or a batch.
        acts: Utilities, with a row for each act. None is one act for each outcome, worth 1 if it
            occurs and else 0.
        exact: Whether to answer in `Fraction`s. By default, as the set was built.
        workers: A number of threads or an executor. By default large batches use every core.

    Returns:
        The `weights`, of shape `(..., acts)`, and their `value`. If several mixtures are best,
            it is one of them.

    Examples:
        Ellsberg's urn, and bets on black and on yellow:

        >>> from credal import CredalSet, decide
        >>> urn = CredalSet.from_intervals(["1/3", 0, 0], ["1/3", 1, 1], exact=True)
        >>> decide.best_mixture(urn, [[0, 1, 0], [0, 0, 1]]).value
        Fraction(1, 3)
    """
    sets = _checked(credal_set)
    exact = sets.exact if exact is None else exact
    if exact and not sets.rational:
        raise ValueError(INEXACT)
    if (expressions := _unlisted(sets, acts)) is not None:
        (weights,), (value,) = mixtures.best_mixture_of_expressions(sets, expressions, exact)
        return MixedAct(weights, to_scalar(np.asarray(value)))
    sets, table = _listed(sets, np.eye(len(sets.space)) if acts is None else acts, exact)
    job, k = partial(mixtures.best_mixtures, table), len(table)
    weights, values = in_chunks(job, sets.representation, workers=workers, width=k * k)
    return MixedAct(weights, to_scalar(values))


def _checked(sets: CredalSet) -> CredalSet:
    if not isinstance(sets, CredalSet):
        raise TypeError(f"credal_set must be a CredalSet, not {type(sets).__name__}")
    return sets


def _listed(sets: CredalSet, acts: Any, exact: bool) -> tuple[CredalSet, Array]:
    """A set whose outcomes are listed, and a caller's acts as a table on them."""
    sets, acts = sets.listing(acts)
    table = intended(sets.space.gamble(acts, exact, "acts"), acts)
    if table.ndim != 2 or not len(table):
        raise ValueError(f"acts must have one act a row, and at least one, not shape {table.shape}")
    return sets, table


def _unlisted(sets: CredalSet, acts: Any) -> list[Any] | None:
    """The acts as expressions, if they are for a model that should not list their outcomes."""
    if not isinstance(sets, UnlistedCredalSet):
        return None
    if (found := as_expressions(sets.space, acts)) is None or found.ndim != 1:
        return None
    return found.tolist()


def _decide(
    criterion: Callable[[Choice], Array], sets: CredalSet, acts: Any, mask: bool, workers: Workers
) -> Array:
    """Check the arguments, and apply a criterion to each chunk of the batch."""
    if _checked(sets).shape and not mask:
        raise ValueError(
            f"a batch of sets, here of shape {sets.shape}, needs mask=True, since its sets may "
            "have different numbers of optimal acts"
        )
    if acts is not None:
        sets, acts = _listed(sets, acts, sets.exact)
        acts, copies = _distinct(acts)
    job = partial(_optimal, criterion, acts)
    (optimal,) = in_chunks(
        job, sets.representation, workers=workers, width=0 if acts is None else 2 * len(acts)
    )
    if acts is not None and len(acts) < len(copies):
        optimal = optimal[..., copies]
    return optimal if mask else np.flatnonzero(optimal)


def _distinct(acts: Array) -> tuple[Array, Array]:
    """The distinct acts, and the index among them of each original act.

    Copies of an act tie with each other, and a tie takes slow exact arithmetic to confirm.
    """
    keys = map(tuple if acts.dtype == object else np.ndarray.tobytes, acts)
    places: dict[Any, int] = {}
    copies = np.array([places.setdefault(key, len(places)) for key in keys])
    return acts[np.unique(copies, return_index=True)[1]], copies


def _optimal(
    criterion: Callable[[Choice], Array], acts: Array | None, sets: Representation, workers: Workers
) -> tuple[Array]:
    """The mask of optimal acts for one chunk of sets. A lone act is always optimal."""
    choice = Choice(sets, acts, workers)
    count, options = choice.shape
    return (criterion(choice) if count and options > 1 else np.ones(choice.shape, bool),)
