// Everybody who plays: their record against the truth, whether they are here, and their links.
import { get, post, sleep } from "../lib/api.js";
import { fill, h, live } from "../lib/dom.js";
import { action, busy, dialog, empty, field, table } from "../lib/widgets.js";
import { day, number, percent } from "../lib/words.js";
import { invite, readNames } from "./invitations.js";

const REFRESH = 4000;
const HEADERS = ["Player", "Link", "#Searches", "#Answers", "#Misses", "#False alarms", "~Actions"];

export default async function (root, { signal }) {
  const results = h("div.card.flush", busy("Loading…"));
  const show = live(results, (players) =>
    players.length
      ? table(HEADERS, players.map(cells))
      : empty(
          "Nobody yet",
          "Invite an analyst. Sensors appear here once a search that they played in is confirmed.",
        ),
  );
  const refresh = async () => show(await get("/players", {}, signal));
  const about =
    "A record counts answers against the truth, in searches that were confirmed. New searches start from it.";
  const heading = h(
    "div.heading",
    h("div", h("h1", "Players"), h("p.muted", about)),
    action("Invite analysts", inviteNew, { kind: "primary" }),
  );
  fill(root, h("div.page", heading, results));
  for (;;) {
    await refresh();
    await sleep(REFRESH, signal);
  }

  async function inviteNew() {
    let names = [];
    const input = h("input", { name: "names", required: true, placeholder: "ana, ben", autocomplete: "off" });
    const submit = async (_, signal) => {
      const known = (await get("/players", {}, signal)).map(({ name }) => name);
      names = readNames(input.value, known);
    };
    await dialog("Invite analysts", field("Names", input, "A name means the same person in every search."), {
      submit,
      label: "Make links",
    });
    await invite(names);
    await refresh();
  }

  async function renew(name, invited) {
    let agreed = !invited;
    const text = h(
      "p",
      "Their present link stops working, which signs them out until they open the new one.",
    );
    if (invited)
      await dialog(`Replace the link of ${name}?`, text, { submit: () => (agreed = true), label: "Replace" });
    if (agreed) await invite([name], true);
    await refresh();
  }

  async function revoke(name) {
    const text = h("p", "They are signed out at once. Their answers and their record stay.");
    const submit = () => post("/invitations/revoke", { name });
    await dialog(`Revoke every link of ${name}?`, text, { submit, label: "Revoke", kind: "danger" });
    await refresh();
  }

  function cells({ name, record, searches, invited, expires, present }) {
    const none = () => h("span.muted", "–");
    const rate = (wrong, right) => (wrong + right > 1e-9 ? percent(wrong / (wrong + right)) : none());
    const { hits = 0, misses = 0, false_alarms = 0, correct_rejections = 0 } = record ?? {};
    const button = (label, work) =>
      action(label, work, { kind: "small", key: `${label} ${name}`, name: `${label} for ${name}` });
    return [
      [h("strong", name), present && h("span.badge.live.after", "Here")],
      invited ? h("span.muted", expires ? `Until ${day(expires)}` : "No end") : none(),
      record ? number(searches) : none(),
      record ? number(hits + misses + false_alarms + correct_rejections) : none(),
      rate(misses, hits),
      rate(false_alarms, correct_rejections),
      [invited && button("Revoke", () => revoke(name)), button("New link", () => renew(name, invited))],
    ];
  }
}
