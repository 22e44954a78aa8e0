"""Finding the header below titles, export details and rows of group names."""

from collections import Counter
from itertools import chain
from statistics import median_low

from narrows.engine.errors import InvalidInput
from narrows.formats.tables.options import Options, option
from narrows.formats.tables.report import Remarks
from narrows.formats.tables.text import clean, key
from narrows.formats.tables.values import Form, Parser

_SAMPLE_COLUMNS = 40


def find_header(name: str, sample: list[list[str]], options: Options, remarks: Remarks) -> int:
    """Its place among a file's first rows: the first that is about as rich in labels as any."""
    if options.header_row is not None:
        if options.header_row > len(sample):
            raise InvalidInput(f"header_row: {name} has only {len(sample)} rows; give one of those")
        return options.header_row - 1
    # The first column is left out, since titles stand there, and its own header may be blank.
    usual_width = median_low([len(row) for row in sample if row[1:]] or [0])
    rows = [[key(clean(cell)) for cell in row[1 : min(usual_width, _SAMPLE_COLUMNS)]] for row in sample]
    if not any(map(any, rows)):
        raise InvalidInput(f"{name}: there is no table here; give a header row, then a row for each object")
    parser = Parser(options)
    repeats = Counter(chain.from_iterable(map(enumerate, set(map(tuple, rows)))))
    scores = [
        _richness(key(clean("".join(row[:1]))), rest, repeats, parser)
        for row, rest in zip(sample, rows, strict=True)
    ]
    start = next(at for at, score in enumerate(scores) if score >= 0.8 * max(scores) and any(rows[at]))
    filled = [text for text in rows[start] if text]
    if not scores[start] or sum(_is_answer(text, filled, parser) for text in filled) > len(filled) / 2:
        raise InvalidInput(
            f"{name}, row {start + 1}: it holds answers, and no header comes before it; add a row of"
            f" questions at the top, or point to one with {option('header_row', str(start + 1))}"
        )
    if (
        start
        and scores[start - 1]
        and sample[start - 1][0]
        and any(s >= 0.6 * scores[start] for s in scores[start + 1 :])
    ):
        raise InvalidInput(
            f"{name}: the header may be row {start} or row {start + 1}; give each column its own header, or"
            f" say which row it is, as with {option('header_row', str(start))}"
        )
    if any("".join(row).strip() for row in sample[:start]):
        rival = any(sum(map(bool, row)) >= len(filled) for row in rows[:start])
        say = remarks.warn if rival else remarks.note
        say(f"{name}: row {start + 1} is the header, and what is above it is left out; see --header-row")
    return start


def _richness(first: str, rest: list[str], repeats: Counter[tuple[int, str]], parser: Parser) -> float:
    """A label is a text that neither its row nor its column repeats. Questions count most."""
    if first.endswith(":"):
        return 0
    labels = {text for column, text in enumerate(rest) if text and repeats[column, text] == 1}
    worded = sum(parser.parse(text).form is Form.TEXT or text.isalpha() for text in labels)
    asked = sum(text.endswith("?") and len(text) > 2 for text in labels)
    return (0.3 * len(labels) + 0.7 * worded + asked) * (3 if first in ("object", "name") else 1)


def _is_answer(text: str, row: list[str], parser: Parser) -> bool:
    """Questions may be numbered or lettered."""
    form = parser.parse(text).form
    if text.isdigit():
        return row.count(text) > 1 or set(row) <= {"0", "1"}
    return form in (Form.NUMBER, Form.PERCENT) or (form is Form.WORD and len(text) > 1)
