"""From files to a catalog: their rows are pooled by name, and their columns by header."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from narrows.engine import checks, limits
from narrows.engine.arrays import Floats
from narrows.engine.catalog.levels import to_levels
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.errors import InvalidInput
from narrows.engine.scale import LEANING, YES_NO
from narrows.formats.tables import answers, files, frames, kinds
from narrows.formats.tables.cells import Cells
from narrows.formats.tables.layout import lay_out
from narrows.formats.tables.options import Kind, Options, check_size, kind_option, option
from narrows.formats.tables.report import Reading, Remarks
from narrows.formats.tables.sheet import Sheet, read_sheet
from narrows.formats.tables.text import brief, clean, key
from narrows.formats.tables.values import Form, Values

Tables = files.Source | Sequence[files.Source] | frames.Frame | Sequence[frames.Frame]
"""A file, a folder or a data frame, or several, which are pooled."""
_MANY_COLUMNS = 8
_WHO = re.compile("rater|participant|timestamp")


class Question(NamedTuple):
    """A column before it is pooled. `distributions[cells.distinct]` is [case, option]."""

    cells: Cells
    kind: Kind
    answers: answers.Answers
    distributions: Floats


class Table:
    """Some files' rows, end to end. Each row is a case of one object.

    Attributes:
        owners: [case], an index into `objects`.
    """

    def __init__(self, sources: Tables, options: Options) -> None:
        self.options, self.values, self.remarks = options, Values(options), Remarks()
        self.layouts = [lay_out(sheet, options, self.values, self.remarks) for sheet in self._sheets(sources)]
        rows: dict[str, int] = {}
        names = [name for layout in self.layouts for name in layout.names]
        self.owners = np.array([rows.setdefault(key(name), len(rows)) for name in names])
        self.objects = [names[case] for case in np.unique(self.owners, return_index=True)[1].tolist()]
        self.headers = list(dict.fromkeys(header for layout in self.layouts for header in layout.questions))
        self.name = self.layouts[0].sheet.name
        checks.at_most(f"{self.name} (objects)", len(self.objects), limits.OBJECTS)
        checks.at_most(f"{self.name} (questions)", len(self.headers), limits.COLUMNS)
        check_size(self.name, len(names), len(self.headers))
        self._kinds = {key(clean(header)): Kind(kind) for header, kind in options.kinds.items()}
        for header in self._kinds.keys() - {"*", *self.headers}:
            raise checks.unknown("kinds", header, self.headers)
        self._signed, self._all_shares = self._scale()

    def _sheets(self, sources: Any) -> Iterator[Sheet]:
        options, shared = self.options, (self.values, self.remarks)
        listed = sources if isinstance(sources, list | tuple) else [sources]
        if listed and all(map(frames.is_frame, listed)):
            for frame in listed:
                yield read_sheet(
                    frames.NAME, files.Rows(frames.frame_rows(frame)), replace(options, header_row=1), *shared
                )
        else:
            for file in files.load(sources):
                yield read_sheet(file.name, files.rows(file, options), options, *shared)

    def _scale(self) -> tuple[bool, bool]:
        """Whether most columns run from -1 to 1, and whether there are many and none goes beyond that."""
        signed, all_shares = {}, len(self.headers) >= _MANY_COLUMNS
        for layout in self.layouts:
            rows = layout.cases[:: 1 + len(layout.cases) // 2_000]
            columns = [at for header, at in layout.questions.items() if header not in layout.bookkeeping]
            codes = layout.sheet.codes[rows][:, columns]
            numbers = np.where(self.values.form[codes] == Form.NUMBER, self.values.low[codes], np.nan)
            beyond = (np.abs(numbers) > 1).any(axis=0)
            all_shares &= not beyond.any()
            if (scaled := ~np.isnan(numbers).all(axis=0) & ~beyond).any():
                signed[bool((scaled & (numbers < 0).any(axis=0)).sum() > scaled.sum() / 2)] = (
                    layout.sheet.name
                )
        if len(signed) > 1 and "*" not in self._kinds:
            raise InvalidInput(
                f"{signed[True]} runs from -1 to 1, and {signed[False]} may run from 0 to 1; put both on one"
                f" scale, or give {kind_option('*', Kind.SIGNED)} if they are"
            )
        return any(signed), all_shares

    def questions(self) -> Iterator[Question]:
        for header in self.headers:
            cells = Cells(
                self.layouts, [layout.questions.get(header) for layout in self.layouts], self.values
            )
            stated = self._stated_kind(header)
            if stated is Kind.IGNORE:
                continue
            if stated is None and any(header in layout.bookkeeping for layout in self.layouts):
                # A value that recurs could be a category, unless it says who gave the row.
                doubtful = (cells.counts > 1).any() and not _WHO.match(header) and len(self.layouts) == 1
                (self.remarks.warn if doubtful else self.remarks.note)(
                    f"{brief(cells.header)} is not taken for a question, and is left out; keep it with"
                    f" {kind_option(cells.header, Kind.CATEGORY)}"
                )
                continue
            kind, found = self._answers(cells, stated)
            if found is None:
                self.remarks.warn(
                    f"{brief(cells.header)} holds free text, and is left out; if it has at most"
                    f" {limits.OPTIONS} categories, keep it with {kind_option(cells.header, Kind.CATEGORY)}"
                )
                continue
            distributions = cells.mix(found.distributions)
            if found.options == YES_NO and cells.empty.any():
                distributions[cells.empty] = self._empty_cell(cells, stated)
            yield Question(cells, kind, found, distributions)

    def _empty_cell(self, cells: Cells, stated: Kind | None) -> tuple[int, int]:
        """What an empty cell of a yes-or-no column gives to "no" and to "yes". Unknown is (0, 0)."""
        options = self.options
        no, yes, unknown = ("" in map(clean, words) for words in (options.no, options.yes, options.unknown))
        if not (no or yes or unknown or stated) and len(cells.low) and (cells.low == 1).all():
            doubt = (
                f"{cells.cite(cells.low == 1)} is 'yes', and nothing in its column is 'no'; if an empty cell"
                f" means 'no', give {option('no', repr(''))}, and if not, {option('unknown', repr(''))}"
            )
            ticked = not any(len(text) > 1 for text in cells.texts)
            if ticked and not self._says_no:
                raise InvalidInput(doubt)
            if ticked or not self._says_no:
                self.remarks.warn(doubt)
        return int(no), int(yes)

    @cached_property
    def _says_no(self) -> bool:
        """Whether any cell of the table says "no", which suggests that an empty one means something else."""
        return bool((self.values.low <= 0).any())

    def _stated_kind(self, header: str) -> Kind | None:
        if header in self._kinds:
            return self._kinds[header]
        if extra := self.extra("kind", header):
            place, word = extra[0], key(self.values.texts[extra[1]])
            if word not in tuple(Kind):
                raise checks.unknown(place, word, map(str, Kind))
            return Kind(word)
        return self._kinds.get("*")

    def _answers(self, cells: Cells, stated: Kind | None) -> tuple[Kind, answers.Answers | None]:
        kind = stated or kinds.guess_kind(
            cells, self.remarks, signed=self._signed, all_shares=self._all_shares
        )
        if not len(cells.codes):
            kind = Kind.YES_NO
        if kind is Kind.CATEGORY:
            found = answers.categories(cells)
            # With an option for each object, it is a second name or a description, and no question.
            unique = found and len(found.options) > max(2 * kinds.FEW_OPTIONS, 0.95 * len(self.objects))
            return kind, None if unique and stated is None else found
        return kind, answers.numbers(cells) if kind is Kind.NUMBER else answers.graded(cells, kind)

    def extra(self, name: str, header: str) -> tuple[str, int] | None:
        """The place and code of a question's cell in the row of "cost", "players" or "kind", if any."""
        for layout in self.layouts:
            if name in layout.extras and header in layout.questions:
                at = layout.extras[name], layout.questions[header]
                if self.values.form[code := int(layout.sheet.codes[at])] != Form.BLANK:
                    return layout.sheet.place(*at), code
        return None

    def pooled(self, question: Question) -> Floats:
        """[object, option], summed over the object's cases."""
        cases = question.distributions[question.cells.distinct]
        return np.stack([np.bincount(self.owners, share) for share in cases.T], axis=1)


