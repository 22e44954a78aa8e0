// The places that an analyst has marked on one question. Nothing is sent until they say so.
import { toast } from "../../lib/widgets.js";
import { count } from "../../lib/words.js";
import { centre, within } from "../../viewer/frame.js";
import { COLOURS, drawBoxes, drawSight } from "../../viewer/marks.js";

const NEAR = 16; // CSS pixels, which is the radius of a mark on the screen.

export class Marks extends EventTarget {
  /** Where the marks are the answer there may be any number, and boxes. Otherwise there is one, as a click. */
  constructor(areTheAnswer) {
    super();
    this.takesBoxes = areTheAnswer;
    this.most = areTheAnswer ? Infinity : 1;
    /** Each has a `frame` and a `pixel`, and perhaps the `reach` of the pointer's error or a drawn `rectangle`. */
    this.list = [];
  }

  /** Start on a sheet, with the marks of an answer that was undone. */
  begin(sheet, sent = []) {
    this.sheet = sheet;
    this.set(
      sent.map(({ image, point, box }) => {
        const frame = sheet.frames.get(image);
        return { frame, pixel: frame.pixel(point.coordinates), rectangle: box && frame.rectangle(box) };
      }),
    );
  }

  set(list) {
    this.list = list.slice(-this.most);
    this.dispatchEvent(new Event("change"));
  }

  inside(frame, rectangle) {
    return this.list.find((mark) => mark.frame === frame && within(mark.pixel, rectangle));
  }

  /** Mark a place, or take back the mark that is there. */
  toggle({ frame, scale }, pixel, reach) {
    const isNear = (mark) => Math.hypot(pixel[0] - mark.pixel[0], pixel[1] - mark.pixel[1]) * scale < NEAR;
    const covers = (mark) => (mark.rectangle ? within(pixel, mark.rectangle) : isNear(mark));
    const there = this.list.find((mark) => mark.frame === frame && covers(mark));
    this.replace(there, !there && { frame, pixel, reach });
  }

  /** Mark the candidate that a tile was cut around, or take back the tile's mark. */
  toggleTile({ frame, rectangle, centre }) {
    const there = this.inside(frame, rectangle);
    this.replace(there, !there && { frame, pixel: centre });
  }

  /** A drawn box takes the place of a mark that is in it. */
  outline(frame, rectangle) {
    this.replace(this.inside(frame, rectangle), { frame, pixel: centre(rectangle), rectangle });
  }

  replace(old, added) {
    if (added && !this.sheet.accepts(added.frame, added.pixel))
      return toast("Mark only what is in the yellow boxes.");
    this.set([...this.list.filter((mark) => mark !== old), ...(added ? [added] : [])]);
  }

  draw(context, viewer) {
    for (const { frame, pixel, rectangle } of this.list) {
      if (frame !== viewer.frame) continue;
      if (rectangle) drawBoxes(context, viewer, [rectangle], COLOURS.best, 3);
      else drawSight(context, viewer, pixel, COLOURS.best, NEAR);
    }
  }
}

/** Where targets have a size, one button sends the marks, or says that there are none. */
export function sendButton(answers, marks) {
  const send = () => {
    const sent = marks.list.map(({ frame, pixel, rectangle }) => ({
      image: frame.key,
      point: { coordinates: frame.coordinates(pixel) },
      box: rectangle && frame.box(rectangle),
    }));
    answers.choose({
      kind: "answer",
      said: sent.length ? count(sent.length, "mark") : "None",
      marks: { marks: sent },
    });
  };
  const button = answers.button("None here", ["Enter"], send, "send");
  marks.addEventListener("change", () => {
    const { length } = marks.list;
    button.firstChild.textContent = length ? `Send ${count(length, "mark")}` : "None here";
    button.classList.toggle("primary", length > 0);
  });
  answers.keys({
    n: () =>
      marks.list.length ? toast("You have marks. Send them with Enter, or drop them with Esc.") : send(),
    y: () => toast("Mark where it is, and then press Enter."),
  });
  return button;
}

/** In a search for a point, a mark is sent as a click, beside the answers in words. */
export function clickButton(answers, marks) {
  const send = () => {
    if (!marks.list.length) return;
    const [{ frame, pixel, reach }] = marks.list;
    const spread = frame.scene.tolerance.map((tolerance, axis) =>
      Math.max(tolerance / 3, (reach * frame.sides[axis]) / frame.size[axis]),
    );
    answers.choose({ kind: "click", said: "It’s here", point: frame.coordinates(pixel), spread });
  };
  const button = answers.button("It’s here", ["Enter"], send, "primary");
  button.disabled = true;
  marks.addEventListener("change", () => (button.disabled = !marks.list.length));
  return button;
}
