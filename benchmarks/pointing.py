"""Searches for one target that has a size, under default settings, against sheets and a sweep.

Both sides are played by the same simulated analyst, whose parameters the search is not told. A result is
right if the target is the object nearest to its box. To run a few cases:

    python -m benchmarks.pointing seconds --only "40 sparse" --runs 3 --each
"""

import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import cycle, product
from typing import NamedTuple

import numpy as np

from benchmarks import sized_cases as cases
from benchmarks.sized_cases import chosen, geometric_mean, goal, seeds, team
from benchmarks.tally import share
from narrows import Detections, Player, Search
from narrows.engine.marks import Tile
from narrows.engine.policies.sheets_and_sweep import SheetsAndSweep
from narrows.engine.simulation.analyst import FLAWLESS, SimulatedAnalyst, YesNoAnalyst, work
from narrows.engine.simulation.baselines import sheets_and_sweep
from narrows.engine.simulation.ground_truth import NO_BOXES, GroundTruth, coincide, nearest
from narrows.engine.simulation.scenes import GeneratedScene, SceneRecipe

MOST_ANSWERS = 300
MOST_ROUNDS = 5
KINDS = {
    "detected": {},
    "missed": {"recall": 0},
    "score map": {"detector": "score_map"},
    "no detector": {"detector": "none"},
    "absent": {"targets": 0},
}


class Run(NamedTuple):
    outcome: str
    right: bool
    seconds: float
    present: bool
    fooled: bool = False
    """The result is a false box that the analyst takes for the target at every look."""

    @property
    def cleared_wrongly(self):
        return self.present and self.outcome == "absent"


def start(case, players, seed):
    search = Search(case.scene, players, seed=seed)
    for look in case.looks:
        search.add_evidence(look)
    return search


def result_of(search):
    estimate = search.estimate
    return Tile("", estimate.box or tuple((at, at) for at in estimate.best))


def is_right(case, place):
    """Whether the target is the nearest to this box of all the objects, the false boxes included."""
    targets = case.truth.targets[""]
    things = np.concatenate([targets, case.truth.false_boxes.get("", NO_BOXES)])
    index = nearest(np.array(place.box), things)
    return index is not None and index < len(targets)


def judge(case, outcome, place, seconds, analysts):
    present = case.truth.count > 0
    if outcome != "found":
        return Run(outcome, outcome == "absent" and not present, seconds, present)
    right = is_right(case, place)
    fooled = not right and any(analyst.is_fooled_by(place) for analyst in analysts.values())
    return Run(outcome, right, seconds, present, fooled)


def play(search, analysts, most_seconds):
    seconds = 0.0
    for seconds in work(search, analysts):
        if seconds > most_seconds:
            break
    return seconds


def five_sweeps(case, options):
    """The seconds of five whole rounds of the baseline in which nothing is marked."""
    nobody = SimulatedAnalyst(GroundTruth({}, case.truth.size), "", replace(options.behaviour, stray=0))
    return sheets_and_sweep(SheetsAndSweep(5), {"": case.scene}, case.looks, [nobody]).seconds


def with_narrows(case, seed, options, behaviour=None, count=None):
    players, analysts = team(case.truth, options, behaviour, count)
    search = start(case, players, seed)
    seconds = play(search, analysts, five_sweeps(case, options))
    outcome = str(search.outcome or "open")
    run = judge(case, outcome, result_of(search) if outcome == "found" else None, seconds, analysts)
    if options.each:
        print(f"    seed {seed}: {run}, {len(search.answers)} answers")
    return run


def with_baseline(case, seed, options, rounds, behaviour=None):
    _, analysts = team(case.truth, options, behaviour)
    policy = SheetsAndSweep(rounds, sweep_tiles=options.sweep_tiles)
    review = sheets_and_sweep(policy, {"": case.scene}, case.looks, list(analysts.values()), seed=seed)
    outcome = "found" if review.listed else "absent"
    return judge(case, outcome, review.listed and review.listed[0], review.seconds, analysts)


def radar(kind, seed):
    """Each of the nine ships is the target in turn. The others count among the detector's false boxes."""
    scene, seen, ships = cases.port()
    ship = ships[seed % len(ships)][None]
    if kind in ("missed", "absent"):
        apart = ~coincide(seen.boxes, ship)[:, 0]
        seen = Detections(seen.boxes[apart], seen.scores[apart])
    looks = () if kind == "no detector" else (seen,)
    targets = {"": NO_BOXES if kind == "absent" else ship}
    return GeneratedScene(scene, looks, GroundTruth.with_looks(targets, cases.SHIP_SIZE, looks, seed))


def scene_cases():
    """By name, the function that makes a case from a seed."""
    makers = {}
    for kind in KINDS if cases.DATA else ():
        if kind != "score map":
            makers[f"radar, {kind}"] = partial(radar, kind)
    for size, parked, kind in product((15, 40, 150), (False, True), KINDS):
        if not parked or kind in ("detected", "missed", "absent"):
            recipe = SceneRecipe(target_size=size, parked=parked, **KINDS[kind])
            makers[f"{size} px {'parked' if parked else 'sparse'}, {kind}"] = recipe.generate
    return makers


