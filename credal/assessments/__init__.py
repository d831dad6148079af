"""What experts say, whether it is consistent, and what follows from it."""

# `Repair` subclasses `Assessments`, whose `repair` returns one. The two load only in this order.
from credal.assessments.repair import Change, Repair

# isort: split
from credal.assessments import saving  # noqa: F401 (it registers its parts)
from credal.assessments.checking.verdicts import DutchBook, Stake, Tightening, Verdict
from credal.assessments.container import Assessments
from credal.assessments.independence import AssessedNetwork, Group
from credal.assessments.reasons import Reason, Reasons
from credal.assessments.reporting.pooled import Pooled
from credal.assessments.reporting.report import Report
from credal.assessments.reporting.summary import Summary
from credal.assessments.sheets.errors import SheetError, SheetWarning
from credal.assessments.sheets.reading import Reading
from credal.assessments.statements import E, P, Quantity, Statement

__all__ = [
    "AssessedNetwork",
    "Assessments",
    "Change",
    "DutchBook",
    "E",
    "Group",
    "P",
    "Pooled",
    "Quantity",
    "Reading",
    "Reason",
    "Reasons",
    "Repair",
    "Report",
    "SheetError",
    "SheetWarning",
    "Stake",
    "Statement",
    "Summary",
    "Tightening",
    "Verdict",
]
