"""The part for a `CredalSet` whose outcomes are listed: its numbers, with their labels."""

from os import PathLike

from credal.queries.evidence import Evidence
from credal.representations.base import Representation
from credal.sets.base import CredalSet, wrapped
from credal.sets.saving import families  # noqa: F401 (it registers its parts)
from credal.sets.saving.derived import read_likelihood, write_likelihood
from credal.sets.saving.document import Earlier, Fields, Refer, lines, reads, write, writes
from credal.sets.saving.labels import read_index, write_index
from credal.sets.saving.spaces import read_space, write_space
from credal.spaces.inputs import Labels


def save(m: CredalSet, path: str | PathLike[str]) -> None:
    """Write a set. Importing this module has registered the parts that it needs."""
    write(m, path)


def same_definition(one: object, other: object) -> bool:
    """Whether two sets or representations would be saved as the same text, and so are equal."""
    try:
        return lines(one) == lines(other)
    except TypeError:  # one of them has a label that cannot be saved
        return False


@writes(CredalSet, subclasses=True)
def _write_set(m: CredalSet, refer: Refer) -> Fields:
    part = {"kind": "set", "of": refer(m.representation), "space": write_space(m.space)}
    evidence = None
    if m.evidence is not None:
        own = m.evidence.likelihood
        likelihood = write_likelihood(own.support, own.stacks, own.log)
        evidence = {"prior": refer(m.evidence.prior), "likelihood": likelihood}
    return part | {"rows": write_index(m.index), "evidence": evidence}


@reads("set")
def _read_set(fields: Fields, earlier: Earlier) -> CredalSet:
    one = earlier.get(fields["of"], Representation)
    space, rows, evidence = read_space(fields["space"]), read_index(fields["rows"]), None
    if len(space) != one.n:
        raise ValueError(f"the space has {len(space):,} outcomes, but the set has {one.n:,}")
    if rows is not None and one.shape[-1:] != (len(rows),):
        raise ValueError(f"there are {len(rows):,} row labels for a batch of shape {one.shape}")
    if (last := fields["evidence"]) is not None:
        prior = earlier.get(last["prior"], Representation)
        evidence = Evidence(prior, read_likelihood(last["likelihood"], prior))
    return wrapped(Labels(space, rows), one, evidence)
