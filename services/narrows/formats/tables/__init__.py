"""Catalogs as the tables that people have: CSV, TSV, xlsx and data frames.

A table is read in these steps, each in its own modules:

1. `files`, `workbooks` and `frames` give rows of text.
2. `sheet` finds the `header`, and gives each distinct cell a code. `values` parses each of those once.
3. `shapes`, `naming` and `layout` decide which rows are objects and which columns are questions.
4. `kinds` decides what kind of column each question's `cells` make, and `answers` gives its options.
5. `reading` pools the rows of each object into a catalog.
"""

import warnings
from pathlib import Path
from typing import Any

from narrows.engine.catalog.space import Catalog
from narrows.formats.tables.files import Source, Upload
from narrows.formats.tables.options import Kind, Options
from narrows.formats.tables.ratings import fit_responses
from narrows.formats.tables.reading import Tables, read
from narrows.formats.tables.report import Reading, TableWarning
from narrows.formats.tables.writing import catalog_rows, kind_of

__all__ = [
    "BUILTIN",
    "Kind",
    "Reading",
    "Source",
    "TableWarning",
    "Tables",
    "Upload",
    "catalog_rows",
    "fit_responses",
    "kind_of",
    "read_catalog",
    "read_table",
]

BUILTIN = Path(__file__).parents[2] / "catalogs" / "vehicles.csv"
"""Vehicles, vessels and aircraft. The cells are model-labelled."""


def read_table(source: Tables, **options: Any) -> Reading:
    """A catalog and an account of how it was read. The keyword arguments are those of `Options`."""
    return read(source, Options(**options))


def read_catalog(source: Tables, **options: Any) -> Catalog:
    """As `read_table`, with its warnings raised as `TableWarning`."""
    reading = read_table(source, **options)
    for warning in reading.warnings:
        warnings.warn(warning, TableWarning, stacklevel=3)
    return reading.catalog
