"""Exact checks of validity and coherence, each over every level or hypothesis at once."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from credal.common.wording import listing
from credal.im.prior import Prior
from credal.im.result import with_slack
from credal.im.tables import PRIOR_BATCH, binned_tails, profile
from credal_solvers.arithmetic.rationals import Array
from credal_solvers.arithmetic.tolerances import RTOL
from credal_solvers.runtime.parallel import chunks

# A condition fails only by more than the error of the bounds that it compares.
VERDICT_SLACK = 2 * RTOL


@dataclass(frozen=True, repr=False)
class Verdict:
    """Whether a property holds. It is true or false as `holds` is, and prints its reason.

    Attributes:
        name: The property.
        counterexample: None if it holds. Otherwise the worst failure: `alpha` and
            `error_probability` for validity, or `hypothesis` and the two bounds that are out of
            order for coherence, with `y` for the second condition.

    Examples:
        >>> from credal import im
        >>> model = im.InferentialModel([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6]], grid=["off", "on"])
        >>> verdict = model.strong_validity()
        >>> bool(verdict), verdict.counterexample
        (True, None)
    """

    name: str
    counterexample: dict[str, Any] | None = None

    @property
    def holds(self) -> bool:
        """Whether there is no counterexample."""
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            if isinstance(value, frozenset):
                return f"{{{listing(sorted(value, key=str))}}}"
            return f"{value:.6g}" if isinstance(value, float) else repr(value)

        if self.counterexample is None:
            return f"<{self.name} holds>"
        details = ", ".join(f"{key} = {shown(v)}" for key, v in self.counterexample.items())
        return f"<{self.name} fails: {details}>"


class Joint(NamedTuple):
    """A model and its answers, over the outcomes that are possible."""

    prior: Prior
    interest: Array  # each row's position among the parameter's values
    mass: Array  # (rows, outcomes)
    contours: Array  # (parameter values, outcomes)
    outcomes: list[Any]

    def hypothesis(self, mask: Array) -> frozenset[Any]:
        return frozenset(self.prior.space.labels[at] for at in np.flatnonzero(mask).tolist())


def error_probability(joint: Joint, alpha: Array) -> Array:
    """The prior's upper expectation of `t -> P_t{contour_Y(t) <= alpha}`."""
    levels, place = np.unique(alpha, return_inverse=True)
    rows, contours = len(joint.mass), joint.contours[joint.interest]
    chances = np.empty(len(levels))
    for part in chunks(len(levels), rows, PRIOR_BATCH):
        thresholds = with_slack(levels[part])
        tails = binned_tails(contours, joint.mass, np.arange(rows)[:, None], rows, thresholds)
        chances[part] = joint.prior.upper(profile(tails, joint.interest).T)
    return np.minimum(chances[place], 1).reshape(alpha.shape)


def strong_validity(joint: Joint) -> Verdict:
    """The error probability rises only at values that a contour takes, so these are checked."""
    levels = np.unique(joint.contours)
    chances = error_probability(joint, levels)
    worst = np.argmax(chances - levels)
    failure = {"alpha": float(levels[worst]), "error_probability": float(chances[worst])}
    return Verdict(
        "strong validity", failure if chances[worst] > levels[worst] + VERDICT_SLACK else None
    )


def half_coherence(joint: Joint) -> Verdict:
    """Check only the level sets of `max_y contour_y`.

    A hypothesis that fails still does when it is enlarged to the least such set that holds it.
    """
    levels, masks = _level_sets(joint.contours.max(1))
    upper = joint.prior.upper(masks)
    worst = np.argmax(upper - levels)
    failure = {
        "hypothesis": joint.hypothesis(masks[worst]),
        "prior_upper": float(upper[worst]),
        "bound": float(levels[worst]),
    }
    return Verdict(
        "half-coherence", failure if upper[worst] > levels[worst] + VERDICT_SLACK else None
    )


def second_coherence(joint: Joint) -> Verdict:
    """Search polynomially many hypotheses, among which is the worst of all.

    Growing `A` raises its prior lower probability. It leaves the bound alone while it stays in a
    level set of the other observations' contours, and leaves out the value at which `contour_y`
    is highest outside `A`. So the worst `A` is such a level set, less at most one value.
    """
    widest, failure = VERDICT_SLACK, None
    padded = np.column_stack([joint.contours, np.zeros(len(joint.contours))])
    top = np.partition(padded, -2, axis=1)
    leaders = joint.contours.argmax(1)
    # Any other y leaves the maximum over observations as it is, and half-coherence covers that.
    for y in np.unique(leaders):
        contour = joint.contours[:, y]
        levels, level_sets = _level_sets(np.where(leaders == y, top[:, -2], top[:, -1]))
        room = joint.prior.lower_probability(level_sets) - levels
        for at in np.flatnonzero(room > widest):
            members = np.flatnonzero(level_sets[at])
            masks = np.tile(level_sets[at], (len(members) + 1, 1))
            masks[np.arange(len(members)), members] = False
            lower = joint.prior.lower_probability(masks)
            bound = np.maximum(1 - (contour * ~masks).max(1), levels[at])
            worst = np.argmax(lower - bound)
            if lower[worst] - bound[worst] > widest:
                widest = lower[worst] - bound[worst]
                failure = {
                    "y": joint.outcomes[y],
                    "hypothesis": joint.hypothesis(masks[worst]),
                    "prior_lower": float(lower[worst]),
                    "bound": float(bound[worst]),
                }
    return Verdict("second coherence", failure)


def _level_sets(values: Array) -> tuple[Array, Array]:
    """The distinct values, and for each a mask of the entries that are no higher."""
    levels = np.unique(values)
    return levels, values <= levels[:, None]
