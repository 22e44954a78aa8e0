// The list of keys.
import { h } from "../../lib/dom.js";
import { dialog } from "../../lib/widgets.js";

const KEYS = [
  [["1", "…", "9"], "On a sheet, mark what is in that crop, or unmark it"],
  [["M"], "Mark the centre of the view"],
  [["Shift"], "Hold it and drag, to draw a target’s box"],
  [["Enter", "Esc"], "Send the marks, or none; drop the marks"],
  [["Y", "N"], "Yes, no. Other options show their own keys, and a number can be typed"],
  [["S"], "Can’t tell. It counts as no answer"],
  [["U"], "Undo your last answer"],
  [["←", "↑", "↓", "→"], "Pan; with Shift, finely"],
  [["+", "−", "F"], "Zoom in, zoom out, fit"],
  [["Tab"], "Move between a sheet’s boxes"],
  [["O"], "Switch between the sheet and the overview"],
  [["C", "B", "R"], "More contrast or brightness (less with Shift), reset"],
];

export function showKeys() {
  const rows = KEYS.map(([keys, meaning]) => [
    h(
      "dt",
      keys.map((key) => h("kbd", key)),
    ),
    h("dd", meaning),
  ]);
  dialog("Keys", h("dl.keys", rows));
}
