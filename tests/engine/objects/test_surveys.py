from dataclasses import replace

import numpy as np
import pytest

from narrows import (
    Accepted,
    AddedImages,
    Conflict,
    Detections,
    InvalidInput,
    Mark,
    NotFound,
    Player,
    Scene,
    ScoreMap,
    Search,
    Survey,
    models,
)
from narrows.engine.objects import boxes
from narrows.engine.objects.sites import CELL
from narrows.engine.objects.survey import belief as survey_belief
from narrows.engine.simulation.analyst import FLAWLESS, REFERENCE, SimulatedAnalyst, work
from narrows.engine.simulation.ground_truth import GroundTruth
from narrows.engine.survey_evidence import gather

IMAGE = Scene([(0, 480), (0, 320)], target_size=40)
SPOTS = boxes.centres(boxes.grid(IMAGE.extent, (5, 3)))
NAMES = "ana", "ben", "cleo"


def world(images=120, density=0.8, recall=0.95, clutter=1.0, seed=0):
    """Scenes, a detector's looks and the truth."""
    random, targets, looks = np.random.default_rng(seed), {}, []
    for key in (f"{number}.jpg" for number in range(images)):
        real, false = np.minimum(random.poisson([density, clutter]), 7)
        things = boxes.around(random.permutation(SPOTS)[: real + false], 40.0)
        scores = np.append(random.beta(8, 2, real), random.beta(1, 6, false))
        shown = np.append(random.random(real) < recall, np.ones(false, bool))
        targets[key] = things[:real]
        looks.append(Detections(things[shown], scores[shown], image=key))
    return dict.fromkeys(targets, IMAGE), looks, GroundTruth.with_looks(targets, 40, looks, seed)


def start(scenes, looks, people=1, **options):
    survey = scenes if isinstance(scenes, Survey) else Survey(scenes)
    search = Search(survey, map(Player.analyst, NAMES[:people]), seed=0, **options)
    for look in gather(looks):
        search.add_evidence(look)
    return search


def play(search, truth, behaviour=REFERENCE, answers=1000, **special):
    people = {p.name: SimulatedAnalyst(truth, p.name, special.get(p.name, behaviour)) for p in search.players}
    return max((seconds for seconds, _ in zip(work(search, people), range(answers), strict=False)), default=0)


def recall_of(search, truth):
    return truth.found_in(search.estimate.targets) / truth.count


@pytest.mark.slow
@pytest.mark.parametrize("recall", [0.98, 0.6])
def test_the_claim_holds_whatever_the_detector_misses(recall):
    held, swept = [], []
    for seed in range(8):
        scenes, looks, truth = world(recall=recall, seed=seed)
        search = start(scenes, looks)
        play(search, truth)
        estimate = search.estimate
        assert truth.found_in(estimate.targets) >= 0.93 * len(estimate.targets)
        counted = estimate.count.low <= truth.count <= estimate.count.high
        held.append(search.outcome == "found" and recall_of(search, truth) >= 0.9 and counted)
        swept.append(estimate.swept)
    assert sum(held) >= 7
    assert (np.mean(swept) < 0.6) == (recall > 0.9)


def test_near_certain_boxes_are_listed_unseen():
    scenes, looks, truth = world(500, clutter=0.2)
    search = start(scenes, looks)
    play(search, truth, FLAWLESS, answers=25)
    unseen = [target for target in search.estimate.targets if not target.marked_by]
    assert len(unseen) > 100 and truth.found_in(unseen) >= 0.97 * len(unseen)
    assert search.estimate.unshown >= len(unseen)


def test_a_stated_recall_is_checked():
    scenes, looks, truth = world(recall=0.6)
    search = start(scenes, [replace(look, recall=0.99) for look in looks])
    play(search, truth)
    assert recall_of(search, truth) >= 0.9


@pytest.mark.slow
def test_without_a_detector_the_claim_needs_a_second_person():
    scenes, _, truth = world(150, density=1.5)
    alone, together = start(scenes, []), start(scenes, [], people=3)
    for search in (alone, together):
        play(search, truth)
        assert recall_of(search, truth) >= 0.9
    assert (alone.outcome, together.outcome) == ("exhausted", "found")
    assert 0.5 < alone.estimate.probability < 0.95


def test_an_empty_survey_ends_absent_only_after_a_sweep():
    scenes, looks, truth = world(30, density=0)
    search = start(scenes, looks)
    play(search, truth, FLAWLESS)
    assert search.outcome == "absent" and search.estimate.absent >= 0.95 and search.estimate.swept > 0.8


def test_a_count_stops_sooner_than_a_list():
    scenes, _, truth = world(400, density=2)
    search = start(scenes, [], count_within=0.3)
    play(search, truth)
    assert search.outcome == "found" and search.estimate.swept < 0.4
    assert search.estimate.count.expected == pytest.approx(truth.count, rel=0.3)


