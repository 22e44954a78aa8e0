// The imagery of a question: its region close up, a contact sheet of its boxes, or the object's picture.
import { sleep } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { bindKeys } from "../../lib/keys.js";
import { busy, toast } from "../../lib/widgets.js";
import { span } from "../../lib/words.js";
import { Frame } from "../../viewer/frame.js";
import { steer, STEERING } from "../../viewer/gestures.js";
import { prefetch, prepare } from "../../viewer/tiles.js";
import { boxButton, TONE_KEYS, toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";
import { Sheet } from "./sheet.js";

const SHEET_BOXES = 64; // More are shown in place, on the image.
const PAINTED = 80; // Milliseconds.
const LISTED_BOXES = 200;

export class Stage {
  constructor(signal) {
    this.element = h("div.stage");
    this.locator = h("section.locator");
    this.viewers = [];
    const steerFirst = (event) => {
      this.viewers[0]?.element.focus();
      if (this.viewers[0]) steer(this.viewers[0], event);
    };
    bindKeys({ ...Object.fromEntries(STEERING.map((key) => [key, steerFirst])), ...TONE_KEYS }, signal);
  }

  clear(...content) {
    this.viewers = [];
    this.digest = null;
    fill(this.element, content);
    fill(this.locator);
  }

  /** Resolves when it is all on screen. What the analyst points at goes into `marks`. */
  async show(turn, marks, signal) {
    const { scene, picture, question } = turn;
    if (!question.region && !picture) return this.clear();
    if (scene?.bounds.low.length > 2) return this.clear(listed(question.region.boxes, scene));
    const digest = question.region ? scene?.image?.digest : `picture ${picture.digest}`;
    if (!question.region && digest === this.digest) return this.viewers[0].ready; // Keep their zoom.
    if (digest && digest !== this.digest) this.clear(busy("Preparing the image…"));
    const prepared = await (question.region ? Sheet.of(turn) : prepare(picture));
    signal.throwIfAborted();
    this.digest = digest;
    if (question.region) {
      marks.begin(prepared, turn.marks);
      this.showSheet(prepared, marks, signal);
    } else {
      this.mount([new Viewer(Frame.of(prepared), { label: "The object to be identified" })]);
    }
    await Promise.all(this.viewers.map((viewer) => viewer.ready));
    // A "yes", or a closer look, needs these next. They come while the analyst thinks.
    const closer = this.viewers.flatMap((viewer) => viewer.closer);
    sleep(PAINTED, signal).then(
      () => prefetch(closer, signal),
      () => {},
    );
  }

  showSheet(sheet, marks, signal) {
    const { tiles, frame } = sheet;
    const canFlip = frame?.image && tiles.length > 1 && tiles.length <= SHEET_BOXES;
    let apart = canFlip || !frame;
    const lay = () => {
      const together = tiles.length > 1 ? `${tiles.length} boxes` : tiles[0].label;
      const viewers = apart
        ? tiles.map((tile) => sheet.view([tile], tile.label, marks))
        : [sheet.view(tiles, together, marks)];
      if (marks.takesBoxes && viewers.length === tiles.length) {
        for (const [i, { element }] of viewers.slice(0, 9).entries()) element.dataset.number = i + 1;
      }
      const other = [apart ? "Overview" : "Contact sheet", h("kbd", "O")];
      this.mount(viewers, [
        canFlip && h("button.small", { onclick: flip, "data-key": "layout" }, other),
        marks.takesBoxes && boxButton(viewers),
      ]);
    };
    const flip = () => canFlip && lay((apart = !apart));
    lay();
    marks.addEventListener("change", () => this.viewers.forEach((viewer) => viewer.redraw()));
    bindKeys({ o: flip, Escape: () => marks.set([]) }, signal);
    if (marks.takesBoxes) {
      const keys = tiles
        .slice(0, 9)
        .map((tile, i) => [i + 1, () => this.keyTile(tile, this.viewers[apart ? i : 0], marks)]);
      bindKeys(Object.fromEntries(keys), signal);
    }

    const whole = frame && sheet.view(tiles, "Where the question lies in the whole scene");
    const style = frame && { aspectRatio: Math.max(1, frame.size[0] / frame.size[1]) };
    fill(this.locator, whole && [h("h2", "Where this is"), h("div.picture", { style }, whole.element)]);
  }

  /** A key marks the candidate in a crop. In a tile of open ground, it cannot say where the target is. */
  keyTile(tile, viewer, marks) {
    viewer.element.focus();
    if (tile.centre) marks.toggleTile(tile);
    else toast("Click the target, or move it under the cross with the arrows and press M.");
  }

  mount(viewers, extra) {
    this.viewers = viewers;
    viewers[0].element.dataset.key = "viewer";
    const sheet = h(
      "div.sheet",
      viewers.map((viewer) => viewer.element),
    );
    fill(
      this.element,
      h("div.view", sheet),
      toolbar(() => this.viewers, viewers[0].frame.image, extra),
    );
    if (viewers.length > 1) {
      const shape = shapeOf(viewers.map(({ home }) => home.rectangle));
      const fit = () => arrange(sheet, shape);
      fit();
      new ResizeObserver(fit).observe(sheet);
    }
  }
}

/** The width over the height of a cell that holds any of the tiles. */
function shapeOf(rectangles) {
  const longest = (axis) => Math.max(...rectangles.map((edges) => edges[axis + 2] - edges[axis]));
  return Math.max(0.5, Math.min(longest(0) / longest(1), 2));
}

/** In as many columns as make cells of that shape largest. */
function arrange({ clientWidth, clientHeight, children, style }, shape) {
  const side = (n) => Math.min(clientWidth / n / shape, clientHeight / Math.ceil(children.length / n));
  const columns = Array.from(children, (_, i) => i + 1).reduce((best, n) =>
    side(n) > side(best) ? n : best,
  );
  style.gridTemplateColumns = `repeat(${columns}, minmax(0, ${1.3 * shape * side(columns)}px))`;
  style.gridAutoRows = `minmax(0, ${1.1 * side(columns)}px)`;
}

/** A scene of three dimensions or more can only be put in words. */
function listed(boxes, scene) {
  const items = boxes.slice(0, LISTED_BOXES).map((box) => h("li", span(box, scene)));
  const more = boxes.length > LISTED_BOXES && h("li", `and ${boxes.length - LISTED_BOXES} more`);
  return h("ul.boxes", { tabindex: 0, "aria-label": "The boxes" }, items, more);
}
