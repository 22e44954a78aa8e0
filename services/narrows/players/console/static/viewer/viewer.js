// A view of a scene that can be panned and zoomed: its image on one canvas, and marks on another.
import { h } from "../lib/dom.js";
import { addGestures } from "./gestures.js";
import { COLOURS, drawBoxes, drawGrid } from "./marks.js";
import { cover, crop, load, peek, topLevel } from "./tiles.js";

const HOME_ZOOM = 10; // Screen pixels to an image's pixel, beyond which a close-up is only a blur.
const MOST_ZOOM = 40;
const PROGRESS = 300; // Milliseconds between drawings while tiles are still arriving.
const EDGE = 8; // CSS pixels.

export class Viewer {
  /**
   * `marks(context, viewer)` draws over the image, in CSS pixels. `onpick(pixel, reach)` is told of a
   * click, and of how many of the image's pixels the pointer may be out by. `onbox(rectangle)` is told of a
   * box that was dragged out with Shift held, or while `boxing` is set. One that is `still` takes no input.
   * One that is `cropped` fetches its home view as a single crop, and tiles only once it is moved.
   */
  constructor(frame, { label, marks, onpick, onbox, onmove, still = false, cropped = false }) {
    Object.assign(this, { frame, marks, onpick, onbox, onmove, cropped, size: [0, 0], held: new Map() });
    this.canvases = [h(frame.image ? "canvas.image" : "canvas"), h("canvas")];
    const access = still ? { role: "img" } : { role: "application", tabindex: 0 };
    this.element = h(`div.viewer.${still ? "still" : ""}`, { ...access, "aria-label": label }, this.canvases);
    if (!still) addGestures(this);
    /** Settles once the first view is drawn in full detail. */
    this.ready = new Promise((resolve, reject) => (this.settle = { resolve, reject }));
    this.ready.catch(() => {});
    this.show(frame.whole, { margin: 0 });
    new ResizeObserver(() => this.resize()).observe(this.element);
  }

  /** Make a rectangle the home view, with a margin as a share of the viewer's side. */
  show(rectangle, { margin = 0.06, centred = false } = {}) {
    this.home = { rectangle, margin, centred };
    this.reset();
  }

  reset() {
    const [left, top, right, bottom] = this.home.rectangle;
    const least = 4 * this.frame.tolerance;
    const fit = (room, side, axis) =>
      (room * (1 - 2 * this.home.margin)) / Math.max(side, Math.min(least, this.frame.size[axis]));
    const most = this.frame.image ? HOME_ZOOM : Infinity;
    const scale = Math.min(fit(this.size[0], right - left, 0), fit(this.size[1], bottom - top, 1), most);
    // Near an edge, show more of the image in place of the void beyond it.
    const centre = [(left + right) / 2, (top + bottom) / 2].map((middle, axis) => {
      const half = Math.min((this.size[axis] / 2 - EDGE) / scale, this.frame.size[axis] / 2);
      return this.home.centred ? middle : Math.max(half, Math.min(middle, this.frame.size[axis] - half));
    });
    this.look(centre, scale);
    this.moved = false;
  }

  look(centre, scale) {
    this.centre = centre.map((value, axis) => Math.max(0, Math.min(value, this.frame.size[axis])));
    this.scale = scale;
    this.moved = true;
    this.redraw();
    if (scale) this.onmove?.();
  }

  /** By CSS pixels. */
  pan(dx, dy) {
    this.look([this.centre[0] - dx / this.scale, this.centre[1] - dy / this.scale], this.scale);
  }

  /** Keeping one place on the screen still. */
  zoom(factor, about = this.middle) {
    const least = Math.min(...this.size.map((side, axis) => side / this.frame.size[axis])) / 2;
    const most = this.frame.image ? MOST_ZOOM : 200 / this.frame.tolerance;
    const scale = Math.max(
      Math.min(least, this.scale),
      Math.min(this.scale * factor, Math.max(most, this.scale)),
    );
    const fixed = this.toPixel(about);
    this.look(
      fixed.map((value, axis) => value - (about[axis] - this.size[axis] / 2) / scale),
      scale,
    );
  }

