// A whole image in a box, such as the picture of what is sought.
import { fill, h } from "../lib/dom.js";
import { Frame } from "./frame.js";
import { prepare } from "./tiles.js";
import { Viewer } from "./viewer.js";

export function picture(image, label) {
  const element = h("div.picture", { style: { aspectRatio: Math.max(1, image.width / image.height) } });
  prepare(image).then(
    (actual) => fill(element, new Viewer(Frame.of(actual), { label, still: true }).element),
    () => fill(element, h("p.muted", "The picture cannot be shown.")),
  );
  return element;
}
