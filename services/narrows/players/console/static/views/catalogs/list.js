// The stored catalogs.
import { download, get, post, remove } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { action, dialog, empty, table } from "../../lib/widgets.js";
import { count, number } from "../../lib/words.js";
import uploadTable from "./upload.js";

export default async function (root, context) {
  if (context.path[0] === "upload") return uploadTable(root, context);
  const results = h("div.card.flush");
  const about = "A catalog is a table with a row for each object and a column for each question.";
  const heading = h(
    "div.heading",
    h("div", h("h1", "Catalogs"), h("p.muted", about)),
    h("a.button.primary", { href: "/catalogs/upload" }, "Upload a table"),
  );
  fill(root, h("div.page", heading, results));
  await refresh();

  async function refresh() {
    const catalogs = await get("/catalogs", {}, context.signal);
    const sample = action("Add the built-in vehicles", () => post("/catalogs/built-in").then(refresh));
    fill(
      results,
      catalogs.length
        ? table(["Name", "#Objects", "#Questions", "#Version", "Learning", "~Actions"], catalogs.map(cells))
        : empty(
            "No catalogs yet",
            "Upload a CSV, TSV or xlsx table, or try the one that comes with narrows.",
            sample,
          ),
    );
  }

  function cells({ reference: { name, version }, objects, questions, lessons, frozen }) {
    const button = (label, work) => action(label, work, { kind: "small", name: `${label} ${name}` });
    const forget = async () => {
      const text = h("p", "What it has learnt is lost. Searches that use it go on.");
      await dialog(`Delete ${name}?`, text, {
        submit: () => remove(`/catalogs/${name}`),
        label: "Delete",
        kind: "danger",
      });
      await refresh();
    };
    return [
      h("strong", name),
      number(objects),
      number(questions),
      number(version),
      h("span.muted", frozen ? "Off" : `From ${count(lessons, "search", "searches")}`),
      [
        h("a.button.small", { href: `/new?catalog=${name}`, "aria-label": `Search ${name}` }, "Search"),
        button("Download", () => download(`/catalogs/${name}/table`, `${name}.csv`)),
        button("Delete", forget),
      ],
    ];
  }
}
