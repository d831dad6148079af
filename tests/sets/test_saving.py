"""Saved files: labels, models, damage, and the files of every released format version."""

import datetime as dt
import enum
import json
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import credal
from credal import Assessments, CredalNetwork, CredalSet, E, Interval, P, Range, Space
from credal.idm import IDM, BetaPriors
from credal.sets.saving import document
from tests.support import load_cases, seeds

ROOT = Path(__file__).parents[2]
SAVED = ROOT / "tests" / "cases" / "saved"


@pytest.fixture
def again(tmp_path):
    def round_trip(m):
        m.save(tmp_path / "m.json")
        loaded = credal.load(tmp_path / "m.json")
        assert type(loaded) is type(m) and loaded.space == m.space
        return loaded

    return round_trip


LABELS = [
    *('é\n"\udc80', 7, 10**30, 2.5, np.inf, True, None, (1, ("a", None)), frozenset({1, "b"})),
    *(Fraction(1, 3), Decimal("0.10"), b"\xff", dt.date(2020, 2, 29), dt.time(9, 30)),
    *(dt.datetime(2020, 1, 1, 12), dt.timedelta(days=1, microseconds=1), pd.Timedelta(5)),
    *(pd.Timestamp("2021-06-01 00:00:00.000000001", tz="Europe/Oslo"), pd.Period("2020Q3")),
    *(pd.Interval(0, 2.5), np.datetime64("1999-12")),
]


def described(label):
    """Its type and value. The order in which a frozenset is printed depends on hashes."""
    return frozenset(map(repr, label)) if type(label) is frozenset else repr(label)


def test_labels_keep_their_types(again):
    loaded = again(CredalSet.vacuous(LABELS))
    assert list(map(described, loaded.space)) == list(map(described, LABELS))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(2, 6, 2, name="k"),
        pd.Index(["x", "x"]),
        pd.Index([("a", 1), ("b", 2)], tupleize_cols=False),
        pd.MultiIndex.from_tuples([("a", 1), ("b", np.nan)], names=["site", None]),
        pd.date_range("2024-03-30", periods=2, freq="2D", tz="Europe/Oslo"),
        pd.interval_range(0, 2),
    ],
)
def test_a_batch_keeps_its_row_labels(again, index):
    loaded = again(CredalSet.contamination(pd.DataFrame([[0.5, 0.5], [1, 0]], index), 0.2))
    assert loaded.index.equals(index) and loaded.index.names == index.names


def test_numbers_stay_exact(again):
    tiny = Fraction(1, 7**6000)  # which has more digits than Python converts to text
    assert again(CredalSet.precise([tiny, 1 - tiny], exact=True)).lower({0}) == tiny
    rows = sparse.csr_array([[1, 0, 0.1], [0, 1, 0]])
    m = CredalSet.from_previsions(rows, ["1/3", None], [None, 0.25])
    assert again(m).bounds(exact=True) == m.bounds(exact=True)
    assert again(CredalSet.from_previsions([], space=2)).bounds({0}) == Interval(0, 1)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, float])
@pytest.mark.parametrize("seed", seeds(4))
def test_rounding_is_not_settled_twice(again, dtype, seed):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([0.3] * 5, 20).astype(dtype)
    widths = rng.choice([0, 1e-16, 1e-7, 0.1], p.shape).astype(dtype)
    for m in [
        CredalSet.from_intervals(p, np.minimum(p + widths, 1)),
        CredalSet.from_intervals(np.maximum(p - widths, 0), p),
        CredalSet.from_pbox(p.cumsum(1), np.minimum(p.cumsum(1) + widths[:, :1], 1)),
        CredalSet.from_possibility(p / p.max(1, keepdims=True)),
        CredalSet.contamination(p, 0.1),
        CredalSet.odds_ratio(p, 0.1),
        CredalSet.from_vertices(p),
        CredalSet.from_previsions(np.eye(5), p[0]),
    ]:
        assert again(m).bounds(exact=True) == m.bounds(exact=True)


def test_a_long_chain_with_shared_parts_makes_a_short_file(again, tmp_path):
    m = noise = CredalSet.contamination([0.5, 0.5], 0.1)
    for _ in range(1500):
        m = CredalSet.mixture([m, m, noise], [0.25, 0.25, 0.5])
    again(m)
    assert len((tmp_path / "m.json").read_text().splitlines()) < 1510


def wide_space():
    return Space.product(
        level=["low", "high"],
        k=3,
        x=Range(0, 10),
        y=Range(0, np.inf),
        **{f"b{k}": 2 for k in range(30)},
    )


