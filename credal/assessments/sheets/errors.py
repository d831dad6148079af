"""Where a row is, and what is wrong with a sheet."""

from collections.abc import Iterable

# Reading stops after this many faults, since by then the file is no sheet of assessments.
MAX_PROBLEMS = 1000


class WorksheetRow(int):
    """A row's number where several worksheets are read. It prints as a spreadsheet's `A!3`."""

    worksheet: str

    def __new__(cls, row: int, worksheet: str = "") -> "WorksheetRow":
        place = super().__new__(cls, row)
        place.worksheet = worksheet
        return place

    def __str__(self) -> str:
        return f"{self.worksheet}!{int(self)}"


class SheetWarning(UserWarning):
    """A sheet was read without some rows or cells that may have been meant to count.

    Examples:
        To refuse such a sheet instead:

        >>> import warnings
        >>> import pandas as pd
        >>> from credal import Assessments
        >>> frame = pd.DataFrame({"event": ["a", "b"], "probability": [0.2, None]})
        >>> with warnings.catch_warnings(action="error", category=SheetWarning):
        ...     Assessments.from_frame(frame, space=["a", "b"])
        Traceback (most recent call last):
        credal.assessments.sheets.errors.SheetWarning: Read 1 statement ... no answer in row 3.
    """


class SheetError(ValueError):
    """A sheet that cannot be read.

    Args:
        problems: The row and the cause of each fault. The attribute has them in the rows' order.

    Examples:
        >>> print(SheetError([(7, "upper: it cannot be -inf"), (3, "event: it is empty")]))
        row 3: event: it is empty
        row 7: upper: it cannot be -inf
    """

    def __init__(self, problems: Iterable[tuple[int, str]]) -> None:
        distinct = {(str(row), cause): (row, cause) for row, cause in problems}.values()
        self.problems = tuple(
            sorted(distinct, key=lambda p: (getattr(p[0], "worksheet", ""), p[0]))
        )
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(f"row {row}: {cause}" for row, cause in self.problems)
