"""Catalogs as the tables that people have."""

import csv
from os import PathLike

import numpy as np

from narrows.engine.catalog.space import Catalog
from narrows.engine.errors import InvalidInput
from narrows.engine.scale import LEANING


def read_catalog(source: str | PathLike[str]) -> Catalog:
    with open(source, newline="", encoding="utf-8-sig") as file:
        header, *rows = filter(None, csv.reader(file))
    words = {text for row in rows for text in row[1:]}
    signed = any(word.startswith("-") for word in words)
    try:
        value = {
            word: 2 * LEANING[word.lower()] - 1
            if word.lower() in LEANING
            else float(word or "nan") * (1 if signed else 2) - (not signed)
            for word in words
        }
    except ValueError as error:
        raise InvalidInput(f"{source}: {error}; use yes and no, 0 and 1, or -1 to 1") from None
    values = np.array([[value[text] for text in row[1:]] for row in rows])
    return Catalog.from_values([row[0] for row in rows], header[1:], values)
