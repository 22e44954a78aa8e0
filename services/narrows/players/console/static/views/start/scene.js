// Starting from an image: its upload, and a preview of its detections.
import { ApiError, post, upload } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { busy, empty, field, filePicker } from "../../lib/widgets.js";
import { count, number, sentence } from "../../lib/words.js";
import { Frame } from "../../viewer/frame.js";
import { COLOURS, drawBoxes, drawLabel } from "../../viewer/marks.js";
import { boxButton, toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";
import { DetectionFiles } from "./detections.js";

const LABELLED = 40; // With more boxes in view than this, their scores would hide the image.

/** An image in its own pixels. */
export const sceneOf = (image) => ({ bounds: { low: [0, 0], high: [image.width, image.height] }, image });

export function scenePart(me, signal) {
  let image = null; // A promise, so that Start can be pressed before the upload ends.
  let [imageName, viewer, shown] = [];

  const preview = h("div.card.flush.map");
  const caption = h("span.muted");
  const size = h("input", { type: "number", min: 1, step: "any" });
  const about = async () => {
    const loaded = await image?.catch(() => null);
    return loaded && { space: { scene: sceneOf(loaded) }, options: { image: imageName } };
  };
  const onread = (found) => {
    shown = found?.evidence.detections;
    describe();
  };
  const detections = new DetectionFiles({ me, signal, about, onread });
  const onfiles = ([file]) => {
    address.value = "";
    load(file?.name, file && upload("/images", [file], {}, me, signal));
  };
  const onchange = () => {
    const text = address.value.trim();
    picker.reset();
    load(text.split("/").at(-1), text && post("/images/in-place", { address: text }, signal));
  };
  const onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), address.blur());
  const address = h("input", {
    placeholder: "/data/port.tif or s3://…",
    autocomplete: "off",
    onchange,
    onkeydown,
  });
  const picker = filePicker("Image", "PNG, JPEG, TIFF or .npy", onfiles);
  const fields = [
    picker,
    h(
      "details",
      h("summary", "Or use one that is on the server"),
      field("Its address", address, "It is read in place, whatever its size."),
    ),
    detections.fields,
    field("Target’s size", size, "Its length in pixels. Or press Measure, and drag over one."),
  ];
  load();

  async function load(name, loading) {
    const mine = (image = loading || null);
    [imageName, viewer] = [name, null];
    fill(
      preview,
      mine
        ? busy(`Loading ${name}…`)
        : empty("Choose an image", "It appears here, with any detections drawn on it."),
    );
    detections.read();
    if (!mine) return;
    try {
      const loaded = await mine;
      if (mine !== image) return;
      const onbox = ([left, top, right, bottom]) =>
        (size.value = Math.ceil(Math.max(right - left, bottom - top)));
      viewer = new Viewer(Frame.of(loaded), { label: "The uploaded image", marks, onbox });
      fill(
        preview,
        h("div.view", viewer.element),
        toolbar(() => [viewer], true, boxButton([viewer], "Measure"), caption),
      );
      describe();
    } catch (error) {
      if (mine === image) fill(preview, empty("The image was refused", sentence(error.message)));
    }
  }

  /** The size is taken from the detections or else from the image, until one is typed or measured. */
  function describe() {
    if (!viewer) return;
    const [width, height] = viewer.frame.size;
    size.defaultValue = Math.max(2, Math.round(typicalLength(shown) ?? Math.max(width, height) / 50));
    caption.textContent = `${number(width)} × ${number(height)}${shown ? `, ${count(shown.boxes.length, "detection")}` : ""}`;
    viewer.redraw();
  }

  function marks(context, viewer) {
    if (!shown) return;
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
    const [loaded, found] = [await image, await detections.reading];
    if (!size.value) throw new ApiError(400, "Give the target’s size");
    const scene = { ...sceneOf(loaded), target_size: size.valueAsNumber };
    return { settings: { space: { scene } }, detections: found?.evidence };
  }

  return { fields, preview, values };
}

/** The median length of the better-scored half of some detections, unless they are mere points. */
function typicalLength(detections) {
  if (!detections?.boxes.length) return null;
  const { boxes, scores } = detections;
  const best = [...boxes.keys()].sort((a, b) => scores[b] - scores[a]).slice(0, Math.ceil(boxes.length / 2));
  const lengths = best.map((i) => Math.max(...boxes[i].high.map((edge, axis) => edge - boxes[i].low[axis])));
  const median = lengths.sort((a, b) => a - b)[Math.floor(lengths.length / 2)];
  return median >= 2 ? median : null;
}
