"""Reading back what `save` wrote."""

from os import PathLike
from typing import Any

import credal.assessments.saving  # each of these registers the readers of its parts
import credal.networks.saving
import credal.sets.saving.sets
from credal.sets.saving import document

# The kinds of part that can be a file's last, which is the object that was saved.
WHOLES = ["set", "model_set", "assessments", "idm", "beta_priors"]


@document.reads("idm", "beta_priors")
def _read_idm(fields: document.Fields, earlier: document.Earlier) -> Any:
    """`credal.idm` needs SciPy, so it is imported only when a file holds such a part."""
    return credal.idm.saving.read(fields)


def load(path: str | PathLike[str]) -> Any:
    """The set, network or other model in a file that `save` wrote, in this or an earlier release.

    The file holds only numbers and labels. Reading it runs no code from it.

    Args:
        path: The JSON file.

    Returns:
        An object of the kind that was saved, which gives the same answers.

    Raises:
        ValueError: If the file is damaged, or has a newer format version.

    Examples:
        >>> import credal
        >>> credal.CredalSet.contamination({"win": 0.5, "lose": 0.5}, 0.2).save("match.json")
        >>> credal.load("match.json").bounds({"win"})
        Interval(0.4, 0.6)
    """
    return document.read(path, WHOLES)
