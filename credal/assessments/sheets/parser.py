"""The language of cells, read by recursive descent. From the loosest binding to the tightest:

implies, or and xor, and, not, comparisons (which chain) and between, + and -, * and /, signs,
then a number, a name, `variable = value`, `(...)`, `P(... | ...)`, `E(... | ...)` or
`at least k of (...)`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import reduce
from itertools import islice, takewhile
from numbers import Rational
from operator import add
from typing import Any, NamedTuple, TypeGuard

from credal.assessments.sheets.names import INFIXES, RESERVED, Meaning, Names, is_number
from credal.assessments.sheets.tokens import MAX_NUMBER, Token, excerpt, tokens
from credal.assessments.statements import E, P, Quantity
from credal.common.wording import listing, number
from credal.spaces.expressions import (
    ALWAYS,
    MIRRORED,
    NEVER,
    RELATIONS,
    Event,
    Expression,
    Junction,
    Member,
    Sum,
    Term,
    Variable,
    parity,
)
from credal.spaces.expressions.variables import Bare

MAX_DEPTH = 32
TOO_DEEP = f"the text is nested deeper than the limit of {MAX_DEPTH} levels"
# Products multiply out, and chained comparisons repeat their middle, so short text can be large.
MAX_PARTS = 200_000
MAX_BITS = 2048

Value = Fraction | Expression | Quantity
END = Token("end", "", 0, 0)
ORDERS = ("<", "<=", ">=", ">")
# Each spelling, as its tokens.
AND = ("and",), ("&", "&"), ("&",), ("\u2227",)
IMPLIES = ("implies",), ("-", ">"), ("=", ">"), ("\u2192",), ("\u21d2",)
COUNTS = {
    **{("at", "least"): ">=", ("atleast",): ">=", ("at_least",): ">="},
    **{("at", "most"): "<=", ("atmost",): "<=", ("at_most",): "<=", ("exactly",): "="},
}
NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
BRACKETS = {"(": ")", "[": "]", "{": "}"}
# Every word that is not a name.
KEYWORDS = RESERVED | INFIXES | {"p", "e", "of", *NUMBERS, *(w for words in COUNTS for w in words)}


class Operand(NamedTuple):
    """One side of a comparison, and how it was typed."""

    value: Value
    tokens: Sequence[Token]


class Parser:
    """Reads one cell. Any fault in the text raises `ValueError`.

    Args:
        text: The cell.
        names: The variables and values.
        given: The condition of each `P` and `E` in the text.

    Examples:
        >>> from credal import Space
        >>> names = Names(Space.product(rain=["yes", "no"], crowd=range(100)))
        >>> Parser("rain & crowd between 10 and 20", names).quantity()
        P(rain and crowd >= 10 and crowd <= 20)
    """

    def __init__(self, text: str, names: Names, given: Event | None = None) -> None:
        self._text, self._tokens = text, tokens(text)
        self._keys = tuple(token.key for token in self._tokens)
        self._names, self._given = names, given
        self._at = self._depth = self._parts = 0
        self._is_rule = False

    def event(self) -> Event:
        return self._whole(self._event)

    def rule(self) -> Event:
        """An event, unless it looks like a gate whose formula lacks its parentheses."""
        self._is_rule = True
        return self.event()

    def quantity(self) -> Quantity:
        """An event stands for its probability."""
        return self._whole(
            lambda v: v if isinstance(v, Quantity) else P(self._event(v), self._given)
        )

    def value(self) -> Value:
        return self._whole(lambda value: value)

    def _whole(self, finish: Callable[[Value], Any]) -> Any:
        try:
            value = self._either()
            if self._next is not END:
                raise self._unexpected("an operator, or the end")
            return finish(value)
        except TypeError as error:  # operands that do not go together
            raise ValueError(str(error)) from None

    @property
    def _next(self) -> Token:
        return self._tokens[self._at] if self._at < len(self._tokens) else END

    def _take(self, *keys: str) -> str:
        """Step over the next token if it is one of these, and return it."""
        key = self._next.key if self._next.key in keys else ""
        self._at += bool(key)
        return key

    def _ahead(self, spellings: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
        """The first of these runs of tokens that comes next, if any."""
        if self._at < len(self._keys):
            for run in spellings:
                if self._keys[self._at : self._at + len(run)] == run:
                    return run
        return ()

    def _take_run(self, spellings: Iterable[tuple[str, ...]]) -> bool:
        run = self._ahead(spellings)
        self._at += len(run)
        return bool(run)

    def _take_operator(self, *keys: str) -> str:
        """As `_take`, but not the start of an arrow."""
        return self._take(*keys) if self._next.key in keys and not self._ahead(IMPLIES) else ""

    def _unexpected(self, wanted: str) -> ValueError:
        if self._next is END:
            return ValueError(f"{excerpt(self._text)} ends where {wanted} should follow")
        key, hint = self._next.key, ""
        if key in ("|", "given", "if"):
            hint = "; for a condition write P(a | b), or use a column headed 'given'"
            hint += "; otherwise join events with 'or'" * (key == "|")
        elif key in ("..", "to", "in"):
            hint = "; write a band as 'x between 1 and 2', and several values with 'or'"
        elif key in ",;~!":
            hint = "; join events with 'and', 'or' and 'not'"
        return ValueError(f"expected {wanted}, not {excerpt(self._text[self._next.start :])}{hint}")

    @contextmanager
    def _nested(self) -> Iterator[None]:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)
        yield
        self._depth -= 1

    def _spend(self, parts: int) -> None:
        self._parts += parts
        if self._parts > MAX_PARTS:
            raise ValueError(f"the expression multiplies out past the limit of {MAX_PARTS:,} parts")

    def _counted(self, value: Any) -> Any:
        """The value, once it is known to be of a size that can be worked with."""
        if isinstance(value, Expression):
            self._spend(len(value.terms) + sum(1 for _ in islice(value.walk(), MAX_PARTS + 1)))
            numbers = [term.coefficient for term in value.terms]
        elif isinstance(value, Quantity):
            self._spend(len(value.means))
            numbers = [value.constant, *(mean.coefficient for mean in value.means)]
        else:
            numbers = [value]
        if any(abs(n) > MAX_NUMBER or n.denominator.bit_length() > MAX_BITS for n in numbers):
            raise ValueError(
                f"a number is past the limit of {MAX_NUMBER:.0e}, or has too many digits"
            )
        return value

    def _either(self) -> Value:
        premise = self._alternatives()
        if not self._take_run(IMPLIES):
            return premise
        if self._next.kind == "number" and self._keys[self._at - 2 : self._at] == ("=", ">"):
            raise ValueError("=> means 'implies': write >= to compare with a number")
        with self._nested():
            return self._event(premise).implies(self._event(self._either()))

    def _alternatives(self) -> Value:
        parts, connectives = [self._conjunction()], set()
        while connective := self._take("or", "xor"):
            connectives.add(connective)
            parts.append(self._conjunction())
        if len(connectives) > 1:
            raise ValueError("'or' beside 'xor' is ambiguous: add parentheses")
        if not connectives:
            return parts[0]
        events = [self._event(part) for part in parts]
        return Junction.of("or", events) if "or" in connectives else parity(events)

    def _conjunction(self) -> Value:
        parts = [self._negation()]
        while self._take_run(AND):
            parts.append(self._negation())
        return parts[0] if len(parts) == 1 else Junction.of("and", map(self._event, parts))

    def _negation(self) -> Value:
        if self._next.key != "not" or self._lookup()[0]:
            return self._comparison()
        self._at += 1
        with self._nested():
            return ~self._event(self._negation())

    def _comparison(self) -> Value:
        opens_rule = self._is_rule and self._at == 0
        left, events = self._side(), []
        if negated := self._ahead([("not", "between")]):
            self._at += 1
        if self._take("between"):
            band = self._band(left)
            return ~band if negated else band
        while relation := self._take_operator(*RELATIONS):
            right = self._side(left.value, relation)
            events.append(self._related(left, relation, right))
            if opens_rule and relation == "=":
                self._check_gate(left, right)
            left = right
        return _chained(events) if events else left.value

    def _check_gate(self, left: Operand, right: Operand) -> None:
        """Refuse `g = a or b`, which by precedence is `(g = a) or b` but is seldom meant so."""
        is_logical = isinstance(left.value, Variable) and left.value.yes_code is not None
        goes_on = self._ahead(AND) or self._next.key in ("or", "xor")
        if is_logical and goes_on and isinstance(right.value, Expression):
            cut = right.tokens[0].start
            raise ValueError(
                f"{excerpt(self._text)} is ambiguous: for a gate write "
                f"{excerpt(f'{self._text[:cut]}({self._text[cut:]})')}, and otherwise put the "
                "comparison in parentheses"
            )

    def _band(self, subject: Operand) -> Event:
        """What follows `between`. Both ends belong to the band."""
        low = self._side(subject.value, ">=")
        if not self._take_run(AND):
            raise self._unexpected("'and'")
        high = self._side(subject.value, "<=")
        ends = self._related(subject, ">=", low), self._related(subject, "<=", high)
        a, b = (
            end.value.codes[0] if isinstance(end.value, Bare) else end.value for end in (low, high)
        )
        if isinstance(a, Rational) and isinstance(b, Rational) and b < a:
            raise ValueError("'between' takes the lower end first")
        return _chained(ends)

    def _side(self, other: Value | None = None, relation: str = "") -> Operand:
        """One side of a comparison. `other` is the side before it."""
        start = self._at
        if relation in ORDERS and _ordinal(other):
            meanings, length = self._lookup(other)
            if meanings:
                self._skip(length, other)
                text, variable, code = _only(meanings)
                return Operand(Bare(variable, (code or 0,), text), ())
            if self._next.kind in ("word", "quoted") and not self._lookup()[0]:
                raise self._names.undeclared(self._stranger() or self._next.key, other)
        return Operand(self._sum(), self._tokens[start : self._at])

    def _related(self, left: Operand, relation: str, right: Operand) -> Event:
        for side, other in (left, right), (right, left):
            if not isinstance(side.value, Fraction) or not side.tokens:
                continue
            shape = "".join("0" if token.kind == "number" else token.key for token in side.tokens)
            if re.fullmatch("-?0--?0", shape) and (relation not in ORDERS or side.value < 0):
                typed = self._text[side.tokens[0].start : side.tokens[-1].end]
                raise ValueError(
                    f"{excerpt(typed)} could be a band or a subtraction: write a band as "
                    "'x between 1 and 2', and a difference as one number"
                )
            if isinstance(other.value, Variable) and shape in ("0", "-0"):
                percent = side.tokens[-1].key.endswith("%")
                self._names.check_percent(other.value, side.value, percent)
        return self._counted(self._compared(left.value, relation, right.value))

    def _compared(self, left: Value, relation: str, right: Value) -> Event:
        if isinstance(left, Quantity) or isinstance(right, Quantity):
            raise ValueError("P and E cannot be compared here: use the lower and upper columns")
        if not isinstance(left, Expression):
            if not isinstance(right, Expression):
                return ALWAYS if RELATIONS[relation](left, right) else NEVER
            left, relation, right = right, relation.translate(MIRRORED), left
        if relation in ORDERS and _ordinal(right) and not _ordinal(left):
            left, relation, right = right, relation.translate(MIRRORED), left
        if relation in ORDERS and _ordinal(left):
            return self._ordered(left, relation, right)
        finite = isinstance(left, Variable) and not left.continuous
        if finite and isinstance(right, Fraction) and relation in ("=", "!="):
            assert isinstance(left, Variable)
            meanings = [m for m in self._names.numbered(right) if m.variable is left]
            return self._member(left, relation, meanings, number(right))
        if not (
            isinstance(left, Variable) and isinstance(right, Variable) and relation not in ORDERS
        ):
            _check_apart(left, right)
        return ~left.compared("=", right) if relation == "!=" else left.compared(relation, right)

    def _ordered(self, variable: Variable, relation: str, other: Value) -> Event:
        """A comparison by the order in which the values were declared."""
        if isinstance(other, Bare) and other.variable is variable:
            return variable.compared(relation, variable.values[other.codes[0]])
        if _ordinal(other):
            self._spend(len(variable.values) ** 2)
            return variable.compared(relation, other)
        found = self._names.numbered(other) if isinstance(other, Fraction) else []
        for meaning in found:
            if meaning.variable is variable:
                return variable.compared(relation, variable.values[meaning.code])
        text = number(other) if isinstance(other, Fraction) else str(other)
        raise self._names.undeclared(text, variable)

    def _sum(self) -> Value:
        parts: list[Any] = [self._product()]
        while sign := self._take_operator("+", "-"):
            parts.append(self._product() if sign == "+" else -_gamble(self._product()))
        if len(parts) == 1:
            return parts[0]
        if not any(isinstance(part, Expression) for part in parts):
            return reduce(lambda a, b: self._counted(add(a, b)), parts)
        _check_apart(*parts)
        terms = ([Term(p, ())] if isinstance(p, Fraction) else p.terms for p in parts)
        return Sum(tuple(term for some in terms for term in some))

    def _product(self) -> Value:
        value: Any = self._signed()
        while operator := self._take("*", "/"):
            factor: Any = self._signed()
            _check_apart(value, factor)
            if isinstance(value, Quantity) and isinstance(factor, Quantity):
                raise ValueError(
                    "a product or a ratio of P or E is not linear, and a sheet cannot state "
                    "independence: multiply by a number, or bound P(a | b)"
                )
            if operator == "/":
                if not isinstance(factor, Fraction) or not factor:
                    hint = "; join events with 'or'" * isinstance(factor, Event)
                    raise ValueError(f"can divide only by a number other than zero{hint}")
                factor = 1 / factor
            if isinstance(value, Expression) and isinstance(factor, Expression):
                self._spend(len(value.terms) * len(factor.terms))
            value = self._counted(factor * value if isinstance(value, Fraction) else value * factor)
        return value

    def _signed(self) -> Value:
        meanings, length = self._lookup()
        call = [token.key for token in self._tokens[self._at : self._at + 2]]
        if length <= 1 and call in (["p", "("], ["e", "("]):
            self._at += 2
            return self._mean(call[0])
        if (count := self._count(length)) is not None:
            return count
        if meanings:
            return self._name(meanings, length)
        if sign := self._take("+", "-"):
            with self._nested():
                return self._signed() if sign == "+" else self._counted(-_gamble(self._signed()))
        return self._atom()

    def _count(self, name_length: int) -> Event | None:
        """`at least 2 of (a, b, c)` or `atleast(2, a, b, c)`, unless a longer name is there."""
        if not (words := self._ahead(COUNTS)) or name_length > len(words):
            return None
        match self._keys[self._at + len(words) :][:3]:
            case ("(", typed, ","):
                closing = ")"
            case (typed, "of", opening):
                closing = BRACKETS.get(opening, "")
            case _:
                return None
        if typed not in NUMBERS and not re.fullmatch("[0-9]{1,9}", typed):
            return None
        size = NUMBERS.index(typed) if typed in NUMBERS else int(typed)
        self._at += len(words) + 2 + bool(closing)
        with self._nested():
            events = self._listed(self._either if closing else self._negation)
            if closing and not self._take(closing):
                raise self._unexpected(f"',' or '{closing}'")
        unclear = not closing and (self._ahead(AND) or self._next.key in ("or", "xor"))
        if unclear or len(events) < max(size, 2):
            raise ValueError(
                f"list {max(size, 2)} or more events in parentheses, with commas between them, "
                "as in 'at least 2 of (a, b, c)'"
            )
        total = Sum(tuple(Term(Fraction(1), (event,)) for event in events))
        return self._counted(total.compared(COUNTS[words], size))

    def _listed(self, item: Callable[[], Value]) -> list[Event]:
        events = [self._event(item())]
        while self._take(",", ";"):
            events.append(self._event(item()))
        return events

    def _atom(self) -> Value:
        token = self._next
        if self._take("("):
            with self._nested():
                return self._closed(self._either())
        if self._take("true", "false"):
            if meanings := self._names.named(token.key):
                raise ValueError(f"{token.key!r} is ambiguous: write, say, {meanings[0]}")
            return ALWAYS if token.key == "true" else NEVER
        if token.kind == "number":
            self._at += 1
            return self._counted(self._names.notation.numeral(token.key))
        if name := self._stranger():
            after = self._keys[self._at + len(tokens(name)) :][:1]
            if after == ("(",) and len(tokens(name)) == 1:
                raise ValueError(
                    f"{excerpt(name)} is not a function: write P(...) for a probability, "
                    "and E(...) for a mean"
                )
            compared = bool({*RELATIONS, "between"}.intersection(after))
            raise self._names.undeclared(name, compared=compared or "e" in self._keys)
        raise self._unexpected("a name or a number")

    def _closed(self, value: Value) -> Value:
        if not self._take(")"):
            raise self._unexpected("')'")
        return value

    def _mean(self, kind: str) -> Value:
        with self._nested():
            subject, given = self._either(), self._given
            if self._take("|", "given"):
                given = self._event(self._either())
                if self._given is not None and str(given) != str(self._given):
                    raise ValueError(f"there are two conditions: {given}, and {self._given}")
        if kind == "p":
            return self._closed(P(self._event(subject), given))
        if isinstance(subject, Fraction):
            subject = Sum((Term(subject, ()),))
        return self._closed(E(_gamble(subject), given))

    def _lookup(self, of: Variable | None = None) -> tuple[list[Meaning], int]:
        return self._names.at(self._text, self._tokens, self._at, of)

    def _stranger(self) -> str:
        """The words from here on, which were meant as a name."""
        if self._next.kind == "quoted":
            return self._next.key[1:] or '""'
        ahead, ends = islice(self._tokens, self._at, None), RESERVED | INFIXES
        run = list(takewhile(lambda t: t.kind in ("word", "number") and t.key not in ends, ahead))
        return self._text[run[0].start : run[-1].end] if run else ""

    def _skip(self, length: int, of: Variable | None = None) -> None:
        """Step over a name, unless it is only the start of a longer one that is unknown."""
        run = self._tokens[self._at : self._at + length + 1]
        words = len(run) > length and all(token.kind == "word" for token in run)
        if words and run[-1].key not in RESERVED | INFIXES and self._stranger():
            raise self._names.undeclared(self._stranger(), of)
        self._at += length

    def _name(self, meanings: list[Meaning], length: int) -> Value:
        quoted = self._next.kind == "quoted"
        self._skip(length)
        variables = [meaning for meaning in meanings if meaning.code is None]
        if variables and self._next.key in (*RELATIONS, "between") and not self._ahead(IMPLIES):
            return self._variable(_only(variables).variable)
        if self._next.key in ORDERS:  # in `low < level`, the variable says whose value it is
            ahead, _ = self._names.at(self._text, self._tokens, self._at + 1)
            ordinals = [m.variable for m in ahead if m.code is None and _ordinal(m.variable)]
            meanings = [m for m in meanings if any(m.variable is v for v in ordinals)] or meanings
        usable = [m for m in meanings if m.code is not None or not m.variable.ordinal]
        if quoted:  # a value can be told by its variable, but a gamble has no other spelling
            usable = [m for m in variables if m.variable.numeric] or usable
        text, variable, code = _only(usable or meanings)
        return variable if code is None else Bare(variable, (code,), text)

    def _variable(self, variable: Variable) -> Value:
        """A variable before a comparison, which is taken too if it is with a named value."""
        start = self._at
        if not variable.continuous and (relation := self._take("=", "!=")):
            meanings, length = self._lookup(variable)
            if meanings:
                self._skip(length, variable)
                return self._member(variable, relation, meanings, "")
            others = [meaning for meaning in self._lookup()[0] if meaning.code is None]
            if self._next.kind in ("word", "quoted") and not others:
                raise self._names.undeclared(self._stranger() or self._next.key, variable)
        self._at = start
        return variable

    def _member(self, variable: Variable, relation: str, found: list[Meaning], text: str) -> Event:
        if not found:
            raise self._names.undeclared(text, variable)
        event = Member(variable, (_only(found).code or 0,))
        return event if relation == "=" else ~event

    def _event(self, value: Value) -> Event:
        if isinstance(value, Quantity):
            raise ValueError(f"{excerpt(str(value))} is a number, where an event is needed")
        if isinstance(value, Fraction):
            if not (meanings := self._names.numbered(value)):
                raise ValueError(f"{number(value)} is a number, and no variable has it as a value")
            return self._member(meanings[0].variable, "=", meanings, "")
        if isinstance(value, Event):
            return value
        try:
            event = value.event()
        except TypeError:
            raise ValueError(
                f"{excerpt(str(value))} is not an event: compare it with a value, "
                "or write E(...) for a mean"
            ) from None
        assert isinstance(event, Member)  # of a yes/no variable
        return Bare(event.variable, event.codes, event.variable.name)


def _only(meanings: list[Meaning]) -> Meaning:
    if len(meanings) > 1:
        choices = ", or ".join(map(str, meanings[:3])) + (", ..." if meanings[3:] else "")
        raise ValueError(f"{excerpt(meanings[0].text)} is ambiguous: it could be {choices}")
    return meanings[0]


def _chained(links: Sequence[Event]) -> Event:
    """That every comparison holds. A band of one variable's values is shown as just those."""
    members = [link for link in links if isinstance(link, Member)]
    if (
        len(links) > 1
        and len(members) == len(links)
        and len({m.variable.name for m in members}) == 1
    ):
        codes = set(members[0].codes).intersection(*(member.codes for member in members))
        return Member(members[0].variable, tuple(sorted(codes)))
    return Junction.of("and", links)


def _ordinal(value: Value | None) -> TypeGuard[Variable]:
    return isinstance(value, Variable) and value.ordinal


def _gamble(value: Any) -> Any:
    """The value, unless it is a variable that cannot be counted with."""
    if _ordinal(value):
        words = listing(label for label in value.values if not is_number(label))
        raise ValueError(
            f"{value} is not numeric, because of {words}: compare it with one of its values, "
            "or declare every value as a number"
        )
    return value


def _check_apart(*values: Value) -> None:
    for value in values:
        _gamble(value)
    if all(any(isinstance(value, kind) for value in values) for kind in (Quantity, Expression)):
        raise ValueError("an event or a variable beside P or E needs a P(...) or E(...) of its own")