def read(sources: Tables, options: Options) -> Reading:
    table = Table(sources, options)
    pooling = len(table.objects) < len(table.owners)
    grid = np.empty((len(table.objects), len(table.headers)), dtype=np.uint8, order="F")
    columns: list[Column] = []
    found: list[Kind] = []
    for question in table.questions():
        graded = question.answers.options == YES_NO
        levels, cells = to_levels(table.pooled(question) if pooling else question.distributions, graded)
        grid[:, len(columns)] = cells if pooling else cells[question.cells.distinct]
        columns.append(_column(table, question, levels))
        found.append(question.kind)
        if len(table.objects) > 1 and _is_constant(cells):
            table.remarks.note(f"{brief(question.cells.header)} tells nothing: its cells agree, or are blank")
    if not columns:
        raise InvalidInput(f"{table.name}: it has no question; add a column for each, beside the names")
    if pooling:
        _note_pooling(table)
    catalog = Catalog(table.objects, columns, grid[:, : len(columns)], _prior(table))
    return Reading(catalog, tuple(found), tuple(table.remarks.notes), tuple(table.remarks.warnings))


def _is_constant(cells: np.ndarray) -> bool:
    known = cells[cells != BLANK]
    return bool((known == known[:1]).all())


def _column(table: Table, question: Question, levels: Floats) -> Column:
    header, values = question.cells.header, table.values
    cost, players = 0.0, None
    if extra := table.extra("cost", key(header)):
        place, code = extra
        cost = float(values.low[code]) * {"": 1, "s": 1, "min": 60}.get(values.units.get(code, ""), np.nan)
        if not (values.form[code] == Form.NUMBER and 0 <= cost < np.inf):
            raise InvalidInput(
                f"{place}: {brief(values.texts[code])} is not a cost; give seconds, or rename the row"
            )
    if (extra := table.extra("players", key(header))) and key(values.texts[extra[1]]) not in ("*", "all"):
        place, code = extra
        # An object called "players" would otherwise vanish, and leave questions that nobody can answer.
        if key(values.texts[code]) in LEANING or values.low[code] <= 0:
            raise InvalidInput(
                f"{place}: {brief(values.texts[code])} is an answer, and this row says who can give one;"
                " list players' names, or rename the row if it is an object"
            )
        players = tuple(filter(None, re.split(r" ?[|,;] ?", values.texts[code])))
    return Column(header, question.answers.options, levels, question.answers.edges, cost, players)


