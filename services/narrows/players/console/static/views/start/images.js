// Choosing and uploading the many images of a survey.
import { ApiError, pathOf, upload } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { filePicker } from "../../lib/widgets.js";
import { number } from "../../lib/words.js";
import { sceneOf } from "./scene.js";

const IMAGE = /(^|\/)[^./][^/]*\.(png|jpe?g|tiff?|npy)$/i;
const AT_ONCE = 3;
const MOST = 10_000;

/** Two ways to choose, of which the later choice stands. Of a folder, only the images are taken. */
export function imagePickers(onfiles) {
  const chosen = (other, keep) => (files) => {
    pickers[other].reset();
    onfiles(files.filter(keep));
  };
  const pickers = [
    filePicker(
      "Images",
      "PNG, JPEG or TIFF",
      chosen(1, () => true),
      { multiple: true },
    ),
    filePicker(
      "Or a folder",
      "With its subfolders",
      chosen(0, (file) => IMAGE.test(pathOf(file))),
      { webkitdirectory: true },
    ),
  ];
  return h("div.stack", pickers);
}

/** Resolves to the images in the order of their names, which is often that of capture. */
export async function uploadImages(files, me, signal, onprogress) {
  if (files.length > MOST) {
    throw new ApiError(
      413,
      `The console takes ${number(MOST)} images at a time. The command line takes more`,
    );
  }
  const waiting = files
    .toSorted((a, b) => pathOf(a).localeCompare(pathOf(b), "en", { numeric: true }))
    .entries();
  const failed = new AbortController();
  const images = [];
  let done = 0;
  const work = async () => {
    for (const [place, file] of waiting) {
      const image = await upload("/images", [file], {}, me, AbortSignal.any([signal, failed.signal]));
      images[place] = { key: pathOf(file), scene: sceneOf(image) };
      onprogress(++done);
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => failed.abort());
  return images;
}
