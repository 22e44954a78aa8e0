// Where a survey's targets lie: on its image if it has only one, or on the ground if its images are maps.
import { get } from "../../lib/api.js";
import { fill, h, svg } from "../../lib/dom.js";
import { count } from "../../lib/words.js";
import { enclose, Frame, within } from "../../viewer/frame.js";
import { COLOURS, drawBoxes } from "../../viewer/marks.js";
import { toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";
import { middle } from "./targets.js";

const SIDE = 1000;

export class TargetMap {
  /** `onopen` is told of a target that is clicked. */
  constructor(path, onopen, signal) {
    Object.assign(this, { path, onopen, signal, targets: [] });
    this.element = h("section.card.flush", { hidden: true, "aria-label": "Map" });
  }

  /** `additions` changes whenever images are added to the survey, or taken back. */
  update(targets, additions) {
    this.targets = targets;
    this.redraw?.();
    if (additions === this.additions) return;
    this.additions = additions;
    get(`${this.path}/images`, {}, this.signal).then(
      (page) => additions === this.additions && this.mount(page),
      () => {},
    );
  }

  mount({ images, next_page_token }) {
    const maps = images.filter(({ transform }) => transform.length);
    this.redraw = null;
    this.element.classList.toggle("map", images.length === 1);
    if (images.length === 1) this.showImage(images[0].scene);
    else if (maps.length) this.showGround(maps, Boolean(next_page_token));
    this.element.hidden = !this.redraw;
    this.redraw?.();
  }

  showImage(scene) {
    const frame = new Frame(scene, scene.image);
    const marks = (context) =>
      drawBoxes(
        context,
        viewer,
        this.targets.map(({ box }) => frame.rectangle(box)),
        COLOURS.region,
      );
    const onpick = (pixel) => {
      const picked = this.targets.find(({ box }) => within(pixel, frame.rectangle(box)));
      if (picked) this.onopen(picked);
    };
    const viewer = new Viewer(frame, { label: "Where the targets are", marks, onpick });
    fill(
      this.element,
      h("div.view", viewer.element),
      toolbar(() => [viewer], frame.image),
    );
    this.redraw = () => viewer.redraw();
  }

  /** The ground's y runs north, and the drawing's runs down. */
  showGround(maps, partial) {
    const onGround = ([a, b, c, d, e, f], [x, y]) => [a * x + b * y + c, -(d * x + e * y + f)];
    const outlines = maps.map(
      ({
        transform,
        scene: {
          bounds: { low, high },
        },
      }) => [low, [high[0], low[1]], high, [low[0], high[1]]].map((corner) => onGround(transform, corner)),
    );
    const [left, top, right, bottom] = enclose(outlines.flat().map((corner) => [...corner, ...corner]));
    const scale = SIDE / Math.max(right - left, bottom - top);
    const drawn = ([x, y]) => [(x - left) * scale, (y - top) * scale];
    const transforms = new Map(maps.map(({ key, transform }) => [key, transform]));
    const dot = (target) => {
      const [cx, cy] = drawn(onGround(transforms.get(target.image), middle(target.box)));
      return svg("circle", { cx, cy, r: 6, onclick: () => this.onopen(target) }, svg("title", target.image));
    };
    const dots = svg("g");
    const [width, height] = drawn([right, bottom]);
    const title = partial ? `Map of the first ${count(maps.length, "image")}` : "Map";
    const attributes = {
      viewBox: `-10 -10 ${width + 20} ${height + 20}`,
      role: "img",
      "aria-label": "The images’ outlines and the targets, with north up",
    };
    const footprints = outlines.map((corners) => svg("polygon", { points: corners.map(drawn).join(" ") }));
    fill(this.element, h("h2", title), svg("svg.ground", attributes, footprints, dots));
    let shown = new Map();
    this.redraw = () => {
      const mapped = this.targets.filter(({ image }) => transforms.has(image));
      const now = new Map(mapped.map((one) => [one.key, shown.get(one.key) ?? dots.appendChild(dot(one))]));
      for (const [key, element] of shown) if (!now.has(key)) element.remove();
      shown = now;
    };
  }
}
