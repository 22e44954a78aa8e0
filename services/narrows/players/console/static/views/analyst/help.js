// The list of keys.
import { h } from "../../lib/dom.js";
import { dialog } from "../../lib/widgets.js";

const KEYS = [
  [["Y", "N"], "Yes, no"],
  [["1", "2", "3", "4", "5"], "From no to yes, or a numbered option. Where the answer is a number, type it"],
  [["S"], "Can’t tell. It counts as no answer"],
  [["U"], "Undo your last answer"],
  [["←", "↑", "↓", "→"], "Pan; with Shift, finely"],
  [["+", "−", "F"], "Zoom in, zoom out, fit"],
  [["Tab"], "Move between a sheet’s boxes"],
  [["O"], "Switch between the sheet and the overview"],
  [["M"], "Mark the centre of the view as the target"],
  [["Enter", "Esc"], "Send the mark, or drop it"],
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
