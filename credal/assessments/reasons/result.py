"""Reasons as data and in words."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

from credal.assessments.references import name_of, quoted
from credal.assessments.statements import Quantity, Side, Statement
from credal.common.phrases import figure, joined
from credal.common.wording import printable
from credal.interval import Interval

# The text quotes this many statements for an end. The data have them all.
MAX_QUOTED = 10
# The advice names up to this many statements that could narrow an end equally.
MAX_ASKED = 3
# Statements whose effects are this close keep the sheet's order, as some slopes have few digits.
TIE_RTOL = 1e-4


class Reason(NamedTuple):
    """One side of a statement that holds an end of a bound.

    A slope is None if the least move that way makes the statements conflict, or the end jump.

    Attributes:
        statement: Its index.
        side: Which of its bounds it is.
        slope: The change in the end for each unit of that bound, as the bound rises.
        falling_slope: The same as it falls. The two differ at a kink.

    Examples:
        >>> from credal import Assessments, P
        >>> Assessments(["a", "b"], [P({"a"}) >= 0.75]).why({"b"}).upper
        (Reason(statement=0, side='lower', slope=-1.0, falling_slope=-1.0),)
    """

    statement: int
    side: Side
    slope: float | None
    falling_slope: float | None


@dataclass(frozen=True, eq=False)
class Reasons:
    """The statements that hold each end of a bound. It prints whom to ask next.

    Attributes:
        quantity: What is bounded.
        bounds: Its bounds.
        lower: A `Reason` for each side of a statement that holds the lower end. Those that could
            narrow it most come first.
        upper: Likewise.
        statements: What the reasons' indices refer to.

    Examples:
        >>> from credal import Assessments, P
        >>> print(Assessments(["a", "b"], {"Ann": [P({"a"}) >= 0.75]}).why({"a"}))
        The lower end, 0.75, is held by:
          statement 0 (Ann): P(a) >= 0.75
            slope 1 in its lower bound
          To raise it, ask Ann about statement 0.
        The upper end, 1, is held by no statement.
    """

    quantity: Quantity
    bounds: Interval
    lower: tuple[Reason, ...]
    upper: tuple[Reason, ...]
    statements: Sequence[Statement] = field(kw_only=True, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """As plain data, which name a statement by its row.

        Returns:
            The lists `lower` and `upper`.

        Examples:
            >>> from credal import Assessments, P
            >>> data = Assessments(["a", "b"], [P({"a"}) >= 0.75]).why({"a"}).to_dict()
            >>> list(data["lower"][0])
            ['row', 'expert', 'statement', 'side', 'slope', 'falling_slope']
        """

        def entry(reason: Reason) -> dict[str, Any]:
            said = self.statements[reason.statement]
            return {
                "row": said.row,
                "expert": said.expert,
                **reason._asdict(),
                "statement": str(said),
            }

        return {"lower": list(map(entry, self.lower)), "upper": list(map(entry, self.upper))}

    def __str__(self) -> str:
        return "\n".join([*self.lines("lower"), *self.lines("upper")])

    def lines(self, end: Side, name: str | None = None, advice: str = "") -> Iterator[str]:
        """The words for one end.

        Args:
            end: `"lower"` or `"upper"`.
            name: What to call it.
            advice: A last line, in place of the one that says whom to ask.

        Yields:
            Each line.

        Examples:
            >>> from credal import Assessments
            >>> list(Assessments(["a", "b"]).why({"a"}).lines("upper"))
            ['The upper end, 1, is held by no statement.']
        """
        reasons, value = getattr(self, end), getattr(self.bounds, end)
        start = f"{name or f'The {end} end'}, {figure(value)}, is held by"
        if not reasons:
            yield f"{start} no statement."
            return
        yield f"{start}:"
        for reason in reasons[:MAX_QUOTED]:
            yield f"  {quoted(self.statements, reason.statement)}"
            yield f"    {_slopes(reason)}"
        if len(reasons) > MAX_QUOTED:
            yield f"  and {len(reasons) - MAX_QUOTED:,} more, none of which could narrow it more."
        yield f"  {advice or self._advice(reasons, end)}"

    def _advice(self, reasons: Sequence[Reason], end: Side) -> str:
        verb, sign = ("raise", 1) if end == "lower" else ("lower", -1)
        if _narrowing(reasons[0], sign) > 0:
            best = _tiers(reasons, self.statements, sign)[0]
            return f"To {verb} it, {asking(self.statements, [r.statement for r in best])}."
        experts = dict.fromkeys(self.statements[reason.statement].expert for reason in reasons)
        names = ", ".join(printable(name) for name in experts if name is not None)
        advice = f": ask {names} about them together" if names and len(reasons) > 1 else ""
        return f"No small change in one statement can {verb} it{advice}."


def asking(statements: Sequence[Statement], indices: Sequence[int]) -> str:
    """Such as "ask A about row 4 or B about row 5", for statements that serve equally well."""
    authors = {_subject(statements, at): statements[at].expert for at in indices}
    asked = [f"{printable(who or '')} about {name}".strip() for name, who in authors.items()]
    if not any(authors.values()):
        asked[1:] = list(authors)[1:]
    rest = len(asked) - MAX_ASKED
    return f"ask {joined(asked[:MAX_ASKED], 'or')}" + f" ({rest:,} more would do too)" * (rest > 0)


def _subject(statements: Sequence[Statement], at: int) -> str:
    """A statement's name, or its event's if it has no row or expert, as in a fault tree."""
    said = statements[at]
    is_bare = said.row is None and said.expert is None and said.given is None
    if is_bare and said.quantity.is_probability:
        variables = list(said.quantity.gamble.variables.values())
        if len(variables) == 1 and variables[0].values == ("yes", "no"):
            return printable(variables[0].name)
    return name_of(statements, at)


def ranked(
    reasons: Iterable[Reason], statements: Sequence[Statement], sign: int
) -> tuple[Reason, ...]:
    """By the slope times the room that the bound has, since slopes may be in different units."""
    return tuple(reason for tier in _tiers(reasons, statements, sign) for reason in tier)


def _tiers(
    reasons: Iterable[Reason], statements: Sequence[Statement], sign: int
) -> list[list[Reason]]:
    """Groups that could narrow the end equally, the best first.

    The slope alone breaks a tie, as between single numbers, which have no room to move.
    """

    def rate(reason: Reason) -> float:
        return max(_narrowing(reason, sign), 0)

    def gain(reason: Reason) -> float:
        return rate(reason) * float(_room(statements[reason.statement], reason.side))

    return [tier for tied in _ties(reasons, gain) for tier in _ties(tied, rate)]


def _ties(reasons: Iterable[Reason], size: Callable[[Reason], float]) -> list[list[Reason]]:
    """Groups of nearly equal size, the greatest first, each in the order of the statements."""
    groups: list[list[Reason]] = []
    for reason in sorted(reasons, key=size, reverse=True):
        if not groups or not math.isclose(size(reason), size(groups[-1][0]), rel_tol=TIE_RTOL):
            groups.append([])
        groups[-1].append(reason)
    return [sorted(group) for group in groups]


def _narrowing(reason: Reason, sign: int) -> float:
    """How fast the lower (`sign` 1) or upper (-1) end moves in as the bound is tightened."""
    if reason.side == "lower":
        return sign * (reason.slope or 0)
    return -sign * (reason.falling_slope or 0)


def _room(statement: Statement, side: Side) -> Fraction:
    """How far a bound is from the statement's other one. If that is unknown, its own size."""
    low, high = statement.lower, statement.upper
    if statement.quantity.is_probability:
        low, high = Fraction(0) if low is None else low, Fraction(1) if high is None else high
    if isinstance(low, Fraction) and isinstance(high, Fraction):
        return high - low
    own = getattr(statement, side)
    return abs(own) if isinstance(own, Fraction) and own else Fraction(1)


def _slopes(reason: Reason) -> str:
    rising, falling = (
        "a conflict or a jump" if slope is None else f"slope {slope:.6g}" for slope in reason[2:]
    )
    if rising == falling and reason.slope is not None:
        return f"{rising} in its {reason.side} bound"
    return f"{rising} as its {reason.side} bound rises, {falling} as it falls"
