"""The time that a search may take, and what is said if it ends without an answer."""

import math

from credal.errors import UnresolvedError
from credal.interval import Interval
from credal_solvers.runtime.deadline import Deadline

# The seconds for a search that no caller limits, such as that for a verdict.
PATIENCE = 600.0
# Why a search stops when most of its time is left.
OUT_OF_REACH = (
    "more time would not help, as happens when a comparison adds many numbers with many digits: "
    "round them"
)


class Patience(Deadline):
    """A deadline, by default after `PATIENCE` seconds, that words the error of a failed search."""

    def __init__(self, seconds: float | None = None) -> None:
        self._seconds = PATIENCE if seconds is None else seconds
        super().__init__(self._seconds)
        self._halfway = Deadline(self._seconds / 2)

    def unsettled(self, question: str) -> UnresolvedError:
        """The error for a search that has no partial answer to give."""
        words = (
            f"could not settle {question}; {OUT_OF_REACH}"
            if self._halfway.left
            else f"a search of up to {self._seconds:g} seconds did not settle {question}"
        )
        return UnresolvedError(words, Interval(-math.inf, math.inf))

    def unresolved(self, enclosure: Interval, advise: bool = False) -> UnresolvedError:
        """The error for a search that has only enclosed its answer.

        It should `advise` only a caller who can pass `seconds=` or call `enclose` instead.
        """
        known = f"the answer is only known to lie in {enclosure}"
        if self._halfway.left:
            words, advice = f"{known}; {OUT_OF_REACH}", ", or use enclose"
        else:
            words = f"after {self._seconds:g} seconds {known}"
            advice = ": allow more seconds=, or use enclose"
        return UnresolvedError(words + advice if advise else words, enclosure)
