"""The imprecise Dirichlet model, against random restarts of a local solver and Monte Carlo."""

import numpy as np
import pandas as pd
from scipy import integrate, optimize, special

from benchmarks.harness import agree, duration, peak_bytes, report, seconds
from credal.idm import (
    IDM,
    BetaPriors,
    common_log_odds_ratio,
    datasets,
    log_odds,
    log_odds_ratio,
    probability,
)

STARTS = 100


def restarts(counts, s, weights, masks, starts):
    """The method of Shum (2021), 3.5.1, for a lower bound, with SLSQP and exact gradients."""
    masks, rng = masks.astype(float), np.random.default_rng(0)
    sums, whole = masks @ counts, weights.sum() * special.psi(counts.sum() + s)

    def objective(alpha):
        shapes = sums + s * (masks @ alpha) + 1e-300
        return weights @ special.psi(shapes) - whole, s * (
            weights * special.zeta(2, shapes)
        ) @ masks

    ones = np.ones(len(counts))
    total = {"type": "eq", "fun": lambda alpha: alpha.sum() - 1, "jac": lambda _: ones}
    options = {"jac": True, "method": "SLSQP", "constraints": total, "tol": 1e-9}
    points = abs(rng.normal(size=(starts, len(counts))))
    bounds = optimize.Bounds(0, 1)
    return min(
        optimize.minimize(objective, z / z.sum(), bounds=bounds, **options).fun for z in points
    )


def against_restarts(name, ours, count, problems, at_least):
    """`ours` gives `count` bounds. The peer's time is scaled from a few bounds and starts."""
    starts, times = 10, []
    for bound, *problem in problems:
        agree(bound, restarts(*problem, starts), 1e-4)
        times.append(seconds(lambda p=problem: restarts(*p, starts), 0.2) * STARTS / starts)
    own, peer = seconds(ours) / count, np.mean(times)
    note = f"credal {duration(own)}, {STARTS} starts {duration(peer)} a bound"
    report(name, peer / own, at_least=at_least, note=note)


def table_3_1():
    counts = datasets.hockey().update({(0, 11): 1}).counts
    table, (row, column) = IDM(counts).independence(), np.indices(counts.shape).reshape(2, -1)
    problems = []
    for i, j in [(2, 2), (3, 6), (5, 1)]:
        masks = np.array([row == i, column == j, (row == i) & (column == j)])
        for sign, end in zip((1, -1), table, strict=True):
            problems.append(
                (sign * end[i, j], counts.ravel(), 2, sign * np.array([1, 1, -1]), masks)
            )
    against_restarts(
        "Table 3.1", lambda: IDM(counts).independence(), 2 * counts.size, problems, 2000
    )

    small = seconds(lambda: IDM(counts).independence()) / counts.size
    for name, mean in (("sparse", 0.02), ("like hockey", 0.7), ("dense", 50)):
        large = np.random.default_rng(0).poisson(mean, (100, 100))
        cost = seconds(lambda large=large: IDM(large).independence()) / large.size
        note = f"{duration(cost)} against {duration(small)} a cell"
        report(f"100 x 100 ({name}), cost per cell over hockey", cost / small, at_most=1, note=note)


def overlapping_events():
    rng = np.random.default_rng(1)
    tables = [(rng.poisson(0.5, 200), rng.random((20, 200)) < 0.3) for _ in range(20)]

    def ours():
        return [IDM(n).lower(log_odds(list(m[:10]), list(m[10:]))) for n, m in tables]

    problem = (ours()[0], tables[0][0], 2, np.repeat([1, -1], 10), tables[0][1])
    against_restarts("200 cells, 10 + 10 overlapping events", ours, len(tables), [problem], 2)


def odds_ratio_quantile(shapes, level):
    """By adaptive quadrature: the log odds ratio is a difference of two logits of Betas."""
    a, b, c, d = shapes

    def below(x):
        def integrand(y):
            density = c * special.log_expit(y) + d * special.log_expit(-y) - special.betaln(c, d)
            return np.exp(density) * special.betainc(a, b, special.expit(x + y))

        return integrate.quad(integrand, -60, 60, points=[np.log(c / d)], epsabs=1e-13, limit=200)[
            0
        ]

    return optimize.brentq(lambda x: below(x) - level, -30, 30, xtol=1e-12)


