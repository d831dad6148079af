"""Expressions as text that the parser reads back as the same thing.

`str` is for people: it cannot know which names are ambiguous in a space.
"""

from credal.assessments.sheets.names import Names
from credal.assessments.sheets.parser import MAX_DEPTH, TOO_DEEP
from credal.assessments.sheets.tokens import in_quotes
from credal.assessments.statements import Quantity
from credal.common.wording import total
from credal.spaces.expressions import (
    Comparison,
    Expression,
    Junction,
    Member,
    Not,
    Sum,
    Term,
    Variable,
)
from credal.spaces.expressions.tables import Listing, Subset

# No deeper expression can be read back: one level of text holds at most an "or" of "and"s of
# comparisons of sums.
MAX_LEVELS = 4 * (MAX_DEPTH + 1)


def quantity_text(quantity: Quantity, names: Names) -> str:
    """Without its condition, which has a column of its own."""
    terms = [(c, f"{kind}({spelt(subject, names)})") for c, kind, subject in quantity.means]
    return total([*terms, (quantity.constant, "")] if quantity.constant else terms)


def spelt(f: Expression, names: Names, within: str = "") -> str:
    """`within` is the operator next to it, which decides about parentheses."""
    if f.depth > MAX_LEVELS:
        raise ValueError(TOO_DEEP)
    match f:
        case Listing():
            return spelt(_expanded(f), names, within)
        case Variable():
            if not f.numeric:
                return spelt(f.event(), names, within)
            return names.word(f.name) if len(names.named(f.name)) == 1 else in_quotes(f.name)
        case Member(variable, (code,)):
            text = _member(variable, code, names)
            return f"({text})" if within == "*" and " " in text else text
        case Member(variable, codes):
            return spelt(
                Junction("or", tuple(Member(variable, (c,)) for c in codes)), names, within
            )
        case Junction(connective, ()):
            truth = "true" if connective == "and" else "false"
            return f"(0 {'=' if truth == 'true' else '>'} 0)" if names.named(truth) else truth
        case Junction(connective, events):
            text = f" {connective} ".join(spelt(event, names, connective) for event in events)
            return text if within in ("", "or", connective) else f"({text})"
        case Not(part):
            text = f"not {spelt(part, names, 'not')}"
        case Comparison(_, relation, _):
            sides = [spelt(side, names, "" if isinstance(side, Sum) else "*") for side in f.parts]
            if relation == "=" and sum(len(term.factors) for term in (f.left - f.right).terms) == 1:
                sides = [f"{side} + 0" for side in sides]  # `x = 7` needs 7 to be one of its values
            text = f" {relation} ".join(sides)
        case Sum(terms):
            text = total(
                (c, " * ".join(spelt(x, names, "*") for x in factors)) for c, factors in terms
            )
        case _:
            text = str(f)
    return f"({text})" if within == "*" or (within == "not" and not isinstance(f, Not)) else text


def _member(variable: Variable, code: int, names: Names) -> str:
    """The shortest form that has one meaning."""
    label = variable.values[code]
    if isinstance(label, str) and label.casefold() not in ("yes", "no"):
        if len(names.named(label)) == 1:
            return names.word(label)
    elif code == variable.yes_code and len(names.named(variable.name)) == 1:
        return names.word(variable.name)
    return f"{names.word(variable.name)} = {names.word(label)}"


def _expanded(f: Listing) -> Expression:
    """Outcome by outcome."""
    entries = f.entries()
    if isinstance(f, Subset):
        return Junction.of("or", [event for _, event in entries])
    return Sum(tuple(Term(value, (event,)) for value, event in entries))
