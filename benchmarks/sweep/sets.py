"""Kinds of set on `n` outcomes, each as a pair of functions that build ours and the plain one."""

import numpy as np
from scipy import sparse

from benchmarks.sweep.plain import lifted, scaled
from credal import CredalSet


def families(rng, n):
    """Every set holds `p`, so that any two intersect. Only "round events" has round numbers."""
    p, eye, places = rng.dirichlet(np.full(n, 3)), sparse.eye_array(n), np.arange(n)
    cdf, sums = p.cumsum() / p.sum(), np.tri(n)
    points = np.vstack([p, rng.dirichlet(np.ones(n), 19)])
    gambles, events = rng.normal(size=(n // 2, n)), 1.0 * (rng.random((n // 2, n)) < 0.3)
    means, chances, slack = gambles @ p, events @ p, 0.3 / n**0.5
    round_ends = np.floor(20 * chances - 0.5) / 20, np.ceil(20 * chances + 0.5) / 20
    contour = np.empty(n)
    contour[p.argsort()] = np.sort(p).cumsum().clip(0, 1) ** 0.5
    contour[p.argmax()] = 1
    focal = np.column_stack([places, rng.integers(n, size=(n, 2))])
    masses = {}
    for outcomes, mass in zip(focal.tolist(), p, strict=True):
        masses[frozenset(outcomes)] = masses.get(frozenset(outcomes), 0) + mass

    def previsions(rows, low, high):
        return lambda: CredalSet.from_previsions(rows, low, high), lambda: lifted(
            eye, rows, low, high
        )

    def total_variation():
        gains, both = sparse.hstack([eye, -eye]), np.append(np.zeros(n), np.ones(n))
        rows = sparse.vstack([gains, both[None]])
        return lifted(sparse.hstack([eye, 0 * eye]), rows, None, np.append(p, 0.1))

    def transport(sources, targets, costs=None):
        moves, ones = np.arange(len(sources)), np.ones(len(sources))
        image, rows = (sparse.csr_array((ones, (at, moves))) for at in (targets, sources))
        if costs is None:
            return lifted(image, rows, None, p)
        return lifted(image, sparse.vstack([rows, costs[None]]), None, np.append(p, 0.3))

    distance = abs(places - places[:, None]) * 1.0
    return {
        "previsions": previsions(gambles, means - slack, means + slack),
        "round events": previsions(events, *round_ends),
        "equalities": previsions(gambles[:5], means[:5], means[:5]),
        "event equalities": previsions(events[:5], chances[:5], chances[:5]),
        "points": (lambda: CredalSet.from_vertices(points), lambda: lifted(points.T)),
        "intervals": (
            lambda: CredalSet.from_intervals(p / 2, 2 * p),
            lambda: lifted(eye, eye, p / 2, 2 * p),
        ),
        "contamination": (
            lambda: CredalSet.contamination(p, 0.1),
            lambda: lifted(eye, eye, 0.9 * p),
        ),
        "pari-mutuel": (
            lambda: CredalSet.pari_mutuel(p, 0.2),
            lambda: lifted(eye, eye, None, 1.2 * p),
        ),
        "total variation": (lambda: CredalSet.total_variation(p, 0.1), total_variation),
        "p-box": (
            lambda: CredalSet.from_pbox(cdf**1.3, cdf**0.7),
            lambda: lifted(eye, sums, cdf**1.3, cdf**0.7),
        ),
        "possibility": (
            lambda: CredalSet.from_possibility(contour),
            lambda: lifted(eye, contour <= contour[:, None], None, contour),
        ),
        "density ratio": (
            lambda: CredalSet.from_density_ratio(p, 2 * p),
            lambda: scaled(lifted(eye, eye, p, 2 * p)),
        ),
        "belief": (
            lambda: CredalSet.from_masses(masses, space=n),
            lambda: transport(places.repeat(3), focal.ravel()),
        ),
        "Wasserstein": (
            lambda: CredalSet.wasserstein(p, 0.3, distance),
            lambda: transport(places.repeat(n), np.tile(places, n), distance.ravel()),
        ),
    }, p


def compositions(rng, kinds, n):
    """Posteriors, hulls, intersections and mixtures, of closed forms and of LPs."""
    likelihood = 10 ** -rng.uniform(0, 3, n)
    ways = {
        "{} updated": [lambda a: a.update(likelihood)] * 2,
        "{} | {}": [lambda a, b: a | b] * 2,
        "{} & {}": [lambda a, b: a & b] * 2,
        "{} mixed with {}": [
            lambda a, b: CredalSet.mixture([a, b], [0.3, 0.7]),
            lambda a, b: a.mixed(b, 0.3),
        ],
    }

    def built(way, names):
        return tuple(
            lambda side=side: way[side](*(kinds[name][side]() for name in names)) for side in (0, 1)
        )

    pairs = [
        ("intervals", "total variation"),
        ("round events", "density ratio"),
        ("p-box", "belief"),
        ("previsions", "points"),
        ("event equalities", "contamination"),
    ]
    return {
        title.format(*pair): built(way, pair[: title.count("{}")])
        for title, way in ways.items()
        for pair in pairs
    }
