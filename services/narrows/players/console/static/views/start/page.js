// Starting a search: the fields that every kind shares.
import { ApiError, deliver, get, newId, upload } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { go } from "../../lib/router.js";
import { field, filePicker, form, segments, toast } from "../../lib/widgets.js";
import { pairs, sentence } from "../../lib/words.js";
import { analystPicker, invite } from "../invitations.js";
import { catalogPart } from "./catalog.js";
import { scenePart } from "./scene.js";
import { surveyPart } from "./survey.js";

const KINDS = [
  ["scene", "Where is it?"],
  ["survey", "Find them all"],
  ["catalog", "What is it?"],
];

export default async function (root, { me, signal }) {
  const [players, catalogs] = await Promise.all([get("/players", {}, signal), get("/catalogs", {}, signal)]);
  const wanted = new URLSearchParams(location.search).get("catalog");
  const parts = {
    scene: scenePart(me, signal),
    survey: surveyPart(me, signal),
    catalog: catalogPart(catalogs, wanted),
  };
  const analysts = analystPicker(players, me);
  const [own, preview] = [h("div.stack"), h("div.preview")];
  const searchId = newId(); // One for the page, so that pressing Start twice starts one search.
  let part;
  let picture = null;

  const choosePicture = ([file]) => {
    picture = file && upload("/images", [file], {}, me, signal);
    picture?.then(
      (image) => parts.catalog.showPicture(image),
      (error) => toast(sentence(error.message), "error"),
    );
    if (!file) parts.catalog.showPicture(null);
  };
  const choose = (name) => {
    part = parts[name];
    fill(own, part.fields);
    fill(preview, part.preview);
  };
  const first = wanted === null ? "scene" : "catalog";
  const numeric = (name, attributes) => h("input", { type: "number", name, ...attributes });
  const fields = [
    segments("Kind of search", KINDS, first, choose),
    own,
    field(
      "Description",
      h("textarea", {
        name: "description",
        rows: 2,
        maxlength: 10000,
        placeholder: "What analysts are told",
      }),
    ),
    filePicker("Picture", "Optional: what it looks like.", choosePicture),
    analysts.element,
    h(
      "details",
      h("summary", "More settings"),
      h(
        "div.pair",
        field(
          "Stop when this sure (%)",
          numeric("confidence", { value: 95, min: 50, max: 99.999, step: "any", required: true }),
        ),
        field("Most questions", numeric("most", { min: 1, placeholder: "No limit" })),
        field("Priority", numeric("priority", { value: 0, min: -1e6, max: 1e6 }), "Higher is asked first."),
        field("Labels", h("input", { name: "labels", placeholder: "site=harbour" })),
      ),
    ),
  ];
  const panel = form(
    start,
    fields,
    h("a.button", { href: "/searches" }, "Cancel"),
    h("button.primary", "Start the search"),
  );
  choose(first);
  fill(
    root,
    h("div.page", h("div.heading", h("h1", "New search")), h("div.split", h("div.card", panel), preview)),
  );

  async function start({ description, confidence, most, priority, labels }) {
    const { settings: own, detections } = await part.values();
    if (!analysts.names().length) throw new ApiError(400, "Choose at least one analyst");
    const settings = {
      ...own,
      description: description.value.trim(),
      picture: await picture,
      confidence: confidence.value / 100,
      max_questions: most.valueAsNumber || null,
      priority: priority.valueAsNumber || 0,
      labels: pairs("labels", labels.value),
    };
    await deliver(
      "/searches",
      { search_id: searchId, settings, analysts: analysts.names(), detections },
      signal,
    );
    go(`/search/${searchId}`);
    await invite(analysts.strangers()).catch((error) => toast(sentence(error.message), "error"));
  }
}
