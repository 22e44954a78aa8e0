// What a supervisor can do to a search. Whatever cannot be taken back is asked about first.
import { deliver, get, newId, remove, searchPath } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { go } from "../../lib/router.js";
import { check, dialog, field, toast } from "../../lib/widgets.js";
import { analystPicker, invite } from "../invitations.js";
import { catalogPicker } from "../start/catalog.js";

export class Steering {
  constructor(id, me, state) {
    Object.assign(this, { id, me, state });
  }

  send(verb, body) {
    return deliver(`${searchPath(this.id)}/${verb}`, { request_id: newId(), ...body });
  }

  /** The target is always the one on screen, since the best guess may change under the pointer. */
  confirm(target) {
    return this.send("confirm", target ? { target } : { absent: true });
  }

  reject(target, name) {
    const text = h(
      "p",
      "The search goes on without it. This cannot be undone, though you can still confirm it later.",
    );
    return dialog(`Reject ${name}?`, text, {
      submit: () => this.send("reject", { target }),
      label: "Reject",
      kind: "danger",
    });
  }

  confirmAbsent() {
    const text = h("p", "This ends the search, and players’ records learn that the target was not there.");
    return dialog("Confirm that it is absent?", text, { submit: () => this.confirm(null), label: "Confirm" });
  }

  /** In a catalog: the truth is another object, or one that it lacks. */
  nameObject() {
    const named = this.state().search.summary.settings.space.catalog.name;
    const submit = async ({ object, missing }) => {
      if (!missing?.checked) return this.confirm({ object: object.value.trim() });
      await deliver(`${searchPath(this.id)}/objects`, { object: object.value.trim() });
      await this.confirm(null);
      toast(`Added to ${named}.`);
    };
    const input = h("input", { name: "object", required: true, autocomplete: "off" });
    const missing = named && check("The catalog lacks it: add it, with these answers", { name: "missing" });
    return dialog("What was it?", [field("Object", input), missing], { submit, label: "Confirm" });
  }

  retract(what, title, text) {
    return dialog(title, h("p", text), {
      submit: () => this.send("retract", what),
      label: "Retract",
      kind: "danger",
    });
  }

  async addAnalysts() {
    const { players, retracted_players } = this.state().search;
    const seated = players.map(({ name }) => name).filter((name) => !retracted_players.includes(name));
    const picker = analystPicker(await get("/players"), this.me, seated);
    let added = [];
    const submit = async () => {
      await deliver(`${searchPath(this.id)}/analysts`, { analysts: picker.names() });
      added = picker.strangers();
    };
    await dialog("Add analysts", picker.element, { submit, label: "Add" });
    await invite(added);
  }

  async identify() {
    const [catalogs, players] = await Promise.all([get("/catalogs"), get("/players")]);
    const [catalog, analysts] = [catalogPicker(catalogs), analystPicker(players, this.me)];
    const seated = this.state().search.players.map(({ name }) => name);
    for (const box of analysts.element.querySelectorAll("[type=checkbox]"))
      box.checked = seated.includes(box.value);
    const submit = async () => {
      const body = { catalog: catalog.name(), analysts: analysts.names() };
      const { search_id } = await deliver(`${searchPath(this.id)}/identify`, body);
      go(`/search/${search_id}`);
      await invite(analysts.strangers());
    };
    const about = h(
      "p.muted",
      "This starts a linked search, which shows analysts a close-up of what was found.",
    );
    await dialog("Identify this", [about, catalog.element, analysts.element], { submit, label: "Start" });
  }

  delete() {
    const submit = () => remove(searchPath(this.id)).then(() => go("/searches"));
    const text = h("p", "Its log is removed for good. What it taught of players and catalogs stays.");
    return dialog("Delete this search?", text, { submit, label: "Delete", kind: "danger" });
  }
}
