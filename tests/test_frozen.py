"""A `Frozen` class behaves as the frozen dataclass that it stands for."""

import pickle

import pytest

from credal.common.frozen import Frozen


class Pair(Frozen):
    left: int
    right: int


class Mixin(Frozen):
    pass


class Triple(Pair, Mixin):
    last: int


def test_fields_are_inherited_and_given_by_position_or_by_name():
    for one in (Triple(1, 2, 3), Triple(1, last=3, right=2)):
        for same in (one, pickle.loads(pickle.dumps(one))):
            assert vars(same) == {"left": 1, "right": 2, "last": 3}
    assert Triple.__match_args__ == ("left", "right", "last")
    assert Pair.__match_args__ == ("left", "right") and Mixin.__match_args__ == ()


@pytest.mark.parametrize(
    ("values", "named"),
    [((1,), {}), ((1, 2, 3), {}), ((1,), {"left": 2}), ((), {"right": 2}), ((1, 2), {"other": 3})],
)
def test_each_field_is_given_once(values, named):
    with pytest.raises(TypeError, match="Pair takes"):
        Pair(*values, **named)


def test_fields_cannot_change():
    pair = Pair(1, 2)
    with pytest.raises(AttributeError, match="assign"):
        pair.left = 3
    with pytest.raises(AttributeError, match="delete"):
        del pair.left
