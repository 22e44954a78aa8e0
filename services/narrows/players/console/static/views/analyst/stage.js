// The imagery of a question: its region close up, a contact sheet of its boxes, or the object's picture.
import { sleep } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { bindKeys } from "../../lib/keys.js";
import { busy } from "../../lib/widgets.js";
import { span } from "../../lib/words.js";
import { enclose, Frame } from "../../viewer/frame.js";
import { steer, STEERING } from "../../viewer/gestures.js";
import { drawRegion } from "../../viewer/marks.js";
import { prefetch, prepare } from "../../viewer/tiles.js";
import { TONE_KEYS, toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";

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
  async show({ scene, picture, question }, marks, signal) {
    const image = scene ? scene.image : picture;
    if (!scene && !image) return this.clear();
    if (scene && scene.bounds.low.length > 2) return this.clear(listed(question.region.boxes, scene));
    if (!scene && this.digest === `picture ${image.digest}`) return this.viewers[0].ready; // Keep their zoom.
    if (image && image.digest !== this.digest) this.clear(busy("Preparing the image…"));
    const actual = image && (await prepare(image));
    signal.throwIfAborted();
    this.digest = scene ? image?.digest : `picture ${image.digest}`;
    if (scene) this.showRegion(new Frame(scene, actual), question.region.boxes, marks, signal);
    else this.mount([new Viewer(Frame.of(actual), { label: "The object to be identified" })]);
    await Promise.all(this.viewers.map((viewer) => viewer.ready));
    // A "yes", or a closer look, needs these next. They come while the analyst thinks.
    const closer = this.viewers.flatMap((viewer) => viewer.closer);
    sleep(PAINTED, signal).then(
      () => prefetch(closer, signal),
      () => {},
    );
  }

  showRegion(frame, boxes, marks, signal) {
    const rectangles = boxes.map((box) => frame.rectangle(box));
    marks.addEventListener("change", () => this.viewers.forEach((viewer) => viewer.redraw()));
    bindKeys({ Escape: () => marks.set([]) }, signal);
    const view = (shown, label) => {
      const viewer = new Viewer(frame, {
        label,
        marks(context) {
          drawRegion(context, viewer, shown);
          marks.draw(context, viewer);
        },
        onpick: (pixel, reach) => marks.toggle(viewer, pixel, reach),
      });
      viewer.show(enclose(shown), { centred: shown !== rectangles });
      return viewer;
    };
    const canSheet = frame.image && boxes.length > 1 && boxes.length <= SHEET_BOXES;
    const lay = (sheet) => {
      const viewers = sheet
        ? rectangles.map((one, i) => view([one], `Box ${i + 1}: ${span(boxes[i], frame.scene)}`))
        : [
            view(
              rectangles,
              boxes.length > 1 ? `${boxes.length} boxes` : `The box: ${span(boxes[0], frame.scene)}`,
            ),
          ];
      flip = () => canSheet && lay(!sheet);
      const attributes = { onclick: flip, "data-key": "layout" };
      this.mount(
        viewers,
        canSheet && h("button.small", attributes, sheet ? "Overview" : "Contact sheet", h("kbd", "O")),
      );
    };
    let flip;
    lay(canSheet);
    bindKeys({ o: () => flip() }, signal);

    const whole = new Viewer(frame, {
      label: "Where the question lies in the whole scene",
      marks: (context, viewer) => drawRegion(context, viewer, rectangles),
      still: true,
    });
    const style = { aspectRatio: Math.max(1, frame.size[0] / frame.size[1]) };
    fill(this.locator, h("h2", "Where this is"), h("div.picture", { style }, whole.element));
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
      arrange(sheet);
      new ResizeObserver(() => arrange(sheet)).observe(sheet);
    }
  }
}

/** In as many columns as make the cells largest, and not far from square. */
function arrange({ clientWidth, clientHeight, children, style }) {
  const side = (n) => Math.min(clientWidth / n, clientHeight / Math.ceil(children.length / n));
  const columns = Array.from(children, (_, i) => i + 1).reduce((best, n) =>
    side(n) > side(best) ? n : best,
  );
  style.gridTemplateColumns = `repeat(${columns}, minmax(0, ${1.3 * side(columns)}px))`;
  style.gridAutoRows = `minmax(0, ${1.1 * side(columns)}px)`;
}

/** A scene of three dimensions or more can only be put in words. */
function listed(boxes, scene) {
  const items = boxes.slice(0, LISTED_BOXES).map((box) => h("li", span(box, scene)));
  const more = boxes.length > LISTED_BOXES && h("li", `and ${boxes.length - LISTED_BOXES} more`);
  return h("ul.boxes", { tabindex: 0, "aria-label": "The boxes" }, items, more);
}
