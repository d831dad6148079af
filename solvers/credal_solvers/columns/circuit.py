"""Boolean functions of finite variables, as a circuit of threshold gates.

A *world* gives each variable a value. A *literal* is the number of a node, or `~number` for its
negation. A *form* is a linear combination of nodes, in which node 0, which is always on, carries
the constant.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from credal_solvers.arithmetic.rationals import Array, Ratios, nearest

Form = dict[int, Any]
TRUE, FALSE = 0, ~0
# So many worlds are evaluated at a time.
WORLDS_AT_ONCE = 512
# A gate with more inputs than this is wide: too large for one table in a proof.
MAX_NARROW_INPUTS = 6
# How a form may move when a node comes on, as bits. A negative weight reverses that.
RISES, FALLS = 1, 2
REVERSED = (0, FALLS, RISES, RISES | FALLS)


class Leaf(NamedTuple):
    """On if a variable's value is marked in `mask`, which has a byte for each value."""

    variable: int
    mask: bytes


class ThresholdGate(NamedTuple):
    """On if the weights of the inputs that are on add up to the threshold or more."""

    inputs: tuple[int, ...]
    weights: tuple[int, ...]
    threshold: int

    @property
    def span(self) -> tuple[int, int]:
        """The least and the greatest sum."""
        return sum(w for w in self.weights if w < 0), sum(w for w in self.weights if w > 0)

    @property
    def is_counting(self) -> bool:
        """Whether it is a counting gate: wide, and neither an "and" nor an "or"."""
        if len(self.inputs) <= MAX_NARROW_INPUTS:
            return False
        (low, high), least = self.span, min(map(abs, self.weights))
        return low + least < self.threshold <= high - least

    def constraints(self, at: int) -> tuple[Form, Form]:
        """The big-M forms for the gate as node `at`, which are not negative just if it is right.

        The sum reaches the threshold if the gate is on, and else not.
        """
        (low, high), needed = self.span, self.threshold
        terms = dict(zip(self.inputs, self.weights, strict=True))
        return (
            terms | {at: low - needed, TRUE: -low},
            scaled(-1, terms) | {at: high - needed + 1, TRUE: needed - 1},
        )


