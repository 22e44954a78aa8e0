"""Summing up a survey for users: the list of targets, the counts, and the time that is left."""

import numpy as np

from narrows.engine import checks
from narrows.engine.arrays import Array, Flags, Floats
from narrows.engine.estimate import CREDIBLE, Count, Estimate, Located
from narrows.engine.information import entropy_bits as entropy
from narrows.engine.objects import boxes
from narrows.engine.objects.sites import ACCEPTED, OPEN
from narrows.engine.objects.survey.posterior import SurveyPosterior, summarise
from narrows.engine.objects.survey.questions import group_rates
from narrows.engine.objects.survey.review import SurveyReview

_MOST_VALUES = 200
"""The estimate has counts for a label only if it takes at most this many values."""
_EFFORTS = np.geomspace(0.01, 1e4, 40)
_ADAPTING = 0.5
"""The policy adapts as answers come, and was measured to need about this share of a fixed plan's time."""
_THINNING = 8
_DISPUTED = 0.25
"""A candidate that people passed over is still shown to the supervisor if it is this likely."""


def estimate(
    review: SurveyReview, posterior: SurveyPosterior, confidence: float | None, share: float | None
) -> Estimate:
    """`share` is how closely the count is wanted, if that is the goal."""
    groups = posterior.groups
    targets = _located(review, posterior, posterior.listed)
    cells, seen = groups.amounts * groups.is_cell, groups.lookers > 0
    disputed = ~groups.is_cell & seen & (posterior.means > _DISPUTED)
    values: dict[str, set[str]] = {}
    for labels in review.labels.values():
        for name, value in labels.items():
            values.setdefault(name, set()).add(value)
    return Estimate(
        "",
        posterior.probability if share is None else posterior.within(share),
        posterior.absent,
        entropy_bits=entropy_bits(posterior),
        targets=targets,
        count=posterior.count,
        doubtful=_located(
            review, posterior, (groups.marked | disputed) & ~posterior.listed & (groups.status == OPEN)
        ),
        seconds_left=None if confidence is None else _seconds_left(review, posterior, confidence, share),
        swept=float(cells @ seen / cells.sum()),
        unshown=int(groups.amounts @ (~groups.is_cell & ~seen & (groups.status == OPEN))),
        counts={
            name: counts(review, posterior, name)
            for name in sorted(values)
            if len(values[name]) <= _MOST_VALUES
        },
    )


def _by_site(review: SurveyReview, posterior: SurveyPosterior, values: Array) -> Array:
    result: Array = posterior.groups.by_number(values)[review.sites.group]
    return result


def _located(review: SurveyReview, posterior: SurveyPosterior, chosen: Flags) -> tuple[Located, ...]:
    """The candidates of these groups, in the order of their images."""
    sites = review.sites
    rows = np.flatnonzero(_by_site(review, posterior, chosen))
    rows = rows[np.argsort(sites.image[rows], kind="stable")]
    images = sites.image[rows].tolist()
    outlines = boxes.clipped(
        sites.box[rows], np.array([review.scenes[image].extent for image in images]).reshape(-1, 2, 2)
    )
    chances = _by_site(review, posterior, posterior.means)[rows].tolist()
    people = [len(review.sightings[row].people) if row in review.sightings else 0 for row in rows.tolist()]
    accepted = (sites.status[rows] == ACCEPTED).tolist()
    return tuple(
        Located(review.keys[image], (tuple(across), tuple(down)), chance, count, vouched)
        for image, (across, down), chance, count, vouched in zip(
            images, outlines.tolist(), chances, people, accepted, strict=True
        )
    )


def counts(review: SurveyReview, posterior: SurveyPosterior, by: str) -> dict[str, Count]:
    """Targets that nobody has seen are shared out by stratum, so this assumes that they do not cluster."""
    from scipy.sparse import coo_array

    if by == "image":
        names = review.keys
    else:
        known = {name for labels in review.labels.values() for name in labels}
        if by not in known:
            raise checks.unknown("by", by, ["image", *sorted(known)])
        names = [review.labels.get(key, {}).get(by, "") for key in review.keys]
    distinct = list(dict.fromkeys(names))
    numbers = {name: number for number, name in enumerate(distinct)}
    parts = np.array([numbers[name] for name in names])[review.sites.image]
    places = _by_site(review, posterior, np.arange(len(posterior.means)))
    amounts = coo_array((review.sites.area, (parts, places)), (len(distinct), len(posterior.means))).tocsr()
    step, found = 1 if len(distinct) <= _MOST_VALUES else _THINNING, []
    for start in range(0, len(distinct), 2000):
        found += summarise(posterior.draw_counts(amounts[start : start + 2000].toarray(), step))
    return dict(zip(distinct, found, strict=True))


def entropy_bits(posterior: SurveyPosterior) -> float:
    """The sum over the candidates, and over places of one target size on the ground."""
    chances = np.minimum(posterior.means, np.where(posterior.groups.is_cell, 0.5, 1.0))
    return float(posterior.groups.amounts @ entropy(np.stack([chances, 1 - chances], axis=1)))


def _seconds_left(
    review: SurveyReview, posterior: SurveyPosterior, confidence: float, share: float | None
) -> float | None:
    """A rough forecast, which supposes that the looks to come find the median number of targets.

    Effort is spread over the groups in proportion to their worth, and raised until the goal would be met.
    """
    if (posterior.probability if share is None else posterior.within(share)) >= confidence:
        return 0.0
    if not review.analysts:
        return None
    groups, analyst = posterior.groups, next(iter(review.analysts.values()))
    _, rates, costs = group_rates(review, posterior, analyst, posterior.worth(share is not None))
    if not rates.max() > 0:
        return 0.0
    for effort in _EFFORTS:
        looks: Floats = np.minimum(np.log1p(effort * rates / rates.max()), 1 + groups.is_cell)
        finds = posterior.total(posterior.reach * (1 - np.interp(looks, (0, 1, 2), (1, 0.1, 0.01))))
        typical = float(np.median(finds))
        seconds = float(groups.amounts @ (looks / costs.efficiency) + analyst.costs[3] * typical)
        log_weights = typical * np.log(finds + 1e-9) - finds
        weights = np.exp(log_weights - log_weights.max())
        found, missed = posterior.found + typical, np.maximum(posterior.missed - finds, 0)
        if share is None:
            failures = posterior.shortfall(found, missed)
        else:
            failures = posterior.shortfall(found, missed, 1 / (1 + share / CREDIBLE))
        if weights @ failures <= (1 - confidence) * weights.sum():
            break
    return _ADAPTING * seconds
