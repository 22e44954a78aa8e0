"""A catalog as a table that reads back as the same catalog, with shares to the nearest 0.01%."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.scale import FIVE_POINT
from narrows.formats.tables.layout import EXTRA_ROW
from narrows.formats.tables.options import Kind
from narrows.formats.tables.text import key


def kind_of(column: Column) -> Kind:
    return Kind.YES_NO if column.graded else Kind.NUMBER if column.edges else Kind.CATEGORY


def catalog_rows(catalog: Catalog) -> Iterator[list[Any]]:
    """The header, the rows of extras that are needed, and a row for each object."""
    columns = catalog.columns
    weighted = not np.allclose(catalog.prior, catalog.prior[0], rtol=1e-7, atol=0)
    gap = [""] * weighted
    # The first row with one of these names is read as the special one, so it must precede such an object.
    needed = {match[1] for name in catalog.objects if (match := EXTRA_ROW.fullmatch(key(name)))}
    yield ["object", *["prior"] * weighted, *catalog.questions]
    if "kind" in needed or not all(column.graded for column in columns):
        yield ["kind", *gap, *map(kind_of, columns)]
    if "cost" in needed or any(column.cost_seconds for column in columns):
        yield ["cost", *gap, *(column.cost_seconds for column in columns)]
    if "players" in needed or any(column.players for column in columns):
        yield ["players", *gap, *("|".join(column.players or ()) for column in columns)]
    texts = np.full((len(columns), BLANK + 1), "", dtype=object)
    for place, column in enumerate(columns):
        texts[place, : len(column.levels)] = [_cell(column, level) for level in column.levels]
    every = np.arange(len(columns))
    for name, prior, cells in zip(catalog.objects, catalog.prior.tolist(), catalog.cells, strict=True):
        yield [name, *[f"{prior:.7g}"] * weighted, *texts[every, cells]]


def _cell(column: Column, level: Floats) -> str:
    if column.graded:
        return FIVE_POINT[int(level[1] * 4)] if level[1] * 4 % 1 == 0 else _percent(level[1])
    held = {option: share for option, share in zip(column.options, level, strict=True) if share >= 5e-5}
    if np.ptp(list(held.values())) < 1e-6:
        return "|".join(held)
    return "|".join(f"{option} ({_percent(share)})" for option, share in held.items())


def _percent(share: float) -> str:
    return f"{100 * share:.2f}".rstrip("0").rstrip(".") + "%"
