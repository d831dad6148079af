"""The agenda and the repairs on generated columns and in parts, against the listed space."""

import pytest

from tests.assessments.checking.test_agenda import assert_agenda
from tests.column_generation.test_against_listing import Model, method  # noqa: F401
from tests.support import seeds


@pytest.mark.slow
@pytest.mark.usefixtures("method")
@pytest.mark.parametrize("seed", seeds(8))
def test_the_agenda_and_the_repairs(seed):
    model = Model(seed, noise=0.1, experts=3)

    def loses(indices):
        return not model.listed.take(indices).avoids_partial_loss(exact=True)

    assert_agenda(model.large, model.large.check(), loses)
    for how in "widen", "drop", "move":
        repair = model.large.repair(how)
        assert model.listed.replace(repair).avoids_partial_loss() and not repair.unexamined