def quantiles():
    row = np.array([[True, True], [False, False]])
    for counts, level in [([[3, 1], [1, 3]], 0.025), ([[41, 7], [160, 95]], 0.975)]:

        def ours(counts=counts, level=level):
            return IDM(counts).quantile(log_odds_ratio(row, row.T), level)

        result = ours()
        shapes = [
            (counts + 2 * alpha).ravel() for alpha in (result.lower_prior, result.upper_prior)
        ]

        def monte_carlo(shapes=shapes[0], level=level):
            rng = np.random.default_rng(0)
            a, b, c, d = (rng.standard_gamma(shape, 10**6) for shape in shapes)
            return np.log(np.quantile(a * d / (b * c), level))

        agree(result.lower, monte_carlo(), 0.02)
        own, peer = seconds(ours), seconds(monte_carlo)
        note = (
            f"both bounds {duration(own)}, one prior by 1e6 draws {duration(peer)}, "
            f"peak {peak_bytes(ours) / 1e6:.1f} MB"
        )
        report(f"odds ratio quantile of {counts}", peer / own, at_least=20, note=note)
        exact = [odds_ratio_quantile(each, level) for each in shapes]
        error = abs(np.subtract([*result], exact)).max()
        report(
            "  its error, in units of 1e-6", error / 1e-6, at_most=1, unit="", note=f"{error:.0e}"
        )


def survey(size, kind, columns=4):
    """Records of questions with three answers each, of which a tenth are missing."""
    rng = np.random.default_rng(0)
    answers = np.array([0, 1, 2, np.nan] if kind == "float" else ["no", "yes", "unsure", None])
    draws = rng.choice(4, (columns, size), p=[0.3, 0.3, 0.3, 0.1])
    return pd.DataFrame({f"q{at}": answers[own] for at, own in enumerate(draws)}).astype(kind)


def records():
    for size in (100_000, 1_000_000):
        for kind in ("str", "category", "float"):
            frame = survey(size, kind)
            own, peer = seconds(lambda f=frame: IDM.from_data(f)), seconds(frame.value_counts)
            note = f"credal {duration(own)}, pandas {duration(peer)}"
            report(
                f"{size:,} {kind} records, over value_counts", own / peer, at_most=1.5, note=note
            )


def tenfold(name, job, size, at_most=20):
    """`job(size)` prepares a call, which is timed at that size and at ten times that."""
    usual, large = seconds(job(size)), seconds(job(10 * size))
    note = f"{duration(usual)} for {size:,}, {duration(large)} for {10 * size:,}"
    report(f"{name}: cost of ten times the size", large / usual, at_most=at_most, note=note)


def growth():
    def with_gaps(size):
        model = IDM.from_data(survey(size, "category", columns=6))
        a, b = (model.space[name] == "yes" for name in ("q0", "q1"))
        return lambda: model.bounds([a, probability(a, given=b), log_odds_ratio(a, b)])

    def stratified(ask, by=None):
        def job(size):
            counts = np.random.default_rng(0).poisson(3, (size, 2, 2)) + 1
            model = IDM(counts, by=by, space={"k": size, "a": 2, "b": 2})
            k, a, b = (model.space[name] for name in "kab")
            return lambda: ask(model, common_log_odds_ratio(a == 1, b == 1, k, counts.sum((1, 2))))

        return job

    def listed(size):
        model = IDM(np.random.default_rng(0).poisson(9, (size, 2, 2)), by=[0, 1])
        k, a, b = (model.space[name] for name in model.space.variables)
        chances = [probability(b == 1, given=(k == at) & (a == 1)) for at in range(size)]
        return lambda: model.credible_interval(chances)

    def on_cells(ask):
        def job(size):
            rng = np.random.default_rng(0)
            model, f = IDM(rng.poisson(2, size)), rng.random(size)
            return lambda: ask(model, f)

        return job

    def elicited(size):
        posterior = BetaPriors({0.25: (0.2, 0.3), 0.75: (0.7, 0.8)}).update(0.3 * size, size)
        return posterior.credible_interval

    tenfold("three bounds with gaps, by records", with_gaps, 100_000)
    tenfold("common odds ratio, by strata", stratified(IDM.bounds), 10)
    tenfold("  its credible interval", stratified(IDM.credible_interval), 10)
    tenfold("  the same with by=", stratified(IDM.credible_interval, "k"), 10)
    tenfold("a conditional interval for each stratum", listed, 10)
    tenfold("  the same, larger", listed, 100)
    tenfold("variance, by cells", on_cells(IDM.variance), 1000)
    tenfold("third moment, by cells", on_cells(lambda m, f: m.moment(f, 3)), 1000)
    tenfold(
        "one prior's median", on_cells(lambda m, f: m.posterior(f / f.sum()).quantile(f, 0.5)), 1000
    )
    tenfold("Beta priors' interval, by trials", elicited, 100)


def run():
    table_3_1()
    overlapping_events()
    quantiles()
    records()
    growth()
