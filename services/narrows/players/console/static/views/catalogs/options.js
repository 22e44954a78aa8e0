// The options that change how a table is read.
import { h } from "../../lib/dom.js";
import { check, field } from "../../lib/widgets.js";
import { list } from "../../lib/words.js";

const TEXTS = [
  ["names", "Column of names", String],
  ["header_row", "Header’s row", Number],
  ["sheet", "Sheet", String],
  ["encoding", "Encoding", String],
  ["decimal", "Decimal mark", String],
  ["yes", "Words for yes", list],
  ["no", "Words for no", list],
  ["unknown", "Words for unknown", list],
];

export class ReadingOptions {
  constructor(onchange) {
    this.onchange = onchange;
    const text = ([name, label]) =>
      field(label, h("input", { name, autocomplete: "off" }), h("code", `--${name.replace("_", "-")}`));
    const blanks = [
      ["", "Work it out"],
      ["no", "No"],
      ["unknown", "Not known"],
    ];
    // Enter shows what an option does. It does not submit the form, which would save the table unseen.
    const onkeydown = (event) => {
      if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
    };
    this.element = h(
      "details",
      { oninput: onchange, onkeydown },
      h("summary", "Reading options"),
      h(
        "div.stack",
        field(
          "A blank among ticks means",
          h(
            "select",
            { name: "blank" },
            blanks.map(([value, label]) => h("option", { value }, label)),
          ),
        ),
        h("div.pair", TEXTS.map(text)),
        field(
          "How to read columns",
          h("textarea", { name: "kinds", rows: 2, placeholder: "legs=category" }),
          [h("code", "--kind"), ": one column=kind on each line"],
        ),
        check(["Pool rows that share a name", h("code.muted", "--pool")], { name: "pool", checked: true }),
        check("Objects with more rows are likelier", { name: "frequency" }),
      ),
    );
  }

  control(name) {
    return this.element.querySelector(`[name=${name}]`);
  }

  /** The kinds that were chosen, by column. */
  get kinds() {
    const lines = this.control("kinds")
      .value.split("\n")
      .filter((line) => line.trim());
    return Object.fromEntries(
      lines.map((line) => (/^(.*)=(.*)$/.exec(line)?.slice(1) ?? [line, ""]).map((part) => part.trim())),
    );
  }

  setKind(column, kind) {
    this.control("kinds").value = Object.entries({ ...this.kinds, [column]: kind })
      .map((pair) => pair.join("="))
      .join("\n");
    this.onchange();
  }

  /** As the table reader takes them. */
  get values() {
    const values = {
      kinds: this.kinds,
      pool: this.control("pool").checked,
      frequency: this.control("frequency").checked,
    };
    for (const [name, , parse] of TEXTS) {
      const text = this.control(name).value.trim();
      if (text) values[name] = parse(text);
    }
    const blank = this.control("blank").value;
    if (blank) values[blank] = [...(values[blank] ?? []), ""];
    return values;
  }
}