class Circuit:
    """A list of nodes in topological order. Equal or opposite nodes are stored once.

    Attributes:
        sizes: How many values each variable has.
        rules: Literals that hold in every possible world.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes)
        self.nodes: list[Leaf | ThresholdGate] = [ThresholdGate((), (), 0)]
        self.rules: list[int] = []
        self._literals: dict[Leaf | ThresholdGate, int] = {}

    def copy(self) -> "Circuit":
        """A copy that can grow by itself. The nodes so far keep their numbers."""
        other = Circuit(self.sizes)
        other.nodes, other.rules = list(self.nodes), list(self.rules)
        other._literals = dict(self._literals)
        return other

    def member(self, variable: int, mask: Array) -> int:
        """The literal that says that a variable's value is marked in a boolean mask."""
        if mask.all() or not mask.any():
            return TRUE if mask.all() else FALSE
        leaf, opposite = Leaf(variable, mask.tobytes()), Leaf(variable, (~mask).tobytes())
        return self._added(leaf, opposite)

    def nonnegative(self, form: Form) -> int:
        """The literal that says that a form is at least zero.

        Raises:
            OverflowError: If its coefficients have too many digits.
        """
        whole = integers(form)[0]
        threshold = -whole.pop(TRUE, 0)
        inputs = tuple(sorted(whole))
        unit = math.gcd(*whole.values()) or 1
        weights, threshold = tuple(whole[at] // unit for at in inputs), -(-threshold // unit)
        gate = ThresholdGate(inputs, weights, threshold)
        low, high = gate.span
        if not low < threshold <= high:
            return TRUE if threshold <= low else FALSE
        if len(inputs) == 1:
            return inputs[0] if weights[0] > 0 else ~inputs[0]
        if high - low >= 2**60:
            raise OverflowError("the coefficients of a comparison have too many digits")
        opposite = ThresholdGate(inputs, tuple(-w for w in weights), 1 - threshold)
        # Of a clause and its negation, the node is the one that is seldom on: columns stay sparse.
        rare = 2 * threshold > low + high
        return self._added(gate, opposite) if rare else ~self._added(opposite, gate)

    def at_least(self, count: int, literals: Iterable[int]) -> int:
        """The literal that says that so many of these hold."""
        terms = [(1, indicator(literal)) for literal in literals]
        return self.nonnegative(combination([(-count, indicator(TRUE)), *terms]))

    def _added(self, node: Leaf | ThresholdGate, opposite: Leaf | ThresholdGate) -> int:
        if node not in self._literals:
            self._literals[node], self._literals[opposite] = len(self.nodes), ~len(self.nodes)
            self.nodes.append(node)
        return self._literals[node]


class Wiring:
    """A finished circuit as arrays.

    Attributes:
        inputs: The weights, with a row for each gate and a column for each input.
        outputs: Its transpose.
        leaves: A row for each variable, which marks its leaves.
        variable: For each node, the variable of a leaf, or -1.
        offset: For each leaf, where its mask starts in `masks`.
        rules: The circuit's rules.
        rule_nodes: The node of each rule.
    """

    def __init__(self, circuit: Circuit) -> None:
        from scipy.sparse import csr_array

        nodes, count = circuit.nodes, len(circuit.nodes)
        self.circuit, self.sizes = circuit, np.array(circuit.sizes, np.int64)
        self.rules = np.array(circuit.rules, np.intp)
        self.rule_nodes = np.maximum(self.rules, ~self.rules)
        gates = [
            node if isinstance(node, ThresholdGate) else ThresholdGate((), (), 0) for node in nodes
        ]
        self.thresholds = np.array([gate.threshold for gate in gates], np.int64)
        weights = np.array([w for gate in gates for w in gate.weights], np.int64)
        inputs = np.array([at for gate in gates for at in gate.inputs], np.int64)
        starts = np.cumsum([0, *(len(gate.inputs) for gate in gates)])
        self.inputs = csr_array((weights, inputs, starts), (count, count))
        self.outputs = self.inputs.T.tocsr()
        masks = [node.mask if isinstance(node, Leaf) else b"" for node in nodes]
        self.masks = np.frombuffer(b"".join(masks), np.int8)
        self.offset = np.cumsum([0, *map(len, masks)])
        self.variable = np.array([getattr(node, "variable", -1) for node in nodes], np.int64)
        self._leaves = leaves = np.flatnonzero(self.variable >= 0)
        places = self.variable[leaves], leaves
        self.leaves = csr_array((np.ones(len(leaves)), places), (len(self.sizes), count))
        # Gates of one depth do not feed each other, so one product evaluates them all.
        depths: list[int] = []
        for gate in gates:
            depths.append(1 + max((depths[at] for at in gate.inputs), default=-1))
        order = np.argsort(depths, kind="stable")
        levels = np.split(order, np.bincount(depths).cumsum()[:-1])[1:]
        self._levels = [(level, self.inputs[level]) for level in levels]

    def on(self, worlds: Array) -> Array:
        """Which nodes are on, with a column for each row of `worlds`."""
        on, leaves = np.ones((len(self.variable), len(worlds)), np.int8), self._leaves
        for first in range(0, len(worlds), WORLDS_AT_ONCE):
            batch = slice(first, first + WORLDS_AT_ONCE)
            some, values = on[:, batch], worlds[batch].T
            some[leaves] = self.masks[self.offset[leaves, None] + values[self.variable[leaves]]]
            wide = some.astype(np.int64)
            for level, weights in self._levels:
                some[level] = wide[level] = weights @ wide >= self.thresholds[level, None]
        return on

    def broken(self, on: Array) -> Array:
        """By rule and world, whether the world breaks it."""
        return on[self.rule_nodes] == (self.rules < 0)[:, None]


def indicator(literal: int) -> Form:
    """The form that is one where a literal holds, and else zero."""
    if literal == FALSE:
        return {}
    return {literal: 1} if literal >= 0 else {TRUE: 1, ~literal: -1}


def combination(terms: Iterable[tuple[Any, Form]]) -> Form:
    """The sum of some multiples of forms."""
    total: Form = defaultdict(int)
    for factor, form in terms:
        for node, coefficient in form.items() if factor else ():
            total[node] += factor * coefficient
    return {node: coefficient for node, coefficient in total.items() if coefficient}


def scaled(factor: Any, form: Form) -> Form:
    """A multiple of a form."""
    return combination([(factor, form)])


def lagrangian(form: Form, stakes: Array, bets: Sequence[Form]) -> Form:
    """`form - stakes @ bets`, whose value in a world is that column's reduced cost."""
    return combination([(1, form), *zip(-stakes, bets, strict=True)])


def integers(form: Form) -> tuple[dict[int, int], int]:
    """A form as whole numbers, and their common denominator."""
    bottom = math.lcm(*(value.denominator for value in form.values()))
    return {at: v.numerator * (bottom // v.denominator) for at, v in form.items() if v}, bottom


def span(form: Form) -> tuple[Fraction, Fraction]:
    """Bounds on a form, as if its nodes were unrelated."""
    constant, rest = Fraction(form.get(TRUE, 0)), [c for at, c in form.items() if at != TRUE]
    return constant + sum(c for c in rest if c < 0), constant + sum(c for c in rest if c > 0)


def effects(
    nodes: Mapping[int, Leaf | ThresholdGate], forms: Iterable[Form]
) -> defaultdict[int, int]:
    """How some forms may move when each node comes on. A node that none depends on is left out."""
    found: defaultdict[int, int] = defaultdict(int)
    for form in forms:
        for at, weight in form.items():
            found[at] |= RISES if weight > 0 else FALLS
    for at, node in reversed(list(nodes.items())):
        if isinstance(node, ThresholdGate) and (effect := found.get(at)):
            for source, weight in zip(node.inputs, node.weights, strict=True):
                found[source] |= effect if weight > 0 else REVERSED[effect]
    return found


def evaluated(form: Form, on: Array) -> Ratios:
    """A form's exact value in each world, given which nodes are on."""
    whole, bottom = integers(form)
    kind = np.int64 if sum(map(abs, whole.values())) < 2**62 else object
    tops = np.array(list(whole.values()), kind) @ on[list(whole)].astype(kind)
    return Ratios(tops.astype(object), bottom)


def rounded(form: Form, count: int) -> Array:
    """A form as a float for each of so many nodes."""
    weights = np.zeros(count)
    weights[list(form)] = [nearest(coefficient) for coefficient in form.values()]
    return weights


def normalised(forms: Sequence[Form], count: int) -> tuple[Any, list[Fraction]]:
    """Forms as the rows of a sparse array of floats, each in its own unit, and those units."""
    from scipy.sparse import csr_array

    units = [unit_of(form) for form in forms]
    values = [nearest(c / unit) for f, unit in zip(forms, units, strict=True) for c in f.values()]
    places = [node for form in forms for node in form], np.cumsum([0, *map(len, forms)])
    return csr_array((np.array(values, float), *places), (len(forms), count)), units


def unit_of(form: Form) -> Fraction:
    """A form's scale: the size of its largest coefficient, or of its constant if that is all."""
    sizes = [abs(coefficient) for node, coefficient in form.items() if node != TRUE]
    return Fraction(max(sizes, default=abs(form.get(TRUE, 0))) or 1)
