"""Every picture, given every kind of model, draws it or says why not."""

from functools import cache

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from scipy import stats

from credal import (
    Assessments,
    CredalNetwork,
    CredalSet,
    Interval,
    P,
    Range,
    Space,
    SureLossError,
    im,
    plot,
)
from credal.idm import IDM, BetaPriors
from tests.im.support import PRIORS, normal_fit, normal_sample

matplotlib.use("Agg")

CENTRE = [0.5, 0.3, 0.2]
SET = "simplex intervals pbox"
DEPTH, MANY = Space.product(depth=Range(0, 10)), Space.product({f"x{i}": 2 for i in range(70)})


def ball():
    return CredalSet.contamination(CENTRE, 0.1)


def experts():
    said = {"Ann": [P(DEPTH["depth"] <= 3) == 0.5], "Bo": [P(DEPTH["depth"] <= 2) == 0.9]}
    return Assessments(DEPTH, said)


def network():
    local = {"a": ball(), "b": CredalSet.contamination([[0.2, 0.8], [0.5, 0.5], [1, 0]], 0.1)}
    return CredalNetwork(Space.product(a=3, b=2), local, parents={"b": ["a"]})


def large():
    return Assessments(MANY, [P(MANY["x0"] == 1) >= 0.2])


def table():
    return im.InferentialModel([[0.7, 0.3], [0.4, 0.6], [0.1, 0.9]])


# How to make each model, and the pictures that draw it with no further argument.
MODELS = {
    **{
        kind: (
            lambda make=make: make(np.random.default_rng(0), 3),
            SET + " contour" * (kind == "possibility"),
        )
        for kind, make in PRIORS.items()
    },
    "curved": (lambda: CredalSet.kullback_leibler(CENTRE, 0.05), SET),
    "exact": (lambda: CredalSet.from_possibility(["1", "1/3", "0"], exact=True), SET + " contour"),
    "posterior": (lambda: ball().update([1, 2, 3]), SET),
    "hull": (lambda: ball() | CredalSet.precise([0, 0, 1]), SET),
    "named": (lambda: CredalSet.vacuous(space=["$a", "b", "c"]), "simplex intervals"),
    "four outcomes": (lambda: CredalSet.vacuous(4), "intervals pbox"),
    "product": (lambda: CredalSet.vacuous(space=Space.product(a=2, b=2)), "intervals"),
    "batch": (lambda: CredalSet.contamination([CENTRE] * 2, 0.1), ""),
    "batch of contours": (lambda: CredalSet.from_possibility([[1, 0.5, 0]] * 2), ""),
    "assessments": (lambda: Assessments(3, [P({0}) >= 0.2]), SET),
    "no statements": (lambda: Assessments(3), SET),
    "conflict": (lambda: Assessments(3, [P({0}) >= 0.7, P({1}) >= 0.7]), "simplex"),
    "repair": (lambda: Assessments(3, [P({0}) >= 0.7, P({1}) >= 0.7]).repair(), SET),
    "report": (lambda: Assessments(3, [P({0}) >= 0.2]).check(), ""),
    "continuous": (lambda: experts()["Ann"], "pbox"),
    "continuous conflict": (experts, ""),
    "continuous pool": (lambda: experts().credal_set("hull"), "pbox"),
    "continuous network": (lambda: experts()["Ann"].independent(), "pbox"),
    "large assessments": (large, ""),
    "large set": (lambda: large().credal_set(), ""),
    "large marginal": (lambda: large().credal_set().marginal("x0"), "intervals pbox"),
    "large network": (lambda: large().independent(), ""),
    "network": (network, "intervals"),
    "network marginal": (lambda: network().marginal("a"), SET),
    "network posterior": (lambda: (n := network()).condition(n.space["b"] == 0).marginal("a"), SET),
    "IDM": (lambda: IDM([3, 0, 5]), "simplex intervals"),
    "IDM table": (lambda: IDM([[3, 1], [2, 5]]), "intervals independence"),
    "IDM rows": (lambda: IDM([[3, 1], [2, 5]], by=0), "intervals"),
    "cells": (lambda: IDM([[3, 1], [2, 5]]).independence(), "intervals independence"),
    "row of cells": (lambda: IDM([3, 5]).bounds(), "intervals"),
    "IDM bounds": (lambda: IDM([3, 5]).bounds({0}), "intervals"),
    "sweep": (lambda: IDM([3, 5]).sweep({0}, [1, 2], level=None), "sweep"),
    "test": (lambda: IDM([3, 5]).test({0}, null=0.5), ""),
    "beta priors": (lambda: BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)}), ""),
    "IM": (table, ""),
    "family": (lambda: im.InferentialModel.from_family(stats.poisson, [1, 2]), ""),
    "simulator": (lambda: im.SimulatedModel(normal_fit, normal_sample, [0, 1], draws=9), ""),
    "IM result": (lambda: table().observe([1, 1]), SET + " contour"),
    "IM on a grid": (lambda: im.poisson([2, 3], np.arange(20)), "intervals pbox contour"),
    "binomial": (lambda: im.binomial(0, 5), "contour"),
    "odds ratio": (lambda: im.log_odds_ratio(0, 5, 3, 5), "contour"),
    "normal mean": (lambda: im.normal_mean([1, 2, 4]), "contour"),
    "poisson": (lambda: im.poisson([0, 0]), "contour"),
    "interval": (lambda: Interval(0, 1), "intervals"),
    "intervals of a batch": (
        lambda: CredalSet.contamination([CENTRE] * 2, 0.1).bounds(),
        "intervals",
    ),
    "list of intervals": (lambda: [Interval(0, 1), Interval(2, 3)], "intervals"),
    "enclosure": (lambda: ball().enclose({0}), ""),
    "mapping of sets": (lambda: {"a": ball()}, ""),
    "list of sets": (lambda: [ball(), ball()], ""),
    "numbers": (lambda: CENTRE, ""),
    "array": (lambda: np.eye(3), ""),
    "frame": (lambda: pd.DataFrame(np.eye(3)), ""),
    "space": (lambda: Space(3), ""),
    "text": (lambda: "sheet.csv", ""),
    "nothing": (lambda: None, ""),
}
# A refusal says what the picture needs, or what to do instead.
REASONS = (
    r"^plot\.\w+ draws|^a triangle shows|so give the|^give the statistic|cannot be listed: take"
    r"|must be an Interval|two axes|two-way|^sure loss"
)


@cache
def model(kind):
    return MODELS[kind][0]()


@pytest.fixture(autouse=True)
def closed():
    pyplot.close("all")  # the manual's examples leave theirs open
    yield
    pyplot.close("all")


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("picture", plot.__all__)
def test_it_draws_or_says_why_not(picture, kind):
    draw, given = getattr(plot, picture), model(kind)
    if picture in MODELS[kind][1].split():
        ax = draw(given)
        ax.figure.draw_without_rendering()
        assert ax.has_data()
    else:
        with pytest.raises((TypeError, ValueError, SureLossError), match=REASONS):
            draw(given)
        assert not pyplot.get_fignums()
