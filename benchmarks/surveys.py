"""Surveys under default settings, against ranked images with a stopping test, DISCount, and a sweep.

Both sides are played by the same simulated analyst, whose parameters the search is not told. A listed target
is real if it is on a true box that no other listed target is on. To run a few cases:

    python -m benchmarks.surveys traps --only "fox whole" --runs 1 --each
"""

import resource
import time
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from benchmarks import sized_cases as cases
from benchmarks.sized_cases import chosen, geometric_mean, goal, seeds, team
from benchmarks.tally import share
from narrows import Detections, Player, Search, Survey
from narrows.engine.objects.boxes import around, grid
from narrows.engine.policies.sheets_and_sweep import SheetsAndSweep
from narrows.engine.simulation.analyst import FLAWLESS, SimulatedAnalyst, work
from narrows.engine.simulation.baselines import discount, ranked_images, sheets_and_sweep
from narrows.engine.simulation.ground_truth import GroundTruth, area
from narrows.engine.simulation.scenes import GeneratedScene, SceneRecipe
from narrows.engine.survey_evidence import gather

RECALL, EARLY_RECALL, COUNT_WITHIN = 0.9, 0.8, 0.1
CURVE = 0.5, 0.8, 0.85, 0.9
COMMON, FEWEST = 200, 15
MOST_SECONDS = 40_000
"""About four times what it takes to look at every camera-trap image."""
GROWTH = 1.08
"""The estimate is read whenever the seconds have grown by this factor."""


class Reading(NamedTuple):
    seconds: float
    listed: int
    real: int
    low: float
    high: float
    seconds_left: float = 0.0


class Run(NamedTuple):
    outcome: str
    count: int
    readings: list[Reading]

    @property
    def end(self):
        return self.readings[-1]

    @property
    def halfway(self):
        return min(self.readings, key=lambda reading: abs(reading.seconds - self.end.seconds / 2))

    @property
    def holds(self):
        """Whether it made its claim, and the claim is true."""
        return self.outcome in ("found", "absent") and self.end.real >= RECALL * self.count

    def seconds_to(self, recall):
        """When it had listed this share of the targets, or its whole time if it never did."""
        enough = (reading for reading in self.readings if reading.real >= recall * self.count)
        return next(enough, self.end).seconds

    @property
    def early_seconds(self):
        return self.seconds_to(EARLY_RECALL)

    def covers(self, reading):
        return reading.low <= self.count <= reading.high


def start(scenes, looks, players, seed, seeking="", **settings):
    search = Search(Survey(scenes, seeking=seeking), players, seed=seed, **settings)
    for look in gather(looks):
        search.add_evidence(look)
    return search


