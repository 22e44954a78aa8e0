"""A catalog as a table that reads back as the same catalog."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import BLANK, Catalog, Column
from narrows.engine.scale import FIVE_POINT
from narrows.formats.tables.options import Kind


def kind_of(column: Column) -> Kind:
    return Kind.YES_NO if column.graded else Kind.NUMBER if column.edges else Kind.CATEGORY


def catalog_rows(catalog: Catalog) -> Iterator[list[Any]]:
    """The header, the rows of extras that are needed, and a row for each object."""
    columns = catalog.columns
    weighted = bool(np.ptp(catalog.prior))
    gap = [""] * weighted
    yield ["object", *["prior"] * weighted, *catalog.questions]
    if not all(column.graded for column in columns):
        yield ["kind", *gap, *map(kind_of, columns)]
    if any(column.cost_seconds for column in columns):
        yield ["cost", *gap, *(column.cost_seconds for column in columns)]
    if any(column.players for column in columns):
        yield ["players", *gap, *("|".join(column.players or ()) for column in columns)]
    texts = np.full((len(columns), BLANK + 1), "", dtype=object)
    for place, column in enumerate(columns):
        texts[place, : len(column.levels)] = [_cell(column, level) for level in column.levels]
    every = np.arange(len(columns))
    for name, prior, cells in zip(catalog.objects, catalog.prior.tolist(), catalog.cells, strict=True):
        yield [name, *[f"{prior:.12e}"] * weighted, *texts[every, cells]]


def _cell(column: Column, level: Floats) -> str:
    if column.graded:
        return FIVE_POINT[int(level[1] * 4)] if level[1] * 4 % 1 == 0 else _percent(level[1])
    held = {option: share for option, share in zip(column.options, level, strict=True) if share > 1e-6}
    if np.ptp(list(held.values())) < 1e-6:
        return "|".join(held)
    return "|".join(f"{option} ({_percent(share)})" for option, share in held.items())


def _percent(share: float) -> str:
    return f"{100 * share:.7f}".rstrip("0").rstrip(".") + "%"
