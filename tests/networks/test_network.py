"""`CredalNetwork`, against the convex hull of the networks of every choice of vertices."""

import functools
import itertools
import math
import operator
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from credal import (
    Assessments,
    CredalNetwork,
    CredalSet,
    E,
    ImpossibleEvidenceError,
    P,
    Range,
    Space,
    TooLargeError,
    UnresolvedError,
    decide,
)
from credal.common import progress
from credal.networks import marginals, member
from tests.networks.support import joints, random_network
from tests.support import load_cases, seeds

YES_NO = ["yes", "no"]
SPACE = Space.product(rain=YES_NO, wet=YES_NO)
rain, wet = SPACE["rain"], SPACE["wet"]
RAIN = CredalSet.from_intervals([0.2, 0.6], [0.4, 0.8])
LOW, HIGH = [[0.8, 0.1], [0.05, 0.8]], [[0.9, 0.2], [0.2, 0.95]]
NET = CredalNetwork(
    SPACE, {"rain": RAIN, "wet": CredalSet.from_intervals(LOW, HIGH)}, {"wet": ["rain"]}
)


def same(ours, theirs, near_zero=1e-14):
    np.testing.assert_allclose(list(ours), np.array(list(theirs), float), 2e-9, near_zero)


def every(events):
    return functools.reduce(operator.and_, events)


def coins(n, low, high):
    space = Space.product({f"c{k}": YES_NO for k in range(n)})
    coin = CredalSet.from_intervals([low, 1 - high], [high, 1 - low])
    return CredalNetwork(space, dict.fromkeys(space.variables, coin))


def with_hull(seed, n=3, **kind):
    """A random network, and the same set by the joint distributions that span it."""
    graph, vertices = random_network(np.random.default_rng(seed), n, 36, **kind)
    sets, parents = ({v.key: getattr(v, a) for v in graph.nodes} for a in ("sets", "parents"))
    hull = CredalSet.from_vertices(joints(graph, vertices), space=graph.space)
    return CredalNetwork(graph.space, sets, parents), hull


def tangled(n=9):
    """A network with many loops, and a question that no search closes at once."""
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(n)]
    parents = {name: names[max(0, k - 3) : k] for k, name in enumerate(names)}
    sets = {
        name: CredalSet.contamination(rng.dirichlet(np.ones(3), 3 ** len(own)), 0.3)
        for name, own in parents.items()
    }
    net = CredalNetwork(space := Space.product(dict.fromkeys(names, 3)), sets, parents)
    return net.condition((space[names[-1]] == 0) & (space[names[-2]] == 1)), space["x0"] == 0


@pytest.mark.parametrize("case", load_cases("networks")["cases"], ids=lambda case: case["id"])
def test_reference_cases(case):
    space = Space.product(case["variables"])
    sets = {
        name: [CredalSet.from_vertices(row) for row in own["vertices"]]
        if "vertices" in own
        else CredalSet.from_intervals(own["lower"], own["upper"])
        for name, own in case["local"].items()
    }
    net = CredalNetwork(space, sets, case["parents"])
    for query in case["queries"]:
        seen = [space[name] == state for name, state in query["given"].items()]
        given = functools.reduce(lambda m, event: m.condition(event), seen, net)
        target = space[query["target"]] == query["state"]
        truth = query["lower"], query["upper"]
        same(given.bounds(target), truth, 0)
        same([find(target).expectation(target) for find in (given.argmin, given.argmax)], truth, 0)


