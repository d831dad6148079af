"""The outcomes of a few variables, as events about which a large model can be asked."""

from credal.spaces.expressions import Event, Junction, Member
from credal.spaces.space import Space


def outcome_events(space: Space) -> list[Event]:
    """Each outcome of a space, as the event that its variables have those values."""
    variables = [space[name] for name in space.variables]
    codes = [space.outcomes.codes(name).tolist() for name in space.variables]
    return [
        Junction.of("and", (Member(v, (c,)) for v, c in zip(variables, own, strict=True)))
        for own in zip(*codes, strict=True)
    ]
