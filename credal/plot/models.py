"""Which kinds of model a picture accepts."""

from typing import Any

from credal.assessments import Assessments
from credal.errors import SureLossError
from credal.idm import IDM
from credal.im import ContinuousResult, InferentialModel, Result, SimulatedModel
from credal.sets.base import CredalSet

# What to do with a model that a picture cannot take.
ADVICE: list[tuple[Any, str]] = [
    (InferentialModel | SimulatedModel, "call observe, and give its result to plot.contour"),
    (ContinuousResult, "use plot.contour, or take result.on(grid)"),
]
ONE_SET = "one CredalSet, Assessments, an IDM or an inferential model's Result"


def wrong_kind(picture: str, wanted: str, given: Any) -> TypeError:
    """The error for something that a picture cannot draw."""
    kind = "CredalSet" if isinstance(given, CredalSet) else type(given).__name__
    advice = "".join(f": {words}" for kinds, words in ADVICE if isinstance(given, kinds))
    return TypeError(f"plot.{picture} draws {wanted}, not this {kind}{advice}")


def one_set(model: Any, picture: str, wanted: str = ONE_SET) -> CredalSet:
    """The single credal set that a model stands for. That of an IDM is for the next observation."""
    if isinstance(model, Assessments | Result):
        try:
            return model.credal_set()
        except SureLossError as error:
            if isinstance(model, Assessments) and len(model.experts) > 1:
                error.add_note('To draw experts who disagree, pass credal_set("equal") or "hull".')
            raise
    if isinstance(model, IDM):
        model = model.predictive()
    if not isinstance(model, CredalSet):
        raise wrong_kind(picture, wanted, model)
    if model.shape:
        raise ValueError(
            f"plot.{picture} draws one set, not a batch of shape {model.shape}: index it first"
        )
    return model