@pytest.mark.parametrize("kind", [{}, {"zeros": 0.3}, {"rare": 0.3}], ids=str)
@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.slow
def test_every_query_agrees_with_the_hull(seed, kind):
    net, hull = with_hull(seed, **kind)
    rng, (x, y, z) = np.random.default_rng(seed), map(net.space.__getitem__, net.space.variables)
    f, gambles = x * y + 2 * z + 1, rng.integers(1, 9, (2, 2, len(net.space)))
    for question in f, [x == 0, y > z], gambles, None, {net.space.labels[1]}:
        same(net.bounds(question), hull.bounds(question))
    for question in f, gambles[0, 0]:
        same(net.variance(question), hull.variance(question))
        same(net.cdf(question, [2, 3]), hull.cdf(question, [2, 3]))
        assert net.quantile(question, [0, 0.3, 1]) == hull.quantile(question, [0, 0.3, 1])
        assert net.credible_interval(question, 0.5) == hull.credible_interval(question, 0.5)
    same((net.argmin(gambles) * gambles).sum(-1), hull.lower(gambles))
    assert np.asarray(net.argmin(f)) in hull
    for names in ["x2"], ["x2", "x0"]:
        ours, theirs = net.marginal(*names), hull.marginal(*names)
        g = rng.random((4, len(ours.space)))
        same(ours.bounds(g), theirs.bounds(g))
        same([ours.lower_entropy()], [theirs.lower_entropy()], 1e-12)
        same([ours.upper_entropy()], [theirs.upper_entropy()], 1e-9)
    acts = [float(a) * (x == 0) + float(b) * z for a, b in rng.normal(size=(5, 2))]
    for rule in decide.maximal, decide.e_admissible, decide.gamma_maximin:
        assert np.array_equal(rule(net, acts), rule(hull, acts))


@pytest.mark.parametrize("rule", ["regular", "natural"])
@pytest.mark.parametrize("seed", seeds(4))
def test_conditioning_agrees_with_the_hull(seed, rule):
    net, hull = with_hull(seed, zeros=0.35)
    space = net.space
    x, y, z = map(space.__getitem__, space.variables)
    for how, evidence in [
        ("condition", z == 0),
        ("condition", (z == 1) & (y == 0)),
        ("condition", space.mask(y != z)),
        ("update", z + 0.5 * y),
        ("update", space.gamble(z * y)),
    ]:
        if rule == "regular" and not hull.upper(evidence):
            with pytest.raises(ImpossibleEvidenceError):
                getattr(net, how)(evidence, rule)
            continue
        ours, theirs = (getattr(m, how)(evidence, rule) for m in (net, hull))
        same(ours.bounds([x == 0, x + y]), theirs.bounds([x == 0, x + y]))
        same(ours.log_evidence, theirs.log_evidence, 1e-9)
        same(ours.marginal("x0").bounds(), theirs.marginal("x0").bounds())
        same(ours.variance(x + y), theirs.variance(x + y))


@pytest.mark.parametrize("unit", [1e-250, 1e250])
def test_payoffs_of_any_size(unit):
    net, hull = with_hull(1)
    f = unit * np.random.default_rng(0).normal(size=len(net.space))
    same(net.bounds(f), hull.bounds(f), 0)


def test_a_batch_of_likelihoods_and_a_log_likelihood():
    net, hull = with_hull(1)
    weights, f = np.random.default_rng(0).random((2, len(net.space))), net.space["x0"]
    same(net.update(weights).bounds(f), hull.update(weights).bounds(f))
    for scale in 1, 2000:
        ours, theirs = (m.update(log_likelihood=scale * weights[0]) for m in (net, hull))
        same(ours.bounds(f), theirs.bounds(f))


@pytest.mark.parametrize("choices", [0, marginals.MAX_CHOICES])
@pytest.mark.parametrize("seed", seeds(2))
def test_a_marginal_is_the_hull_of_the_members_marginals(seed, choices, monkeypatch):
    monkeypatch.setattr(marginals, "MAX_CHOICES", choices)
    net, hull = with_hull(seed, 4)
    ours, theirs = (m.condition(net.space["x1"] == 0).marginal("x3") for m in (net, hull))
    rng = np.random.default_rng(seed)
    ends = theirs.argmin(rng.normal(size=(30, len(ours.space))))
    points = ends.mean(0) + (ends - ends.mean(0)) * rng.choice([0.999, 1.001], (30, 1))
    assert (inside := ours.contains(points)).tolist() == theirs.contains(points).tolist()
    assert inside.any() and not inside.all()


