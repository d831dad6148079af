"""Under independence, rounding is settled as it is when nothing is assumed."""

import numpy as np
import pytest

from credal import Assessments, ImpossibleEvidenceError, P, Space

SPACE = Space.product(a=["yes", "no"], b=["yes", "no"])
A, B = SPACE["a"].event(), SPACE["b"].event()
ONE = 0.7 + 0.2 + 0.1  # the float just below one


@pytest.mark.parametrize(
    ("said", "truth"),
    [
        ([P(A) >= ONE], (0, 0)),
        ([P(A) <= ONE], (0, 1)),
        ([P(~A) >= ONE], (1, 1)),
        ([P(A) >= np.nextafter(0.999999997, 0)], (0, 3e-9)),
        ([P(A) >= np.float32(0.1), P(~A) >= np.float32(0.9)], (0.9, 0.9)),
        ([P(A) >= 1 - 1e-12], (0, 1e-12)),
        ([P(A) >= 1 - 1e-12 / 3, P(~A).between(1e-12 / 3, 1e-12 / 3)], (1e-12 / 3, 1e-12 / 3)),
    ],
)
def test_an_event_on_its_own_has_the_same_bounds_either_way(said, truth):
    beliefs = Assessments(SPACE, [*said, P(B) >= 0.5])
    for model in beliefs.credal_set(), beliefs.independent():
        assert tuple(model.bounds(~A)) == pytest.approx(truth, rel=1e-9, abs=0)


def test_rounding_makes_no_evidence_possible_in_a_row_of_a_child():
    network = Assessments(SPACE, [P(B, given=A) >= ONE]).independent()
    with pytest.raises(ImpossibleEvidenceError):
        network.condition(A & ~B)
