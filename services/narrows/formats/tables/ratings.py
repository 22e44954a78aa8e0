"""A response table from the raters' files that a catalog is pooled from."""

from typing import Any

import numpy as np

from narrows.engine.errors import InvalidInput
from narrows.engine.models import Matrix
from narrows.engine.models.fitting import fit_matrix
from narrows.engine.scale import YES_NO
from narrows.formats.tables.options import Options
from narrows.formats.tables.reading import Table, Tables


def fit_responses(source: Tables, **options: Any) -> Matrix:
    """How raters disagree on the graded columns: 2 x 2 if they only say "yes" and "no", else 5 x 5.

    Each rating counts as the nearest point of the five-point scale.
    """
    table = Table(source, Options(**options))
    counts = []
    for question in table.questions():
        if question.answers.options == YES_NO:
            rated = question.distributions.sum(axis=1, keepdims=True) > 0
            points = np.eye(5)[np.rint(question.distributions[:, 1] * 4).astype(int)] * rated
            counts.append(table.pooled(question._replace(distributions=points)))
    if not counts:
        raise InvalidInput(f"{table.name}: it has no yes-or-no column; give ratings of some")
    items = np.concatenate(counts)
    return fit_matrix(items if items[:, 1:4].any() else items[:, [0, 4]])
