// A scene's belief, as heat over its image, with the best guesses and the open questions.
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { action, busy, check, notice, toast } from "../../lib/widgets.js";
import { sentence } from "../../lib/words.js";
import { centre, Frame, within } from "../../viewer/frame.js";
import { drawHeat, heat } from "../../viewer/heat.js";
import { COLOURS, drawBoxes, drawCrossed, drawLabel, drawSight } from "../../viewer/marks.js";
import { prepare } from "../../viewer/tiles.js";
import { boxButton, toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";

const CELLS = 160; // Along the longer side.
const HOT = 100; // The warmest colour is at least this many times an even belief, which must not hide the image.
const SETTLE = 150;
const WORTH_MARKING = 0.02;

export class HeatMap {
  constructor(path, scene, steering, signal) {
    Object.assign(this, { path, scene, steering, signal, layers: { heat: true, marks: true } });
    this.element = h("section.card.flush.map", { "aria-label": "The belief" }, busy("Preparing the image…"));
    this.prompt = h("div.prompt", { hidden: true });
    // The belief is worth seeing even if its image is not to be had.
    const image = scene.image
      ? prepare(scene.image).catch((error) => void (this.trouble = error))
      : Promise.resolve();
    image.then((actual) => this.mount(new Frame(scene, actual)));
  }

  mount(frame) {
    const onmove = () => {
      clearTimeout(this.timer);
      this.timer = setTimeout(() => this.readHeat().catch(() => {}), SETTLE);
    };
    const onpick =
      frame.axes <= 2
        ? (pixel) => this.mark(String(pixel) === String(this.marked) ? null : pixel)
        : undefined;
    this.viewer = new Viewer(frame, {
      label: "Where the target may be",
      marks: (context) => this.draw(context),
      onmove,
      onpick,
      onbox: this.scene.target_size && ((rectangle) => this.correct(rectangle)),
    });
    const layer = (name, label) => {
      const onchange = ({ target }) => {
        this.layers[name] = target.checked;
        this.viewer.redraw();
      };
      return check(label, { checked: true, onchange });
    };
    const extras = [
      action("Best guess", () => this.goToBest(), { kind: "small" }),
      this.scene.target_size && boxButton([this.viewer], "Correct the box"),
      layer("heat", "Heat"),
      layer("marks", "Marks"),
    ];
    const key = (kind, label) => h("span", h(`i.${kind}`), label);
    const legend = h(
      "div.legend",
      key("warm", "Likelier"),
      key("asked", "Being asked"),
      key("seen", "Evidence"),
      key("rejected", "Rejected"),
      frame.axes > 2 && "First two axes",
    );
    fill(
      this.element,
      this.trouble && notice(`The image cannot be shown. ${sentence(this.trouble.message)}`, "error"),
      h("div.caption", legend, this.prompt),
      h("div.view", this.viewer.element),
      toolbar(() => [this.viewer], frame.image, extras),
    );
  }

  async update(state, log) {
    Object.assign(this, { state, looks: log.looks, stale: true });
    if (this.viewer?.scale) await this.readHeat();
  }

  /** The whole scene, which also sets the scale of colours, and then the part in view in finer cells. */
  async readHeat() {
    const { frame, visible } = this.viewer;
    const mine = (this.reading = {});
    const inView = visible.map((edge, i) => Math.max(0, Math.min(edge, frame.size[i % 2])));
    const zoomed = inView.some((edge, i) => edge !== frame.whole[i]);
    const [whole, part] = await Promise.all([
      this.stale || !this.whole ? this.raster(frame.whole) : this.whole,
      zoomed && this.raster(inView),
    ]);
    if (mine !== this.reading) return;
    const peak = Math.max(whole.peak, part?.peak ?? 0, HOT / (frame.size[0] * frame.size[1]));
    Object.assign(this, {
      whole,
      stale: false,
      heat: [whole, part].filter(Boolean).map((raster) => heat(raster, peak)),
    });
    this.viewer.redraw();
  }

  async raster(rectangle) {
    const { frame } = this.viewer;
    const sides = [rectangle[2] - rectangle[0], rectangle[3] - rectangle[1]];
    const shape = sides.map((side, axis) =>
      axis < frame.axes ? Math.ceil((CELLS * side) / Math.max(...sides)) : 1,
    );
    const corner = (i, edges) => Object.assign([...edges], frame.coordinates(rectangle.slice(i, i + 2)));
    const query = {
      columns: shape[0],
      rows: shape[1],
      low: corner(0, this.scene.bounds.low),
      high: corner(2, this.scene.bounds.high),
    };
    const masses = new Float32Array(await get(`${this.path}/heat`, query, this.signal, "arrayBuffer"));
    const densities = masses.map((mass) => (mass * masses.length) / (sides[0] * sides[1]));
    return { rectangle, shape, densities, peak: densities.reduce((a, b) => Math.max(a, b)) };
  }

  highlight(boxes) {
    this.highlighted = boxes;
    this.viewer?.redraw();
  }

  /** The confirmed target, or else the likeliest; nothing if it is absent. */
  get best() {
    const { target } = this.state.summary.result;
    return target && this.viewer.frame.pixel(target);
  }

  goToBest() {
    const { best, viewer } = this;
    if (best) viewer.look(best, Math.min(...viewer.size) / (16 * viewer.frame.tolerance));
  }

  /** A supervisor who sees the target elsewhere can say so. */
  mark(pixel) {
    this.marked = pixel;
    this.prompt.hidden = !pixel;
    this.viewer.redraw();
    if (!pixel) return this.viewer.element.focus();
    const place = { target: this.viewer.frame.coordinates(pixel), name: "the place that you marked" };
    const confirm = () => this.steering.confirm(place).then(() => this.mark(null));
    fill(
      this.prompt,
      action("Confirm this place", confirm, { kind: "primary.small" }),
      action("Cancel", () => this.mark(null), { kind: "small" }),
    );
  }

  /** The result's box, as a Box of the API. */
  get box() {
    const { box } = this.state.summary;
    return box && { low: box.map(([low]) => low), high: box.map(([, high]) => high) };
  }

  async correct(rectangle) {
    if (this.state.search.summary.status.confirmed) return toast("Take back the confirmation first.");
    this.highlight([this.viewer.frame.box(rectangle)]);
    const overlaps = this.box && within(centre(rectangle), this.viewer.frame.rectangle(this.box));
    await this.steering.correct(this.highlighted[0], overlaps ? this.box : null);
    this.highlight();
  }

  draw(context) {
    const { viewer, state } = this;
    const { frame } = viewer;
    const boxes = (list, colour, width) =>
      drawBoxes(
        context,
        viewer,
        list.map((box) => frame.rectangle(box)),
        colour,
        width,
      );
    if (this.layers.heat && this.heat) drawHeat(context, viewer, this.heat);
    if (this.layers.marks && state) {
      for (const { detections, click } of this.looks) {
        if (detections) boxes(detections.boxes, COLOURS.plain, 1);
        if (click) drawSight(context, viewer, frame.pixel(click.point.coordinates), COLOURS.plain, 6);
      }
      boxes(
        state.search.pending.flatMap(({ region }) => region.boxes),
        COLOURS.region,
      );
      const around = ([x, y]) => [
        x - frame.tolerance,
        y - frame.tolerance,
        x + frame.tolerance,
        y + frame.tolerance,
      ];
      drawCrossed(
        context,
        viewer,
        state.search.rejected.flatMap(({ point }) => (point ? [around(frame.pixel(point.coordinates))] : [])),
      );
      boxes(
        state.targets.listed.new.map(({ box }) => box),
        COLOURS.best,
        1,
      );
      this.drawGuesses(context);
    }
    if (this.highlighted) boxes(this.highlighted, COLOURS.best, 2);
    if (this.marked) drawSight(context, viewer, this.marked, COLOURS.plain);
  }

  drawGuesses(context) {
    const { viewer, best } = this;
    const { result, others } = this.state.summary;
    const { confirmed } = this.state.search.summary.status;
    if (!best || (!confirmed && result.probability < WORTH_MARKING)) return;
    const taken = [best];
    for (const guess of confirmed ? [] : others.filter((each) => each.probability >= WORTH_MARKING)) {
      const pixel = viewer.frame.pixel(guess.target);
      if (taken.some(([x, y]) => Math.hypot(x - pixel[0], y - pixel[1]) * viewer.scale < 70)) continue;
      taken.push(pixel);
      drawLabel(context, viewer, pixel, guess.percent, COLOURS.plain, 16);
    }
    const radius = Math.min(120, Math.max(16, 1.5 * viewer.frame.tolerance * viewer.scale));
    const box = this.box && viewer.frame.rectangle(this.box);
    if (box) drawBoxes(context, viewer, [box], COLOURS.best, 2);
    if (!box || (box[2] - box[0]) * viewer.scale < radius)
      drawSight(context, viewer, best, COLOURS.best, radius);
    drawLabel(context, viewer, best, confirmed ? "Confirmed" : result.percent, COLOURS.best, radius + 12);
  }
}
