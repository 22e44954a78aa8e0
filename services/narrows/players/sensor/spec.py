"""A sensor as it is named on the command line."""

from dataclasses import dataclass
from typing import Any, Self

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.formats.pairs import pairs, typed


@dataclass(frozen=True)
class Spec:
    """`scans` tells a detector, which looks at pixels once, from a sensor, which answers questions."""

    name: str
    source: str
    scans: bool
    concurrency: int
    deadline_seconds: float
    parameters: dict[str, Any]
    tiling: tuple[int, int] | None = None
    """The side of the tiles that a detector scans, and their overlap, in pixels."""

    @classmethod
    def parse(cls, text: str, *, scans: bool) -> Self:
        option = "--detector" if scans else "--sensor"
        form, (head, *rest) = "NAME=SOURCE[,KEY=VALUE...], such as radar=radar.py:answer", text.split(",")
        ((name, source),) = pairs([head], option, form).items()
        if not source:
            raise InvalidInput(f"{option}: {text!r} has no source; write {form}")
        given = {key: typed(value) for key, value in pairs(rest, option, form).items()}
        # Each concurrent call of a function takes a process, and a detector's may hold a large model.
        usual = 1 if scans else 4 if is_function(source) else 32
        tiling = None
        if scans and "tile_pixels" in given:
            side = checks.whole(f"{option} tile_pixels", given.pop("tile_pixels"), 32, 8192)
            overlap = given.pop("overlap_pixels", side // 8)
            tiling = side, checks.whole(f"{option} overlap_pixels", overlap, 0, side // 2)
        return cls(
            checks.name(option, name),
            source,
            scans,
            checks.whole(f"{option} concurrency", given.pop("concurrency", usual), 1, 256),
            checks.number(f"{option} deadline", given.pop("deadline", 300 if scans else 30), 0, 86400, "(]"),
            given,
            tiling,
        )

    @property
    def option(self) -> str:
        """For messages."""
        return f"{'--detector' if self.scans else '--sensor'} {self.name}"


def is_remote(source: str) -> bool:
    return "://" in source


def is_simulated(source: str) -> bool:
    return source.partition(":")[0] == "simulated"


def is_function(source: str) -> bool:
    return not (is_remote(source) or is_simulated(source))
