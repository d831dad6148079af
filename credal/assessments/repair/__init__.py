"""Consistent assessments near given ones: bounds are moved or widened, or statements dropped."""

from credal.assessments.repair.changes import Change
from credal.assessments.repair.pinning import Pinned
from credal.assessments.repair.result import Repair

__all__ = ["Change", "Pinned", "Repair"]
