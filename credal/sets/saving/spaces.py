"""Spaces in a saved file, and the events and gambles on their variables."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from credal.sets.saving.document import Fields, typed
from credal.sets.saving.labels import read_labels, write_labels
from credal.sets.saving.numbers import (
    read_array,
    read_fraction,
    read_mask,
    read_number,
    read_positions,
    write_array,
    write_number,
)
from credal.spaces.expressions import (
    RELATIONS,
    SHALLOW,
    Comparison,
    Event,
    Expression,
    Junction,
    Member,
    Not,
    Sum,
    Term,
    Threshold,
    Variable,
)
from credal.spaces.expressions.tables import Listing, Subset, Table
from credal.spaces.expressions.variables import Balance, Bare, Combination
from credal.spaces.outcomes import Outcomes
from credal.spaces.ranges import Range
from credal.spaces.space import Space

# The steps of a deep expression that have been read and not yet used, by position.
Steps = dict[int, Expression] | None


def write_space(space: Space) -> Fields:
    variables = [
        {"name": name, "between": [write_number(values.low), write_number(values.high)]}
        if isinstance(values, Range)
        else {"name": name, "values": write_labels(values)}
        for name, values in space.variables.items()
    ]
    rules = Junction("and", space.constraints)  # which refuses what would be too deep to read back
    return {"variables": variables, "rules": list(map(write_expression, rules.events))}


def read_space(fields: Any) -> Space:
    listed = typed(typed(fields, "space", dict)["variables"], "variables", list)
    variables = {
        each["name"]: Range(*(read_number(end, "between") for end in each["between"]))
        if "between" in each
        else read_labels(each["values"])
        for each in listed
    }
    if len(variables) < len(listed):
        raise ValueError("two variables have the same name")
    space = Space.product(variables)
    rules = _events(fields["rules"], space)
    return space.where(Junction("and", rules)) if rules else space


def write_expression(f: Expression) -> Fields:
    """An event or a gamble as nested objects, whose keys say what each is.

    JSON is read by recursion, so a deep one is a list of steps, each of which refers to later ones.
    """
    steps = [f]

    def write(part: Expression) -> Fields:
        if part.depth <= SHALLOW:
            return _fields(part, write)
        steps.append(part)
        return {"step": len(steps) - 1}

    written = [_fields(step, write) for step in steps]  # which grows meanwhile
    return {"steps": written} if len(written) > 1 else written[0]


def _fields(f: Expression, write: Callable[[Expression], Fields]) -> Fields:
    match f:
        case Variable():
            return {"variable": f.name}
        case Member():
            text = {"text": f.name} if hasattr(f, "name") else {}
            return {"is": f.variable.name, "at": list(map(int, f.codes)), **text}
        case Not():
            return {"not": write(f.part)}
        case Junction():
            return {f.connective: list(map(write, f.events))}
        case Comparison():
            return {"compare": [write(f.left), f.relation, write(f.right)]}
        case Balance(variable=Combination(gamble=gamble)):
            cut = [write(gamble), f.relation, write_number(f.at)]
            return {"cut": cut, "text": f.text}
        case Threshold():
            return {"cut": [write(f.variable), f.relation, write_number(f.at)]}
        case Sum():
            return {"sum": [[write_number(c), *map(write, own)] for c, own in f.terms]}
        case Listing():
            return _write_listing(f)
    raise TypeError(f"the file format has no expression for a {type(f).__name__}")


def _write_listing(f: Listing) -> Fields:
    """The outcomes are left out if they are all the combinations of the values, in C order."""
    if not f.outcomes.size:
        return {"or": []}
    names = [variable.name for variable in f.over]
    codes, sizes = [f.outcomes.codes(name) for name in names], [len(v.values) for v in f.over]
    whole = f.outcomes.size == math.prod(sizes) and np.array_equal(
        np.ravel_multi_index(codes, sizes), np.arange(f.outcomes.size)
    )
    return {
        "subset" if isinstance(f, Subset) else "table": write_array(f.values),
        "over": names,
        "at": None if whole else list(map(write_array, codes)),
    }


def read_expression(fields: Any, space: Space, steps: Steps = None) -> Expression:
    """The inverse of `write_expression`, on the variables of a space."""
    match fields:
        case {"steps": [whole, *later]}:
            steps = {}
            for position, step in reversed(list(enumerate(later, 1))):
                steps[position] = read_expression(step, space, steps)
            return read_expression(whole, space, steps)
        case {"step": int(position)} if steps and position in steps:
            return steps.pop(position)  # used once, or a short file could hold a vast expression
        case {"variable": str(name)}:
            return space[name]
        case {"is": str(name), "at": codes}:
            found = read_positions(codes, "at", len(_finite(space, name).values))
            member = space[name], tuple(found.tolist())
            return Bare(*member, str(fields["text"])) if "text" in fields else Member(*member)
        case {"not": part}:
            return Not(read_event(part, space, steps))
        case {"and": parts}:
            return Junction("and", _events(parts, space, steps))
        case {"or": parts}:
            return Junction("or", _events(parts, space, steps))
        case {"compare": [left, str(relation), right]} if relation in RELATIONS:
            left, right = read_expression(left, space, steps), read_expression(right, space, steps)
            if not any(term.continuous for term in (*left.terms, *right.terms)):
                return Comparison(left, relation, right)
        case {"cut": [gamble, str(relation), at]} if relation in RELATIONS:
            cut = Expression.compared(
                read_expression(gamble, space, steps), relation, read_fraction(at, "a threshold")
            )
            if isinstance(cut, Balance) and "text" in fields:
                return Balance(cut.variable, cut.relation, cut.at, str(fields["text"]))
            return cut
        case {"sum": list(terms)}:
            return Sum(tuple(_term(term, space, steps) for term in terms))
        case {"table": values}:
            return Table(*_listing(fields, space, read_array(values, "table", signed=True)))
        case {"subset": values}:
            return Subset(*_listing(fields, space, read_mask(values, "subset")))
    raise ValueError(f"{fields!r:.60} is not an event or a gamble")


def read_event(fields: Any, space: Space, steps: Steps = None) -> Event:
    return read_expression(fields, space, steps).event()


def _events(parts: Any, space: Space, steps: Steps = None) -> tuple[Event, ...]:
    return tuple(read_event(part, space, steps) for part in typed(parts, "a list of events", list))


def _finite(space: Space, name: str) -> Variable:
    if space[name].continuous:
        raise ValueError(f"{name!r} is continuous, so its values have no positions")
    return space[name]


def _term(term: Any, space: Space, steps: Steps) -> Term:
    coefficient, *factors = typed(term, "a term", list)
    product = Term(read_fraction(coefficient, "a coefficient"), ())
    for factor in (read_expression(each, space, steps) for each in factors):
        ((scale, own),) = factor.terms  # which refuses a variable that is no number
        product = Term(product.coefficient * scale, product.factors + own)
    if len(product.continuous) > 1:
        raise ValueError("a term is not linear in the continuous variables")
    return product


def _listing(fields: Fields, space: Space, values: Any) -> tuple[Any, Outcomes, Any]:
    """The arguments of a `Table` or a `Subset`."""
    over = tuple(_finite(space, name) for name in typed(fields["over"], "over", list))
    axes = {variable.name: variable.values for variable in over}
    codes = {}
    if fields["at"] is not None:
        for variable, own in zip(over, fields["at"], strict=True):
            codes[variable.name] = read_positions(own, "at", len(variable.values))
    outcomes = Outcomes(axes, codes)
    shapes = {values.shape, (outcomes.size,), *(own.shape for own in codes.values())}
    if len(shapes) > 1 or not 0 < len(axes) == len(over):
        raise ValueError("a table needs one value for each of its outcomes")
    return over, outcomes, values
