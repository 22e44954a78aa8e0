"""The fast beliefs against sums over every state of a small world, written from docs/models.md."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from narrows import Detections, Mark, Player, Scene, Search, Survey
from narrows.engine.objects import perception
from narrows.engine.objects.survey import strata

SIZE = 10
SCENE = Scene([(0, 80), (0, 80)], target_size=SIZE)
CENTRES = np.array([(15, 15), (65, 15), (15, 65), (65, 65)], float)
BOXES = np.stack([CENTRES - 5, CENTRES + 5], axis=2)
SCORES = [0.8, 0.8, 0.4, 0.4]
PEOPLE = "ana", "ben"

# Each look is (person, the candidates that it crops or None for the whole image, the candidates marked).
HISTORIES = {
    "agreed": [("ana", None, [0, 1]), ("ben", None, [0, 1])],
    "disputed": [("ana", [0, 1, 2, 3], [0, 2]), ("ben", [1, 2], [1]), ("ana", [2], [2]), ("ben", None, [0])],
    "nothing": [("ana", None, []), ("ana", [0, 1], [])],
    "partly seen": [("ana", [0, 2], [0, 2])],
}


def play(search, history, image=""):
    search.add_evidence(Detections(BOXES, SCORES, image=image))
    for person, cropped, marked in history:
        tiles = [SCENE.bounds] if cropped is None else [BOXES[n] + (-5, 5) for n in cropped]
        about = [(image, tile) for tile in tiles] if image else tiles
        search.tell(search.question(person, about), [Mark(CENTRES[n], image=image) for n in marked])
    return search


def likelihood(history, candidate, salience, care):
    """Of the answers about one candidate, or None for a place on the ground, over that for background."""
    total = 0
    for perceiving in product((False, True), repeat=len(PEOPLE)):
        weight = np.prod([salience if each else 1 - salience for each in perceiving])
        for person, cropped, marked in history:
            if perceiving[PEOPLE.index(person)] and (cropped is None or candidate in cropped):
                tile, area = (64, 64) if cropped is None else (4, 4 * len(cropped))
                hit = perception.Analyst(Player.analyst(person), 0).detection(np.array([tile]), SIZE)[0, care]
                stray = 4.0 ** round(np.log(perception.STRAY / area) / np.log(4))
                weight *= 1 + hit / stray if candidate in marked else 1 - hit
        total += weight
    return total


def mixed(history, candidate, shares, care):
    return sum(
        share * likelihood(history, candidate, salience, care)
        for share, salience in zip(shares, perception.SALIENCE, strict=True)
    )


def not_a_target(history, candidate, care, fooling):
    shares = perception.FALSE_BOX_LEVELS[fooling]
    return 1 - shares.sum() + mixed(history, candidate, shares, care)


def rate_grid():
    """The joint prior of the two bins' rates on a fine, even grid, and the bins' typical log odds."""
    high, low = (strata.log_odds_of(int(strata.score_bins(np.array([score]))[0])) for score in (0.8, 0.4))
    x = np.linspace(-14, 14, 141)
    step = stats.t.pdf(x, 4, x[:, None] - 0.75 * (high - low), 1.0 * (high - low) ** 0.5)
    prior = stats.t.pdf(x, 4, high, 1.8)[:, None] * step / step.sum(axis=1, keepdims=True)
    return prior, special.expit(x), special.expit([high, high, low, low])


def enumerate_survey(history):
    """The posterior of (which candidates are targets, how many targets have no box)."""
    prior, rates, typical = rate_grid()
    states, unseen = list(product((0, 1), repeat=4)), np.arange(60)
    chance = {
        state: prior.ravel()
        @ np.outer(
            *(
                np.prod([rates if one else 1 - rates for one in pair], axis=0)
                for pair in (state[:2], state[2:])
            )
        ).ravel()
        for state in states
    }
    looked = [any(cropped is None or n in cropped for _, cropped, _ in history) for n in range(4)]
    marked = [any(n in marks for *_, marks in history) for n in range(4)]
    weak = 0
    for pair in (slice(0, 2), slice(2, 4)):
        seen, hits, score = sum(looked[pair]), sum(marked[pair]), typical[pair][0]
        weak += (1.12 - score) * (hits + (2 - seen) * (hits + score / 2) / (seen + 1))
    means = stats.betaprime.ppf((np.arange(400) + 0.5) / 400, 0.67, 1.5) * (1 + weak)
    counts = stats.poisson.pmf(unseen[:, None], means)
    joint = np.zeros((len(states), len(unseen)))
    for care, hard, fooling in np.ndindex(3, len(perception.HARD_PRIOR), len(perception.FOOLING_PRIOR)):
        weight = perception.CARE_PRIOR[care] * perception.HARD_PRIOR[hard] * perception.FOOLING_PRIOR[fooling]
        overlooked = mixed(history, None, perception.target_levels(perception.HARD_SHARES[hard], 0.025), care)
        alike = perception.GROUND_LOOK_ALIKES[fooling]
        ground = (
            counts @ np.exp(-means * (alike.sum() - mixed(history, None, alike, care))) * overlooked**unseen
        )
        levels = perception.target_levels(perception.HARD_AMONG_BOXES[hard])
        fits = [(not_a_target(history, n, care, fooling), mixed(history, n, levels, care)) for n in range(4)]
        for place, state in enumerate(states):
            joint[place] += weight * chance[state] * np.prod([fits[n][state[n]] for n in range(4)]) * ground
    return np.array(states), unseen, joint / joint.sum()


@pytest.mark.parametrize("name", HISTORIES)
def test_a_survey_matches_enumeration(name):
    history = HISTORIES[name]
    search = Search(Survey({"a": SCENE}), map(Player.analyst, PEOPLE), confidence=None, recall=0.6)
    belief = play(search, history, "a").belief
    states, unseen, joint = enumerate_survey(history)
    posterior, sites = belief.posterior, belief.review.sites
    groups = [posterior.groups.numbers.tolist().index(group) for group in sites.group]
    rows = [int(np.abs(sites.box - box).sum(axis=(1, 2)).argmin()) for box in BOXES]
    assert posterior.means[groups][rows] == pytest.approx(joint.sum(axis=1) @ states, abs=0.015)

    listed = posterior.listed[groups][rows]
    totals = states.sum(axis=1)[:, None] + unseen
    reached = joint[(states @ listed)[:, None] >= 0.6 * totals].sum()
    estimate = search.estimate
    assert estimate.probability == pytest.approx(reached, abs=0.03)
    assert estimate.absent == pytest.approx(joint[totals == 0].sum(), abs=0.03)
    assert joint[(estimate.count.low <= totals) & (totals <= estimate.count.high)].sum() >= 0.94


@pytest.mark.parametrize("name", HISTORIES)
def test_a_scene_matches_enumeration(name):
    history = HISTORIES[name]
    search = play(Search(SCENE, map(Player.analyst, PEOPLE), confidence=None), history)
    odds = np.array(SCORES) / (1.05 - np.array(SCORES))
    weights = 0.85 * np.append(0.8 * odds / odds.sum() + 0.2 / 64, 0.2)
    levels = perception.target_levels(perception.HARD_IN_A_SCENE)
    joint = np.zeros(6)
    for care, fooling in np.ndindex(3, len(perception.FOOLING_PRIOR)):
        alike = 0.2 * perception.GROUND_LOOK_ALIKES[fooling]
        others = [not_a_target(history, n, care, fooling) for n in range(4)]
        others.append(1 - alike.sum() + mixed(history, None, alike, care))
        for place, candidate in enumerate([0, 1, 2, 3, None]):
            fit = mixed(history, candidate, levels, care) * np.prod(np.delete(others, place))
            joint[place] += (
                perception.CARE_PRIOR[care] * perception.FOOLING_PRIOR[fooling] * weights[place] * fit
            )
        joint[5] += perception.CARE_PRIOR[care] * perception.FOOLING_PRIOR[fooling] * 0.15 * np.prod(others)
    joint /= joint.sum()
    posterior, sites = search.belief.posterior, search.belief.review.sites
    rows = [int(np.abs(sites.box - box).sum(axis=(1, 2)).argmin()) for box in BOXES]
    assert posterior.masses[rows] == pytest.approx(joint[:4], abs=0.001)
    assert posterior.absent == pytest.approx(joint[5], abs=0.001)
