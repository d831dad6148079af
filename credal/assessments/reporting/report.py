"""What `Assessments.check` finds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from credal.assessments.checking.verdicts import Verdict
from credal.assessments.reporting.findings import Findings
from credal.assessments.reporting.html import rendered
from credal.assessments.reporting.text import described

if TYPE_CHECKING:
    from credal.assessments.container import Assessments


@dataclass(frozen=True, repr=False)
class Report(Findings):
    """A `Verdict` with its reasons. Print it, or call `to_json`.

    Attributes:
        dutch_book: How the conflict loses money, or None.
        tightened: The bounds that the other statements tighten. It is empty after a loss.
        assessments: What was checked.

    Examples:
        >>> from credal import Assessments, P
        >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
        >>> print(beliefs.check())
        Sure loss: no distribution satisfies both statements.
        ...
        Together they lose at least 0.1, whatever happens.
    """

    assessments: "Assessments" = field(compare=False)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain data.

        Returns:
            A dictionary. Statements go by their sheet rows if they all have one, else by index.
            A row can hold several, so `conflict_indices` and each `index` point into `statements`.

        Examples:
            >>> from credal import Assessments, P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.check().to_dict()["conflict"]
            [0, 1]
        """
        rows = [statement.row for statement in self.statements]
        ids = list(range(len(rows))) if None in rows else rows

        def verdict(of: Verdict) -> dict[str, Any]:
            flags = "avoids_sure_loss", "avoids_partial_loss", "coherent"
            return {flag: getattr(of, flag) for flag in flags} | {"conflict": named(of.conflict)}

        def named(indices: Sequence[int]) -> list[int | None]:
            # Rows of different worksheets are equal as numbers, and differ as text.
            return list({str(ids[at]): ids[at] for at in indices}.values())

        book = self.dutch_book
        return verdict(self) | {
            "conflicts": list(map(named, self.conflicts)),
            "conflict_indices": list(map(list, self.conflicts)),
            "complete": self.complete,
            "dutch_book": book
            and {
                "stakes": [
                    {
                        "statement": ids[at],
                        "index": at,
                        "side": side,
                        "amount": float(amount),
                        "exact": str(amount),
                    }
                    for at, side, amount in book.stakes
                ],
                "loss": float(book.loss),
                "exact_loss": str(book.loss),
                "sure": book.sure,
                "apart_from_tails": book.apart_from_tails,
            },
            "tightened": [
                {
                    "statement": ids[bound.statement],
                    "index": bound.statement,
                    "side": bound.side,
                    "stated": float(bound.stated),
                    "value": float(bound.value),
                    "implied_by": named(bound.implied_by),
                }
                for bound in self.tightened
            ],
            "experts": {name: verdict(alone) for name, alone in self.experts.items()},
            "clashes": [
                {"experts": list(group), "conflict": named(conflict)}
                for group, conflict in self.clashes.items()
            ],
            "statements": [
                {"id": name, "expert": s.expert, "label": s.label, "statement": str(s)}
                for name, s in zip(ids, self.statements, strict=True)
            ],
        }

    def to_json(self, indent: int | None = 2) -> str:
        """`to_dict` as JSON.

        Args:
            indent: Spaces for each level, or None for one line.

        Returns:
            The text.

        Examples:
            >>> from credal import Assessments, P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.check().to_json(indent=None)
            '{"avoids_sure_loss": false, ...}'
        """
        return json.dumps(self.to_dict(), indent=indent, default=str)

    def to_html(self, title: str = "Assessments") -> str:
        """One self-contained page: the verdict, and a picture of stated and implied intervals.

        Args:
            title: The page's heading.

        Returns:
            The page's source.

        Examples:
            >>> from credal import Assessments, P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> "Sure loss" in beliefs.check().to_html("Workshop")
            True
        """
        return rendered(self, self._checker, title)

    def to_text(self, full: bool = False) -> str:
        """The report in words, as it prints.

        Args:
            full: Whether to quote every conflict. By default a long list is summarised.

        Returns:
            The text.

        Examples:
            >>> from credal import Assessments, P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.check().to_text(full=True).splitlines()[0]
            'Sure loss: no distribution satisfies both statements.'
        """
        return described(self, full)

    def _repr_html_(self) -> str:
        return rendered(self, self._checker, None)

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        detail = f", conflict {self.conflict}" if self.conflict else ""
        detail += f", {len(self.tightened)} tightened" if self.tightened else ""
        return f"<Report: {self.summary}{detail}>"
