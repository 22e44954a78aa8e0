// A supervisor's view of a study: inviting participants, their progress, and the data.
import { download, get, post } from "/static/lib/api.js";
import { fill, h } from "/static/lib/dom.js";
import { action, card, field, form, table } from "/static/lib/widgets.js";
import { money } from "./screens.js";

export default async function overview(root, name, signal) {
  const study = `/study/studies/${name}`;
  const progress = h("div");
  const links = h("div.stack");

  async function refresh() {
    const people = await get(`${study}/participants`, {}, signal);
    const row = (one) => [
      one.participant,
      `${one.played} of ${one.games}`,
      one.right,
      money(one.bonus_cents),
    ];
    const headers = ["Participant", "#Games played", "#Right", "#Bonus"];
    fill(progress, people.length ? table(headers, people.map(row)) : h("p.muted", "Nobody has started yet."));
  }

  async function invite({ participant }) {
    const made = await post(`${study}/invitations`, { participant: participant.value }, signal);
    const link = h("input", { readonly: true, value: made.link, onfocus: () => link.select() });
    links.prepend(field(`Link for ${made.participant}`, link));
    participant.value = "";
  }

  await refresh();
  const hint =
    "Whoever opens the link plays under this name. Inviting a name again lets them go on where they were, and leaves their earlier link working.";
  const who = field("Participant's name or code", h("input", { name: "participant", required: true }), hint);
  const save = action("Download the data", () => download(`${study}/export`, `${name}.zip`));
  fill(
    root,
    h(
      "div.page",
      h("h1", `Study: ${name}`),
      card("Participants", progress, h("div.row.end", action("Refresh", refresh), save)),
      card("Invite", form(invite, who, h("button.primary", "Make a link")), links),
    ),
  );
}
