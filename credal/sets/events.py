"""Sets that are given by lower probabilities on events."""

from credal.representations import families
from credal.sets.base import CredalSet


class LowerProbability(CredalSet):
    """`{p : P(A) >= lower[A] for each listed event A}`.

    `is_two_monotone` and `moebius` are about the lower probability `L` as it was given, in which an
    event that was not listed has its natural extension.

    Examples:
        >>> from credal import CredalSet
        >>> CredalSet.from_lower_probability({frozenset("a"): 0.25}, space=["a", "b"])
        <CredalSet: lower probability on 2 outcomes>
    """

    holds = "EventBounds"
    representation: "families.lower_probability.EventBounds"

    def is_two_monotone(self) -> bool:
        """Whether `L(A | B) + L(A & B) >= L(A) + L(B)` for all events.

        Returns:
            Whether that holds, to within rounding.

        Examples:
            >>> from credal import CredalSet
            >>> said = {frozenset("a"): 0.25, frozenset("b"): 0.5}
            >>> CredalSet.from_lower_probability(said).is_two_monotone()
            True
        """
        return self.representation.is_two_monotone()