def mean_seconds(runs):
    return np.mean([run.seconds for run in runs])


def tally(runs):
    """Right and wrong finds, targets cleared, and searches without a verdict."""
    found = [run for run in runs if run.outcome == "found"]
    right = sum(run.right for run in found)
    undecided = sum(run.outcome not in ("found", "absent") for run in runs)
    cleared = sum(run.cleared_wrongly for run in runs)
    return f"{mean_seconds(runs):7.1f} {right:5} {len(found) - right:5} {cleared:7} {undecided:4}"


def seconds(options):
    """Mean seconds and results on radar ships and generated scenes."""
    made, ours = {}, {}
    for name, make in scene_cases().items():
        if chosen(options, name):
            made[name] = {seed: make(seed) for seed in seeds(options, 18)}
            began = time.process_time()
            ours[name] = [with_narrows(case, seed, options) for seed, case in made[name].items()]
            print(f"{name:28}{tally(ours[name])}   ({time.process_time() - began:.1f} s of CPU)", flush=True)
    our_runs = [run for runs in ours.values() for run in runs]
    our_cleared = sum(run.cleared_wrongly for run in our_runs)
    for rounds in range(1, MOST_ROUNDS + 1):
        theirs = {
            name: [with_baseline(case, seed, options, rounds) for seed, case in made[name].items()]
            for name in made
        }
        their_runs = [run for runs in theirs.values() for run in runs]
        their_cleared = sum(run.cleared_wrongly for run in their_runs)
        if their_cleared <= our_cleared:
            break
    columns = "seconds right wrong cleared else"
    print(
        f"\n{'':28}{'narrows':35}sheets and a sweep, {rounds} round(s)\n{'':28}{columns}   {columns}  ratio"
    )
    ratios = {name: mean_seconds(ours[name]) / mean_seconds(theirs[name]) for name in made}
    for name, ratio in ratios.items():
        print(f"{name:28}{tally(ours[name])}   {tally(theirs[name])}  {ratio:5.2f}")
    found = [run for run in our_runs if run.outcome == "found" and run.present]
    right = share(run.right for run in found)
    baseline = share(run.right for run in their_runs if run.outcome == "found" and run.present)
    goal("found on the right object", f"{right}; the baseline {baseline}", "95%", right.value >= 0.95)
    print(f"       apart from boxes that fool an analyst: {share(r.right for r in found if not r.fooled)}")
    for side, runs in (("narrows", our_runs), ("the baseline", their_runs)):
        empty = Counter(run.outcome for run in runs if not run.present)
        print(f"       outcomes of {side} where there is no target: {dict(empty)}")
    outcomes = Counter(run.outcome for run in our_runs)
    figure = f"{outcomes['open']}; {outcomes['exhausted']} of {len(our_runs)} ended exhausted"
    goal("still open after five sweeps", figure, "0", not outcomes["open"])
    worst = max(ratios, key=ratios.get)
    goal("the worst ratio of seconds", f"{ratios[worst]:.2f}, {worst}", "1", ratios[worst] <= 1)
    if harder := [ratio for name, ratio in ratios.items() if not name.endswith("detected")]:
        mean = geometric_mean(harder)
        goal("geometric mean with a score map, undetected or absent", f"{mean:.2f}", "0.5", mean <= 0.5)
    goal("targets cleared", our_cleared, f"the baseline's {their_cleared}", our_cleared <= their_cleared)


def people(options):
    """Real people's boxes, replayed on the street scenes that hold one pedestrian or none."""
    if cases.DATA is None:
        return
    truth, drawn = cases.pedestrians()
    images = [image for image, boxes in truth.items() if len(boxes) <= 1]
    images = np.random.default_rng(options.seed).permutation(images)[: options.runs].tolist()
    for points, count in product((True, False), (1, 2)):
        name = f"{'marks' if points else 'yes or no'}, {count} {'person' if count == 1 else 'people'}"
        if not chosen(options, name):
            continue
        ended = [replay(truth[image], drawn[image], image, points, count, options) for image in images]
        verdicts = share(outcome in ("found", "absent") for outcome, *_ in ended)
        median = np.median([answers for *_, answers in ended])
        print(f"{name}: {len(images)} images, {dict(Counter(outcome for outcome, *_ in ended))}")
        right = share(right for outcome, right, *_ in ended if outcome == "found")
        absent = np.array([(right, stated) for outcome, right, stated, _ in ended if outcome == "absent"])
        really, stated = absent.mean(axis=0) if len(absent) else (np.nan, np.nan)
        calibration = f"stated {stated:.1%}, right {really:.1%} of {len(absent)}"
        if points:
            goal("found is right", right, "95%", right.value >= 0.95)
            goal("absent", calibration, "within 10 points", not abs(stated - really) > 0.1)
            goal("a verdict", f"{verdicts}, median {median:g} answers", "88%", verdicts.value >= 0.88)
        else:
            print(f"       found is right: {right}; absent: {calibration}")
            goal("a verdict", verdicts, "85%", verdicts.value >= 0.85)
            goal("median answers", f"{median:g}", "25", median <= 25)