def test_a_budget_ends_it_with_an_estimate():
    covered = []
    for seed in range(8):
        scenes, looks, truth = world(seed=seed)
        search = start(scenes, looks, budget_seconds=150)
        play(search, truth)
        estimate = search.estimate
        assert search.outcome == "budget" and estimate.seconds_left > 0
        covered.append(estimate.count.low <= truth.count <= estimate.count.high)
    assert sum(covered) >= 7


def test_counts_by_label_and_by_image():
    scenes, looks, truth = world(60)
    sites = {key: {"site": "north" if number < 20 else "south"} for number, key in enumerate(scenes)}
    search = start(Survey(scenes, labels=sites), looks)
    play(search, truth, FLAWLESS)
    north = search.estimate.counts["site"]["north"]
    assert north.low <= sum(len(truth.targets[key]) for key in list(scenes)[:20]) <= north.high
    by_image = search.belief.counts("image")
    assert (
        np.mean([count.low <= len(truth.targets[key]) <= count.high for key, count in by_image.items()])
        > 0.93
    )
    with pytest.raises(NotFound, match="site"):
        search.belief.counts("sight")


def test_boxes_of_another_class_come_later_but_are_found():
    scenes, looks, truth = world(80, recall=1, clutter=0)
    labelled = [
        replace(look, labels=["Red_Fox" if n % 3 else "dog"] * len(look.boxes), look="")
        for n, look in enumerate(looks)
    ]
    search = start(Survey(scenes, seeking="red fox"), labelled)
    assert all(int(tile.image[:-4]) % 3 for tile in search.ask("ana").tiles)
    play(search, truth, FLAWLESS)
    assert recall_of(search, truth) >= 0.9


def test_two_detectors_boxes_on_one_target_count_once():
    scenes, looks, truth = world(40, recall=1)
    again = [Detections(look.boxes + 3, 40 * look.scores, image=look.image, player="other") for look in looks]
    search = start(scenes, looks + again)
    play(search, truth, FLAWLESS)
    assert truth.found_in(search.estimate.targets) == len(search.estimate.targets) >= 0.9 * truth.count


def test_a_box_that_a_tiles_edge_cuts_counts_once():
    looks = [
        Detections([((220, 240), (100, 140))], [0.7], area=((0, 240), (0, 320)), image="a"),
        Detections([((220, 275), (100, 140))], [0.9], area=((180, 480), (0, 320)), image="a"),
    ]
    search = start({"a": IMAGE}, looks)
    play(search, GroundTruth({"a": np.array([((220, 275), (100, 140))], float)}, 40), FLAWLESS)
    assert [target.box for target in search.estimate.targets] == [((220, 275), (100, 140))]


@pytest.mark.parametrize("detected", [False, True])
def test_a_target_in_two_georeferenced_images_counts_once(detected):
    ground = boxes.around(np.array([(100, 100), (330, 90), (400, 200), (470, 260), (700, 100)], float), 40.0)
    shifted = ground - np.array([[300], [0]])
    targets = {"west": boxes.clipped(ground[:4], IMAGE.extent), "east": shifted[1:]}
    transforms = {"west": (2, 0, 5000, 0, -2, 900), "east": (2, 0, 5600, 0, -2, 900)}
    looks = [Detections(found, image=key) for key, found in targets.items() if detected]
    search = start(Survey(dict.fromkeys(targets, IMAGE), transforms=transforms), looks)
    play(search, GroundTruth(targets, 40), FLAWLESS)
    across = [np.mean(target.box[0]) + 300 * (target.image == "east") for target in search.estimate.targets]
    assert sorted(across) == pytest.approx([100, 330, 400, 470, 700], abs=6)


def test_images_can_be_added_and_taken_back():
    scenes, looks, truth = world(60)
    keys = list(scenes)
    search = start(dict.fromkeys(keys[:30], IMAGE), looks[:30])
    play(search, truth)
    before = len(search.estimate.targets)
    with pytest.raises(NotFound, match="image"):
        search.add_evidence(looks[40])
    with pytest.raises(Conflict, match="already"):
        search.add_evidence(AddedImages({keys[0]: IMAGE}))
    search.add_evidence(added := AddedImages(dict.fromkeys(keys[30:], IMAGE)))
    assert search.outcome is None
    search.add_evidence(*gather(looks[30:]))
    play(search, truth)
    assert recall_of(search, truth) >= 0.9
    search.retract(added)
    assert {target.image for target in search.estimate.targets} <= set(keys[:30])
    assert len(search.estimate.targets) >= before - 2


