"""Experiments: the human gain ratio, joint questions, and sweeps of simulated searches.

`kinds` turns settings into an `Experiment`, which is cut into chunks of trials. `Workers` run the chunks, and
`progress` adds up their results. `running` saves checkpoints on this machine's disk, and `jobs` saves them in
a server's store. The names here are imported on first use, since every server imports this package.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from narrows.experiments.library import Results, Workers, hgr, joint, simulate  # type: ignore[attr-defined]

__all__ = ["Results", "Workers", "hgr", "joint", "simulate"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("narrows.experiments.library"), name)
