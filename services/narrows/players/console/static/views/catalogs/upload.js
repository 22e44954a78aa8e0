// Uploading a table, and saving it as a catalog. What is saved is always the reading that is on screen.
import { get, post, sleep, upload } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { go } from "../../lib/router.js";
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
  resetControls,
  toast,
} from "../../lib/widgets.js";
import { count, identifier, sentence } from "../../lib/words.js";
import { ReadingOptions } from "./options.js";
import { Columns, drawObjects } from "./reading.js";

const TYPING = 300;

export default function (root, { me, signal }) {
  let files = [];
  let digest = null; // Of the table on screen.
  let latest = new AbortController();

  const options = new ReadingOptions(() => read(TYPING));
  const columns = new Columns(options);
  const outcome = h("div.stack");
  const result = h("div.stack", outcome, columns.element);
  const name = h("input", { required: true, pattern: "\\w[\\w.\\-]*", maxlength: 128, autocomplete: "off" });
  const saver = h("button.primary", "Save the catalog");
  const fields = [
    filePicker("Table", "CSV, TSV or xlsx. Several files are pooled.", choose, { multiple: true }),
    field("Name", name, "Letters, digits, dots, hyphens and underscores."),
    check("Learn from confirmed searches", { name: "learns", checked: true }),
    options.element,
  ];
  const panel = form(save, fields, h("a.button", { href: "/catalogs" }, "Cancel"), saver);
  fill(
    root,
    h("div.page", h("div.heading", h("h1", "Upload a table")), h("div.split", h("div.card", panel), result)),
  );
  read();

  function choose(chosen) {
    const names = (all) => all.map((file) => file.name).join("/");
    if (files.length && names(chosen) !== names(files)) resetControls(options.element); // They were for another table.
    files = chosen;
    columns.reset();
    fill(outcome, h("div.card", busy("Reading…")));
    // A default gives way to the next file's, and never to what was typed.
    name.defaultValue = identifier((files[0]?.name ?? "").replace(/\.\w+$/, ""));
    read();
  }

  async function read(delay = 0) {
    latest.abort();
    latest = new AbortController();
    const mine = AbortSignal.any([signal, latest.signal]);
    saver.disabled = true;
    result.ariaBusy = files.length ? "true" : null;
    if (!files.length) {
      const text = "You will see how each column was read before anything is saved.";
      return fill(outcome, h("div.card", empty("Choose a table", text)));
    }
    try {
      await sleep(delay, mine);
      const reading = await upload("/tables", files, options.values, me, mine);
      fill(outcome, drawObjects(reading));
      columns.update(reading.columns);
      digest = reading.digest;
      saver.disabled = false;
    } catch (error) {
      if (mine.aborted) return;
      options.element.open ||= error.message.includes("--");
      fill(outcome, card("The table could not be read", notice(sentence(error.message), "error")));
    }
    result.ariaBusy = null;
  }

  async function save({ learns }) {
    const catalog = { name: name.value, digest, frozen: !learns.checked };
    const put = async (replace) => {
      await post("/catalogs", { ...catalog, replace });
      toast(`Saved ${catalog.name}.`);
      go("/catalogs");
    };
    await put(false).catch(async (error) => {
      if (error.status !== 409) throw error;
      const stored = (await get("/catalogs", {}, signal)).find(
        ({ reference }) => reference.name === catalog.name,
      );
      const text = h("p", `There is a catalog with this name. ${effectOfReplacing(stored, digest)}`);
      dialog(`Replace ${catalog.name}?`, text, { submit: () => put(true), label: "Replace", kind: "danger" });
    });
  }
}

function effectOfReplacing(stored, digest) {
  if (!stored?.lessons) return "Its searches go on.";
  const learnt = `it has learnt from ${count(stored.lessons, "search", "searches")}`;
  return stored.reference.origin === digest
    ? `It was made from this same table, so it keeps what ${learnt}. To start afresh, delete it first.`
    : `What ${learnt} is lost. Its searches go on.`;
}
