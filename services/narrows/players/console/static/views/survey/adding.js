// Adding images, with their detections, to a survey that is running.
import { ApiError, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { dialog, field, notice, toast } from "../../lib/widgets.js";
import { count, sentence } from "../../lib/words.js";
import { DetectionFiles } from "../start/detections.js";
import { imagePickers, uploadImages } from "../start/images.js";
import { drawProgress, drawReading } from "../start/survey.js";

/** `detectors` are the names of those that have reported so far, with the latest last. */
export async function addImages(steering, seeking, detectors) {
  const closing = new AbortController();
  let uploading = new AbortController();
  let [uploaded, stored] = [null, null]; // Promises, so that Add can be pressed before the uploads end.

  const [images, found] = [h("div.stack.slot"), h("div.stack.slot")];
  const folder = h("input", { placeholder: "night 2", autocomplete: "off", onchange: store });
  const detector = h("input", { value: detectors.at(-1) ?? "detections", required: true });
  const about = async () => {
    const list = await stored?.catch(() => null);
    return list && { space: { survey: { images: list, seeking } } };
  };
  const onread = (reading) => fill(found, reading && drawReading(reading, seeking));
  const detections = new DetectionFiles({ me: steering.me, signal: closing.signal, about, onread });

  function upload(files) {
    uploading.abort();
    uploading = new AbortController();
    const progress = (done) => fill(images, drawProgress(done, files.length));
    const signal = AbortSignal.any([closing.signal, uploading.signal]);
    uploaded = files.length ? uploadImages(files, steering.me, signal, progress) : null;
    const mine = uploaded;
    if (mine) progress(0);
    else fill(images);
    mine?.then(
      (all) => mine === uploaded && fill(images, h("p", count(all.length, "image"))),
      (error) => mine === uploaded && fill(images, notice(sentence(error.message), "error")),
    );
    store();
  }

  function store() {
    const prefix = folder.value.trim().replace(/[^/]$/, "$&/");
    const named = (all) => all.map(({ key, scene }) => ({ key: prefix + key, scene }));
    stored = uploaded?.then((all) => post("/image-lists", { images: named(all) }, closing.signal));
    detections.read();
  }

  async function submit(_, signal) {
    if (!stored) throw new ApiError(400, "Choose the images first");
    const [list, reading] = [await stored, await detections.reading];
    const body = { images: list, detections: reading?.evidence, detector: detector.value.trim() };
    const added = await steering.send("add-images", body, signal);
    toast(
      added.images || added.boxes
        ? `Added ${count(added.images, "image")} and ${count(added.boxes, "detection")}.`
        : "The survey has all of these already.",
    );
  }

  const fields = [
    h("p.muted", "Images that the survey has already are passed over."),
    imagePickers(upload),
    images,
    detections.fields,
    found,
    h(
      "div.pair",
      field("Folder name", folder, "Optional: for files that are named like earlier ones."),
      field("Detector", detector, "Change it only if this is another detector."),
    ),
  ];
  await dialog("Add images", fields, { submit, label: "Add" });
  closing.abort();
}