def _note_pooling(table: Table) -> None:
    counts = np.bincount(table.owners)
    most = f"{brief(table.objects[counts.argmax()])} has {counts.max()}"
    table.remarks.note(
        f"{len(table.owners):,} rows are pooled into {len(counts):,} objects, by name ({most})"
        + ("; --no-pool keeps them apart" if len(table.layouts) == 1 else "")
    )


def _prior(table: Table) -> Floats | None:
    """The mean of each object's stated priors. An object with none gets the mean of the others'."""
    weights = np.bincount(table.owners).astype(np.float64) if table.options.frequency else None
    if all(layout.prior is None for layout in table.layouts):
        return weights
    cells = Cells(table.layouts, [layout.prior for layout in table.layouts], table.values)
    kinds.check_decimals(cells)
    if (odd := ~(kinds.fits(cells, Kind.NUMBER) & (cells.low >= 0) & (cells.low == cells.high))).any():
        raise InvalidInput(f"{cells.cite(odd)} is not a prior; give a weight, from 0 up")
    if not len(cells.codes):
        return weights
    given = np.where(cells.form == Form.PERCENT, cells.low / 100, cells.low)
    # Mixed as odds against 1, since `mix` normalises each row.
    cases = cells.mix(np.stack([given, np.ones(len(given))], axis=1))[cells.distinct]
    known = cases[:, 1] > 0
    totals = np.bincount(table.owners[known], cases[known, 0] / cases[known, 1], len(table.objects))
    counts = np.bincount(table.owners[known], minlength=len(table.objects))
    means = totals / np.maximum(counts, 1)
    if not means.any():
        raise InvalidInput(f"{table.name}: every prior is 0; give some object a weight above that")
    if not counts.all():
        table.remarks.warn(f"{brief(table.objects[counts.argmin()])} has no prior, and gets the others' mean")
    prior: Floats = np.where(counts > 0, means, means[counts > 0].mean()) * (
        1 if weights is None else weights
    )
    return prior
