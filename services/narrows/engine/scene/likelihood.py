"""How each kind of observation changes a scene's posterior."""

import math
from collections.abc import Sequence

import numpy as np

from narrows.engine.arrays import Array, Floats, kernel
from narrows.engine.evidence import Click, Detections
from narrows.engine.player import Player
from narrows.engine.posterior import Suspicion
from narrows.engine.question import Answer, Target
from narrows.engine.scene import candidates, distance, partition
from narrows.engine.scene.boxes import BoxPosterior

_CLICK_RINGS = (1.0, 2.0, 3.0, 4.5)
"""A click's normal distribution is drawn as nested boxes, with these half-widths in standard deviations."""


def apply_detections(posterior: BoxPosterior, looks: Sequence[Detections]) -> None:
    """Turn detections into candidates, and lower the rest of each area by the detector's miss rate.

    This sets the prior, so it comes before any other observation. Where several looks overlap, the one with
    the highest recall counts, since a detector that runs twice on the same pixels misses the same things.
    """
    log_present = posterior.log_prior[0]
    areas = np.array([posterior.scene.view(look.area) for look in looks])
    found = candidates.gather(posterior.scene, posterior.partition, looks, areas)
    recalls = np.array([look.recall for look in looks])
    log_missed = np.zeros(1)
    for recall in np.unique(recalls):
        # In a random order the cuts make a balanced tree, where in reading order they would make a chain.
        shuffled = np.random.default_rng(0).permutation(areas[recalls == recall])
        finer, inside = partition.cut(posterior.partition, shuffled)
        posterior.refine(finer)
        log_missed = np.where(inside > 0.5, math.log1p(-recall), log_missed[finer.parents[:-1]])
    posterior.log_prior[:-1] += log_missed
    if not len(found.boxes):
        return
    posterior.cut(np.random.default_rng(0).permutation(found.point_masses))
    corners = {corner.tobytes(): i for i, corner in enumerate(posterior.partition.boxes[..., 0].copy())}
    points = np.array([corners.get(centre.tobytes(), -1) for centre in found.centres.copy()], np.int64)
    possible = (points >= 0) & (posterior.partition.base[points] > 0)  # The prior may be zero there.
    posterior.candidates = candidates.Candidates(*(field[possible] for field in found))
    posterior.points = points[possible]
    posterior.log_prior[posterior.points] = log_present + np.log(posterior.candidates.masses)


def apply_clicks(posterior: BoxPosterior, clicks: Sequence[Click]) -> None:
    """One player points at these places, any one of which may be the target.

    A mistaken click falls where the prior would put the target, so the likelihood ratio of a hypothesis h is
    1 + (1 - mistaken) / mistaken x aim(h) / E[aim], with the expectation taken over the prior.
    """
    for click in clicks:  # All the cuts come first, so that the aims are over the same boxes.
        _aim(posterior, click)
    prior = np.exp(posterior.log_prior[:-1] - posterior.log_prior[:-1].max())
    aims = (_aim(posterior, click) for click in clicks)
    relative = sum(aim / max(aim @ prior / prior.sum(), 1e-200) for aim in aims) / len(clicks)
    mistaken = max(clicks[0].mistaken, 1e-50)
    log_ratio = np.log1p((1 - mistaken) / mistaken * relative)
    posterior.scale(np.append(log_ratio, 0), posterior.setup.players.get(clicks[0].player or ""))
    posterior.marked += [np.array(click.point) for click in clicks]


def _aim(posterior: BoxPosterior, click: Click) -> Floats:
    """For each box, the relative density of a true click here if the target is in that box."""
    point = np.array(click.point)
    if (candidate := posterior.candidates.at(point)) is not None:
        aim = np.zeros(len(posterior.partition.base))
        aim[posterior.points[candidate]] = 1
        return aim
    spread = (
        posterior.tolerance / 3 if click.spread is None else posterior.scene.per_axis("spread", click.spread)
    )
    spread = spread.clip(posterior.partition.grain, 10 * posterior.scene.sides)
    for ring in _CLICK_RINGS:
        posterior.cut((point[:, None] + np.outer(spread, (-ring, ring)))[None])
    rings = np.array([0.0, *_CLICK_RINGS])
    held = np.diff([math.erf(ring / math.sqrt(2)) ** len(point) for ring in rings])
    heights = np.append(held / np.diff(rings ** len(point)), 0)
    reach = (np.abs(posterior.partition.boxes.mean(axis=2) - point) / spread).max(axis=1)
    result: Floats = heights[np.searchsorted(_CLICK_RINGS, reach)]
    return result