def test_the_set_holds_mixtures_that_are_not_networks():
    net = coins(2, 0, 1)
    assert [0.5, 0, 0, 0.5] in net and [0.5, 0, 0, 0.5] not in coins(2, 0.4, 0.6)
    assert net.variance(net.space["c0"] + net.space["c1"]).upper == pytest.approx(1)


def test_large_marginals_refuse_what_needs_their_vertices():
    with pytest.raises(TooLargeError, match="take a marginal on fewer variables"):
        coins(13, 0.1, 0.2).vertices()


def test_what_needs_too_many_outcomes_is_refused():
    net = coins(17, 0.1, 0.2)
    count = sum(map(net.space.__getitem__, net.space.variables))
    for ask in net.bounds, lambda: net.variance(count), lambda: np.asarray(net.argmin(count)):
        with pytest.raises(TooLargeError, match="on a network this takes at most"):
            ask()


def test_ties_are_those_of_the_numbers_as_typed():
    net = coins(2, 0.3, 0.3)
    count = net.space["c0"] + net.space["c1"]
    for f in count, net.space.gamble(count):
        assert tuple(net.quantile(f, 0.49)) == (0, 0)  # though 0.7 * 0.7 < 0.49 in floats
        assert tuple(net.quantile(f, 0.4900001)) == (1, 1)
    both, sure = net.space["c0"] & net.space["c1"], 0 * count + 0.09
    assert list(decide.maximal(net, [both, sure])) == [0, 1]


def test_a_quantile_of_a_sum_of_many_variables():
    from scipy.stats import binom

    net = coins(40, 0.1, 0.2)
    count = sum(map(net.space.__getitem__, net.space.variables))
    assert tuple(net.quantile(count, 0.95)) == tuple(binom.ppf(0.95, 40, [0.1, 0.2]))


@pytest.mark.parametrize("worlds", [0, member.MAX_JOINT_STATES])
def test_argmin_is_a_precise_network(worlds, monkeypatch):
    monkeypatch.setattr(member, "MAX_JOINT_STATES", worlds)
    worst = NET.condition(wet).argmin(rain)
    assert worst.parents == {"rain": (), "wet": ("rain",)}
    same(worst.tables["rain"], [0.2, 0.8])
    same(worst.tables["wet"], [[0.8, 0.2], [0.2, 0.8]])
    same(np.asarray(worst), [0.5, 0, 0.5, 0])
    same(worst.marginal("wet", "rain"), [[0.5, 0.5], [0, 0]])
    assert NET.sets["wet"].contains(NET.argmin(rain).tables["wet"]).all()


def test_local_sets_of_any_kind():
    p, space = [0.2, 0.3, 0.5], Space.product(a=3, b=3)
    root = CredalSet.total_variation(p, 0.1)
    rows = [
        CredalSet.from_possibility([1, 0.5, 0.2]),
        CredalSet.from_previsions([[1, 2, 3]], 1.5, 2),
        CredalSet.odds_ratio(p, 0.2) | CredalSet.vacuous(3).condition({0, 1}),
    ]
    net, f = CredalNetwork(space, {"a": root, "b": rows}, {"b": "a"}), [3, 1, 7]
    gamble = sum(value * (space["b"] == k) for k, value in enumerate(f))
    same([net.lower(gamble)], [root.lower([row.lower(f) for row in rows])])


def test_intervals_on_too_many_states_to_list():
    wide = CredalSet.from_intervals(np.full(60, 0.01), np.linspace(0.02, 0.05, 60))
    space = Space.product(a=60, b=YES_NO)
    net = CredalNetwork(space, {"a": wide, "b": RAIN})
    same(net.bounds(space["a"] * space["b"]), np.multiply([*wide.bounds(range(60))], [0.2, 0.4]))


