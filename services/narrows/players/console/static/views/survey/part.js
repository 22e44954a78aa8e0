// What a survey's page has of its own: the claim, targets found against time, the gallery and the map.
import { h, live } from "../../lib/dom.js";
import { action, card, meter, notice } from "../../lib/widgets.js";
import { count, duration, number } from "../../lib/words.js";
import { lineChart } from "../search/chart.js";
import { addImages } from "./adding.js";
import { Gallery } from "./gallery.js";
import { TargetMap } from "./map.js";
import { changed, middle } from "./targets.js";

export class SurveyPart {
  constructor(path, settings, steering, signal) {
    const [verdict, found, counts] = [h("div.stack"), h("div"), h("div.stack.slot")];
    this.gallery = new Gallery(path, steering, signal);
    this.map = new TargetMap(path, (target) => this.gallery.open(target), signal);
    this.main = [this.gallery.element, this.map.element];
    this.verdict = verdict;
    this.lists = { listed: [], doubtful: [] };
    this.detectors = [];
    this.actions = action("Add images", () =>
      addImages(steering, settings.space.survey.seeking, this.detectors.filter(Boolean)),
    );
    this.side = [card("Found against time", found), counts];
    this.showVerdict = live(verdict, (data) => drawVerdict(data, settings.confidence));
    this.showFound = live(found, drawFound);
    this.showCounts = live(counts, (all) =>
      Object.entries(all).map(([name, rows]) => card(`By ${name}`, figures(rows))),
    );
  }

  /** Each reading of the survey has only the targets that have changed since the one before. */
  receive(targets) {
    for (const name in this.lists) this.lists[name] = changed(this.lists[name], targets[name], targets.whole);
  }

  /** Return each player's contribution. It is taken from the log, since replaying a survey is costly. */
  async update(state, log) {
    const { summary, targets, search } = state;
    const looks = log.looks;
    this.detectors = looks.flatMap((look) => (look.survey_detections || look.detections ? look.player : []));
    const { status, settings } = search.summary;
    const images = settings.space.survey.image_count;
    this.showVerdict({ summary, images, ended: status.outcome !== "OUTCOME_UNSPECIFIED" });
    this.showFound(foundByTime(log.replies, this.lists.listed));
    this.showCounts(summary.counts);
    const additions = looks.flatMap(({ look, added_images }) => (added_images ? look : []));
    this.map.update(this.lists.listed, additions.join());
    await this.gallery.update(this.lists, targets.version, search);
    const given = Map.groupBy([...log.replies, ...looks], ({ player }) => player);
    given.delete(""); // A supervisor's corrections have no player.
    return [...given].map(([player, all]) => ({
      player,
      answers: all.filter(({ skipped }) => skipped === false).length,
      skips: all.filter(({ skipped }) => skipped).length,
      looks: all.filter(({ look }) => look).length,
      seconds: all.reduce((sum, { seconds = 0 }) => sum + seconds, 0),
    }));
  }

  show(state, { identifications }) {
    this.gallery.identify(identifications);
  }
}

const figures = (rows) =>
  h(
    "dl.figures",
    rows.map(([title, text]) => [h("dt", title), h("dd", text)]),
  );

function drawVerdict({ summary, images, ended }, confidence) {
  const { headline, verdict, settled, claim, probability, percent, unseen } = summary;
  return [
    h("div", h("h2", verdict), h("p.answer", headline)),
    h(
      "div.sureness",
      h(
        "p",
        `${claim}: `,
        h("strong", percent),
        " sure",
        confidence && !settled && h("span.muted", `; it stops at ${number(100 * confidence, 3)}%`),
      ),
      meter(probability),
    ),
    figures([...summary.figures, ["Images", number(images)]]),
    unseen.length > 0 && (ended ? notice(unseen.join(" ")) : h("small", unseen.join(" "))),
  ];
}

/** Analysts' seconds, and how many of the listed targets had been marked by then, after each answer. */
function foundByTime(replies, targets) {
  // One image can hold thousands of targets, so each mark is compared only with those in nearby columns.
  const width = targets.reduce((most, { box }) => Math.max(most, lengthOf(box)), 0);
  const column = (image, x, step = 0) => `${Math.floor(x / width) + step} ${image}`;
  const columns = Map.groupBy(targets, ({ image, box }) => column(image, middle(box)[0]));
  const found = new Set();
  let time = 0;
  const points = replies.map(({ seconds, marks = [] }) => {
    for (const { image, point } of marks) {
      const near = [-1, 0, 1].flatMap((step) => columns.get(column(image, point.coordinates[0], step)) ?? []);
      const target = nearest(near, point.coordinates);
      if (target) found.add(target);
    }
    return [(time += seconds), found.size];
  });
  return [[0, 0], ...points];
}

const lengthOf = ({ low, high }) => Math.max(high[0] - low[0], high[1] - low[1]);

/** The nearest target, if the point is within that target's length of its centre. */
function nearest(targets, [x, y]) {
  const distances = targets.map(({ box }) => {
    const [across, down] = middle(box);
    return Math.hypot(x - across, y - down) / lengthOf(box);
  });
  return targets[distances.indexOf(distances.reduce((a, b) => Math.min(a, b), 1))];
}

function drawFound(points) {
  const [seconds, found] = points.at(-1);
  const text = `${count(found, "target")} marked in ${duration(seconds)}`;
  return [h("p", text), lineChart(points, duration(seconds), text)];
}
