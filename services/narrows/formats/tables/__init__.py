"""Catalogs as the tables that people have: CSV, TSV and xlsx.

Reading goes `files` (rows of text) -> `sheet` (a header and coded cells, whose texts `values` parses) ->
`shapes` and `layout` (objects and questions) -> `cells`, `kinds` and `answers` (each column) ->
`reading` (pooling).
"""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from narrows.engine.catalog.space import Catalog
from narrows.formats.tables.files import Source, Upload
from narrows.formats.tables.options import Kind, Options
from narrows.formats.tables.ratings import fit_responses
from narrows.formats.tables.reading import read
from narrows.formats.tables.report import Reading, TableWarning
from narrows.formats.tables.writing import catalog_rows, kind_of

__all__ = [
    "BUILTIN",
    "Kind",
    "Reading",
    "Source",
    "TableWarning",
    "Upload",
    "catalog_rows",
    "fit_responses",
    "kind_of",
    "read_catalog",
    "read_table",
]

BUILTIN = Path(__file__).parents[2] / "catalogs" / "vehicles.csv"
"""Vehicles, vessels and aircraft. The cells are model-labelled."""


def read_table(source: Source | Sequence[Source], **options: Any) -> Reading:
    """A catalog and an account of how it was read. The keyword arguments are those of `Options`."""
    return read(source, Options(**options))


def read_catalog(source: Source | Sequence[Source], **options: Any) -> Catalog:
    """As `read_table`, with its warnings raised as `TableWarning`."""
    reading = read_table(source, **options)
    for warning in reading.warnings:
        warnings.warn(warning, TableWarning, stacklevel=3)
    return reading.catalog