def said(space):
    level, k, x, y, first, second = map(space.__getitem__, ["level", "k", "x", "y", "b0", "b1"])
    return {
        "Ann": [
            P(level == "low").between("1/3", 0.5).labelled("a third to a half"),
            E(2 * x + k, given=first) <= 7,
            P(x + y > 4) >= 0.5,
        ],
        "Bo": [P(first ^ second) >= 2 * P((k > 1) & ~first), P(x <= 3) == 0.25, E(y) <= 9],
        "Cy": [P(level == "low") >= 0.6],
    }


POOLS = [
    "hull",
    "equal",
    "maximal",
    {"Ann": 0.1, "Bo": 0.2, "Cy": 0},
    CredalSet.from_intervals({"Cy": 0, "Bo": 0.2, "Ann": 0.3}, {"Cy": 0, "Bo": 1, "Ann": 1}),
]


@pytest.mark.parametrize("pool", POOLS, ids=range(len(POOLS)))
@pytest.mark.slow
def test_a_large_model_and_its_posteriors(again, pool):
    space = wide_space()
    space = space.where(space["b1"].implies(space["k"] > 0))
    m, low, x = (
        Assessments(space, said(space)).credal_set(pool),
        space["level"] == "low",
        space["x"],
    )
    posterior = m.update(Interval(0.2 + 0.3 * low, 0.6)).condition(space["k"] < 2)
    questions = [low, (x <= 3) & low, x + space["y"] > 4]
    for each in m, posterior, m.condition(x > 9, "natural"):
        assert again(each).bounds(questions, exact=True) == each.bounds(questions, exact=True)
    assert again(m).quantile(x, 0.2) == m.quantile(x, 0.2)
    assert again(posterior).log_evidence == posterior.log_evidence
    few = m.marginal("k", "level")
    for each in few, few.update([1, 2, 3, 4, 5, 6]) | CredalSet.precise(np.eye(6)[0]):
        assert again(each).bounds(exact=True) == each.bounds(exact=True)


def test_assessments_keep_their_words_and_their_silent_experts(again):
    beliefs = Assessments(wide_space(), said(wide_space()), exact=True)
    sheet = Assessments.read(ROOT / "examples" / "workshop.csv")
    tables = Assessments(
        3, [E([1, "1/7", 0]) >= 0.1, P({2, 0}) <= 0.9, P([True, True, False]) >= 0]
    )
    for each in beliefs, sheet, tables:
        loaded = again(each)
        assert loaded.exact == each.exact
        for ours, theirs in zip(loaded, each, strict=True):
            fields = ((repr(s), s.label, s.expert, s.row, s.columns, s.eps) for s in (ours, theirs))
            assert next(fields) == next(fields)
    assert again(beliefs.about("level")).groups("equal") == (("Ann",), ("Bo",), ("Cy",))


def test_networks_and_their_posteriors(again):
    space = Space.product(rain=["yes", "no"], wet=3)
    rows = [
        CredalSet.total_variation([0.5, 0.3, 0.2], 0.1),
        CredalSet.from_previsions([[1, 0, 2]], 1),
    ]
    sets = {"rain": CredalSet.from_intervals({"no": 0.6, "yes": 0.2}, 1), "wet": rows}
    net, rain, wet = CredalNetwork(space, sets, {"wet": ["rain"]}), space["rain"], space["wet"]
    assert again(net).parents == net.parents and again(net) == net
    assert list(map(type, again(net).sets["wet"])) == list(map(type, rows))
    posteriors = [
        net.condition(wet > 0),
        net.update(Interval(wet, 3)),
        net.update([1, 2, 3, 4, 5, 6]),
        net.update(log_likelihood=[1, 2, 3, 4, 5, 6]),
        net.condition(wet == 1, "natural"),
    ]
    for each in net, net.contaminated(0.1), net.marginal("rain"), *posteriors:
        np.testing.assert_allclose(again(each).bounds(rain), each.bounds(rain), 1e-9)
    for each in posteriors:
        np.testing.assert_allclose(again(each).log_evidence, each.log_evidence, 1e-9)


def test_a_network_from_statements_keeps_its_gates_and_groups(again):
    net = Assessments.read(ROOT / "examples" / "cooling_system.csv").independent()
    loaded, top = again(net), net.space["no_cooling"]
    assert (loaded.gates, loaded.groups[0].rows) == (net.gates, net.groups[0].rows)
    for each in (
        net,
        net.contaminated(0.01),
        net.condition(net.space["no_flow"] | net.space["pump_a"]),
    ):
        np.testing.assert_allclose(again(each).bounds(top), each.bounds(top), 1e-9)