  toPixel(screen) {
    return screen.map((value, i) => this.centre[i % 2] + (value - this.size[i % 2] / 2) / this.scale);
  }

  /** A point or a rectangle. */
  toScreen(pixels) {
    return pixels.map((value, i) => (value - this.centre[i % 2]) * this.scale + this.size[i % 2] / 2);
  }

  get middle() {
    return this.size.map((side) => side / 2);
  }

  /** Show the box that is being dragged out. */
  sketch(rectangle) {
    this.sketched = rectangle;
    this.redraw();
  }

  get visible() {
    return this.toPixel([0, 0, ...this.size]);
  }

  resize() {
    const { clientWidth, clientHeight } = this.element;
    if (!clientWidth || !clientHeight) return;
    this.size = [clientWidth, clientHeight];
    for (const canvas of this.canvases) {
      [canvas.width, canvas.height] = this.size.map((side) => Math.round(side * devicePixelRatio));
    }
    if (this.moved) this.look(this.centre, this.scale);
    else this.reset();
    this.draw();
  }

  redraw() {
    this.request ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    cancelAnimationFrame(this.request);
    clearTimeout(this.timer);
    this.request = this.timer = null;
    if (!this.scale) return;
    const [below, above] = this.canvases.map((canvas) => canvas.getContext("2d"));
    below.reset();
    above.reset();
    above.scale(devicePixelRatio, devicePixelRatio);
    if (!this.frame.image) {
      below.scale(devicePixelRatio, devicePixelRatio);
      drawGrid(below, this);
    }
    const complete = !this.frame.image || this.drawImage(below);
    this.marks?.(above, this);
    if (this.sketched) drawBoxes(above, this, [this.sketched], COLOURS.best);
    if (complete) this.settle.resolve();
  }

  /** Return whether every tile was there. Coarser ones stand in for those that are on their way. */
  drawImage(context) {
    const { image } = this.frame;
    const { level } = this;
    const paint = (bitmap, spans) => {
      if (!bitmap) return;
      const [left, top, right, bottom] = this.toScreen(spans).map((edge) =>
        Math.round(edge * devicePixelRatio),
      );
      context.drawImage(bitmap, left, top, right - left, bottom - top);
    };
    const showsCrop = this.cropped && !this.moved;
    if (showsCrop) this.crop = crop(image, this.visible, this.scale * devicePixelRatio);
    const wanted = showsCrop ? [this.crop] : cover(image, level, this.visible);
    // Holding the tiles in view keeps other viewers from pushing them out of the cache.
    this.held = new Map(wanted.map(({ path }) => [path, this.held.get(path) ?? this.fetch(path)]));
    const { complete } = this;
    for (let coarser = topLevel(image); !complete && coarser > level; coarser--) {
      for (const { path, spans } of cover(image, coarser, this.visible)) paint(peek(path)?.bitmap, spans);
    }
    if (!complete && this.crop) paint(peek(this.crop.path)?.bitmap, this.crop.spans);
    for (const { path, spans } of wanted) paint(this.held.get(path).bitmap, spans);
    return complete;
  }

  fetch(path) {
    const tile = load(path);
    if (!tile.bitmap) tile.loaded.then(() => this.arrived(), this.settle.reject);
    return tile;
  }

  /** Drawing costs more than a tile takes to come, so it is not done for each. */
  arrived() {
    if (this.complete) this.redraw();
    else this.timer ??= setTimeout(() => this.redraw(), PROGRESS);
  }

  get complete() {
    return [...this.held.values()].every((tile) => tile.bitmap);
  }

  /** The level whose pixels are nearest the screen's in size, leaning to the finer. */
  get level() {
    const exact = -Math.log2(this.scale * devicePixelRatio);
    return Math.max(0, Math.min(topLevel(this.frame.image), Math.floor(exact + 0.3)));
  }

  /** The tiles that show the home rectangle in twice the present detail. */
  get closer() {
    return this.frame.image && this.level && !this.cropped
      ? cover(this.frame.image, this.level - 1, this.home.rectangle)
      : [];
  }
}
