"""The policies that narrows is compared with."""

import numpy as np
import pytest

from narrows import Catalog, InvalidInput, Player, Scene, Search, models, policies
from narrows.engine.simulation import World, play

LINE = Scene([(2, 10)], tolerance=0.5)
SENSOR = Player("sensor", models.Symmetric(0.2))


def start(space, policy, *team, **settings):
    return Search(space, team or [SENSOR], policy=policy, **{"absent": 0, "confidence": None, **settings})


def test_burnashev_zigangirov_follows_its_definition():
    policy, edges = policies.BurnashevZigangirov(bins=16), np.linspace(2, 10, 17)
    cautious = 0.2**0.5 / (0.2**0.5 + 0.8**0.5)
    surprise = variance = 0.0
    for seed in range(12):
        search, masses, random = (
            start(LINE, policy, seed=seed),
            np.full(16, 1 / 16),
            np.random.default_rng(seed),
        )
        for _ in range(25):
            question = search.ask(SENSOR)
            median = np.searchsorted(masses.cumsum(), 0.5 + 1e-12)
            t1, t2 = 1 - 2 * masses[:median].sum(), 2 * masses[: median + 1].sum() - 1
            cut = question.boxes[0][0][1]
            if 0 < median < 15 and min(t1, t2) > 1e-9:
                assert cut in edges[median : median + 2]
                assert policy.estimate(LINE, [SENSOR], search.answers) == (edges[median] + 0.25,)
                chance = t2 / (t1 + t2)
                surprise += ((cut == edges[median]) - chance) * (chance - 0.5)
                variance += chance * (1 - chance) * (chance - 0.5) ** 2
            said = bool(question.contains(5.3) != (random.random() < 0.3))
            search.tell(question, said)
            masses *= np.where((edges[1:] <= cut) == said, 1 - cautious, cautious)
            masses /= masses.sum()
    assert abs(surprise) < 3 * variance**0.5


def test_majority_stops_voting_once_it_is_decided_and_never_goes_back():
    policy = policies.Majority(3)
    search, cuts = start(LINE, policy), []
    for said in ["yes", "no", "no", "yes", "yes", "no", "no"]:
        cuts.append((question := search.ask(SENSOR)).boxes[0][0])
        search.tell(question, said)
    assert cuts == [(2, 6)] * 3 + [(6, 8)] * 2 + [(6, 7)] * 2
    assert search.ask(SENSOR) is None
    assert policy.estimate(LINE, [SENSOR], search.answers) == (7.5,)


def test_review_goes_down_the_ranking():
    scene = Scene([(0, 2), (0, 2)], 0.5, prior=[[2, 4], [3, 1]])
    search, shown = start(scene, "review_by_rank", Player("ana", models.Detector(0.99, 0.01))), []
    for _ in range(3):
        shown += (question := search.ask("ana")).boxes
        search.tell(question, "no")
    assert shown == [((0, 1), (1, 2)), ((1, 2), (0, 1)), ((0, 1), (0, 1))]


def test_two_reviewers_get_different_tiles():
    search = start(LINE, "review_by_rank", SENSOR, Player("other"))
    assert search.ask("other").boxes != search.ask(SENSOR).boxes


def test_random_questions_follow_the_seed_and_never_repeat():
    catalog, person = Catalog.builtin(), Player("ana", models.CohenLake())

    def asked(seed):
        search = play(start(catalog, "random", person, seed=seed), World.draw(catalog, 0))
        return [answer.question.text for answer in search.answers]

    assert asked(1) == asked(1) != asked(2)
    assert sorted(asked(1)) == sorted(catalog.questions)


@pytest.mark.slow
@pytest.mark.parametrize("baseline", ["random", "review_by_rank"])
def test_bisection_needs_fewer_questions(baseline):
    scene = Scene([(0, 1)], 0.02)

    def questions(policy):
        searches = (start(scene, policy, confidence=0.9, seed=seed, max_questions=300) for seed in range(20))
        return sum(len(play(search, World.draw(scene, n)).answers) for n, search in enumerate(searches))

    assert questions("bisection") < 0.6 * questions(baseline)


@pytest.mark.parametrize(
    ("space", "policy", "player", "field"),
    [
        (Scene([(0, 1), (0, 1)]), "burnashev_zigangirov", SENSOR, "policy"),
        (LINE, "burnashev_zigangirov", Player("ana"), "model"),
        (LINE, "majority", Player("ana"), "votes"),
        (Scene([(0, 1)] * 3), "review_by_rank", SENSOR, "side"),
    ],
)
def test_what_a_baseline_cannot_play_is_refused(space, policy, player, field):
    with pytest.raises(InvalidInput, match=f"^{field}"):
        start(space, policy, player)
