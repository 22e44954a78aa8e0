// Uploading a table: how each column was read, the options that change that, and saving it as a catalog.
import { ApiError, post, upload } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go } from "../lib/router.js";
import {
  busy,
  card,
  check,
  dialog,
  empty,
  field,
  filePicker,
  form,
  notice,
  table,
  toast,
} from "../lib/widgets.js";
import { count, list, percent, sentence } from "../lib/words.js";

const KINDS = {
  "yes/no": "Yes or no",
  signed: "−1 to 1",
  percent: "Percent",
  rating: "Rating, 1 to 5",
  category: "Category",
  number: "Number",
  ignore: "Leave out",
};
const TEXT_OPTIONS = [
  ["names", "Column of names", String],
  ["header_row", "Header’s row", Number],
  ["sheet", "Sheet", String],
  ["encoding", "Encoding", String],
  ["decimal", "Decimal mark", String],
  ["yes", "Words for yes", list],
  ["no", "Words for no", list],
  ["unknown", "Words for unknown", list],
];
const PAGE = 200;

export default function (root, { me, signal }) {
  let files = [];
  let reading = null; // A promise, so that saving waits for the options as they now stand.
  let latest = new AbortController();

  const result = h("div.stack");
  const name = h("input", { required: true, pattern: "\\w[\\w.\\-]*", maxlength: 128, autocomplete: "off" });
  const kinds = h("textarea", { rows: 2, placeholder: "legs=category" });
  const inputs = TEXT_OPTIONS.map(([option]) => h("input", { name: option, autocomplete: "off" }));
  const options = h(
    "details",
    { onchange: read },
    h("summary", "Reading options"),
    h(
      "div.stack",
      h(
        "div.pair",
        TEXT_OPTIONS.map(([option, label], i) =>
          field(label, inputs[i], h("code", `--${option.replace("_", "-")}`)),
        ),
      ),
      field("How to read columns", kinds, [h("code", "--kind"), ": one column=kind on each line"]),
      check(["Pool rows that share a name", h("code.muted", "--pool")], { name: "pool", checked: true }),
      check("Objects with more rows are likelier", { name: "frequency" }),
    ),
  );
  const picker = filePicker("Table", "CSV, TSV or xlsx. Several files are pooled.", choose, {
    multiple: true,
  });
  const fields = [
    picker,
    field("Name", name, "Letters, digits, dots, hyphens and underscores."),
    check("Learn from confirmed searches", { name: "learns", checked: true }),
    options,
  ];
  const panel = form(
    save,
    fields,
    h("a.button", { href: "/catalogs" }, "Cancel"),
    h("button.primary", "Save the catalog"),
  );
  fill(
    root,
    h("div.page", h("div.heading", h("h1", "Upload a table")), h("div.split", h("div.card", panel), result)),
  );
  read();

  function choose(chosen) {
    files = chosen;
    // A default gives way to the next file's, and never to what was typed.
    name.defaultValue = (files[0]?.name ?? "")
      .replace(/\.\w+$/, "")
      .replace(/[^\w.-]+/g, "-")
      .replace(/^\W+/, "");
    read();
  }

  function chosenKinds() {
    const lines = kinds.value.split("\n").filter((line) => line.trim());
    return Object.fromEntries(
      lines.map((line) => (/^(.*)=(.*)$/.exec(line)?.slice(1) ?? [line, ""]).map((part) => part.trim())),
    );
  }

  function setKind(column, kind) {
    kinds.value = Object.entries({ ...chosenKinds(), [column]: kind })
      .map((pair) => pair.join("="))
      .join("\n");
    read();
  }

  async function read() {
    latest.abort();
    const mine = (latest = new AbortController()).signal;
    reading = result.ariaBusy = null;
    if (!files.length) {
      return fill(
        result,
        h(
          "div.card",
          empty("Choose a table", "You will see how each column was read before anything is saved."),
        ),
      );
    }
    const given = TEXT_OPTIONS.flatMap(([option, , parse], i) =>
      inputs[i].value.trim() ? [[option, parse(inputs[i].value.trim())]] : [],
    );
    const { pool, frequency } = panel.elements;
    const body = {
      ...Object.fromEntries(given),
      kinds: chosenKinds(),
      pool: pool.checked,
      frequency: frequency.checked,
    };
    if (!result.querySelector("table")) fill(result, h("div.card", busy("Reading…")));
    result.ariaBusy = "true";
    try {
      reading = upload("/tables", files, body, me, AbortSignal.any([signal, mine]));
      fill(result, account(await reading, setKind));
    } catch (error) {
      if (mine.aborted) return;
      options.open ||= error.message.includes("--");
      fill(result, card("The table could not be read", notice(sentence(error.message), "error")));
    }
    result.ariaBusy = null;
  }

  async function save({ learns }) {
    if (!reading) throw new ApiError(400, "Choose a table first");
    const catalog = { name: name.value, digest: (await reading).digest, frozen: !learns.checked };
    const put = async (replace) => {
      await post("/catalogs", { ...catalog, replace });
      toast(`Saved ${catalog.name}.`);
      go("/catalogs");
    };
    await put(false).catch((error) => {
      if (error.status !== 409) throw error;
      const text = h(
        "p",
        "There is a catalog with this name. What it has learnt is lost; its searches go on.",
      );
      dialog(`Replace ${catalog.name}?`, text, { submit: () => put(true), label: "Replace", kind: "danger" });
    });
  }
}

function account({ objects, examples, columns, notes, warnings, groups, group_count }, setKind) {
  const some = (names, size) =>
    names.join(", ") + (size > names.length ? `, and ${size - names.length} more` : "");
  const cells = ({ text, kind, options, option_count, blank }) => {
    const onchange = ({ target }) => setKind(text, target.value);
    const choices = Object.entries(KINDS).map(([value, label]) =>
      h("option", { value, selected: value === kind }, label),
    );
    return [
      text,
      h("select", { "aria-label": `How to read ${text}`, "data-key": text, onchange }, choices),
      h("span.muted", some(options, option_count)),
      blank ? percent(blank) : h("span.muted", "–"),
    ];
  };
  const listing = h("div");
  const listUpTo = (shown) => {
    const more = h("button", { onclick: () => listUpTo(shown + PAGE), "data-key": "more" }, "Show more");
    fill(
      listing,
      table(["Column", "Read as", "Answers", "#Blank"], columns.slice(0, shown).map(cells)),
      shown < columns.length && h("div.pager", more),
    );
  };
  listUpTo(PAGE);
  return [
    card(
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
    ),
    h("section.card.flush", h("h2", "How each column was read"), listing),
  ];
}
