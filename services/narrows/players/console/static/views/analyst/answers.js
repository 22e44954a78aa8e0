// A question's options, as buttons and keys.
import { h } from "../../lib/dom.js";
import { bindKeys } from "../../lib/keys.js";
import { capital } from "../../lib/words.js";

const DIGITS = [..."0123456789"];
const LETTERS = [..."ADEGHIJKLPQTVWXZ"]; // Those that mean nothing else.
const SCALE = ["no", "probably not", "unsure", "probably", "yes"];
const NUMBER = /(?<![\p{L}\d])\d+(?![\p{L}\d])/u;

/** The controls of one question. `choose` is told of the reply, and the keys work until the signal aborts. */
export class Answers {
  constructor(choose, signal) {
    Object.assign(this, { choose, signal });
  }

  keys(actions, options) {
    bindKeys(actions, this.signal, options);
  }

  button(label, keys, act, kind = "") {
    this.keys(Object.fromEntries(keys.map((key) => [key.length > 1 ? key : key.toLowerCase(), act])));
    const attributes = { onclick: act, "data-key": label, "aria-keyshortcuts": keys.join(" ") || null };
    return h(
      `button.${kind}`,
      attributes,
      h("span", label),
      keys[0] && h("kbd", { "aria-hidden": "true" }, keys[0]),
    );
  }

  option(answer, keys, kind) {
    const said = capital(answer);
    return this.button(said, keys, () => this.choose({ kind: "answer", said, answer }), kind);
  }

  skip() {
    const said = "Can’t tell";
    return this.button(said, ["S"], () => this.choose({ kind: "answer", said, skip: true }), "skip");
  }

  /** A digit never stands for an option that has another number in it. */
  options(options) {
    if (options.every((option) => SCALE.includes(option)))
      return options.map((option) => this.graded(option));
    if (options.every((option) => NUMBER.test(option))) return this.numbers(options);
    const keys = options.some((option) => /\d/.test(option)) ? LETTERS : [...DIGITS.slice(1), ...LETTERS];
    return options.map((option, index) => this.option(option, keys.slice(index, index + 1)));
  }

  /** The scale's keys are the same whichever of its points a player is offered. */
  graded(option) {
    const digit = String(SCALE.indexOf(option) + 1);
    if (option !== "yes" && option !== "no") return this.option(option, [digit]);
    return this.option(option, [option[0].toUpperCase(), digit], option);
  }

  /** A digit starts a typed number, unless every option is a single digit and it is one of them. */
  numbers(options) {
    const direct = options.every((option) => DIGITS.includes(option)) ? options : [];
    const input = h("input", {
      "aria-label": "A number",
      placeholder: "Or type a number",
      inputmode: "decimal",
      autocomplete: "off",
      required: true,
      pattern: "\\s*-?(\\d+\\.?\\d*|\\.\\d+)\\s*",
      title: "Digits, with a point for any decimals, as in 1200.5",
      onkeydown: ({ key }) => key === "Escape" && input.blur(),
    });
    const begin = (_, digit) => {
      input.value = digit;
      input.focus();
    };
    const starting = [...DIGITS, "-", "."].filter((key) => !direct.includes(key));
    this.keys(Object.fromEntries(starting.map((key) => [key, begin])), { first: true });
    const onsubmit = (event) => {
      event.preventDefault();
      const answer = input.value.trim();
      this.choose({ kind: "answer", said: answer, answer });
    };
    return [
      options.map((option) => this.option(option, direct.includes(option) ? [option] : [])),
      h("form.typed", { onsubmit }, input, h("button", "Send")),
    ];
  }
}