def test_labelled_tables_are_aligned_by_label():
    def frame(table):
        return pd.DataFrame(table, index=YES_NO, columns=YES_NO).iloc[::-1, ::-1]

    sets = {
        "wet": CredalSet.from_intervals(frame(LOW), frame(HIGH)),
        "rain": CredalSet.from_intervals({"no": 0.6, "yes": 0.2}, {"no": 0.8, "yes": 0.4}),
    }
    same(CredalNetwork(SPACE, sets, {"wet": ["rain"]}).bounds(), NET.bounds())
    sets["wet"] = CredalSet.from_intervals(frame(LOW).rename(index={"no": "dry"}), 1)
    with pytest.raises(ValueError, match=r"table of 'wet'.*lacks 'no'"):
        CredalNetwork(SPACE, sets, {"wet": ["rain"]})


@pytest.mark.parametrize("family", [CredalSet.precise, lambda p: CredalSet.odds_ratio(p, 0.1)])
def test_rows_are_aligned_by_the_names_of_their_levels(family):
    space = Space.product(a=["p", "q"], b=[True, False], c=[2, 1, 0])
    table = np.random.default_rng(0).dirichlet(np.ones(3), 4)
    index = pd.MultiIndex.from_product([["p", "q"], [True, False]], names=["a", "b"])
    frame = pd.DataFrame(table, index, [2, 1, 0]).swaplevel().iloc[[2, 0, 3, 1], ::-1]
    ours, theirs = (
        CredalNetwork(space, {"a": RAIN, "b": RAIN, "c": family(own)}, {"c": ["a", "b"]})
        for own in (frame, table)
    )
    same(ours.bounds(), theirs.bounds())


@pytest.mark.parametrize(
    ("sets", "parents", "message"),
    [
        ({"rain": RAIN}, None, "no local sets for 'wet'"),
        ({"rain": RAIN, "wett": RAIN}, None, "did you mean 'wet'"),
        ({"rain": RAIN, "wet": RAIN}, {"wet": ["rain"]}, "for each configuration"),
        ({"rain": RAIN, "wet": CredalSet.vacuous(3)}, None, "2 states"),
        ({"rain": RAIN, "wet": CredalSet.vacuous(["yes", "dry"])}, None, "'dry'"),
        ({"rain": RAIN, "wet": [0.5, 0.5]}, None, "CredalSet.precise"),
        ({"rain": [RAIN] * 2, "wet": [RAIN] * 2}, {"wet": ["rain"], "rain": ["wet"]}, "cycle"),
    ],
)
def test_bad_networks(sets, parents, message):
    with pytest.raises((ValueError, TypeError), match=message):
        CredalNetwork(SPACE, sets, parents)


def test_exact_answers_are_refused():
    derived = NET.condition(wet), NET.marginal("wet"), NET.update([1, 2, 3, 4]), NET | NET
    for one, f in itertools.product([NET, *derived], [wet, wet == "no"]):
        for ask in one.bounds, one.argmin, one.argmax, one.variance:
            with pytest.raises(ValueError, match="exact answers are not available"):
                ask(f, exact=True)
        with pytest.raises(ValueError, match="exact answers are not available"):
            one.quantile(f, 0.5, exact=True)
    with pytest.raises(ValueError, match="not with exact"):
        Assessments(SPACE, exact=True).independent()


def test_a_search_that_runs_out_of_time(monkeypatch):
    # Wait for the compiler, so that the result does not depend on whether an earlier test did.
    monkeypatch.setattr("credal_solvers.multilinear.passes.PATIENT", -np.inf)
    net, event = tangled()
    found = net.enclose(event, seconds=0)
    assert not found.closed and found.inner in found.outer
    assert found.inner.lower < found.inner.upper
    with pytest.raises(UnresolvedError) as error:
        net.bounds(event, seconds=0)
    assert found.inner in error.value.enclosure


