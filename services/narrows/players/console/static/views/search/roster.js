// A search's players: who is here, and what each gave and cost.
import { h } from "../../lib/dom.js";
import { action, notice } from "../../lib/widgets.js";
import { count, duration, number } from "../../lib/words.js";
import { invite } from "../invitations.js";

/** Why nobody is answering an open search's questions, if that is so. */
export function drawHindrance({ search, people }, steering) {
  const { summary, players, retracted_players, pending } = search;
  const able = players
    .filter(({ name, max_questions }) => max_questions !== "0" && !retracted_players.includes(name))
    .map(({ name }) => name);
  if (summary.status.outcome !== "OUTCOME_UNSPECIFIED" || pending.length) return null;
  if (!able.length) return notice("Nobody can answer this search. Add an analyst.", "warning");
  if (able.some((name) => Object.hasOwn(people.present, name))) return null;
  const unlinked = able.filter((name) => !people.invited.includes(name) && name !== steering.me.name);
  const text = "None of its players is here, so nothing is being asked.";
  if (!unlinked.length) return notice(text);
  return [
    notice(`${text} These have no sign-in link: ${unlinked.join(", ")}.`, "warning"),
    h(
      "div.row",
      action("Make links", () => invite(unlinked), { kind: "small" }),
    ),
  ];
}

export function drawRoster({ names, retracted_players, asked, present, contributions }, id, steering) {
  const parts = new Map(contributions.map((part) => [part.player, part]));
  const standing = (name) => {
    if (retracted_players.includes(name)) return h("span.badge.warning.after", "Retracted");
    if (Object.hasOwn(present, name))
      return h("span.badge.live.after", [id, ""].includes(present[name]) ? "Here" : "On another search");
    return asked.includes(name) && h("span.badge.after", "Asked");
  };
  const retract = (name) =>
    steering.retract(
      { player: name },
      `Retract ${name}?`,
      "Nothing that they gave will count, and they are not asked again.",
    );
  const item = (name) => {
    const { answers = 0, skips = 0, looks = 0, seconds = 0, gain_bits = 0 } = parts.get(name) ?? {};
    const retractable = names.includes(name) && !retracted_players.includes(name);
    const facts = [
      answers + skips > 0 && count(answers, "answer"),
      skips > 0 && count(skips, "skip"),
      looks > 0 && count(looks, "look"),
      seconds > 0 && duration(seconds),
      Math.abs(gain_bits) >= 0.05 && `${number(gain_bits, 1)} bits`,
    ];
    return h(
      "li",
      h(
        "div",
        h("p", h("strong", name), standing(name)),
        h("small", facts.filter(Boolean).join(" · ") || "Nothing yet"),
      ),
      retractable &&
        action("Retract", () => retract(name), {
          kind: "quiet.small",
          key: `player ${name}`,
          name: `Retract ${name}`,
        }),
    );
  };
  return [...new Set([...names, ...parts.keys()])].map(item);
}
