// How a table was read: its objects, and each column with a way to read it otherwise.
import { fill, h } from "../../lib/dom.js";
import { card, notice, table } from "../../lib/widgets.js";
import { count, percent, sentence } from "../../lib/words.js";

const KINDS = {
  "yes/no": "Yes or no",
  signed: "−1 to 1",
  percent: "Percent",
  rating: "Rating, 1 to 5",
  category: "Category",
  number: "Number",
  ignore: "Leave out",
};
const PAGE = 200;

const some = (names, size) =>
  names.join(", ") + (size > names.length ? `, and ${size - names.length} more` : "");

export function drawObjects({ objects, examples, columns, notes, warnings, groups, group_count }) {
  return card(
    `${count(objects, "object")}, ${count(columns.length, "question")}`,
    h("p.muted", some(examples, objects)),
    warnings.map((text) => notice(sentence(text), "warning")),
    notes.map((text) => notice(sentence(text))),
    group_count > 0 &&
      h(
        "details",
        h("summary", `${count(group_count, "group")} of objects that no question tells apart`),
        h(
          "ul.plain",
          groups.map(({ names, size }) => h("li", some(names, size))),
        ),
      ),
  );
}

/** A column stays listed when it is left out, or when its kind does not fit, so that the choice can be changed. */
export class Columns {
  constructor(options) {
    this.options = options;
    this.listing = h("div");
    this.element = h("section.card.flush", h("h2", "How each column was read"), this.listing);
    this.reset();
  }

  reset() {
    this.columns = [];
    this.shown = PAGE;
    this.draw();
  }

  update(read) {
    const { kinds } = this.options;
    const columns = [...read];
    for (const [place, { text }] of this.columns.entries()) {
      if (kinds[text] === "ignore") columns.splice(place, 0, { text, options: [] });
    }
    this.columns = columns;
    this.draw();
  }

  draw() {
    const { kinds } = this.options;
    const cells = ({ text, kind, options, option_count, blank }) => {
      const onchange = ({ target }) => this.options.setKind(text, target.value);
      const chosen = Object.hasOwn(kinds, text) ? kinds[text] : kind;
      const choices = Object.entries(KINDS).map(([value, label]) =>
        h("option", { value, selected: value === chosen }, label),
      );
      return [
        text,
        h("select", { "aria-label": `How to read ${text}`, "data-key": text, onchange }, choices),
        h("span.muted", some(options, option_count)),
        blank ? percent(blank) : h("span.muted", "–"),
      ];
    };
    const onclick = () => {
      this.shown += PAGE;
      this.draw();
    };
    this.element.hidden = !this.columns.length;
    fill(
      this.listing,
      table(["Column", "Read as", "Answers", "#Blank"], this.columns.slice(0, this.shown).map(cells)),
      this.shown < this.columns.length &&
        h("div.pager", h("button", { onclick, "data-key": "more" }, "Show more")),
    );
  }
}
