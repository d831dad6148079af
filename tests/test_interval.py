"""An `Interval` under NumPy's functions, and as a labelled table."""

import operator
import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import special

from credal import CredalNetwork, CredalSet, Interval, Space
from credal.common.monotone import KNOWN

UFUNCS = [getattr(np, name, None) or getattr(special, name) for name in sorted(KNOWN)]
ENDS = [(-3, -2), (-2, 3), (-0.5, 0.25), (0.125, 0.75), (1.5, 4), (0, 2), (-2, 0), (0.5, 0.5)]


def test_the_ends_lie_on_a_new_first_axis():
    assert np.asarray(Interval(1.0, 2.0)).tolist() == [1, 2]
    assert np.asarray(Interval(np.zeros(3), 1)).tolist() == [[0, 0, 0], [1, 1, 1]]
    assert np.asarray(Interval(Fraction(1, 4), Fraction(1, 2)), float).tolist() == [0.25, 0.5]


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_a_function_gives_its_range_on_a_fine_grid_or_refuses(ufunc):
    def calls():
        if ufunc.nin == 1:
            yield ufunc
        for number in (-3, -2, -0.5, 0.5, 2, 3) * (ufunc.nin == 2):
            yield lambda x, number=number: ufunc(x, number)
            yield lambda x, number=number: ufunc(number, x)

    answered = 0
    for call in calls():
        for low, high in ENDS:
            grid = np.linspace(low, high, 961)
            grid[abs(grid) < 1e-12] = -0.0 if high == 0 else 0.0
            with np.errstate(all="ignore"):
                values = call(grid)
            if not np.isfinite(values[1:-1]).all() or np.isnan(values).any():
                if low < high or np.isnan(values).any():
                    with pytest.raises(ValueError):
                        call(Interval(low, high))
                continue
            found = call(Interval(low, high))
            assert type(found) is Interval and type(found.lower) is float
            np.testing.assert_allclose(found, [values.min(), values.max()], 1e-12, 1e-15)
            answered += 1
    assert answered


def test_a_batch_may_rise_in_some_entries_and_fall_in_others():
    found = np.array([2, -2]) * Interval(np.array([1.0, 1]), np.array([3.0, 3]))
    assert found == Interval(np.array([2, -6]), np.array([6, -2]))


def test_arithmetic_keeps_fractions():
    chance = Interval(Fraction(1, 3), Fraction(3, 4))
    assert tuple(1 / chance - 1) == (Fraction(1, 3), 2)
    assert type((1 - chance).lower) is Fraction
    assert 1 / Interval(Fraction(0), Fraction(1, 2)) == Interval(2, np.inf)
    np.testing.assert_allclose(np.log(chance), np.log([1 / 3, 3 / 4]))


@pytest.mark.parametrize(
    "call",
    [
        np.sin,
        np.sum,
        special.entr,
        lambda x: x - x,
        lambda x: x / (1 - x),
        lambda x: np.less(x, 1),
        lambda x: np.exp(x, out=np.zeros(2)),
        lambda x: operator.iadd(np.zeros(2), x),
        lambda x: pd.Series([1, 2]) * x,
        lambda x: x * 1j,
        lambda x: CredalSet.vacuous(2).lower(x),
        lambda x: CredalSet.precise(x),
        lambda x: CredalSet.contamination([0.5, 0.5], x),
    ],
)
def test_what_could_mislead_is_refused(call):
    with pytest.raises(TypeError):
        call(Interval(0.25, 0.75))


def test_pandas_ends_keep_their_labels_and_must_agree():
    low = pd.Series({"a": 1.0, "b": 2.0})
    assert (-Interval(low, 2 * low)).to_frame().loc["b"].tolist() == [-4, -2]
    with pytest.raises(ValueError, match="same labels"):
        np.asarray(Interval(low, low[::-1]))


def test_a_frame_has_the_labels_of_the_batch_and_the_outcomes():
    centres = pd.DataFrame([[0.5, 0.5], [0.25, 0.75]], ["z", "y"], ["win", "lose"])
    m = CredalSet.contamination(centres, 0.2)
    frame = pickle.loads(pickle.dumps(100 * m.bounds())).to_frame()
    assert frame.index.tolist() == [("z", "win"), ("z", "lose"), ("y", "win"), ("y", "lose")]
    assert frame.loc["y", "lose"].tolist() == pytest.approx([60, 80])
    assert m.bounds({"win"}).to_frame()["lower"].to_dict() == pytest.approx({"z": 0.4, "y": 0.2})
    assert m[0].bounds(centres[::-1]).to_frame().index.tolist() == ["y", "z"]
    assert m[:1].bounds(np.eye(2)).to_frame().index.tolist() == [0, 1]
    assert m[0].bounds({"win"}).to_frame().shape == (1, 2)


def test_a_frame_has_a_level_for_each_variable():
    space = Space.product(sky=["wet", "dry"], late=2)
    some = space.where((space["sky"] == "wet") | (space["late"] == 0))
    frame = CredalSet.precise(["1/2", "1/3", "1/6"], space=some, exact=True).bounds().to_frame()
    assert frame.index.names == ["sky", "late"]
    assert frame["upper"].to_dict() == {
        ("wet", 0): Fraction(1, 2),
        ("wet", 1): Fraction(1, 3),
        ("dry", 0): Fraction(1, 6),
    }
    net = CredalNetwork.from_data({"coin": ["h", "h", "t"]}, s=1)
    assert net.bounds().to_frame().loc["t"].tolist() == [0.25, 0.5]
