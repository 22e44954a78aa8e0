"""Targets, estimates and messages as the commands show them."""

from datetime import UTC, datetime
from typing import Any

from narrows.cli.output import printable
from narrows.engine.estimate import Estimate
from narrows.engine.question import Target
from narrows.engine.region import Region


def target_text(target: Target | None) -> str:
    if target is None or isinstance(target, str):
        return printable(target)
    return "(" + ", ".join(f"{coordinate:.10g}" for coordinate in target) + ")"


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
    }
