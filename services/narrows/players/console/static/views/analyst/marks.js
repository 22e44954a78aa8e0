// The places that an analyst has marked on one question. Nothing is sent until they say so.
import { centre, within } from "../../viewer/frame.js";
import { COLOURS, drawBoxes, drawSight } from "../../viewer/marks.js";

const NEAR = 16; // CSS pixels, which is the radius of a mark on the screen.

export class Marks extends EventTarget {
  /** Past `most` marks, a new one replaces the oldest. */
  constructor(most) {
    super();
    this.most = most;
    /** Each has a `frame`, a `pixel`, and either the `reach` of the pointer's error or a drawn `rectangle`. */
    this.list = [];
  }

  set(list) {
    this.list = list.slice(-this.most);
    this.dispatchEvent(new Event("change"));
  }

  /** Mark a place, or take back the mark that is there. */
  toggle({ frame, scale }, pixel, reach) {
    const covers = (mark) =>
      mark.rectangle
        ? within(pixel, mark.rectangle)
        : Math.hypot(pixel[0] - mark.pixel[0], pixel[1] - mark.pixel[1]) * scale < NEAR;
    this.removeOrAdd(covers, { frame, pixel, reach });
  }

  removeOrAdd(matches, added) {
    const kept = this.list.filter((mark) => !(mark.frame === added.frame && matches(mark)));
    this.set(kept.length < this.list.length ? kept : [...kept, added]);
  }

  draw(context, viewer) {
    for (const { frame, pixel, rectangle } of this.list) {
      if (frame !== viewer.frame) continue;
      if (rectangle) drawBoxes(context, viewer, [rectangle], COLOURS.best, 3);
      else drawSight(context, viewer, pixel, COLOURS.best, NEAR);
    }
  }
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
