"""Entropy and mutual information, in bits."""

from collections.abc import Hashable, Sequence

import numpy as np

from narrows.engine.arrays import Array, Floats

_TINY = 1e-300


def entropy_bits(probabilities: Array) -> Array:
    """Along the last axis."""
    result: Array = -(probabilities * np.log2(np.maximum(probabilities, _TINY))).sum(axis=-1)
    return result


def gain_bits(masses: Floats, channel: Floats) -> Array:
    """The information in an answer, from [..., case] masses and the [..., case, answer] channel."""
    said = (masses[..., None] * channel).sum(axis=-2)
    result: Array = entropy_bits(said) - (masses * entropy_bits(channel)).sum(axis=-1)
    return result


def ranked(scores: Floats) -> list[tuple[Hashable, float]]:
    """The indices and their scores, best first, without those that are scored -inf."""
    order = np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]
    return list(zip(order.tolist(), scores[order].tolist(), strict=True))


def futures(probabilities: Floats, likelihoods: Sequence[Floats], most: int) -> tuple[Floats, Floats]:
    """The ways in which pending questions may be answered: their chances, and the posterior after each.

    Each likelihood is [answer, hypothesis]. Past `most` ways, an evenly spaced sample stands for them all.
    """
    chances, posteriors = np.ones(1), probabilities[None]
    for likelihood in likelihoods:
        joint = (chances[:, None] * (posteriors @ likelihood.T)).ravel()
        if len(joint) > most:
            picks = np.searchsorted(joint.cumsum(), (np.arange(most) + 0.5) / most * joint.sum())
            joint = np.bincount(picks, minlength=len(joint)) / most
        kept = np.flatnonzero(joint > 1e-12)
        chances = joint[kept]
        posteriors = posteriors[kept // len(likelihood)] * likelihood[kept % len(likelihood)]
        posteriors /= posteriors.sum(axis=1, keepdims=True)
    return chances, posteriors