def test_an_idm_keeps_its_groups_gaps_and_prior(again):
    frame = pd.DataFrame({"arm": list("aabbb"), "cured": [True, None, False, True, None]})
    space = Space.product(a=2, b=2)
    models = [
        IDM({"heads": 3.5, "tails": 7}, s=1),
        IDM.from_data(frame, s={"a": 1, "b": 3}, by="arm"),
        IDM(np.arange(8).reshape(2, 2, 2), by=[2, 0]),
        IDM([[3, 1], [2, 4]]).posterior([[0.1, 0.2], [0.3, 0.4]]),
        IDM([[3, 1], [0, 4]], space=space.where(space["a"] <= space["b"])),
    ]
    for model in models:
        assert again(model).bounds() == model.bounds() and repr(again(model)) == repr(model)


def test_a_failed_write_leaves_the_old_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "m.json"
    CredalSet.vacuous(2).save(path)
    before = path.read_bytes()
    with pytest.raises(TypeError, match="Colour"):
        CredalSet.vacuous(list(enum.Enum("Colour", "red blue"))).save(path)

    def full_disk(self, content):
        self.write_text("{")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(OSError, match="No space"):
        CredalSet.vacuous(3).save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2', "upgrade credal"),
        ('"version": 1', '"version": "1"', "version number"),
        ('"credal"', '"other"', "not written by save"),
        ("\n]}", "", "not the JSON"),
        ('"intervals"', '"os.system"', "part 0: its kind 'os.system' is unknown"),
        ('"upper"', '"uper"', "part 0: it lacks 'upper'"),
        ("0.25", "NaN", "NaN is not a JSON number"),
        ("0.25", "-0.25", "lower is negative"),
        ("0.25", '"1e999999999"', "no number or fraction"),
        ("0.25", "true", "cannot be true"),
        ("0.25", "0.75", "sure loss"),
        ('"of": 0', '"of": 1', "no earlier part"),
        ('"a", ', "", "space has 1 outcomes"),
        ('"a"', '{"import": "os"}', "is not a label"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(old, new, words, tmp_path):
    path = tmp_path / "m.json"
    CredalSet.from_intervals({"a": 0.25, "b": 0.5}, 1).save(path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ValueError, match=words):
        credal.load(path)


def test_saving_needs_no_other_import(tmp_path):
    code = "import credal, sys; credal.CredalSet.vacuous(2).save(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, tmp_path / "m.json"], check=True, cwd=ROOT)
    assert credal.load(tmp_path / "m.json") == CredalSet.vacuous(2)


def answers(m):
    """The bounds on each finite variable's first values, and the evidence."""
    if isinstance(m, IDM | BetaPriors):
        return np.ravel(m.bounds()).tolist()
    m = m.credal_set("hull") if isinstance(m, Assessments) else m
    finite = [m.space[name] for name in m.space.variables if not m.space[name].continuous]
    ends = [np.asarray(m.bounds(v == value), float) for v in finite for value in v.values[:3]]
    if hasattr(m, "log_evidence"):
        ends.append(np.exp(np.asarray(m.log_evidence) / 100))
    return np.ravel(ends).tolist()


# These files are as released. Never write them again: a later release must open them as they are.
@pytest.mark.parametrize(("name", "expected"), load_cases("saved").items())
def test_a_file_of_a_released_version_gives_the_answers_that_it_gave(name, expected):
    np.testing.assert_allclose(answers(credal.load(SAVED / name)), expected, 2e-9)


def test_every_kind_of_part_is_in_a_kept_file_and_in_the_manual():
    files = [json.loads((SAVED / name).read_bytes()) for name in load_cases("saved")]
    assert {part["kind"] for file in files for part in file["parts"]} == set(document.READERS)
    assert {file["version"] for file in files} == set(range(1, document.VERSION + 1))
    manual = (ROOT / "docs" / "results.md").read_text()
    assert not [kind for kind in document.READERS if f"`{kind}`" not in manual]


def places(value):
    """Each container in some JSON, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.parametrize("name", load_cases("saved"))
@pytest.mark.slow
def test_any_damage_is_refused_or_leaves_a_valid_model(name, tmp_path):
    wrong = [None, -1, 0, 2, 0.5, 10**9, "x", "inf", True, [], [[]], [0], {}, "deleted"]
    for seed in seeds(12):
        rng, file = np.random.default_rng(seed), json.loads((SAVED / name).read_bytes())
        found = list(places(file["parts"]))
        container, key = found[rng.integers(len(found))]
        container[key] = wrong[rng.integers(len(wrong))]
        if container[key] == "deleted":
            del container[key]
        (tmp_path / name).write_text(json.dumps(file))
        try:
            m = credal.load(tmp_path / name)
        except ValueError as error:
            assert f"{name} is damaged" in str(error)
        else:
            if isinstance(m, CredalSet):
                low, high = m.bounds(m.space.event(set()) + 1)
                np.testing.assert_allclose(np.array([low, high], float), 1)
