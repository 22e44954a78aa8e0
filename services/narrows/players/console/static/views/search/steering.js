// What a supervisor can do to a search. Each is asked about first, and cancelling stops it from being sent.
import { deliver, download, get, newId, post, remove, searchPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { go } from "../../lib/router.js";
import { dialog, field, notice } from "../../lib/widgets.js";
import { analystPicker, invite } from "../invitations.js";
import { catalogPicker } from "../start/catalog.js";
import { removal } from "./naming.js";

/** A target of the summary, as the API takes it. */
const encoded = (target) => (Array.isArray(target) ? { point: { coordinates: target } } : { object: target });

export class Steering {
  constructor(id, me, state) {
    Object.assign(this, { id, me, state });
  }

  /** Try until it arrives, or the signal aborts. */
  send(verb, body, signal) {
    return deliver(`${searchPath(this.id)}/${verb}`, this.request(body), signal);
  }

  /** For an action with no dialog to cancel. If it fails, it does not arrive later. */
  sendOnce(verb, body) {
    return post(`${searchPath(this.id)}/${verb}`, this.request(body));
  }

  request(body) {
    return { request_id: newId(), search_uid: this.state().search.summary.search_uid, ...body };
  }

  ask(title, text, label, verb, body, kind = "danger") {
    return dialog(title, text, { submit: (_, signal) => this.send(verb, body, signal), label, kind });
  }

  /** The target is always the one on screen, since the best guess may change under the pointer. */
  confirm({ target, name, percent }, unsettled = false) {
    const text = [
      unsettled && notice(`The search has not settled on this. It is only ${percent} sure.`, "warning"),
      h("p", "This ends the search, and players’ records learn from it. You can take it back."),
      removal(this.state()),
    ];
    const [title, body] =
      target === null
        ? ["Confirm that it is absent?", { absent: true }]
        : [`Confirm ${name}?`, { target: encoded(target) }];
    return this.ask(title, text, "Confirm", "confirm", body, "primary");
  }

  reject({ target, name }) {
    const text = h("p", "The search goes on without it. You can retract this in the log.");
    return this.ask(`Reject ${name}?`, text, "Reject", "reject", { target: encoded(target) });
  }

  correct(box, replaces) {
    const text = h(
      "p",
      "You vouch that the target is there, with this box. You can retract this in the log.",
    );
    return this.ask(
      "Use the box that you drew?",
      text,
      "Use it",
      "accept",
      { accepted: { box, replaces } },
      "primary",
    );
  }

  goOnAsSurvey() {
    const search_id = `${this.id.slice(0, 100)}.all-${newId().slice(0, 8)}`;
    const submit = (_, signal) =>
      this.send("survey", { search_id }, signal).then(() => go(`/search/${search_id}`));
    const text = h(
      "p",
      "A survey of this image looks for every target. It starts from the detections and answers that this search has, with the same players.",
    );
    return dialog("Find them all?", text, { submit, label: "Start the survey" });
  }

  rejectAbsence() {
    const text = h(
      "p",
      "The search goes on, and can no longer conclude that the target is absent. You can retract this in the log.",
    );
    return this.ask(
      "Is the target there after all?",
      text,
      "Search on",
      "reject",
      { absent: true },
      "primary",
    );
  }

  setPriority() {
    const value = this.state().search.summary.settings.priority;
    const input = h("input", { type: "number", value, min: -1e6, max: 1e6, required: true });
    const submit = (_, signal) => this.send("priority", { priority: input.valueAsNumber }, signal);
    const body = field("Priority", input, "Analysts are asked first about the searches with the highest.");
    return dialog("Change the priority", body, { submit, label: "Change" });
  }

  retractConfirmation() {
    const text =
      "The search goes back to its own conclusion, and what was learnt from the confirmation is withdrawn.";
    return this.retract({ confirmation: true }, "Take back the confirmation?", text, "Take back");
  }

  retract(what, title, text, label = "Retract") {
    return this.ask(
      title,
      [h("p", text), what.confirmation && removal(this.state())],
      label,
      "retract",
      what,
    );
  }

  async addAnalysts() {
    const { players, retracted_players } = this.state().search;
    const except = players.map(({ name }) => name).filter((name) => !retracted_players.includes(name));
    const picker = analystPicker(await get("/players"), this.me, { except });
    let added = [];
    const submit = async (_, signal) => {
      await this.send("analysts", { analysts: picker.names() }, signal);
      added = picker.strangers();
    };
    await dialog("Add analysts", picker.element, { submit, label: "Add" });
    await invite(added);
  }

  /** `target` says which of a survey's. */
  async identify(target) {
    const [catalogs, players] = await Promise.all([get("/catalogs"), get("/players")]);
    const chosen = this.state().search.players.map(({ name }) => name);
    const [catalog, analysts] = [catalogPicker(catalogs), analystPicker(players, this.me, { chosen })];
    const search_id = `${this.id.slice(0, 100)}.what-${newId().slice(0, 8)}`;
    const submit = async (_, signal) => {
      await this.send(
        "identify",
        { search_id, target, catalog: catalog.name(), analysts: analysts.names() },
        signal,
      );
      go(`/search/${search_id}`);
      await invite(analysts.strangers());
    };
    const about = h(
      "p.muted",
      "This starts a linked search, which shows analysts a close-up of what was found.",
    );
    await dialog("Identify this", [about, catalog.element, analysts.element], { submit, label: "Start" });
  }
}

const EXPORTS = [
  ["csv", "CSV", ".csv"],
  ["geojson", "GeoJSON, for images that are maps", ".geojson"],
  ["coco", "COCO", ".json"],
  ["yolo", "YOLO labels, in a zip file", ".zip"],
];

export function exportSearch(id, { catalog }) {
  const offered = EXPORTS.slice(0, catalog ? 1 : EXPORTS.length);
  const select = h(
    "select",
    offered.map(([value, label]) => h("option", { value }, label)),
  );
  const submit = () =>
    download(`${searchPath(id)}/export?format=${select.value}`, id + offered[select.selectedIndex][2]);
  return dialog("Export the result", field("Format", select), { submit, label: "Download" });
}

export function deleteSearch(id) {
  const submit = () => remove(searchPath(id)).then(() => go("/searches"));
  const text = h("p", "Its log is removed for good. What it taught of players and catalogs stays.");
  return dialog("Delete this search?", text, { submit, label: "Delete", kind: "danger" });
}
