// The tiles of a question: where each lies in its image, and how it is drawn.
import { span } from "../../lib/words.js";
import { enclose, Frame, within } from "../../viewer/frame.js";
import { COLOURS, drawBoxes, drawCrossed, drawLabel, drawRegion } from "../../viewer/marks.js";
import { prepare } from "../../viewer/tiles.js";
import { Viewer } from "../../viewer/viewer.js";

const REACH = 0.9; // A mark may lie this many of its tile's sides outside it, where a target is cut by the edge.

export class Sheet {
  /** A survey's images are not prepared, since each is shown once, as a crop. */
  static async of({ scene, images, question }) {
    if (scene)
      return new Sheet(question, [["", new Frame(scene, scene.image && (await prepare(scene.image)))]]);
    return new Sheet(
      question,
      images.map(({ key, scene }) => [key, new Frame(scene, scene.image)]),
    );
  }

  /** `frames` are [an image's key, its frame]. */
  constructor({ region, sheet }, frames) {
    this.frames = new Map(frames);
    for (const [key, frame] of frames) frame.key = key;
    this.isSurvey = !this.frames.has("");
    const place = (image, box) => {
      const frame = this.frames.get(image ?? "");
      return { frame, rectangle: frame.rectangle(box) };
    };
    /** Each has a `frame`, a `rectangle` and a `label`. A crop around a candidate has its `centre` too. */
    this.tiles = region.boxes.map((box, i) => {
      const { frame, rectangle } = place(sheet?.images[i], box);
      const centre = sheet?.centres?.[i]?.coordinates;
      const label = `Box ${i + 1}: ${frame.key && `${frame.key}, `}${span(box, frame.scene)}`;
      return { frame, rectangle, label, centre: centre?.length && frame.pixel(centre) };
    });
    this.settled = (sheet?.settled ?? []).map(({ image, box }) => place(image, box));
    this.takesMarksAnywhere = !sheet;
  }

  /** The one image that every tile is in, if there is one. */
  get frame() {
    return this.frames.size === 1 ? this.tiles[0].frame : null;
  }

  accepts(frame, pixel) {
    const near = ({ rectangle }) =>
      within(
        pixel,
        rectangle.map((edge, i) => edge + REACH * (edge - rectangle[(i + 2) % 4])),
      );
    return this.takesMarksAnywhere || this.tiles.some((tile) => tile.frame === frame && near(tile));
  }

  /** A viewer of some tiles of one image. Without `marks`, it only shows where they lie. */
  view(tiles, label, marks) {
    const [{ frame }] = tiles;
    const rectangles = tiles.map(({ rectangle }) => rectangle);
    const draw = (context) => {
      drawRegion(context, viewer, rectangles);
      if (!marks) return;
      this.drawSettled(context, viewer);
      if (marks.inside(frame, enclose(rectangles)) && tiles.length < this.tiles.length) {
        drawBoxes(context, viewer, rectangles, COLOURS.best, 3);
      }
      marks.draw(context, viewer);
    };
    const viewer = new Viewer(frame, {
      label,
      marks: draw,
      onpick: (pixel, reach) => marks.toggle(viewer, pixel, reach),
      onbox: marks?.takesBoxes && ((rectangle) => marks.outline(frame, rectangle)),
      still: !marks,
      cropped: this.isSurvey,
    });
    if (marks) viewer.show(enclose(rectangles), { centred: tiles.length < this.tiles.length });
    return viewer;
  }

  drawSettled(context, viewer) {
    const rectangles = this.settled
      .filter(({ frame }) => frame === viewer.frame)
      .map(({ rectangle }) => rectangle);
    drawCrossed(context, viewer, rectangles);
    const inView = rectangles.filter((rectangle) => within(rectangle.slice(2), viewer.visible));
    if (inView.length > 3) return;
    for (const [, , right, bottom] of inView)
      drawLabel(context, viewer, [right, bottom], "Not this one", COLOURS.rejected, 4);
  }
}
