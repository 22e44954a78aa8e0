// A question's options, as buttons and keys.
import { h } from "../../lib/dom.js";
import { bindKeys } from "../../lib/keys.js";
import { capital } from "../../lib/words.js";

const OPTION_KEYS = [..."123456789ADEGHIJKLPQTVWXZ"]; // The letters are those that mean nothing else.
const SCALE = ["no", "probably not", "unsure", "probably", "yes"];

/** The scale's keys are the same whichever of its points a player is offered. Other options take the next key. */
export function answerButtons(options, choose, signal) {
  const graded = options.every((option) => SCALE.includes(option));
  const keys = {};
  const button = (label, names, event, kind = "") => {
    const act = () => choose({ kind: "answer", said: label, ...event });
    for (const name of names) keys[name.toLowerCase()] = act;
    const attributes = { onclick: act, "data-key": label, "aria-keyshortcuts": names.join(" ") || null };
    return h(
      `button.${kind}`,
      attributes,
      h("span", label),
      names[0] && h("kbd", { "aria-hidden": "true" }, names[0]),
    );
  };
  const buttons = options.map((answer, index) => {
    if (!graded) return button(capital(answer), OPTION_KEYS.slice(index, index + 1), { answer });
    const digit = String(SCALE.indexOf(answer) + 1);
    const decisive = answer === "yes" || answer === "no";
    return button(
      capital(answer),
      decisive ? [answer[0].toUpperCase(), digit] : [digit],
      { answer },
      decisive ? answer : "",
    );
  });
  buttons.push(button("Can’t tell", ["S", "0"], { skip: true }, "skip"));
  bindKeys(keys, signal);
  return buttons;
}
