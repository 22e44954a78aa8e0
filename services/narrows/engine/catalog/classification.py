"""A classifier's output as evidence about a catalog's objects."""

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.catalog.table import Table
from narrows.engine.evidence import Classification


def likelihood_ratios(catalog: Table, look: Classification) -> Floats:
    """P(output | hypothesis) / P(output) for each object, and last for an absent target.

    By Bayes' rule, the ratio for a class is its probability divided by its share of the training data. An
    absent target is taken to be, with equal chances, one of the classes that the catalog lacks, or something
    that the classifier says nothing of.
    """
    said = np.array(list(look.probabilities.values()))
    trained = np.array([(look.training_prior or {}).get(name, 1.0) for name in look.probabilities])
    listed = np.array([name in catalog for name in look.probabilities])
    rows = [catalog.row(name) for name in look.probabilities if name in catalog]
    ratios = np.ones(len(catalog.objects) + 1)
    left_out, remainder = len(catalog.objects) - len(rows), 1 - said.sum()
    classes = len(said)
    if left_out and remainder > 0.01:  # It gave only its first few classes, so the others share the rest.
        classes += left_out
        ratios[:-1] = remainder * classes / left_out
    training_shares = trained / trained.mean() / classes
    ratios[rows] = (said / training_shares)[listed]
    if not listed.all():
        ratios[-1] = (1 + said[~listed].sum() / training_shares[~listed].sum()) / 2
    return look.mistaken + (1 - look.mistaken) * np.maximum(ratios, 1e-12)
