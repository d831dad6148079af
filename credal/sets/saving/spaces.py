"""Spaces in a saved file, and the events and gambles on their variables."""

import math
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


def write_space(space: Space) -> Fields:
    variables = [
        {"name": name, "between": [write_number(values.low), write_number(values.high)]}
        if isinstance(values, Range)
        else {"name": name, "values": write_labels(values)}
        for name, values in space.variables.items()
    ]
    return {"variables": variables, "rules": list(map(write_expression, space.constraints))}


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
    """An event or a gamble as nested objects, whose keys say what each is."""
    match f:
        case Variable():
            return {"variable": f.name}
        case Member():
            text = {"text": f.name} if hasattr(f, "name") else {}
            return {"is": f.variable.name, "at": list(map(int, f.codes)), **text}
        case Not():
            return {"not": write_expression(f.part)}
        case Junction():
            return {f.connective: list(map(write_expression, f.events))}
        case Comparison():
            return {"compare": [write_expression(f.left), f.relation, write_expression(f.right)]}
        case Balance(variable=Combination(gamble=gamble)):
            cut = [write_expression(gamble), f.relation, write_number(f.at)]
            return {"cut": cut, "text": f.text}
        case Threshold():
            return {"cut": [write_expression(f.variable), f.relation, write_number(f.at)]}
        case Sum():
            return {"sum": [[write_number(c), *map(write_expression, own)] for c, own in f.terms]}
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


def read_expression(fields: Any, space: Space) -> Expression:
    """The inverse of `write_expression`, on the variables of a space."""
    match fields:
        case {"variable": str(name)}:
            return space[name]
        case {"is": str(name), "at": codes}:
            found = read_positions(codes, "at", len(_finite(space, name).values))
            member = space[name], tuple(found.tolist())
            return Bare(*member, str(fields["text"])) if "text" in fields else Member(*member)
        case {"not": part}:
            return Not(read_event(part, space))
        case {"and": parts}:
            return Junction("and", _events(parts, space))
        case {"or": parts}:
            return Junction("or", _events(parts, space))
        case {"compare": [left, str(relation), right]} if relation in RELATIONS:
            left, right = read_expression(left, space), read_expression(right, space)
            if not any(term.continuous for term in (*left.terms, *right.terms)):
                return Comparison(left, relation, right)
        case {"cut": [gamble, str(relation), at]} if relation in RELATIONS:
            cut = Expression.compared(
                read_expression(gamble, space), relation, read_fraction(at, "a threshold")
            )
            if isinstance(cut, Balance) and "text" in fields:
                return Balance(cut.variable, cut.relation, cut.at, str(fields["text"]))
            return cut
        case {"sum": list(terms)}:
            return Sum(tuple(_term(term, space) for term in terms))
        case {"table": values}:
            return Table(*_listing(fields, space, read_array(values, "table", signed=True)))
        case {"subset": values}:
            return Subset(*_listing(fields, space, read_mask(values, "subset")))
    raise ValueError(f"{fields!r:.60} is not an event or a gamble")


def read_event(fields: Any, space: Space) -> Event:
    return read_expression(fields, space).event()


def _events(parts: Any, space: Space) -> tuple[Event, ...]:
    return tuple(read_event(part, space) for part in typed(parts, "a list of events", list))


def _finite(space: Space, name: str) -> Variable:
    if space[name].continuous:
        raise ValueError(f"{name!r} is continuous, so its values have no positions")
    return space[name]


def _term(term: Any, space: Space) -> Term:
    coefficient, *factors = typed(term, "a term", list)
    product = Term(read_fraction(coefficient, "a coefficient"), ())
    for factor in (read_expression(each, space) for each in factors):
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
