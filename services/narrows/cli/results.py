"""Targets, estimates and messages as the commands show them."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from narrows.cli.output import printable
from narrows.engine.estimate import Count, Estimate
from narrows.engine.question import Target
from narrows.engine.region import Region, Tile


def target_text(target: Target | None) -> str:
    if target is None or isinstance(target, str):
        return printable(target)
    if isinstance(target, Tile):
        return tile_text(target)
    return "(" + ", ".join(f"{coordinate:.10g}" for coordinate in target) + ")"


def tile_text(tile: Tile) -> str:
    """As `accept`, `reject` and `--mark` take a box: [IMAGE:]LEFT,TOP,RIGHT,BOTTOM."""
    corners = ",".join(f"{edge:.10g}" for corner in zip(*tile.box, strict=True) for edge in corner)
    return printable(f"{tile.image}:{corners}" if tile.image else corners)


def count_text(count: Count) -> str:
    return f"about {count.expected:,.0f} (95% interval {count.low:,.0f} to {count.high:,.0f})"


def duration_text(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def percent(probability: float) -> str:
    """Rounded down, so that it never claims more than is known."""
    return f"{int(probability * 1000 + 1e-9) / 10:g}%"


def time_text(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def estimate_json(estimate: Estimate) -> dict[str, Any]:
    credible = estimate.credible
    return vars(estimate) | {
        "runners_up": [guess._asdict() for guess in estimate.runners_up],
        "credible": credible.boxes if isinstance(credible, Region) else credible,
        "targets": [target._asdict() for target in estimate.targets],
        "doubtful": [target._asdict() for target in estimate.doubtful],
        "count": estimate.count and estimate.count._asdict(),
        "counts": {label: counts_json(counts) for label, counts in estimate.counts.items()},
    }


def counts_json(counts: Mapping[str, Count]) -> dict[str, Any]:
    return {name: count._asdict() for name, count in counts.items()}