def apply_rejections(posterior: BoxPosterior, targets: Sequence[Target | None]) -> None:
    """For each, rule out absence, or the candidate at the point, or else all within the tolerance of it.

    Other candidates stay, even inside a rejected candidate's box, since each is a thing of its own.
    """
    if None in targets:
        posterior.rule_out(np.array([-1]))
    points = [np.array(target) for target in targets if target is not None]
    found = [posterior.candidates.at(point) for point in points]
    if windows := [
        posterior.scene.window(point) for point, at in zip(points, found, strict=True) if at is None
    ]:
        posterior.rule_out(np.flatnonzero(posterior.cut(np.array(windows)) > 0.5))
        posterior.rejected = np.concatenate([posterior.rejected, windows])
    if rejected := [candidate for candidate in found if candidate is not None]:
        boxes = posterior.candidates.boxes[rejected]
        inside = posterior.cut(boxes) > 0.5
        inside[np.delete(posterior.points, rejected)] = False
        posterior.rule_out(np.flatnonzero(inside))
        posterior.rejected = np.concatenate([posterior.rejected, boxes])
    for name, player in posterior.setup.players.items():
        if points and player.dependence:  # Even a lone person may go on answering about a rejected thing.
            posterior.suspicions.setdefault(
                name, Suspicion(player.dependence.fooled, 0.0, only_rejected=True)
            )


def apply_answer(posterior: BoxPosterior, answer: Answer) -> None:
    """Multiply each box by the probability of the answer, were the target in that box."""
    question = answer.question
    player, region = posterior.setup.players[question.player], question.region.array
    if answer.marks:
        apply_clicks(posterior, [Click(mark.point, look="mark", player=player.name) for mark in answer.marks])
        return
    said = question.options.index(answer.value)
    inside = posterior.cut(region, posterior.not_worth_cutting())
    far, by_distance = posterior.channel(player)[:, :, said], player.response.uses_distance
    table = _by_distance(posterior, player, region, inside)[:, :, said] if by_distance else far
    if player.clear_area:
        clear = min(1.0, player.clear_area / partition.volume(region))
        table = clear * table + (1 - clear) * far.mean(axis=0)
    if player.dependence:
        table = table ** posterior.asked.add(player, region)
    if table.shape[1] > 1:
        table = table.astype(np.float32)
    posterior.update(player, table.T.copy() if by_distance else _mix(table, inside))
    posterior.join_negligible()


def _by_distance(posterior: BoxPosterior, player: Player, region: Floats, inside: Floats) -> Floats:
    """[hypothesis, regime, answer], after dividing the boxes over which the error rate varies too much."""
    edge = distance.Edge(posterior.scene.extent, region)
    while True:
        samples = edge.sample(player.response, posterior.partition.boxes, inside)
        axes, pieces = distance.divisions(posterior.partition, posterior.probabilities, samples)
        if pieces.max() == 1:
            return np.concatenate([distance.average(samples), posterior.channel(player)[:1]])
        finer = partition.divide(posterior.partition, axes, pieces)
        posterior.refine(finer)
        inside = inside[finer.parents[:-1]]


@kernel
def _mix(table: Array, inside: Floats) -> Array:
    """[regime, hypothesis], from an [(outside, inside), regime] table and the share of each box inside."""
    mixed = np.empty((table.shape[1], len(inside) + 1), dtype=table.dtype)
    for k in range(len(mixed)):
        mixed[k, -1] = table[0, k]
        for i in range(len(inside)):
            mixed[k, i] = (1 - inside[i]) * table[0, k] + inside[i] * table[1, k]
    return mixed
