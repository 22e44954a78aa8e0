// Making sign-in links for analysts, and choosing analysts for a search.
import { ApiError, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { action, check, dialog, field, notice } from "../lib/widgets.js";
import { day, list } from "../lib/words.js";

/** Make a link for each, and show them. With `replace`, their earlier links stop working. */
export async function invite(names, replace = false) {
  if (!names.length) return;
  const links = await Promise.all(names.map((name) => post("/invitations", { name, replace })));
  const doubled = links.filter(({ earlier }) => earlier).map(({ name }) => name);
  await dialog(names.length > 1 ? "Send each analyst their link" : `Send ${names[0]} this link`, [
    h(
      "p.muted",
      `Whoever has a link answers under that name, until ${day(links[0].expires)}. It is shown only now.`,
    ),
    links.map(linkRow),
    doubled.length > 0 &&
      notice(`Earlier links of ${doubled.join(", ")} still work. Revoke them under Players.`),
    links[0].local &&
      notice(
        "The console listens on this machine only. For others to reach it, start it with narrows serve --invite NAME.",
        "warning",
      ),
  ]);
}

function linkRow({ name, link }) {
  const input = h("input", { readonly: true, value: link, onfocus: () => input.select() });
  const copy = async () => {
    input.select();
    await navigator.clipboard.writeText(link);
    button.textContent = "Copied";
  };
  const button = action("Copy", copy, { name: `Copy the link for ${name}` });
  return h("div.row.link", field(name, input), navigator.clipboard && button);
}

/** The names in a text. One that differs from another's only in capitals is likely a slip, and is refused. */
export function readNames(text, known) {
  const names = list(text);
  for (const name of names.filter((name) => !known.includes(name))) {
    const twin = [...known, ...names].find(
      (other) => other !== name && other.toLowerCase() === name.toLowerCase(),
    );
    if (twin) {
      const remedy = `Write “${twin}” for the same person, or another name for somebody else`;
      throw new ApiError(400, `“${name}” and “${twin}” differ only in capitals. ${remedy}`);
    }
  }
  return names;
}

/** Fields for choosing among those who are known, and for naming others. */
export function analystPicker(players, me, { except = [], chosen = [] } = {}) {
  const known = players.filter(({ invited, present }) => invited || present);
  const label = ({ name, present }) => [
    name === me.name ? `${name} (you)` : name,
    present && h("span.dot", { role: "img", "aria-label": "here now" }),
  ];
  const offered = [...known.filter(({ name }) => name !== me.name), { name: me.name }].filter(
    ({ name }) => !except.includes(name),
  );
  const others = h("input", {
    placeholder: "Others, such as: ana, ben",
    "aria-label": "Other analysts",
    autocomplete: "off",
  });
  const element = h(
    "fieldset",
    h("legend", "Analysts"),
    offered.length > 0 &&
      h(
        "div.choices",
        offered.map((player) =>
          check(label(player), { value: player.name, checked: chosen.includes(player.name) }),
        ),
      ),
    others,
  );
  const names = () => [
    ...new Set([
      ...[...element.querySelectorAll(":checked")].map(({ value }) => value),
      ...readNames(others.value, [...players.map(({ name }) => name), me.name, ...except, ...chosen]),
    ]),
  ];
  return {
    element,
    names,
    /** Those who have no way in yet. */
    strangers: () =>
      names().filter((name) => name !== me.name && !known.some((player) => player.name === name)),
  };
}