def test_a_supervisor_can_accept_correct_and_reject():
    scenes, looks, truth = world(20)
    search = start(scenes, looks)
    play(search, truth, FLAWLESS)
    wrong, crooked, *rest = search.estimate.targets
    search.reject(wrong)
    better = tuple((low - 4, high + 9) for low, high in crooked.box)
    search.add_evidence(Accepted(better, crooked.image, replaces=crooked.box))
    search.add_evidence(Accepted(((0, 12), (0, 12)), "3.jpg"))
    listed = {target[:2]: target for target in search.estimate.targets}
    assert listed.keys() == {
        (crooked.image, better),
        ("3.jpg", ((0, 12), (0, 12))),
        *(target[:2] for target in rest),
    }
    assert listed[crooked.image, better].accepted
    with pytest.raises(NotFound, match="image"):
        search.reject(("nowhere.jpg", better))


def test_known_targets_are_shown_as_settled_and_a_repeated_mark_adds_none():
    search = start({"a": IMAGE}, [], confidence=None)
    for _ in range(3):
        question = search.ask("ana")
        search.tell(question, [Mark((100, 100), image="a")] if question.contains((100, 100)) else [])
    assert len(search.estimate.targets) == 1
    assert [place.box for place in search.ask("ana").settled] == [((80, 120), (80, 120))]


def test_only_marks_or_no_are_answers():
    search = start({"a": IMAGE}, [])
    with pytest.raises(InvalidInput, match="marks"):
        search.tell(search.ask("ana"), "yes")
    search.tell(search.ask("ana"), "no")
    assert search.answers[0].marks == ()


def test_analysts_get_different_tiles_and_not_those_that_they_skipped():
    scenes, looks, _ = world()
    search = start(scenes, looks, people=2)
    first, other = search.ask("ana"), search.ask("ben")
    search.skip(first)
    tiles = [*first.tiles, *other.tiles, *search.ask("ana").tiles]
    assert len(set(tiles)) == len(tiles) > 18


@pytest.mark.slow
@pytest.mark.parametrize("lapse", [{"miss": 0.7}, {"fooled": 0.6}], ids=["careless", "eager"])
def test_an_analyst_who_departs_from_the_team_is_discounted(lapse):
    scenes, looks, truth = world(300, recall=0.8, clutter=2)
    search = start(scenes, looks, people=3)
    play(search, truth, ben=replace(REFERENCE, **lapse))
    listed = search.estimate.targets
    assert recall_of(search, truth) >= 0.9 and truth.found_in(listed) >= 0.92 * len(listed)


def test_candidates_do_not_depend_on_how_looks_are_batched():
    random = np.random.default_rng(0)
    looks = [
        Detections(
            boxes.around(random.uniform(40, 200, (12, 2)), random.uniform(25, 60, (12, 2))),
            random.random(12),
            image="a",
        )
        for _ in range(8)
    ]
    one_by_one = start({"a": IMAGE}, [])
    for look in looks:
        one_by_one.add_evidence(look)
        assert one_by_one.estimate.count
    sites, at_once = one_by_one.belief.review.sites, Search.replay(one_by_one.log).belief.review.sites
    for column in ("box", "score", "overlaps", "stratum"):
        assert np.array_equal(getattr(sites, column), getattr(at_once, column))

    kept = []
    for look in looks:
        for outline in look.boxes[np.argsort(-look.scores)]:
            shared = [
                (boxes.shared_areas(outline, other), boxes.areas(outline) + boxes.areas(other))
                for other in kept
            ]
            if not any(both >= 0.5 * (total - both) for both, total in shared):
                kept.append(outline)
    assert np.array_equal(sites.box[sites.kind != CELL], kept)


@pytest.mark.parametrize("back", [2, 15], ids=["recent", "early"])
def test_the_belief_after_a_retraction_equals_a_replay(back, monkeypatch):
    monkeypatch.setattr(survey_belief, "_SPACING", 4)
    scenes, looks, truth = world(200)
    search = start(scenes, looks, people=2, confidence=None)
    play(search, truth, answers=20, ben=replace(REFERENCE, miss=0.7))
    for revise in (
        lambda: search.retract(search.answers[-back]),
        lambda: search.add_player(Player.analyst("cleo")),
        lambda: search.retract("ana"),
    ):
        revise()
        again = Search.replay(search.log)
        assert search.estimate == again.estimate
        assert search.rank("ben") == again.rank("ben")


def test_a_fork_starts_from_a_checkpoint_and_leaves_its_origin_alone(monkeypatch):
    monkeypatch.setattr(survey_belief, "_SPACING", 4)
    scenes, looks, truth = world(200)
    search = start(scenes, looks, confidence=None)
    play(search, truth, answers=10)
    before, length = search.estimate, len(search.log)
    play(search, truth, answers=1)
    after = search.estimate
    with monkeypatch.context() as patch:
        patch.setattr(survey_belief.SurveyBelief, "new_review", None)
        fork = search.fork(length)
        assert fork.estimate == before != after
        play(fork, truth, answers=3)
    assert search.estimate == after == search.fork().estimate


