// What the page of a search for one target has of its own: the belief, the verdict and the uncertainty.
import { get } from "../../lib/api.js";
import { h, live } from "../../lib/dom.js";
import { card } from "../../lib/widgets.js";
import { drawUncertainty } from "./chart.js";
import { HeatMap } from "./map.js";
import { Ranking } from "./ranking.js";
import { drawVerdict } from "./verdict.js";

export class SingleTargetPart {
  constructor(path, settings, steering, signal) {
    Object.assign(this, { path, signal });
    const { scene } = settings.space;
    const uncertainty = h("div");
    this.belief = scene ? new HeatMap(path, scene, steering, signal) : new Ranking(path, settings, signal);
    this.main = this.belief.element;
    this.verdict = h("div.stack");
    this.side = card("Uncertainty", uncertainty);
    this.showVerdict = live(this.verdict, (data) => drawVerdict(data, settings, steering));
    this.showUncertainty = live(uncertainty, drawUncertainty);
  }

  /** Return each player's contribution. */
  async update(state, log) {
    const [progress] = await Promise.all([
      get(`${this.path}/progress`, {}, this.signal),
      this.belief.update(state, log),
    ]);
    // Evidence may have come since the last answer, so the last point is the present.
    this.showUncertainty([log.startingBits, ...progress.entropy_bits].with(-1, state.entropy_bits));
    return progress.contributions;
  }

  show({ search, summary }, { identifications, abandoned }) {
    this.showVerdict({ status: search.summary.status, summary, identifications, abandoned });
  }

  highlight(boxes) {
    this.belief.highlight?.(boxes);
  }
}
