// Starting from an image: its upload, and a preview of its detections.
import { ApiError, upload } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { busy, empty, field, filePicker, notice } from "../../lib/widgets.js";
import { count, number, sentence } from "../../lib/words.js";
import { Frame } from "../../viewer/frame.js";
import { COLOURS, drawBoxes, drawLabel } from "../../viewer/marks.js";
import { toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";

const LABELLED = 40; // With more boxes in view than this, their scores would hide the image.

export function scenePart(me, signal) {
  // Each upload is a promise, so that Start can be pressed before it ends.
  let [image, imageFile, detections, detectionsFile, viewer] = [];
  let shown = { boxes: [], scores: [] };

  const preview = h("div.card.flush.map");
  const caption = h("span.muted");
  const trouble = h("div.slot");
  const size = h("input", { type: "number", min: 1, step: "any" });
  const classes = h("input", { placeholder: "All", onchange: () => readDetections() });
  const fields = [
    filePicker("Image", "PNG, JPEG, TIFF or .npy", ([file]) => readImage(file)),
    filePicker("Detections", "Optional: YOLO text, COCO JSON or CSV", ([file]) =>
      readDetections((detectionsFile = file)),
    ),
    trouble,
    h(
      "div.pair",
      field("Target’s size", size, "In pixels, across."),
      field("Detections’ class", classes, "A name or a number."),
    ),
  ];
  readImage();

  async function readImage(file) {
    [imageFile, viewer] = [file, null];
    const mine = (image = file && upload("/images", [file], {}, me, signal));
    fill(
      preview,
      file
        ? busy(`Uploading ${file.name}…`)
        : empty("Choose an image", "It appears here, with any detections drawn on it."),
    );
    readDetections();
    if (!file) return;
    try {
      const loaded = await mine;
      if (mine !== image) return;
      size.defaultValue = Math.max(2, Math.round(Math.max(loaded.width, loaded.height) / 50));
      viewer = new Viewer(Frame.of(loaded), { label: "The uploaded image", marks });
      fill(
        preview,
        h("div.view", viewer.element),
        toolbar(() => [viewer], true, caption),
      );
      describe();
    } catch (error) {
      if (mine === image) fill(preview, empty("The image was refused", sentence(error.message)));
    }
  }

  async function readDetections() {
    const [file, name] = [detectionsFile, imageFile?.name];
    const read = ({ width, height }) =>
      upload("/detections", [file], { width, height, image: name, label: classes.value.trim() }, me, signal);
    const mine = (detections = file && image?.then(read, () => null));
    shown = { boxes: [], scores: [] };
    fill(trouble);
    try {
      const found = await mine;
      if (mine === detections && found) shown = found;
    } catch (error) {
      if (mine === detections) fill(trouble, notice(sentence(error.message), "error"));
    }
    describe();
  }

  function describe() {
    if (!viewer) return;
    const [width, height] = viewer.frame.size;
    caption.textContent = `${number(width)} × ${number(height)}${"scan" in shown ? `, ${count(shown.boxes.length, "detection")}` : ""}`;
    viewer.redraw();
  }

  function marks(context, viewer) {
    const rectangles = shown.boxes.map((box) => viewer.frame.rectangle(box));
    drawBoxes(context, viewer, rectangles, COLOURS.region);
    const [left, top, right, bottom] = viewer.visible;
    const inView = [...rectangles.entries()].filter(
      ([, r]) => r[2] > left && r[0] < right && r[3] > top && r[1] < bottom,
    );
    if (inView.length > LABELLED || new Set(shown.scores).size < 2) return;
    for (const [i, r] of inView)
      drawLabel(context, viewer, [r[2], r[1]], number(shown.scores[i], 2), COLOURS.region, 4);
  }

  async function values() {
    if (!image) throw new ApiError(400, "Choose an image first");
    const [loaded, found] = [await image, await detections];
    if (!size.value) throw new ApiError(400, "Give the target’s size");
    const bounds = { low: [0, 0], high: [loaded.width, loaded.height] };
    return { space: { scene: { bounds, tolerance: [size.value / 2], image: loaded } }, detections: found };
  }

  return { fields, preview, values };
}
