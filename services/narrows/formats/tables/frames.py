"""The rows of a pandas or Polars data frame. Neither library is imported: a frame is known by its methods."""

from collections.abc import Iterator
from typing import Any, Protocol

from narrows.engine.errors import InvalidInput
from narrows.formats.tables.options import check_size
from narrows.formats.tables.text import as_text

NAME = "data frame"


class Frame(Protocol):
    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> tuple[int, ...]: ...


def is_frame(source: object) -> bool:
    return hasattr(type(source), "itertuples") or hasattr(type(source), "iter_rows")


def frame_rows(frame: Any) -> Iterator[list[str]]:
    """The header, and then the rows. A pandas index is the first column, unless it only counts the rows."""
    check_size(NAME, frame.shape[0], frame.shape[1] - 1)
    if hasattr(type(frame), "iter_rows"):
        rows = frame.iter_rows()
    else:
        if frame.columns.nlevels > 1:
            raise InvalidInput(f"{NAME}: its columns have several levels; give each column one name")
        if any(frame.index.names) or frame.index.dtype.kind not in "iu":
            names = [name or "" for name in frame.index.names]
            frame = frame.reset_index(names=names, allow_duplicates=True)
        rows = frame.astype(object).where(frame.notna(), None).to_numpy()
    yield [str(header) for header in frame.columns]
    for row in rows:
        yield list(map(as_text, row))
