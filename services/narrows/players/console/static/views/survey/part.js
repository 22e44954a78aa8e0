// What a survey's page has of its own: the claim, targets found against time, the gallery and the map.
import { h, live } from "../../lib/dom.js";
import { card, meter, notice } from "../../lib/widgets.js";
import { count, duration, number } from "../../lib/words.js";
import { lineChart } from "../search/chart.js";
import { Gallery } from "./gallery.js";
import { TargetMap } from "./map.js";

export class SurveyPart {
  constructor(path, settings, steering, signal) {
    const [verdict, found, counts] = [h("div.stack"), h("div"), h("div.stack.slot")];
    this.gallery = new Gallery(path, steering, signal);
    this.map = new TargetMap(path, (target) => this.gallery.open(target), signal);
    this.main = [this.gallery.element, this.map.element];
    this.verdict = verdict;
    this.side = [card("Found against time", found), counts];
    this.showVerdict = live(verdict, (data) => drawVerdict(data, settings.confidence));
    this.showFound = live(found, drawFound);
    this.showCounts = live(counts, (all) =>
      Object.entries(all).map(([name, rows]) => card(`By ${name}`, figures(rows))),
    );
  }

  /** Return each player's contribution. It is taken from the log, since replaying a survey is costly. */
  async update(state, log) {
    const { summary, targets, search } = state;
    this.showVerdict({ summary, ended: search.summary.status.outcome !== "OUTCOME_UNSPECIFIED" });
    this.showFound(foundByTime(log.replies, targets));
    this.showCounts(summary.counts);
    this.gallery.update(state);
    this.map.update(targets);
    const given = Map.groupBy([...log.replies, ...log.looks], ({ player }) => player);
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

function drawVerdict({ summary, ended }, confidence) {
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
    figures(summary.figures),
    unseen.length > 0 && (ended ? notice(unseen.join(" ")) : h("small", unseen.join(" "))),
  ];
}

/** Analysts' seconds, and how many of the listed targets had been marked by then, after each answer. */
function foundByTime(replies, targets) {
  const waiting = Map.groupBy(targets, ({ image }) => image);
  let [time, found] = [0, 0];
  const points = replies.map(({ seconds, marks = [] }) => {
    for (const { image, point } of marks) {
      const unmarked = waiting.get(image) ?? [];
      const place = nearest(unmarked, point.coordinates);
      if (place >= 0) found += unmarked.splice(place, 1).length;
    }
    return [(time += seconds), found];
  });
  return [[0, 0], ...points];
}

/** The index of the nearest target, if the point is within that target's length of its centre. */
function nearest(targets, point) {
  const distances = targets.map(({ box: { low, high } }) => {
    const length = Math.max(high[0] - low[0], high[1] - low[1]);
    return Math.hypot(...point.map((value, axis) => value - (low[axis] + high[axis]) / 2)) / length;
  });
  const least = distances.reduce((a, b) => Math.min(a, b), 1);
  return distances.indexOf(least);
}

function drawFound(points) {
  const [seconds, found] = points.at(-1);
  const text = `${count(found, "target")} marked in ${duration(seconds)}`;
  return [h("p", text), lineChart(points, duration(seconds), text)];
}
