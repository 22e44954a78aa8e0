"""An experiment's tables, with what is needed to make them again, and their files."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from narrows.engine.arrays import Array
from narrows.engine.errors import InvalidInput
from narrows.experiments import keys
from narrows.experiments.experiment import Experiment, Row, Tables, Totals
from narrows.formats.destinations import writable
from narrows.formats.spreadsheet import csv_bytes, csv_text
from narrows.runtime import extras

Batches = Iterable[Mapping[str, Array]]
FORMATS = (".csv", ".parquet", ".json")
PICTURES = (".png", ".svg", ".pdf")
_ABOUT = ("kind", "version", "seed", "settings")


@dataclass
class Results:
    """`results["arms"]` is a table: a list of rows, which `pandas.DataFrame` takes as it is."""

    kind: str
    version: str
    settings: keys.Table
    tables: Tables = field(repr=False)
    trials: Callable[[], Batches] | None = field(default=None, repr=False, compare=False)
    """With `by_trial`, what gives the trials, as batches of columns."""
    fetch_trials: Callable[[str], bytes] | None = field(default=None, repr=False, compare=False)
    """Or, if they are on a server, what downloads them as a file with a given suffix."""

    @classmethod
    def of(cls, experiment: Experiment, totals: Totals, trials: Callable[[], Batches] | None = None) -> Self:
        kept = None if experiment.trial_type is None else trials
        return cls(experiment.kind, version("narrows"), experiment.settings, experiment.tables(totals), kept)

    @classmethod
    def from_json(cls, data: str | bytes) -> Self:
        found = json.loads(data)
        tables = {name: rows for name, rows in found.items() if name not in _ABOUT}
        return cls(found["kind"], found["version"], found["settings"], tables)

    @property
    def about(self) -> Row:
        return dict(
            zip(_ABOUT, (self.kind, self.version, self.settings.get("seed"), self.settings), strict=True)
        )

    def to_json(self) -> str:
        return json.dumps(self.tables | self.about, allow_nan=False)

    @property
    def names(self) -> list[str]:
        """Its tables', the main one first."""
        return [*self.tables, *(["trials"] if self.trials or self.fetch_trials else [])]

    def __getitem__(self, name: str) -> list[Row]:
        if keys.choice("table", name, self.names) in self.tables:
            return self.tables[name]
        return [dict(zip(batch, row, strict=True)) for batch in self._batches(name) for row in _rows(batch)]

    def write(self, path: str | PathLike[str]) -> list[Path]:
        """Write the main table as `NAME.csv` or `NAME.parquet`, and each other as `NAME.TABLE.csv` and so on.

        CSV has its settings beside it, in `NAME.settings.json`. `NAME.json` holds all but the trials.
        """
        main = check_destination("output", path, FORMATS)
        if main.suffix.lower() == ".json":
            main.write_text(self.to_json())
            paths = {"trials": main.with_suffix(".trials.csv")} if "trials" in self.names else {}
        else:
            paths = {name: main.with_suffix(f".{name}{main.suffix}") for name in self.names}
            paths[self.names[0]] = main
        for name, place in paths.items():
            with place.open("wb") as file:
                self.write_table(name, file, place.suffix.lower())
        written = [main, *(place for place in paths.values() if place != main)]
        if main.suffix.lower() == ".csv":
            written.append(main.with_suffix(".settings.json"))
            written[-1].write_text(json.dumps(self.about, indent=2))
        return written

    def write_table(self, name: str, file: IO[bytes], suffix: str) -> None:
        if name == "trials" and self.fetch_trials:
            file.write(self.fetch_trials(suffix))
            return
        batches = self._batches(keys.choice("table", name, self.names))
        if suffix == ".parquet":
            _write_parquet(batches, file, json.dumps(self.about))
            return
        for number, batch in enumerate(batches):
            file.write(csv_text(_rows(batch)).encode() if number else csv_bytes([batch, *_rows(batch)]))

    def plot(self, path: str | PathLike[str]) -> None:
        """Draw the results, as PNG, SVG or PDF."""
        place = check_destination("plot", path, PICTURES)
        from narrows.experiments.plots import draw

        draw(self).savefig(place, dpi=150, metadata={"Title": json.dumps(self.about)})

    def _batches(self, name: str) -> Batches:
        if name not in self.tables:
            assert self.trials
            return self.trials()
        rows = self.tables[name]
        return [{key: np.fromiter((row[key] for row in rows), object) for key in (rows[0] if rows else ())}]


def check_destination(field: str, path: str | PathLike[str], suffixes: tuple[str, ...]) -> Path:
    """Refuse a file that cannot be written, or whose kind is unknown or needs a missing library."""
    place = writable(field, path)
    if place.suffix.lower() not in suffixes:
        raise InvalidInput(
            f"{field}: {place.name!r} is of no known kind; end it with {' or '.join(suffixes)}"
        )
    if suffixes is PICTURES:
        extras.require("plot", field)
    elif place.suffix.lower() == ".parquet":
        extras.require("parquet", field, "write .csv")
    return place


def _rows(batch: Mapping[str, Array]) -> Iterator[list[Any]]:
    for row in zip(*(column.tolist() for column in batch.values()), strict=True):
        yield [None if cell != cell else cell for cell in row]


def _write_parquet(batches: Batches, file: IO[bytes], about: str) -> None:
    import pyarrow
    from pyarrow import parquet

    writer = None
    for batch in batches:
        table = pyarrow.table(
            {name: pyarrow.array(column, from_pandas=True) for name, column in batch.items()}
        )
        writer = writer or parquet.ParquetWriter(file, table.schema.with_metadata({"narrows": about}))
        writer.write_table(table.cast(writer.schema))
    assert writer
    writer.close()