def test_inner_ends_are_given_only_if_members_attain_them():
    space = Space.product(dict.fromkeys(["a", "b", "c", "top"], YES_NO))
    a, b, c, top = map(space.__getitem__, space.variables)
    space = space.where(top == ((a & b) | (b & c) | (a & c)))
    for low, high in (0.4, 0.41), (0.01, 0.9):
        net = Assessments(space, [P(x).between(low, high) for x in (a, b, c)]).independent()
        found, truth = net.enclose(top, seconds=0), net.bounds(top)
        assert truth in found.outer and not found.closed
        assert found.inner in truth if low < 0.1 else found.inner is None
        for other in net.marginal("top").enclose([1, 0], 0), net.enclose([top, a], 0):
            assert (other.inner is None) == (found.inner is None)


def test_evidence_too_rare_for_floats_is_not_taken_for_impossible():
    net = coins(400, 0.01, 0.02)
    first, *rest = map(net.space.__getitem__, net.space.variables)
    same(net.condition(every(rest)).bounds(first), [0.01, 0.02])
    same(net.condition(every(rest), "natural").bounds(first), [0.01, 0.02])
    with pytest.raises(TooLargeError, match="log_evidence"):
        net.condition(every(rest)).log_evidence  # noqa: B018


def test_workers_and_pickling():
    with ThreadPoolExecutor(2) as pool:
        for workers in 1, 2, pool:
            same(NET.condition(wet).bounds(rain, workers=workers), [0.5, 12 / 13])
    with pytest.raises(ValueError, match="workers"):
        NET.bounds(rain, workers=0)
    for net in NET, Assessments(SPACE, [P(rain | wet) >= 0.5]).independent():
        assert pickle.loads(pickle.dumps(net.condition(wet))).bounds(rain) == net.condition(
            wet
        ).bounds(rain)


def hard_tree(n=60):
    """Events that matter with both signs in many gates, so that a search must branch."""
    rng = np.random.default_rng(0)
    space = Space.product({f"e{k}": YES_NO for k in range(n)} | {"top": YES_NO})
    events = [space[f"e{k}"] for k in range(n)]
    cuts = (rng.choice(n, 4, replace=False) for _ in range(3 * n))
    top = functools.reduce(
        operator.or_, (events[a] & events[b] & ~events[c] & ~events[d] for a, b, c, d in cuts)
    )
    said = [P(event).between(0.1, 0.9) for event in events]
    return Assessments(space.where(space["top"] == top), said).independent(), space["top"]


@pytest.mark.parametrize("hard", [functools.partial(tangled, 14), hard_tree])
def test_a_long_search_shows_progress_and_stops_on_ctrl_c(hard, monkeypatch, capsys):
    net, event = hard()
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    advance, pressed = progress.Progress.advance, []

    def advance_and_press(self, steps=1):
        advance(self, steps)
        if not pressed:
            pressed.append(threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]))
            pressed[0].start()

    monkeypatch.setattr(progress.Progress, "advance", advance_and_press)
    with pytest.raises(KeyboardInterrupt):
        net.bounds(event, seconds=600)  # compiling on a busy machine can use up the default
    assert " of the " in capsys.readouterr().err


def test_files_data_and_contamination(tmp_path):
    NET.write(tmp_path / "net.uai")
    same(CredalNetwork.read(tmp_path / "net.uai").bounds(), NET.bounds())
    NET.write(tmp_path / "low.bif", tmp_path / "high.bif")
    again = CredalNetwork.read(tmp_path / "low.bif", upper=tmp_path / "high.bif")
    same(again.condition(wet).bounds(rain), [0.5, 12 / 13])
    same(NET.contaminated(0.5).bounds(rain & wet), [0.1 * 0.4, 0.7 * 0.95])
    frame = pd.DataFrame({"rain": ["yes", "yes", "no"], "wet": ["yes", "no", "no"]})
    net = CredalNetwork.from_data(frame, {"wet": ["rain"]}, s=1)
    same(net.bounds(net.space["rain"] & net.space["wet"]), [2 / 4 * 1 / 3, 3 / 4 * 2 / 3])


