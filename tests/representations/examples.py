"""Random sets of every kind, each beside its definition, from which exact answers follow.

Their numbers are round, so that ties abound, or off a round value by a hair, or tiny, or ordinary.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from itertools import product

import numpy as np

from credal import CredalSet
from tests.oracle import dense, exact_lower, short, typed

HAIR = Fraction(1, 10**12)


@dataclass
class Example:
    """A constructor, its arguments as `Fraction`s, and the lower expectation by the definition."""

    constructor: Callable
    arguments: tuple
    lower: Callable

    def build(self, exact=False, **options):
        arguments = self.arguments if exact else map(rounded, self.arguments)
        return self.constructor(*arguments, exact=exact, **options)


def rounded(argument):
    if isinstance(argument, dict):
        return {key: rounded(value) for key, value in argument.items()}
    return np.array(argument, dtype=float)


def exactly(values):
    return np.vectorize(typed, otypes=[object])(values)


def distribution(rng, n):
    unit = int(rng.choice([4, 10, 10**6]))
    p = np.array([Fraction(int(k), unit) for k in rng.multinomial(unit, rng.dirichlet([1] * n))])
    if rng.random() < 0.4:
        p[p.argmax()] -= HAIR
        p[rng.integers(n)] += HAIR
    return p


def amounts(rng, shape=()):
    """Numbers in [0, 1]."""
    choices = [0, 0.1, 0.2, 0.25, 0.5, 1, 1e-12, 1e-30, 0.999999999999, *short(rng.random(4), 4)]
    return exactly(rng.choice(choices, shape))[()]


def events(n):
    return exactly(np.array(list(product([0, 1], repeat=n))))


def bounded(rows, bounds):
    return lambda f: exact_lower(rows, bounds, f)


def spanned(points):
    return lambda f: min(exactly(f) @ point / point.sum() for point in points if point.any())


def previsions(rng, n):
    gambles, lower = map(exactly, dense(rng, n, 4))
    return Example(CredalSet.from_previsions, (gambles, lower), bounded(gambles, lower))


def vertices(rng, n):
    points = np.array([distribution(rng, n) for _ in range(3)])
    return Example(CredalSet.from_vertices, (points,), spanned(points))


def precise(rng, n):
    p = distribution(rng, n)
    return Example(CredalSet.precise, (p,), spanned([p]))


def vacuous(rng, n):
    return Example(lambda **options: CredalSet.vacuous(n, **options), (), lambda f: typed(min(f)))


def intervals(rng, n):
    p = distribution(rng, n)
    low, high = (
        np.where(rng.random(n) < 0.5, p, bound(p, amounts(rng, n)))
        for bound in (np.minimum, np.maximum)
    )
    rows = np.vstack([np.eye(n), -np.eye(n)])
    return Example(CredalSet.from_intervals, (low, high), bounded(rows, [*low, *-high]))


def contamination(rng, n):
    p, epsilon = distribution(rng, n), amounts(rng)
    points = (1 - epsilon) * p + epsilon * exactly(np.eye(n))
    return Example(CredalSet.contamination, (p, epsilon), spanned(points))


def pari_mutuel(rng, n):
    p, delta = distribution(rng, n), amounts(rng) * int(rng.choice([1, 1, 100]))
    return Example(CredalSet.pari_mutuel, (p, delta), bounded(-np.eye(n), -(1 + delta) * p))


def total_variation(rng, n):
    p, radius = distribution(rng, n), amounts(rng)
    definition = bounded(events(n), events(n) @ p - radius)
    return Example(CredalSet.total_variation, (p, radius), definition)


def possibility(rng, n):
    contour = amounts(rng, n)
    contour[rng.integers(n)] = Fraction(1)
    definition = bounded(-events(n), -(events(n) * contour).max(1))
    return Example(CredalSet.from_possibility, (contour,), definition)


def pbox(rng, n):
    cdfs = np.sort([[*np.sort(amounts(rng, n))[:-1], Fraction(1)] for _ in range(2)], axis=0)
    rows = np.vstack([np.tri(n), -np.tri(n)])
    return Example(CredalSet.from_pbox, tuple(cdfs), bounded(rows, [*cdfs[0], *-cdfs[1]]))


def density_ratio(rng, n):
    low, high = np.sort(amounts(rng, (2, n)), axis=0)
    high[0] = high[0] or Fraction(1)
    scale = Fraction(10) ** int(rng.choice([0, 0, -200, 200]))
    corners = np.where(events(n) == 1, low, high)
    return Example(CredalSet.from_density_ratio, (low * scale, high * scale), spanned(corners))


def odds_ratio(rng, n):
    p, radius = distribution(rng, n), min(amounts(rng), 1 - HAIR)
    units = exactly(np.eye(n))
    rows = [p[b] * units[a] - (1 - radius) * p[a] * units[b] for a, b in np.ndindex(n, n)]
    return Example(CredalSet.odds_ratio, (p, radius), bounded(rows, [0] * n**2))


def kolmogorov(rng, n):
    p, radius = distribution(rng, n), amounts(rng)
    rows, cdf = np.vstack([np.tri(n), -np.tri(n)]), p.cumsum()
    return Example(CredalSet.kolmogorov, (p, radius), bounded(rows, np.append(cdf, -cdf) - radius))


def transported(p, radius, cost):
    """The LP over plans, each of whose variables is the mass that makes one move."""
    sources, targets = np.nonzero(cost < np.inf)
    leaving = np.arange(len(p))[:, None] == sources
    rows, bounds = [*leaving, -cost[sources, targets]], [*p, -radius]
    return lambda f: exact_lower(rows, bounds, np.asarray(f)[targets])


def wasserstein(rng, n):
    p, radius = distribution(rng, n), amounts(rng)
    cost = amounts(rng, (n, n)) if rng.random() < 0.5 else exactly(rng.integers(1, 4, (n, n)))
    cost[rng.random((n, n)) < 0.2] = np.inf
    np.fill_diagonal(cost, Fraction(0))
    return Example(CredalSet.wasserstein, (p, radius, cost), transported(p, radius, cost))


def keyed(constructor, rows, values, definition):
    """An example whose argument maps events to numbers."""
    mapping = {
        frozenset(np.flatnonzero(row).tolist()): v for row, v in zip(rows, values, strict=True)
    }

    def build(mapping, space=None, exact=False):
        labels = list(space or range(rows.shape[1]))
        named = {frozenset(labels[i] for i in key): value for key, value in mapping.items()}
        return constructor(named, space=space or labels, exact=exact)

    return Example(build, (mapping,), definition)


def beliefs(rng, n):
    """Masses for the nonempty events, and the belief of every event."""
    masses = distribution(rng, 2**n - 1)
    return masses, (events(n)[:, None] >= events(n)[1:]).all(-1) @ masses


def belief(rng, n):
    masses, table = beliefs(rng, n)
    return keyed(CredalSet.from_masses, events(n)[1:], masses, bounded(events(n), table))


def two_monotone(rng, n):
    table = beliefs(rng, n)[1]
    return keyed(CredalSet.from_lower_probability, events(n), table, bounded(events(n), table))


def lower_probability(rng, n):
    table = np.minimum(*(events(n) @ distribution(rng, n) for _ in range(2)))
    kept = (rng.random(2**n) < 0.9) | (table == 1)
    rows, table = events(n)[kept], table[kept]
    return keyed(CredalSet.from_lower_probability, rows, table, bounded(rows, table))


BATCHED = [
    vertices,
    precise,
    intervals,
    contamination,
    pari_mutuel,
    total_variation,
    possibility,
    pbox,
    density_ratio,
    odds_ratio,
    kolmogorov,
    wasserstein,
    belief,
]
KINDS = [previsions, vacuous, two_monotone, lower_probability, *BATCHED]


def batch(kind, rng, n, shape):
    """An array of examples, and one example whose arguments stack theirs."""
    examples = [kind(rng, n) for _ in range(int(np.prod(shape)))]

    def stacked(parts):
        if isinstance(parts[0], dict):
            return {key: stacked([part[key] for part in parts]) for key in parts[0]}
        return np.array(parts).reshape(shape + np.shape(parts[0]))

    arguments = tuple(map(stacked, zip(*(e.arguments for e in examples), strict=True)))
    return np.array(examples).reshape(shape), Example(examples[0].constructor, arguments, None)
