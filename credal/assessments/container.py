"""What people said, which may be inconsistent."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any, overload

from credal.assessments.checking.checker import Checker
from credal.assessments.independence import AssessedNetwork, Independence
from credal.assessments.open_psa import read_fault_tree
from credal.assessments.pooling import pooled
from credal.assessments.pools import Pool, pool_of
from credal.assessments.reasons.finding import Explanation
from credal.assessments.reasons.result import Reasons
from credal.assessments.references import experts_of, said_by
from credal.assessments.repair import result
from credal.assessments.repair.changes import requested
from credal.assessments.reporting.report import Report
from credal.assessments.reporting.summary import Summary, summarise
from credal.assessments.sheets import files, layout, reader, writer
from credal.assessments.sheets.errors import SheetWarning
from credal.assessments.sheets.reader import Sheet
from credal.assessments.sheets.reading import Reading
from credal.assessments.statements import E, P, Quantity, Statement
from credal.assessments.steps import Steps, steps_in
from credal.assessments.topics import Topics
from credal.interval import Interval
from credal.sets.base import RULES, CredalSet
from credal.sets.bounds import SEARCH_SECONDS
from credal.sets.saving import document
from credal.spaces.expressions import Event
from credal.spaces.space import Space
from credal_solvers.runtime.parallel import Workers, thread_count


class Assessments:
    """Statements about one space, which may be inconsistent.

    Args:
        space: A `Space`, or a sequence of labels.
        statements: Such as `P(a) >= 0.2`, or a mapping from each expert to their statements.
        exact: Whether answers are `Fraction`s by default, with no rounding forgiven.

    Examples:
        >>> from credal import P
        >>> Assessments(["a", "b"], {"Ann": [P({"a"}) >= 0.7], "Bo": [P({"b"}) >= 0.2]}).experts
        ('Ann', 'Bo')
    """

    # The sheet that they were read from, whose layout `write` keeps.
    _sheet: Sheet | None = None
    _reading: Reading | None = None
    # If they are a part of other assessments, all the experts of those.
    panel: tuple[str, ...] = ()

    def __init__(
        self,
        space: Any,
        statements: Iterable[Statement] | Mapping[str, Iterable[Statement]] = (),
        *,
        exact: bool = False,
    ) -> None:
        self._space, self._exact = Space.of(space), exact
        self._statements = tuple(_read(self._space, statements))
        self._checkers = {
            mode: Checker(self._space, self._statements, mode) for mode in (False, True)
        }
        self._pools: dict[Any, Pool] = {}  # kept, since maximal groups take a search

    @property
    def space(self) -> Space:
        """The outcomes."""
        return self._space

    @property
    def statements(self) -> tuple[Statement, ...]:
        """The statements in order, with their events and gambles as expressions."""
        return self._statements

    @property
    def exact(self) -> bool:
        """Whether answers are `Fraction`s by default."""
        return self._exact

    @cached_property
    def experts(self) -> tuple[str, ...]:
        """The experts' names, in order of first appearance."""
        return experts_of(self._statements)

    @property
    def sheet(self) -> Sheet | None:
        """The sheet that they were read from, if any, with its cells and its names."""
        return self._sheet

    @property
    def reading(self) -> Reading | None:
        """How their file was read, or None if they were built in Python. It prints as a line."""
        return self._sheet.reading if self._sheet else self._reading

    def __len__(self) -> int:
        return len(self._statements)

    def __iter__(self) -> Iterator[Statement]:
        return iter(self._statements)

    def __contains__(self, key: object) -> bool:
        """Whether it is an expert's name, or one of the `statements`."""
        return key in (self.experts if isinstance(key, str) else self._statements)

    @overload
    def __getitem__(self, key: int) -> Statement: ...
    @overload
    def __getitem__(self, key: str | slice) -> "Assessments": ...
    def __getitem__(self, key: Any) -> Any:
        """One expert's statements by name, one statement by index, or a slice."""
        if isinstance(key, slice):
            return self.take(range(len(self))[key])
        if not isinstance(key, str):
            return self._statements[key]
        return self.take(said_by(self._statements, key))

    def __add__(self, more: Iterable[Statement]) -> "Assessments":
        """With further statements."""
        if isinstance(more, Assessments) and more.space != self.space:
            raise ValueError("assessments on different spaces cannot be joined")
        return self.replace([*self, *_read(self.space, more)])

    def __repr__(self) -> str:
        experts = f" by {len(self.experts)} experts" if len(self.experts) > 1 else ""
        return f"<Assessments: {len(self)} statements{experts} on {self.space!r}>"

    def replace(self, statements: Iterable[Statement]) -> "Assessments":
        """Other statements about the same space.

        Args:
            statements: Those that take the place of all of these.

        Returns:
            New assessments.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.replace([P({"a"}) <= 0.5]).statements
            (P(a) <= 0.5,)
        """
        return Assessments(self.space, statements, exact=self.exact)

    def take(self, indices: Iterable[int]) -> "Assessments":
        """The statements at some indices, such as a conflict.

        Args:
            indices: Positions in `statements`.

        Returns:
            New assessments, in the order of the indices.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.take([1]).statements
            (P(b) >= 0.4,)
        """
        return self.replace(self._statements[at] for at in indices)

    def avoids_sure_loss(self, *, exact: bool | None = None) -> bool:
        """Whether some distribution agrees with every statement. It is quicker than `check`.

        Args:
            exact: Whether to forgive no rounding. The default is the assessments' own `exact`.

        Returns:
            False if the statements incur a sure loss.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.avoids_sure_loss(), beliefs[:1].avoids_sure_loss()
            (False, True)
        """
        return self._checker(exact).avoids_sure_loss

    def avoids_partial_loss(self, *, exact: bool | None = None) -> bool:
        """Whether the statements are consistent, even within conditions of probability zero.

        Args:
            exact: Whether to forgive no rounding. The default is the assessments' own `exact`.

        Returns:
            False if they incur a sure or a partial loss.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(3, [P({0}, given={0, 1}).between(0.6, 0.4)])
            >>> beliefs.avoids_sure_loss(), beliefs.avoids_partial_loss()
            (True, False)
        """
        return self._checker(exact).avoids_partial_loss

    def conflict(self, *, exact: bool | None = None) -> tuple[int, ...]:
        """A few statements that conflict, but do not once any one of them is left out.

        Args:
            exact: Whether to forgive no rounding. The default is the assessments' own `exact`.

        Returns:
            Positions in `statements`, or nothing if there is no loss.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.conflict()
            (0, 1)
        """
        return self._checker(exact).conflict().members

    def check(self, *, exact: bool | None = None, workers: Workers = None) -> Report:
        """Whether the statements are consistent and coherent, with the reasons.

        Args:
            exact: Whether to forgive no rounding, and tighten bounds to `Fraction`s.
            workers: A number of threads or an executor, for the check of coherence.

        Returns:
            The verdict, with the conflicts and a Dutch book, or the bounds that can be tightened.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.check()
            <Report: sure loss, conflict (0, 1)>
        """
        thread_count(workers)  # which checks the argument
        verdict, book, tightened = self._checker(exact).check(workers)
        flags = verdict.avoids_sure_loss, verdict.avoids_partial_loss, verdict.coherent
        return Report(*flags, verdict.conflict, book, tightened, self._checker(exact), self)

    def natural_extension(
        self,
        f: Any,
        given: Any = None,
        *,
        exact: bool | None = None,
        workers: Workers = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Interval:
        """The bounds on an expectation that the statements imply: the Williams extension.

        The lower one is `min E_p(f | given)` over the distributions `p` that agree with them. It
        respects conditional statements even where their event may have probability zero.

        Args:
            f: A gamble or an event, a batch of them, or a quantity such as `P(a, given=b)`.
            given: An event to condition on.
            exact: Whether to answer in `Fraction`s.
            workers: A number of threads or an executor, for a batch.
            seconds: How long a search on a large model may take.

        Returns:
            The least and the greatest expectation.

        Raises:
            SureLossError: If the statements incur a sure or a partial loss.
            UnresolvedError: If a search ran out of time. The error encloses the bounds.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.75])
            >>> print(*beliefs.natural_extension({"b"}, exact=True))
            0 1/4
        """
        if isinstance(f, Quantity):
            f = _given(f, given).on(self.space)
            f, given = f.gamble, f.given
        given = None if given is None else self.space.event(given, "given")
        return self._checker(exact).natural_extension(f, given, workers, seconds)

    def about(self, question: Any) -> "Assessments":
        """The statements that bear on a question: those that statements and rules tie to it.

        The others change no bound on it, unless they conflict.

        Args:
            question: A variable's name, an event, a gamble or a quantity.

        Returns:
            New assessments, whose pools still have all the experts of these.

        Examples:
            >>> from credal import P
            >>> space = Space.product(a=["yes", "no"], b=["yes", "no"])
            >>> Assessments(space, [P(space[name]) >= 0.5 for name in "ab"]).about("b").statements
            (P(b = yes) >= 0.5,)
        """
        own = self.take(self._topics.bearing_on(question))
        own.panel = self.panel or self.experts
        return own

    def answered(self, question: Any) -> tuple[str, ...]:
        """The experts who said something about one of a question's variables.

        A gate stands for its inputs too. A variable in a condition does not count.

        Args:
            question: A variable's name, an event, a gamble or a quantity.

        Returns:
            Their names, in the order of `experts`.

        Examples:
            >>> from credal import P
            >>> space = Space.product(a=["yes", "no"], b=["yes", "no"])
            >>> said = {"Ann": [P(space["a"]) >= 0.5], "Bo": [P(space["b"]) >= 0.5]}
            >>> Assessments(space, said).answered("b")
            ('Bo',)
        """
        found = self._topics.answered(question)
        return tuple(name for name in self.experts if name in found)

    def credal_set(
        self, pool: Any = "conjunction", *, answered: Any = None, exact: bool | None = None
    ) -> CredalSet:
        """The distributions that agree with the statements.

        A linear pool is every `sum(w[i] * p[i])` in which `p[i]` agrees with expert `i`.

        Args:
            pool: How experts are combined. `"conjunction"` keeps what agrees with them all,
                `"hull"` every mixture of what agrees with any one, and `"maximal"` the hull of the
                maximal groups who agree with each other. The linear pool takes `"equal"` or
                weights: a mapping or pandas Series from expert to weight, which is divided by its
                sum, or a `CredalSet` over the experts. Statements without an expert hold for all.
            answered: A question. Only the experts who `answered` it are then pooled.
            exact: Whether the set answers in `Fraction`s.

        Returns:
            The pool, as a set that answers any query.

        Raises:
            SureLossError: On a sure or a partial loss; in any pool but the conjunction, on an
                expert's own.
            SheetError: For such a pool of a sheet that does not say who said what.

        Examples:
            >>> from credal import P
            >>> said = {"Ann": [P({"a"}) == 0.25], "Bo": [P({"a"}) == 0.5]}
            >>> print(*Assessments(["a", "b"], said).credal_set("hull", exact=True).bounds({"a"}))
            1/4 1/2
        """
        checker = self._checker(exact)
        return pooled(checker, self._pool(checker, pool, answered), self._steps)

    def groups(
        self, pool: Any = "maximal", *, answered: Any = None, exact: bool | None = None
    ) -> tuple[tuple[str, ...], ...]:
        """The groups of experts whose sets a pool mixes: by default, the maximal ones that agree.

        Args:
            pool: As for `credal_set`. In a hull or a linear pool, each expert is a group.
            answered: As for `credal_set`.
            exact: Whether to forgive no rounding.

        Returns:
            The names in each group. An expert may be in several, or with no weight in none.

        Examples:
            >>> from credal import P
            >>> a = P({"a"})
            >>> said = {"Ann": [a <= 0.2], "Bo": [a >= 0.1], "Cy": [a >= 0.5]}
            >>> Assessments(["a", "b"], said).groups()
            (('Ann', 'Bo'), ('Bo', 'Cy'))
        """
        return tuple(self._pool(self._checker(exact), pool, answered).groups)

    def summary(self, pool: Any = "equal") -> Summary:
        """The bounds on each question, in a pool of the experts who answered it.

        Args:
            pool: As for `credal_set`.

        Returns:
            A line for each question. Print it, `write` it, or call `to_html`.

        Examples:
            >>> from credal import P
            >>> said = {"Ann": [P({"a"}) == 0.25], "Bo": [P({"a"}) == 0.5]}
            >>> Assessments(["a", "b"], said).summary()["a"].bounds
            Interval(0.375, 0.375)
        """
        return summarise(self, pool)

    def why(
        self,
        f: Any,
        given: Any = None,
        *,
        pool: Any = "conjunction",
        answered: Any = None,
        rule: str = "regular",
        independent: bool = False,
        exact: bool | None = None,
        seconds: float = SEARCH_SECONDS,
    ) -> Reasons:
        """The statements that hold each end of a bound, with the end's slope in each.

        A slope is a one-sided derivative, `(end(b + h) - end(b)) / h` as `h` goes to zero, in one
        bound `b` of one statement. If the statement is a single number, tightening moves all of it.

        Args:
            f: A gamble, an event, or a quantity such as `P(a, given=b)`.
            given: An event to condition on.
            pool: As for `credal_set`.
            answered: As for `credal_set`.
            rule: `"regular"`, or `"natural"` for the bounds of `natural_extension`.
            independent: Whether the bounds are those of `independent()`.
            exact: Whether to forgive no rounding.
            seconds: How long each search on a large model may take.

        Returns:
            The `bounds`, and the reasons for the `lower` and the `upper` end. They print in words.

        Raises:
            SureLossError: As for `credal_set`.
            UnresolvedError: If a search ran out of time.

        Examples:
            >>> from credal import P
            >>> said = {"Ann": [P({"a"}) >= 0.25], "Bo": [P({"a"}) >= 0.5]}
            >>> Assessments(["a", "b"], said).why({"a"}, pool={"Ann": 3, "Bo": 1}).lower[0]
            Reason(statement=0, side='lower', slope=0.75, falling_slope=0.75)
        """
        if rule not in RULES:
            raise ValueError(f'rule must be "regular" or "natural", not {rule!r}')
        if independent and not _is_together(pool, answered):
            raise ValueError("independent takes every statement to hold, so it has no pool")
        if not isinstance(f, Quantity):
            f = self.space.expression(f)
            f = P(f) if isinstance(f, Event) else E(f)
        quantity, checker = _given(f, given).on(self.space), self._checker(exact)
        relevant, assume = self._topics.bearing_on(quantity), None
        if independent:
            assume = partial(_independence, self.space, checker.exact)
            names = self._topics.variables(quantity, given=True)
            # Nothing is assumed within a group, so its own program has the reasons.
            if (own := assume(self._statements).deciding(names)) is not None:
                relevant, assume = own, None
        elif len(relevant) < len(self):
            self.credal_set(pool, answered=answered, exact=exact)  # raises on a loss elsewhere
        heard = self._pool(checker, pool, answered)
        work = Explanation(checker, relevant, heard, quantity, rule == "natural", assume, seconds)
        return work.reasons()

    def independent(self) -> AssessedNetwork:
        """The distributions of `credal_set` that are independent wherever no link is stated.

        A rule `always g = ...` makes `g` a gate, which links nothing. A variable whose statements
        are all given full configurations of the same other variables is their child. Variables
        that are tied in any other way form a group, within which nothing is assumed.

        Returns:
            A `CredalNetwork`, whose `groups` name the rows that tie each.

        Raises:
            SureLossError: If the statements conflict.
            ValueError: For a statement that cannot be honoured, which it names.

        Examples:
            >>> from credal import P
            >>> space = Space.product(a=["yes", "no"], b=["yes", "no"])
            >>> beliefs = Assessments(space, [P(space[name]).between(0.1, 0.2) for name in "ab"])
            >>> beliefs.independent().bounds(space["a"] & space["b"])
            Interval(0.01, 0.04)
        """
        return AssessedNetwork(self.space, _independence(self.space, self._exact, self._statements))

    def repair(
        self, method: str = "move", *, fixed: Any = (), weights: Any = None, relative: bool = True
    ) -> "result.Repair":
        """Consistent assessments near these. Their `changes` say what differs.

        Moving minimises `sum(weight * abs(new - old) / distance)` over the bounds. A statement
        whose own bounds cross gives way to all the others, whatever it weighs.

        Args:
            method: `"move"` loosens bounds, by the least weighted total, which parties of equal
                cost share. `"drop"` removes the fewest statements, or those of least total weight.
                `"widen"` loosens the parties to each conflict until they cover each other.
            fixed: Indices of statements, and names of experts, that must stay as they are.
            weights: What it costs to change each statement: a positive number for each, or a
                mapping or pandas Series from some indices and experts. The default is 1.
            relative: Whether a move is divided by the bound's distance from 0 or 1 (for a mean,
                from the nearer end of its range), so that 1e-6 does not cheaply become 1e-3.

        Returns:
            Consistent assessments, which print what changed and which quantities are `pinned`.

        Raises:
            SureLossError: If the fixed statements conflict.

        Examples:
            >>> from credal import P
            >>> beliefs = Assessments(["a", "b"], [P({"a"}) >= 0.7, P({"b"}) >= 0.4])
            >>> beliefs.repair("drop", fixed=[0]).statements
            (P(a) >= 0.7,)
        """
        return result.Repair(self, requested(self._checker(None), method, fixed, weights, relative))

    @staticmethod
    def read(
        path: str | PathLike[str],
        *,
        worksheet: str | None = None,
        worksheet_per_expert: bool = False,
        encoding: str | None = None,
        notes: Iterable[str] = (),
        space: Any = None,
        exact: bool = False,
        error_factor: Any = 1,
    ) -> "Assessments":
        """From a CSV or xlsx sheet with the columns `expert, event, given, lower, upper`.

        A sheet may also be a table of quantiles, `expert, question, 5%, 50%, 95%`, or an Excalibur
        `.dtt` file. A `.xml` file is read as an Open-PSA fault tree, with a yes/no variable for
        each event and a rule for each gate.

        Args:
            path: The file.
            worksheet: Which one to read, if several in a workbook have those columns.
            worksheet_per_expert: Whether to read all of those, each named after its expert.
            encoding: That of a CSV file, if it is not UTF-8, UTF-16 or Windows-1252.
            notes: The headings of columns that hold only notes, however their cells read.
            space: The variables, for a sheet that declares none.
            exact: As for the constructor.
            error_factor: For a fault tree, it widens each probability `p` to the interval from
                `p / error_factor` to `min(1, p * error_factor)`.

        Returns:
            The statements. Their `reading` says how the sheet was read. A `SheetWarning` repeats
            it if rows or cells were passed over that may have been meant to count, or if a bound
            seems to lack its percent sign.

        Raises:
            ValueError: For bad rows it is a `SheetError`, which lists them all.

        Examples:
            >>> from pathlib import Path
            >>> from tempfile import TemporaryDirectory
            >>> with TemporaryDirectory() as folder:
            ...     path = Path(folder, "sheet.csv")
            ...     _ = path.write_text("event,probability\\nrain: yes | no\\nrain,20-30%")
            ...     Assessments.read(path).statements
            (0.2 <= P(rain) <= 0.3,)
        """
        if Path(path).suffix.lower() == ".xml":
            if worksheet or worksheet_per_expert or encoding or notes or space is not None:
                raise ValueError("a fault tree has no worksheets, encoding, notes or space to give")
            tree = read_fault_tree(path, error_factor)
            beliefs = Assessments(tree.space, tree.statements, exact=exact)
            beliefs._reading = Reading(len(beliefs), 0, len(tree.space.variables), tops=tree.tops)
            return beliefs
        if error_factor != 1:
            raise ValueError("an error factor is only for an Open-PSA fault tree, in a .xml file")
        tables = reader.load(path, worksheet, worksheet_per_expert, encoding)
        return Assessments._of(reader.read(*tables, space, notes), exact)

    @staticmethod
    def from_frame(
        frame: Any, *, notes: Iterable[str] = (), space: Any = None, exact: bool = False
    ) -> "Assessments":
        """From a pandas DataFrame laid out as a sheet, so that its first row is row 2.

        Args:
            frame: Its columns are those of a sheet.
            notes: The headings of columns that hold only notes, however their cells read.
            space: The variables, for a frame that declares none.
            exact: As for the constructor.

        Returns:
            The statements, as from `read`.

        Examples:
            >>> import pandas as pd
            >>> frame = pd.DataFrame({"event": ["a"], "min": [0.2], "max": ["1 in 2"]})
            >>> Assessments.from_frame(frame, space=["a", "b"]).statements
            (0.2 <= P(a) <= 0.5,)
        """
        tables = [layout.Layout(files.frame_grid(frame))]
        return Assessments._of(reader.read(tables, (), space, notes), exact)

    def write(self, path: str | PathLike[str]) -> None:
        """As a sheet for `read`: xlsx if the name ends so, else CSV. A failure changes no file.

        Args:
            path: The file, which is replaced if it exists.

        Examples:
            >>> from tempfile import TemporaryDirectory
            >>> from credal import P
            >>> with TemporaryDirectory() as folder:
            ...     Assessments(["a", "b"], [P({"a"}) >= 0.7]).write(f"{folder}/sheet.xlsx")
            ...     Assessments.read(f"{folder}/sheet.xlsx").statements
            (P(a) >= 0.7,)
        """
        writer.write(self.space, self._statements, path, self._sheet)

    def save(self, path: str | PathLike[str]) -> None:
        """As JSON for `credal.load`, with exact numbers. Unlike `write`, it keeps no sheet layout.

        Args:
            path: The file. A failure leaves any old one whole.

        Examples:
            >>> import credal
            >>> Assessments(["a", "b"], [credal.P({"a"}) >= 0.7]).save("said.json")
            >>> credal.load("said.json").statements
            (P(a) >= 0.7,)
        """
        document.write(self, path)

    @staticmethod
    def _of(sheet: Sheet, exact: bool) -> "Assessments":
        beliefs = Assessments(sheet.space, sheet.statements, exact=exact)
        beliefs._sheet = sheet
        if sheet.remarkable:
            warnings.warn(str(sheet.reading), SheetWarning, stacklevel=3)
        return beliefs

    @cached_property
    def _topics(self) -> Topics:
        return Topics(self._space, self._statements)

    @cached_property
    def _steps(self) -> dict[str, Steps]:
        return steps_in(self._space, self._statements, self._checker(False).eps)

    def _pool(self, checker: Checker, pool: Any, answered: Any) -> Pool:
        if self._sheet and not _is_together(pool, answered):
            self._sheet.check_attribution()
        heard = None if answered is None else self.answered(answered)
        panel = self.panel or self.experts
        build = partial(pool_of, checker, pool, panel, heard, self._steps.values())
        if not isinstance(pool, str):
            return build()
        if (key := (pool, heard, checker.exact)) not in self._pools:
            self._pools[key] = build()
        return self._pools[key]

    def _checker(self, exact: bool | None) -> Checker:
        return self._checkers[bool(self._exact if exact is None else exact)]


def _is_together(pool: Any, answered: Any) -> bool:
    """Whether every statement is taken to hold, whoever made it."""
    return isinstance(pool, str) and pool == "conjunction" and answered is None


def _given(quantity: Quantity, given: Any) -> Quantity:
    if given is not None and quantity.given is not None:
        raise ValueError(f"{quantity} already has a given")
    return quantity if given is None else Quantity(quantity.means, given, quantity.constant)


def _independence(space: Space, exact: bool, statements: Sequence[Statement]) -> Independence:
    if exact:
        raise ValueError("bounds under independence are found in floats, so not with exact")
    return Independence(space, statements, _local_set)


def _local_set(space: Space, statements: Iterable[Statement]) -> CredalSet:
    return Assessments(space, statements).credal_set()


def _read(space: Space, statements: Any) -> Iterator[Statement]:
    if isinstance(statements, Mapping):
        for expert, own in statements.items():
            yield from (statement.by(expert) for statement in _read(space, own))
        return
    statements = [statements] if isinstance(statements, Statement) else statements
    for at, statement in enumerate(statements):
        if not isinstance(statement, Statement):
            raise TypeError(f"statements[{at}] must be such as P(event) >= 0.2, not {statement!r}")
        try:
            yield statement.on(space)
        except (TypeError, ValueError) as error:
            raise type(error)(f"statements[{at}]: {error}") from None
