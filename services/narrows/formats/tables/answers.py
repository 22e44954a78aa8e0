"""A column's options, and each of its values as a distribution over them."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from narrows.engine import limits
from narrows.engine.arrays import Floats
from narrows.engine.catalog.space import graded_levels
from narrows.engine.errors import InvalidInput
from narrows.engine.scale import YES_NO
from narrows.formats.tables import kinds
from narrows.formats.tables.cells import Cells
from narrows.formats.tables.options import Kind, kind_option, option
from narrows.formats.tables.text import key
from narrows.formats.tables.values import Form

_RANGES = 8
"""The most ranges into which a column of many numbers is cut."""
_LIST = re.compile(r" ?[,;/] ?| or | and ")


class Answers(NamedTuple):
    options: tuple[str, ...]
    distributions: Floats
    """[value, option]."""
    edges: tuple[float, ...] = ()


def graded(cells: Cells, kind: Kind) -> Answers:
    _require(cells, kind)
    low, high = kinds.SCALES[kind]
    shares = np.where(cells.form == Form.WORD, cells.low, (cells.low - low) / (high - low))
    return Answers(YES_NO, graded_levels(np.where(cells.form == Form.PERCENT, cells.low / 100, shares)))


def _require(cells: Cells, kind: Kind) -> None:
    kinds.check_decimals(cells)
    if (odd := ~kinds.fits(cells, kind)).any():
        word = repr(cells.texts[int(odd.argmax())][:60])
        raise InvalidInput(
            f"{cells.cite(odd)} does not fit a {kind} column; correct it, or read it as a blank with"
            f" {option('unknown', word)}"
        )


def categories(cells: Cells) -> Answers | None:
    """None if they are too many, or too long, to be a question's options."""
    held = _split_lists(cells.texts)
    spellings: dict[str, Counter[str]] = {}
    for words, count in zip(held, cells.counts.tolist(), strict=True):
        for word in words:
            spellings.setdefault(_category(word), Counter())[word] += count
    if len(spellings) > limits.OPTIONS or any(
        len(word) > limits.NAME_CHARACTERS for words in held for word in words
    ):
        return None
    order = {category: place for place, category in enumerate(sorted(spellings))}
    distributions = np.zeros((len(held), len(order)))
    for value, words in enumerate(held):
        distributions[value, [order[_category(word)] for word in words]] = 1 / len(words)
    options = tuple(
        max(sorted(spellings[category]), key=spellings[category].__getitem__) for category in order
    )
    return Answers(options, distributions)


def _category(word: str) -> str:
    return key(word).rstrip(". ") or word


def _split_lists(texts: list[str]) -> list[list[str]]:
    """ "red, white" is two categories where each also turns up in other company."""
    pieces = [[piece for piece in _LIST.split(text) if piece] or [text] for text in texts]
    company = Counter(
        piece for held in {frozenset(map(_category, words)) for words in pieces} for piece in held
    )
    lists = [words for words in pieces if len(words) > 1]
    listed = sum(all(company[_category(word)] > 1 for word in words) for words in lists)
    return pieces if listed > len(lists) / 2 else [[text] for text in texts]


def numbers(cells: Cells) -> Answers:
    _require(cells, Kind.NUMBER)
    unit = _unit(cells)
    if len(set(cells.low[:100].tolist())) > kinds.FEW_OPTIONS:
        return _ranges(cells, unit)
    spans, places = np.unique(_pairs(cells), return_inverse=True)
    low, high = spans.real, spans.imag
    if 1 < len(spans) <= kinds.FEW_OPTIONS and (high[:-1] <= low[1:]).all():
        edges = (high[:-1] + low[1:]) / 2
        if (np.diff(edges) > 0).all():
            options = tuple(_label(*span, unit) for span in zip(low, high, strict=True))
            return Answers(options, np.eye(len(spans))[places], tuple(edges))
    if len(spans) == 1:
        return Answers((_label(low[0], high[0], unit),), np.ones((len(places), 1)))
    return _ranges(cells, unit)


def _pairs(cells: Cells) -> np.ndarray:
    """Each (low, high) as one complex number, which sorts by both."""
    return np.stack([cells.low, cells.high], axis=1).view(np.complex128).ravel()


def _unit(cells: Cells) -> str:
    units = sorted(kinds.units(cells))
    if len({unit.removesuffix("s") if len(unit) > 2 else unit for unit in units}) > 1:
        of = np.array([cells.values.units.get(code, "") for code in cells.codes.tolist()])
        rarest, *_, usual = sorted(units, key=lambda unit: cells.count(of == unit))
        raise InvalidInput(
            f"{cells.cite(of == rarest)} is not in {usual}, as others in its column are; use one unit, or"
            f" read the column as categories with {kind_option(cells.header, Kind.CATEGORY)}"
        )
    return units[-1] if units else ""


def _ranges(cells: Cells, unit: str) -> Answers:
    """Cut at round numbers, near even quantiles. Repeats count for less, lest one value take every cut."""
    ends = np.r_[cells.low, cells.high]
    least, most = ends[np.isfinite(ends)].min(), ends[np.isfinite(ends)].max()
    reach = (most - least) / 4 or 1.0
    low, high = np.maximum(cells.low, least - reach), np.minimum(cells.high, most + reach)
    shares = np.arange(1, _RANGES) / _RANGES
    cuts = np.quantile(
        np.r_[low, high], shares, weights=np.tile(np.sqrt(cells.counts), 2), method="inverted_cdf"
    )
    cuts = np.unique(cuts[cuts > low.min()]) if cuts.max() > low.min() else np.unique(np.r_[low, high])[1:2]
    gaps = np.diff(np.r_[low.min(), cuts, max(high.max(), 2 * cuts[-1] - low.min())])
    places = -np.floor(np.log10(np.minimum(gaps[:-1], gaps[1:]))).astype(int)
    edges = np.unique([round(float(cut), int(digits)) for cut, digits in zip(cuts, places, strict=True)])
    # A number on an edge is answered as the range above it, which "5-10" must therefore reach.
    width = (high - low) * np.where(np.isin(high, edges) & np.isfinite(cells.low), 1.1, 1)
    below = np.where(
        width[:, None] > 0,
        np.clip((edges - low[:, None]) / np.where(width > 0, width, 1)[:, None], 0, 1),
        low[:, None] < edges,
    )
    bounds = np.r_[-np.inf, edges, np.inf]
    options = tuple(_label(*span, unit) for span in pairwise(bounds))
    return Answers(options, np.diff(below, axis=1, prepend=0, append=1), tuple(edges))


def _label(low: float, high: float, unit: str) -> str:
    start, end, suffix = f"{low + 0:.15g}", f"{high + 0:.15g}", f" {unit}" if unit else ""
    if low == high:
        return start + suffix
    if low == -np.inf:
        return f"under {end}{suffix}"
    return f"{start}{suffix} or more" if high == np.inf else f"{start} to {end}{suffix}"