def play(search, analysts, truth, options):
    def read(seconds):
        estimate = search.estimate
        listed, count = estimate.targets, estimate.count
        return Reading(
            seconds, len(listed), truth.found_in(listed), count.low, count.high, estimate.seconds_left
        )

    began, seconds, readings = time.process_time(), 0.0, [read(0.0)]
    for seconds in work(search, analysts):
        if seconds > MOST_SECONDS:
            break
        if seconds > GROWTH * readings[-1].seconds:
            readings.append(read(seconds))
    run = Run(str(search.outcome or "open"), truth.count, [*readings, read(seconds)])
    if options.each:
        work_done = f"{len(search.answers)} answers, {time.process_time() - began:.1f} s of CPU"
        print(f"    {run.outcome}, {truth.count} targets, {work_done}. Seconds: real/listed (count)")
        picked = [*run.readings[:-1][:: -max(1, len(run.readings) // 20)][:8][::-1], run.end]
        print("     ", *(f"{r.seconds:.0f}: {r.real}/{r.listed} ({r.low:.0f}-{r.high:.0f}) " for r in picked))
    return run


def baseline_run(review, truth):
    """A baseline's review in the form of a run, with a reading whenever it listed something."""
    readings, matches = [], set()
    for listed, (place, seconds) in enumerate(zip(review.listed, review.listed_seconds, strict=True), 1):
        if (index := truth.identify(place)) is not None:
            matches.add((place.image, index))
        readings.append(Reading(seconds, listed, len(matches), 0, np.inf))
    end = Reading(review.seconds, len(review.listed), len(matches), 0, np.inf)
    return Run("found", truth.count, [*readings, end])


def mean_seconds(runs):
    return np.mean([run.end.seconds for run in runs])


def real_share(runs):
    return sum(run.end.real for run in runs) / max(1, sum(run.end.listed for run in runs))


COLUMNS = "seconds  to 80% recall   real  claim"


def tally(runs):
    early, recall = np.mean([(run.early_seconds, run.end.real / run.count) for run in runs], axis=0)
    holds = f"{sum(run.holds for run in runs)}/{len(runs)}"
    return f"{mean_seconds(runs):7.0f} {early:7.0f} {recall:6.1%} {real_share(runs):6.1%} {holds:>6}"


def claims(runs, others):
    """How often the runs' statements are true, beside those of the baseline."""
    made = [run for run in runs if run.outcome == "found"]
    holds, baseline = share(run.holds for run in made), share(run.holds for run in others)
    goal("the claim is true", f"{holds} of {len(made)}; the baseline {baseline}", "95%", holds.value >= 0.95)
    reached = share(run.end.real >= RECALL * run.count for run in runs)
    goal(f"the recall is reached, in all {len(runs)} runs", reached, "95%", reached.value >= 0.95)
    real = real_share(runs)
    goal("listed targets are real", f"{real:.1%}; the baseline {real_share(others):.1%}", "95%", real >= 0.95)
    for when in ("end", "halfway"):
        covered = share(run.covers(getattr(run, when)) for run in runs)
        goal(f"the count's interval holds the truth ({when})", covered, "93%", covered.value >= 0.93)
    forecasts = [
        run.halfway.seconds_left / (run.end.seconds - run.halfway.seconds)
        for run in made
        if run.halfway != run.end
    ]
    if forecasts:
        print(
            "       the time left at halfway, forecast over true: quartiles",
            np.percentile(forecasts, (25, 50, 75)).round(2),
        )


def curve(name, runs):
    """Print seconds against recall, as geometric means over the runs."""
    seconds = [geometric_mean(max(1, run.seconds_to(recall)) for run in runs) for recall in CURVE]
    points = [f"{recall:.0%} at {spent:.0f} s" for recall, spent in zip(CURVE, seconds, strict=True)]
    end = geometric_mean(run.end.seconds for run in runs)
    print(f"       {name}: {', '.join(points)}, stops at {end:.0f} s")


def trap_cases(options, cuts):
    """Each class of 15 or more animals with each cut of the detector's file: a name, and its runs' inputs."""
    sizes = {label: sum(map(len, boxes.values())) for label, boxes in cases.animals().items()}
    for cut, label in product(cuts, sorted(sizes, key=sizes.get, reverse=True)):
        name = f"{label}, {f'cut at {cut}' if cut else 'whole'}"
        if sizes[label] >= FEWEST and chosen(options, name):
            looks, targets = cases.trap_detections(cut), cases.animals()[label]
            truths = {
                seed: GroundTruth.with_looks(
                    targets, cases.ANIMAL_SIZE, looks.values(), f"{label}/{seed}", label
                )
                for seed in seeds(options, 5)
            }
            yield name, label, dict.fromkeys(looks, cases.TRAP), list(looks.values()), truths


def traps(options):
    """Find 90% of a class in 2,512 camera-trap images."""
    if cases.DATA is None:
        return
    print(f"{'':36}{'narrows':39}ranked images with a stopping test\n{'':36}{COLUMNS}   {COLUMNS}  ratio")
    ours, theirs = {}, {}
    for name, label, scenes, looks, truths in trap_cases(options, (0.0, 0.5)):
        ours[name], theirs[name] = [], []
        for seed, truth in truths.items():
            players, analysts = team(truth, options)
            search = start(scenes, looks, players, seed, label, recall=RECALL)
            ours[name].append(play(search, analysts, truth, options))
            review = ranked_images(scenes, looks, analysts["ana"], seeking=label, recall=RECALL, seed=seed)
            theirs[name].append(baseline_run(review, truth))
        ratio = mean_seconds(ours[name]) / mean_seconds(theirs[name])
        print(
            f"{name:31}{truth.count:4} {tally(ours[name])}   {tally(theirs[name])}  {ratio:5.2f}", flush=True
        )
    claims(*([run for side in sides.values() for run in side] for sides in (ours, theirs)))
    whole = [name for name in ours if name.endswith("whole")]
    ratios = {name: mean_seconds(ours[name]) / mean_seconds(theirs[name]) for name in whole}
    if common := [ratios[name] for name in whole if ours[name][0].count >= COMMON]:
        mean = geometric_mean(common)
        goal("seconds for common classes, geometric mean of ratios", f"{mean:.2f}", "0.5", mean <= 0.5)
        for side, runs in (("narrows", ours), ("ranked images", theirs)):
            curve(side, [run for name in whole for run in runs[name] if run.count >= COMMON])
    if rare := [ratios[name] for name in whole if ours[name][0].count < COMMON]:
        figure = f"{geometric_mean(rare):.2f}, at worst {max(rare):.2f}"
        goal("seconds for rare classes, geometric mean of ratios", figure, "1", max(rare) <= 1)
    if whole:
        pairs = (pair for name in whole for pair in zip(ours[name], theirs[name], strict=True))
        early = geometric_mean(max(1, one.early_seconds) / other.early_seconds for one, other in pairs)
        goal("seconds to list 80%, geometric mean of ratios", f"{early:.2f}", "0.5", early <= 0.5)


def counts(options):
    """Count a class in the camera-trap images to within 10%."""
    if cases.DATA is None:
        return
    print(f"{'':36}{'narrows':18}DISCount\n{'':36}seconds  within   seconds  within  ratio")
    ratios, close = [], []
    for name, label, scenes, looks, truths in trap_cases(options, (0.0,)):
        rows = []
        for seed, truth in truths.items():
            players, analysts = team(truth, options)
            search = start(scenes, looks, players, seed, label, count_within=COUNT_WITHIN)
            run = play(search, analysts, truth, options)
            count, review = discount(scenes, looks, analysts["ana"], seeking=label, seed=seed)
            errors = np.abs(np.array([search.estimate.count.expected, count]) / truth.count - 1)
            rows.append((run.end.seconds, review.seconds, *(errors <= COUNT_WITHIN)))
        ours, theirs, we_are_close, they_are_close = np.mean(rows, axis=0)
        ratios.append(ours / theirs)
        close.append((we_are_close, they_are_close))
        figures = f"{ours:7.0f} {we_are_close:7.0%}   {theirs:7.0f} {they_are_close:7.0%}  {ratios[-1]:5.2f}"
        print(f"{name:31}{truth.count:4} {figures}", flush=True)
    mean, (ours, theirs) = geometric_mean(ratios), np.mean(close, axis=0)
    goal("seconds, geometric mean of ratios", f"{mean:.2f}", "0.5", mean <= 0.5)
    print(f"       the count is within 10% in {ours:.0%} of runs, and DISCount's in {theirs:.0%}")


def all_ships(seed):
    scene, seen, ships = cases.port()
    return GeneratedScene(scene, (seen,), GroundTruth.with_looks({"": ships}, cases.SHIP_SIZE, [seen], seed))


def one_image(options):
    """Find all the targets in one image. The baseline goes round until it finds as many as narrows."""
    makers = {"50 parked vehicles": SceneRecipe(targets=50, others=10, parked=True, recall=0.8).generate}
    if cases.DATA:
        makers["9 radar ships"] = all_ships
    for name, make in makers.items():
        if not chosen(options, name):
            continue
        made, ours = {seed: make(seed) for seed in seeds(options, 20)}, []
        for seed, case in made.items():
            looks = [Detections(look.boxes, look.scores, image="image") for look in case.looks]
            truth = case.truth
            truth = GroundTruth(
                {"image": truth.targets[""]}, truth.size, seed, {"image": truth.false_boxes[""]}
            )
            players, analysts = team(truth, options)
            made[seed] = {"image": case.scene}, looks, truth
            ours.append(play(start({"image": case.scene}, looks, players, seed), analysts, truth, options))
        print(f"{name:31}{COLUMNS}\n{'narrows':31}{tally(ours)}")
        for rounds in range(1, 6):
            policy, theirs = SheetsAndSweep(rounds, sweep_tiles=options.sweep_tiles), []
            for seed, (scenes, looks, truth) in made.items():
                analysts = list(team(truth, options)[1].values())
                review = sheets_and_sweep(policy, scenes, looks, analysts, find_all=True, seed=seed)
                theirs.append(baseline_run(review, truth))
            print(f"{f'sheets and a sweep, {rounds} round(s)':31}{tally(theirs)}")
            if sum(run.end.real for run in theirs) >= sum(run.end.real for run in ours):
                break
        spent, limit = mean_seconds(ours), mean_seconds(theirs)
        goal("seconds", f"{spent:.0f}", f"the baseline's {limit:.0f}", spent <= limit)


def people(options):
    """Seven real people's boxes on each of 469 street scenes, replayed with no detector."""
    if cases.DATA is None:
        return
    expert, drawn = cases.pedestrians()
    truth = GroundTruth(expert, cases.PEDESTRIAN_SIZE)
    for seed in seeds(options, 1):
        random = np.random.default_rng(seed)
        seats = {image: random.permutation(len(boxes)) for image, boxes in drawn.items()}
        analysts = {}
        for seat, name in enumerate(cases.NAMES):
            own = {image: boxes[seats[image][seat % len(boxes)]] for image, boxes in drawn.items()}
            analysts[name] = SimulatedAnalyst(GroundTruth(own, truth.size), name, FLAWLESS)
        players = [Player.analyst(name) for name in analysts]
        search = start(dict.fromkeys(expert, cases.STREET), (), players, seed, recall=RECALL)
        run = play(search, analysts, truth, options)
        tiles = [tile for answer in search.answers for tile in answer.question.tiles]
        shown = area(np.array([tile.box for tile in tiles])).sum() / area(cases.STREET.extent) / len(expert)
        print(f"{COLUMNS}\n{tally([run])}   {run.outcome}; count {run.end.low:.0f} to {run.end.high:.0f}")
        goal("recall", f"{run.end.real} of {truth.count}", "90%, and the claim is made", run.holds)
        figure = f"{shown:.2f} by area, in {len(tiles) / len(expert):.2f} tiles"
        goal("looks an image", figure, "under 3.5", shown < 3.5)


def generated_survey(seed):
    """A collection and a detector whose every trait is drawn afresh, and none from the model's priors.

    Targets come in bursts of images and in herds. The detector misses whole bursts as well as single
    targets, names the wrong class for some, and gives scores that are far from calibrated.
    """
    random = np.random.default_rng([seed, 16])
    keys = [f"{number:04}.jpg" for number in range(random.integers(100, 600))]
    holding = np.convolve(random.random(len(keys)) < 10 ** random.uniform(-1.6, -0.6), np.ones(3), "same") > 0
    missed, confused, herd = random.uniform(0, 0.3), random.uniform(0, 0.15), random.uniform(0, 2)
    blind = np.repeat(random.random(len(keys)) < missed / 2, 4)
    clutter, quality, warp = (
        10 ** random.uniform(-0.7, 0.7),
        random.uniform(1.5, 8),
        2 ** random.uniform(-1.5, 1.5),
    )
    spots = grid(cases.TRAP.extent, (8, 4)).mean(axis=2)
    targets, looks = {}, []
    for number, key in enumerate(keys):
        count = min(holding[number] * (1 + random.poisson(herd)), 16)
        others = min(random.poisson(clutter), 16)
        lengths = cases.ANIMAL_SIZE * random.uniform(0.5, 1.6, (count + others, 2))
        things = around(random.permutation(spots)[: count + others], lengths)
        real = np.arange(count + others) < count
        shown = ~real | ((random.random(len(real)) > missed / 2) & ~blind[number])
        scores = np.where(real, random.beta(quality, 2, len(real)), random.beta(1, 4, len(real))) ** warp
        labels = np.where(random.random(len(real)) < np.where(real, confused, 0.5), "other", "sought")
        targets[key] = things[real]
        looks.append(Detections(things[shown], scores[shown], labels[shown].tolist(), image=key))
    truth = GroundTruth.with_looks(targets, cases.ANIMAL_SIZE, looks, seed, "sought")
    return dict.fromkeys(keys, cases.TRAP), looks, truth


def generated(options):
    """Find 90% in generated surveys, each with another detector and another spread of targets."""
    ours, theirs = [], []
    for seed in seeds(options, 100):
        scenes, looks, truth = generated_survey(seed)
        if truth.count >= FEWEST:
            players, analysts = team(truth, options)
            ours.append(play(start(scenes, looks, players, seed, "sought"), analysts, truth, options))
            review = ranked_images(scenes, looks, analysts["ana"], seeking="sought", seed=seed)
            theirs.append(baseline_run(review, truth))
    print(f"{'':16}{COLUMNS}\n{'narrows':16}{tally(ours)}\n{'ranked images':16}{tally(theirs)}")
    claims(ours, theirs)


def large_survey(images, seed):
    """Ten detections an image. A tenth of the images hold a target, which is their first detection."""
    random = np.random.default_rng(seed)
    low = random.random((images, 10, 2)) * (cases.TRAP.sides - cases.ANIMAL_SIZE)
    boxes, scores = np.stack([low, low + cases.ANIMAL_SIZE], axis=3), random.beta(1, 8, (images, 10))
    holding = np.flatnonzero(random.random(images) < 0.1)
    scores[holding, 0] = random.beta(5, 2, len(holding))
    keys = [f"{number:06}.jpg" for number in range(images)]
    looks = [Detections(boxes[n], scores[n], image=key) for n, key in enumerate(keys)]
    truth = GroundTruth({keys[n]: boxes[n, :1] for n in holding}, cases.ANIMAL_SIZE, seed)
    return dict.fromkeys(keys, cases.TRAP), looks, truth


def turns(options):
    """The engine's CPU time for the first question about 2,500 images, and for an answer and the next one."""
    surveys = {"generated": (*large_survey(2_500, options.seed), "")}
    if cases.DATA:
        looks, label = cases.trap_detections(), "red deer"
        truth = GroundTruth(cases.animals()[label], cases.ANIMAL_SIZE, options.seed)
        surveys["camera traps"] = dict.fromkeys(looks, cases.TRAP), list(looks.values()), truth, label
    for name, (scenes, looks, truth, label) in surveys.items():
        began = time.process_time()
        search = start(scenes, looks, [Player.analyst("ana")], options.seed, label)
        question, analyst, spent = search.ask("ana"), SimulatedAnalyst(truth, "ana"), []
        first = time.process_time() - began
        while question and len(spent) < (options.runs or 300):
            reply, began = analyst.reply(question), time.process_time()
            search.tell(question, *reply)
            question = search.ask("ana")
            spent.append(time.process_time() - began)
        goal(f"{name}: the first question", f"{first:.2f} s", "1 s", first <= 1)
        goal(f"{name}: a turn", f"{1000 * np.mean(spent):.1f} ms", "5 ms", np.mean(spent) <= 0.005)


def scale(options):
    """The engine's CPU time with 50 analysts, at 1,000 images and at 100,000 with 1,000,000 detections."""
    most, costs = options.runs or 300, []
    for images in (1_000, options.images):
        scenes, looks, truth = large_survey(images, options.seed)
        analysts = {f"a{n}": SimulatedAnalyst(truth, f"a{n}", options.behaviour) for n in range(50)}
        times = [time.process_time()]
        search = start(scenes, looks, [Player.analyst(name) for name in analysts], options.seed)
        steps = work(search, analysts)
        next(steps)
        times.append(time.process_time())
        played = sum(1 for _ in islice(steps, most))
        times.append(time.process_time())
        answer = search.answers[len(search.answers) // 2]
        search.retract(answer)
        search.ask(answer.player)
        times.append(time.process_time())
        cold = Search.replay(search.log)
        cold.choose("a0")
        times.append(time.process_time())
        loading, playing, retracting, replaying = np.diff(times)
        costs.append(playing / played)
        print(
            f"{images:7,} images: start {loading:.2f} s, a turn {1000 * costs[-1]:.2f} ms, "
            f"a retraction {1000 * retracting:.0f} ms, a replay and its first question {replaying:.2f} s"
        )
    goal("a turn, large against small", f"{costs[1] / costs[0]:.1f} times", "3", costs[1] <= 3 * costs[0])
    goal("a replay, without reading the store", f"{replaying:.1f} s", "10 s", replaying <= 10)
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    goal("this process's peak memory, with two beliefs", f"{gigabytes:.2f} GB", "2 GB", gigabytes < 2)


PARTS = {part.__name__: part for part in (traps, counts, generated, one_image, people, turns, scale)}

if __name__ == "__main__":
    parser = cases.parser_for(__doc__, PARTS)
    parser.add_argument("--images", type=int, default=100_000, help="the size of the large survey in `scale`")
    cases.run_parts(parser, PARTS)
