import math
from fractions import Fraction
from itertools import product

import pytest

from credal import Assessments, TooLargeError
from credal.assessments import open_psa
from credal.assessments.independence import Independence
from credal.assessments.open_psa import read_fault_tree
from credal.networks.diagrams import lower_bounds

CHANCES = {"a": 0.1, "b": 0.25, "c-1": 0.6}
A, B, C = (f'<basic-event name="{name}"/>' for name in CHANCES)


def basic(name, inside):
    return f'<define-basic-event name="{name}">{inside}</define-basic-event>'


def parameter(name, inside):
    return f'<define-parameter name="{name}">{inside}</define-parameter>'


def gate(name, formula):
    return f'<define-gate name="{name}">{formula}</define-gate>'


def document(*definitions):
    data = "".join(basic(name, f'<float value="{p}"/>') for name, p in CHANCES.items())
    tree = f'<define-fault-tree name="t">{"".join(definitions)}</define-fault-tree>'
    return f"<opsa-mef>\n{tree}\n<model-data>{data}</model-data>\n</opsa-mef>"


@pytest.fixture
def read(tmp_path):
    def read(text, error_factor=1, encoding="utf-8"):
        (tmp_path / "tree.xml").write_text(text, encoding)
        return read_fault_tree(tmp_path / "tree.xml", error_factor)

    return read


def top_bounds(tree):
    graph = Independence(tree.space, tree.statements, local_set=None).graph
    lower, upper = lower_bounds(graph, tree.space[tree.tops[0]], None, math.inf)
    return pytest.approx((lower.inner, -upper.inner), rel=1e-9)


@pytest.mark.parametrize(
    "formula, function",
    [
        (f"<and>{A}{B}</and>", lambda a, b, c: a and b),
        (f"<or>{A}<and>{B}<not>{C}</not></and></or>", lambda a, b, c: a or (b and not c)),
        (f"<xor>{A}{B}{C}</xor>", lambda a, b, c: a ^ b ^ c),
        (f'<atleast min="2">{A}{B}<not>{C}</not></atleast>', lambda a, b, c: a + b + 1 - c >= 2),
        (
            f'<cardinality min="1" max="2">{A}{B}{C}</cardinality>',
            lambda a, b, c: 1 <= a + b + c <= 2,
        ),
        (f'<cardinality min="0" max="0">{A}{B}</cardinality>', lambda a, b, c: not (a or b)),
        (f"<nand>{A}{B}</nand>", lambda a, b, c: not (a and b)),
        (f"<nor>{A}{B}</nor>", lambda a, b, c: not (a or b)),
        (f"<iff>{A}{C}</iff>", lambda a, b, c: a == c),
        (f"<imply>{A}{C}</imply>", lambda a, b, c: c or not a),
        ('<event name="b" type="basic-event"/>', lambda a, b, c: b),
        (f'<and>{A}<constant value="true"/></and>', lambda a, b, c: a),
    ],
)
def test_each_connective(read, formula, function):
    def chance(ps):
        states = [state for state in product([0, 1], repeat=3) if function(*state)]
        return sum(math.prod(p if x else 1 - p for p, x in zip(ps, s, strict=True)) for s in states)

    corners = [chance(ps) for ps in product(*((p / 2, min(1, 2 * p)) for p in CHANCES.values()))]
    tree = read(document(gate("inner", formula), gate("top", '<gate name="inner"/>')), 2)
    assert tree.tops == ("top",) and top_bounds(tree) == (min(corners), max(corners))


def test_statements_house_events_and_remarks(read):
    remarks = '<label>Pump\n stops</label><attributes><attribute name="x" value="y"/></attributes>'
    tree = read(
        document(
            gate("top", '<and><house-event name="on"/><event name="pump"/><event name="u"/></and>'),
            '<define-house-event name="on"><constant value="true"/></define-house-event>',
            basic("pump", remarks + '<float value="1E-3"/>'),
            basic("u", ""),
        ),
        error_factor=3,
    )
    pump = tree.statements[0]
    assert (pump.label, pump.lower, pump.upper) == (
        "Pump stops",
        Fraction(1, 3000),
        Fraction(3, 1000),
    )
    assert top_bounds(tree) == (0, 0.003)


def test_components_and_parameters(read):
    pumps = "".join(basic(name, '<parameter name="p"/>') for name in "pq")
    nested = '<define-component name="c">' * 2000 + pumps + "</define-component>" * 2000
    top = gate("top", '<and><event name="p"/><event name="q"/></and>')
    tree = read(document(top, nested, parameter("p", '<float value="0.1"/>')), 2)
    assert top_bounds(tree) == (0.05**2, 0.2**2)