def test_statements_with_a_gate_a_group_and_a_child():
    space = Space.product(dict.fromkeys("abcdg", YES_NO) | {"n": 3})
    a, b, c, d, g, n = map(space.__getitem__, space.variables)
    space = space.where((g == ((a & b) | d)) & (n == a + c))
    pair = [P(a).between(0.1, 0.2), P(b).between(0.1, 0.3), P(b, given=a) >= 0.5]
    rest = [P(c).between(0.3, 0.4), P(d, given=c).between(0.5, 0.6), P(d, given=~c) <= 0.1]
    beliefs = Assessments(space, pair + rest)
    net = beliefs.independent()
    assert isinstance(net, CredalNetwork) and net.children == {"d": ("c",)}
    assert [group.variables for group in net.groups] == [("a", "b")]
    corners = Assessments(Space.product(a=YES_NO, b=YES_NO), pair).credal_set().vertices()
    A, B, C, D = (space.mask(x) for x in (a, b, c, d))
    points = [
        ab[2 * ~A + ~B]
        * np.where(C, p, 1 - p)
        * np.where(D, *(lambda x: (x, 1 - x))(np.where(C, q, r)))
        for ab, p, q, r in itertools.product(corners, [0.3, 0.4], [0.5, 0.6], [0, 0.1])
    ]
    hull = CredalSet.from_vertices(points, space=space)
    for ours, theirs in (net, hull), (net.condition(g), hull.condition(g)):
        same(ours.bounds([g, n, a & c]), theirs.bounds([g, n, a & c]))
        same(ours.bounds(), theirs.bounds())
        same(ours.variance(n + g), theirs.variance(n + g))
        assert np.asarray(ours.argmax(n * g)) in theirs
    assert net.bounds(g) in beliefs.credal_set().bounds(g)
    wider = net.contaminated(0.1)
    assert wider.upper(n != a + c) == 0 and wider.upper(c) == pytest.approx(0.46)


@pytest.mark.slow
def test_statements_about_ranges():
    space = Space.product(loss=Range(0, 100), fire=YES_NO)
    loss, fire = space["loss"], space["fire"]
    said = [P(loss <= 10) >= 0.7, E(loss) <= 20, P(fire).between(0.1, 0.2)]
    beliefs = Assessments(space, said)
    net, free = beliefs.independent(), beliefs.credal_set()
    same(net.bounds(loss * fire), [0, 4])
    same(net.quantile(loss, [0.5, 0.9]), free.quantile(loss, [0.5, 0.9]), 1e-8)
    same(net.condition(fire).quantile(loss, 0.75), free.quantile(loss, 0.75), 1e-8)
    same([net.argmax(loss * fire).expectation(loss)], [20])
    assert net.marginal("fire").upper_entropy() == pytest.approx(
        -0.2 * math.log(0.2) - 0.8 * math.log(0.8)
    )


def test_parents_are_read_alike_with_sets_and_with_data():
    space = Space.product(a=YES_NO, b=YES_NO)
    sets = {"a": CredalSet.precise([0.25, 0.75]), "b": CredalSet.precise([[1, 0], [0.5, 0.5]])}
    data = dict.fromkeys("ab", YES_NO)
    for build in (
        functools.partial(CredalNetwork, space, sets),
        functools.partial(CredalNetwork.from_data, data),
    ):
        for parents in "a", space["a"], [space["a"]]:
            assert build({"b": parents}).parents == {"a": (), "b": ("a",)}
        with pytest.raises(TypeError, match="parents must be a mapping"):
            build([("a", "b")])
    with pytest.raises(ValueError, match="'b' has 2 local sets but no parents"):
        CredalNetwork(space, sets)


@pytest.mark.parametrize("kind", [pd.Categorical, pd.CategoricalIndex])
def test_a_category_that_was_never_seen_stays_possible(kind):
    net = CredalNetwork.from_data({"a": kind(["x", "y"], ["x", "y", "z"])}, s=2)
    assert tuple(net.bounds(net.space["a"] == "z")) == (0, 0.5)
