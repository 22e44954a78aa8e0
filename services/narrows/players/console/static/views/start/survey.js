// Starting a survey: its images, their detections, what is sought, and when to stop.
import { ApiError, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { empty, field, meter, notice } from "../../lib/widgets.js";
import { count, number, sentence } from "../../lib/words.js";
import { picture } from "../../viewer/picture.js";
import { DetectionFiles } from "./detections.js";
import { imagePickers, uploadImages } from "./images.js";

const PREVIEWED = 6;
const GOALS = {
  recall: ["This share is found (%)", 90],
  count_within: ["The count is known within (%)", 10],
};

export function surveyPart(me, signal) {
  let stored = null; // A promise, so that Start can be pressed before the uploads end.
  let uploading = new AbortController();

  const [images, found] = [h("div.stack"), h("div.stack.slot")];
  const classes = h("datalist", { id: "classes" });
  const seeking = h("input", {
    list: "classes",
    placeholder: "red fox",
    autocomplete: "off",
    onchange: () => detections.read(),
  });
  const size = h("input", { type: "number", min: 1, step: "any" });
  const share = h("input", {
    type: "number",
    min: 1,
    max: 99.9,
    step: "any",
    required: true,
    value: 90,
    "aria-label": "Percent",
  });
  const goal = h(
    "select",
    { onchange: () => (share.value = GOALS[goal.value][1]) },
    Object.entries(GOALS).map(([value, [label]]) => h("option", { value }, label)),
  );
  const minutes = h("input", { type: "number", min: 0.1, step: "any", placeholder: "No limit" });

  const spaceOf = ({ list }) => ({ survey: { images: list, seeking: seeking.value.trim() } });
  const about = async () => {
    const loaded = await stored?.catch(() => null);
    return loaded && { space: spaceOf(loaded) };
  };
  const detections = new DetectionFiles({ me, signal, about, onread: describe });
  const fields = [
    imagePickers(load),
    detections.fields,
    h(
      "div.pair",
      field("Seeking", seeking, "A class, as the detector names it."),
      field("Target’s size", size, "Its length in pixels."),
    ),
    classes,
    h("div.goal", field("Stop when", goal), share),
    field("Or after this many minutes of analysts’ time", minutes),
  ];
  load([]);

  async function load(files) {
    uploading.abort();
    uploading = new AbortController();
    const progress = (done) => fill(images, drawProgress(done, files.length));
    const wanted = AbortSignal.any([signal, uploading.signal]);
    const store = async (images) => ({ list: await post("/image-lists", { images }, wanted), images });
    const mine = (stored = files.length ? uploadImages(files, me, wanted, progress).then(store) : null);
    detections.read();
    if (!mine)
      return fill(images, empty("Choose the images", "A survey finds, or counts, every target in them."));
    progress(0);
    try {
      const all = (await mine).images;
      const shown = all
        .slice(0, PREVIEWED)
        .map(({ key, scene }) => h("figure", picture(scene.image, key), h("figcaption", key)));
      if (mine === stored) fill(images, h("h2", count(all.length, "image")), h("div.gallery", shown));
    } catch (error) {
      if (mine === stored) fill(images, empty("The images were refused", sentence(error.message)));
    }
  }

  function describe(reading) {
    size.placeholder = reading?.boxes ? "As the detections" : "";
    fill(found);
    if (!reading) return;
    fill(
      classes,
      reading.classes.map(([value]) => h("option", { value })),
    );
    fill(found, drawReading(reading, seeking.value.trim()));
  }

  async function values() {
    if (!stored) throw new ApiError(400, "Choose the images first");
    const [space, reading] = [spaceOf(await stored), await detections.reading];
    if (!size.value && !reading?.boxes) throw new ApiError(400, "Give the target’s size");
    space.survey.target_size = size.valueAsNumber || null;
    const budget_seconds = 60 * minutes.valueAsNumber || null;
    return {
      settings: { space, [goal.value]: share.value / 100, budget_seconds },
      detections: reading?.evidence,
    };
  }

  return { fields, preview: h("div.card", images, found), values };
}

/** How many boxes a detector's files have of each class. */
export function drawReading({ boxes, classes }, sought) {
  const unknown = sought && classes.length > 0 && !classes.some(([name]) => name === sought);
  return [
    h("h2", count(boxes, "detection")),
    h("p.muted", classes.map(([name, some]) => `${name} (${number(some)})`).join(", ")),
    unknown && notice(`No detection has the class “${sought}”, so all count as weak candidates.`, "warning"),
  ];
}

/** How many of the chosen images have been uploaded. */
export function drawProgress(done, total) {
  return [h("p", `Uploading: ${number(done)} of ${count(total, "image")}`), meter(done / total)];
}