def test_a_tree_also_answers_without_independence(read):
    space, statements, _ = read(document(gate("top", f"<or>{A}{B}</or>")))
    assert tuple(Assessments(space, statements).credal_set().bounds(space["top"])) == pytest.approx(
        (0.25, 0.35)
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings_comments_and_a_document_type(read, encoding):
    start = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?><!DOCTYPE opsa-mef>'
    tree = read(start + document("<!-- the top -->", gate("défaut", A)), encoding=encoding)
    assert tree.tops == ("défaut",)


@pytest.mark.slow
def test_a_long_chain_of_gates(read):
    gates = [gate(f"g{k}", f'<or>{A}<gate name="g{k + 1}"/></or>') for k in range(3000)]
    assert top_bounds(read(document(*gates, gate("g3000", B)))) == (0.325, 0.325)


@pytest.mark.parametrize(
    "definition, cause",
    [
        (gate("g", '<gate name="h"/>') + gate("h", '<gate name="g"/>'), "cycle: 'g', 'h', 'g'"),
        (gate("g", '<gate name="g"/>'), "cycle"),
        (
            gate("g", '<basic-event name="c1"/>'),
            "'g': the basic-event 'c1' is not defined; did you",
        ),
        (gate("g", '<gate name="a"/>'), "'a' is used as a gate"),
        (gate("a", B), "'a' is defined twice"),
        (gate("g", A + B), "one element, not 2"),
        (gate("g", "<and/>"), "<and> has 0 arguments"),
        (gate("g", f"<not>{A}{B}</not>"), "<not> has 2 arguments, but needs 1"),
        (gate("g", f'<atleast min="3">{A}{B}</atleast>'), "min from 1 to 2, not '3'"),
        (gate("g", f"<atleast>{A}{B}</atleast>"), "has no min"),
        (gate("g", f'<cardinality min="2" max="1">{A}{B}</cardinality>'), "max from 2 to 2"),
        (basic("d", '<parameter name="q"/>'), "'d': the parameter 'q' is not defined"),
        (
            basic("d", '<parameter name="q"/>') + parameter("q", '<parameter name="q"/>'),
            "'d': its parameter 'q': <parameter> is not supported",
        ),
        (parameter("q", "") * 2, "'q' is defined twice"),
        (gate("g", f'<basic-event name="a">{B}</basic-event>'), "cannot hold"),
        (gate("g", "<not>" * 5000 + A + "</not>" * 5000), "nest more than 30"),
        ('<define-CCF-group name="pumps" model="beta-factor"/>', "<define-CCF-group> is not"),
        ('<include file="more.xml"/>', "<include> is not"),
        (basic("d", "<exponential/>"), "'d': <exponential> is not supported"),
        (basic("d", '<float value="1.5"/>'), "from 0 to 1, such as 0.01, not '1.5'"),
        (basic("d", '<float value="0,5"/>'), "not '0,5'"),
        (basic("d", '<float value="nan"/>'), "not 'nan'"),
        (basic("d", "0.5"), "'d': the text '0.5'"),
        ("<define-gate>", "not well-formed XML: mismatched tag: line 2"),
    ],
)
def test_what_cannot_be_read_is_named(read, definition, cause):
    with pytest.raises(ValueError, match=cause):
        read(document(definition))


def test_other_files_and_factors(read):
    with pytest.raises(ValueError, match="starts with <opsa-mef>, not <html>"):
        read("<html/>")
    with pytest.raises(ValueError, match="defines no gate"):
        read("<opsa-mef/>")
    with pytest.raises(ValueError, match="error_factor must be at least 1"):
        read(document(), 0.5)


def test_entities_are_refused(read, tmp_path):
    (tmp_path / "label.txt").write_text("pump")
    for declaration in '"pump"', 'SYSTEM "label.txt"':
        start = f"<!DOCTYPE opsa-mef [<!ENTITY e {declaration}>]>"
        with pytest.raises(ValueError, match="declares an XML entity"):
            read(start + document("<label>&e;</label>"))


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(open_psa, "MAX_XML_BYTES", 100)
    with pytest.raises(TooLargeError, match="limit of 100 bytes"):
        read(document())


def test_a_sheet_is_not_written_over_a_fault_tree(tmp_path):
    (path := tmp_path / "tree.xml").write_text("<opsa-mef/>")
    with pytest.raises(ValueError, match="fault tree"):
        Assessments(["a", "b"], []).write(path)
    assert path.read_text() == "<opsa-mef/>"