def replay(expert, drawn, image, points, count, options):
    """The outcome, whether it is right, the stated probability of absence, and the number of answers."""
    picked = np.random.default_rng([options.seed, int(image)]).permutation(len(drawn))[:count]
    analysts = {}
    for name, person in zip(cases.NAMES, picked, strict=False):
        own = GroundTruth({"": drawn[person]}, cases.PEDESTRIAN_SIZE)
        analysts[name] = SimulatedAnalyst(own, name, FLAWLESS) if points else YesNoAnalyst(own, name)
    players = [Player.analyst(name) if points else Player(name) for name in analysts]
    search = Search(cases.STREET, players, seed=options.seed)
    for _ in work(search, analysts):
        if len(search.answers) >= MOST_ANSWERS:
            break
    outcome, estimate = str(search.outcome or "open"), search.estimate
    best = np.array(estimate.best if outcome == "found" else (np.nan, np.nan))
    inside = bool(((expert[..., 0] <= best) & (best <= expert[..., 1])).all(axis=1).any())
    right = len(expert) == 0 if outcome == "absent" else inside
    if options.each:
        boxes = [len(drawn[person]) for person in picked]
        print(f"    {image}: expert {len(expert)}, drawn {boxes}, {outcome}, {right}, {len(search.answers)}")
    return outcome, right, estimate.absent, len(search.answers)


def rejection(options):
    """A look-alike ship is found and rejected. The analysts then take either ship, unless it is settled."""
    if cases.DATA is None:
        return
    scene, seen, ships = cases.port()
    recovered, listed = [], []
    for seed in seeds(options, 72):
        ship, other = ships[np.random.default_rng(seed).permutation(len(ships))[:2]]
        both = GroundTruth.with_looks({"": np.array([ship, other])}, cases.SHIP_SIZE, [seen], seed)
        case = GeneratedScene(scene, (seen,), both)
        players, misled = team(replace(both, targets={"": other[None]}), options, FLAWLESS)
        search, limit = start(case, players, seed), five_sweeps(case, options)
        play(search, misled, limit)
        if search.outcome == "found" and both.identify(result_of(search)) == 1:
            search.reject()
            play(search, team(both, options)[1], limit)
            recovered.append(search.outcome == "found" and both.identify(result_of(search)) == 0)
            listed.append(0 in map(both.identify, search.estimate.targets))
            if options.each:
                print(f"    seed {seed}: {search.outcome}, {recovered[-1]}, {len(search.answers)} answers")
    figure = share(recovered)
    goal("the true ship is found", f"{figure} of {len(recovered)}", "95%", figure.value >= 0.95)
    print(f"       it is among the targets that the result lists: {share(listed)}")


def together(options):
    """The analysts' seconds, added up, to clear an empty image."""
    for detector in ("none", "boxes"):
        recipe, spent = SceneRecipe(targets=0, detector=detector), {}
        behaviour = replace(options.behaviour, fooled=0)
        for count in (1, 3):
            runs = [
                with_narrows(recipe.generate(n), n, options, behaviour, count) for n in seeds(options, 10)
            ]
            spent[count] = mean_seconds(runs)
            print(f"detector {detector}, {count} analyst(s): {dict(Counter(run.outcome for run in runs))}")
        goal("three analysts", f"{spent[3]:.0f} s", f"one analyst's {spent[1]:.0f} s", spent[3] <= spent[1])
        needed = np.mean([in_turns(recipe.generate(n), n, options, behaviour) for n in seeds(options, 10)])
        print(f"       the same three, when only one works at a time: {needed:.0f} s")


def in_turns(case, seed, options, behaviour):
    players, analysts = team(case.truth, options, behaviour, 3)
    search = start(case, players, seed)
    for name in cycle(analysts):
        if search.outcome:
            return sum(answer.seconds for answer in search.answers)
        if question := search.ask(name):
            search.tell(question, *analysts[name].reply(question))


def crowd(options):
    """One target among 5,000 boxes in 8,000 x 8,000, with an analyst who makes no mistakes."""
    recipe = SceneRecipe(width=8000, height=8000, others=4999)
    made = {seed: recipe.generate(seed) for seed in seeds(options, 12)}
    began = time.process_time()
    ours = [with_narrows(case, seed, options, FLAWLESS) for seed, case in made.items()]
    print(f"{'':20}seconds right wrong cleared open")
    print(f"{'narrows':20}{tally(ours)}   ({time.process_time() - began:.1f} s of CPU)")
    theirs = [with_baseline(case, seed, options, 1, FLAWLESS) for seed, case in made.items()]
    print(f"{'sheets and a sweep':20}{tally(theirs)}")
    right = sum(run.right for run in ours)
    goal("found", right, f"all {len(ours)}", right == len(ours))


PARTS = {part.__name__: part for part in (people, seconds, rejection, together, crowd)}

if __name__ == "__main__":
    cases.run_parts(cases.parser_for(__doc__, PARTS), PARTS)
