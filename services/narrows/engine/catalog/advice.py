"""Telling a user what would settle a search that has not reached its confidence."""

from collections.abc import Collection, Sequence

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.estimate import Estimate

_NAMED = 3
"""The most objects, or questions, that a sentence names."""


def advise(
    estimate: Estimate,
    questions: Sequence[str],
    gains_bits: Floats,
    answered: Collection[int],
    least_bits: float,
) -> str:
    """Two sentences: what is still in doubt, and what would resolve it.

    Args:
        gains_bits: What an answer to each of the questions is expected to tell.
        answered: The indices of the questions that somebody has answered.
        least_bits: A question that tells less than this is not worth asking.
    """
    if estimate.group and estimate.absent < estimate.probability:
        return f"No question tells {_listed(estimate.group, 'and')} apart. Add a column that does."
    assert isinstance(estimate.credible, tuple)
    doubt = f"The target may be {_listed(estimate.credible, 'or')}"
    if not estimate.runners_up or estimate.absent > estimate.runners_up[0].probability:
        doubt += ", or it may be missing from the catalog" if estimate.absent else ""
    useful = [
        topic for topic in np.argsort(-gains_bits, kind="stable").tolist() if gains_bits[topic] > least_bits
    ]
    new = [topic for topic in useful if topic not in answered]
    best = _listed([f'"{questions[topic]}"' for topic in (new or useful)[:_NAMED]], "and")
    if new:
        return f"{doubt}. More answers could settle it, starting with {best}."
    if useful:
        return f"{doubt}. The useful questions have all been answered, so ask another player {best}."
    return f"{doubt}. No question in the catalog would settle it, so add a column that does."


def _listed(names: Sequence[str], conjunction: str) -> str:
    if len(names) > _NAMED + 1:
        names = [*names[:_NAMED], f"{len(names) - _NAMED:,} others"]
    return f"{', '.join(names[:-1])} {conjunction} {names[-1]}" if len(names) > 1 else "".join(names)
