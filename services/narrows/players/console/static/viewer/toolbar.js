// Zoom and contrast controls. The tone is one setting for every image, and is remembered.
import { h } from "../lib/dom.js";

const KEY = "narrows.tone";
const tone = { contrast: 0, brightness: 0, ...JSON.parse(sessionStorage.getItem(KEY)) };

function applyTone() {
  const filter = `brightness(${2 ** tone.brightness}) contrast(${2 ** tone.contrast})`;
  document.documentElement.style.setProperty("--tone", tone.contrast || tone.brightness ? filter : "none");
  sessionStorage.setItem(KEY, JSON.stringify(tone));
  for (const input of document.querySelectorAll(".toolbar [type=range]")) input.value = tone[input.name];
}
applyTone();

function setTone(name, value) {
  tone[name] = Math.max(-2, Math.min(2, value));
  applyTone();
}

export const TONE_KEYS = {
  c: ({ shiftKey }) => setTone("contrast", tone.contrast + (shiftKey ? -0.25 : 0.25)),
  b: ({ shiftKey }) => setTone("brightness", tone.brightness + (shiftKey ? -0.25 : 0.25)),
  r: () => ["contrast", "brightness"].forEach((name) => setTone(name, 0)),
};

function slider(name, label) {
  const range = { type: "range", name, min: -2, max: 2, step: 0.125, value: tone[name] };
  return h(
    "label",
    label,
    h("input", { ...range, oninput: ({ target }) => setTone(name, Number(target.value)) }),
  );
}

/** While it is pressed, a drag draws a box in place of panning, as it does with Shift held. */
export function boxButton(viewers, label = "Draw a box") {
  const onclick = () => {
    const boxing = button.ariaPressed !== "true";
    button.ariaPressed = boxing;
    for (const viewer of viewers) viewer.boxing = boxing;
  };
  const button = h("button.small", { type: "button", "aria-pressed": "false", onclick }, label);
  return button;
}

/** `viewers()` gives those that the buttons act on. */
export function toolbar(viewers, hasImage, ...extras) {
  const button = (text, label, act) =>
    h(
      "button.small",
      {
        type: "button",
        "aria-label": label,
        title: label,
        "data-key": label,
        onclick: () => viewers().forEach(act),
      },
      text,
    );
  return h(
    "div.toolbar",
    h(
      "div.group",
      button("−", "Zoom out", (viewer) => viewer.zoom(1 / 1.5)),
      button("+", "Zoom in", (viewer) => viewer.zoom(1.5)),
      button("Fit", "Fit the view", (viewer) => viewer.reset()),
    ),
    extras,
    hasImage && h("div.tone", slider("contrast", "Contrast"), slider("brightness", "Brightness")),
  );
}