def test_a_draft_that_no_longer_fits_is_not_used():
    scenes, looks, truth = world(200)
    search = start(scenes, looks, confidence=None)
    play(search, truth, answers=6)
    draft, (first, second) = search.fork(), search.answers[:2]
    draft.retract(first)
    search.retract(second)
    with search.drafted(draft):
        search.retract(first)
    assert search.estimate == Search.replay(search.log).estimate != draft.estimate


def test_a_survey_has_no_best_guess_to_confirm_or_reject():
    scenes, looks, truth = world(200)
    search = start(scenes, looks)
    play(search, truth, answers=3)
    log, target = list(search.log), search.estimate.targets[0]
    for act in (
        search.confirm,
        search.reject,
        lambda: search.confirm(target),
        lambda: search.confirm(absent=True),
    ):
        with pytest.raises(InvalidInput, match="a survey has no"):
            act()
    assert search.log == log


def test_a_herd_shares_one_crop_which_no_single_key_answers():
    scenes = {str(number): Scene([(0, 4000), (0, 4000)], target_size=50) for number in range(40)}
    herd = [(1000 + 80 * place, 1000, 1050 + 80 * place, 1050) for place in range(4)]
    rows = [*herd, (3000, 3000, 3050, 3050)]
    search = start(scenes, [Detections.from_corners(rows, [0.9] * 5, image=key) for key in scenes])
    sheet = search.ask("ana").topic
    middles = np.reshape(rows, (5, 2, 2)).mean(axis=1)
    held = [int(boxes.hold(np.array(tile.box), middles).sum()) for tile in sheet.tiles]
    assert set(zip(held, sheet.centres, strict=True)) == {(4, None), (1, (3025, 3025))}


def test_a_sensor_that_only_scans_does_not_hold_up_the_end():
    scenes, _, truth = world(20)
    search = Search(Survey(scenes), [Player.analyst("ana"), Player("yolo", models.Symmetric(0.1))], seed=0)
    assert search.ask("yolo") is None
    assert play(search, truth) == play(start(scenes, []), truth)


def test_one_analyst_stops_sweeping_when_only_a_second_could_add_anything():
    scenes, _, truth = world(20)
    search = start(scenes, [], people=2)
    list(work(search, {"ana": SimulatedAnalyst(truth, "ana")}))
    assert search.outcome is None and search.ask("ben")
    assert sum(len(answer.question.tiles) for answer in search.answers) <= 4 * len(scenes)


@pytest.mark.parametrize("size", [2, 40, 5000, None])
@pytest.mark.parametrize("scale", [1, 100, -7, 3e38])
def test_odd_sizes_and_scores_give_a_sound_estimate(size, scale):
    scenes = {"wide": Scene([(0, 480), (0, 320)]), "thin": Scene([(-5, 300), (10, 13)])}
    search = start(Survey(scenes, target_size=size), [], budget_seconds=200)
    search.add_evidence(
        Detections(boxes.around(SPOTS[:3], 40.0), np.array([0.9, 0, 0.3]) * scale, image="wide")
    )
    search.add_evidence(ScoreMap(np.eye(12, 8) * scale, image="wide"))
    play(search, GroundTruth({"wide": boxes.around(SPOTS[:1], 40.0)}, size or 40), FLAWLESS)
    estimate = search.estimate
    assert search.outcome and 0 <= estimate.probability <= 1 and np.isfinite(estimate.count).all()
    assert estimate.count.low <= estimate.count.expected <= estimate.count.high


def test_vast_ground_that_nobody_has_swept_keeps_its_prior():
    scenes, looks, truth = world(30)
    mosaic = Scene([(0, 200_000), (0, 100_000)], target_size=40)
    search = start(scenes | {"mosaic": mosaic}, [*looks, Detections([], image="mosaic")])
    assert search.estimate.count.low <= truth.count <= search.estimate.count.high < 100 * truth.count


@pytest.mark.slow
def test_every_analyst_of_a_large_team_gets_a_question():
    scenes, looks, truth = world(600)
    analysts = [SimulatedAnalyst(truth, f"analyst {number}") for number in range(20)]
    search = Search(Survey(scenes), [Player.analyst(analyst.name) for analyst in analysts], seed=0)
    search.add_evidence(*gather(looks))
    for _ in range(4):
        questions = [search.ask(analyst.name) for analyst in analysts]
        assert all(questions)
        for analyst, question in zip(analysts, questions, strict=True):
            search.tell(question, *analyst.reply(question))
