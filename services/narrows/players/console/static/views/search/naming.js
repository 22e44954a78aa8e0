// Saying what the object really was: another in the catalog, or one that the catalog lacks.
import { ApiError, get, searchPath } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { check, dialog, field, notice } from "../../lib/widgets.js";

const SUGGESTED = 50;

const fold = (name) => name.trim().replace(/\s+/g, " ").toLowerCase();

export async function nameObject(steering) {
  const { settings, status } = steering.state().search.summary;
  const names = await get(`${searchPath(steering.id)}/names`);
  const suggestions = h("datalist", { id: "objects" });
  const suggest = () => {
    const text = fold(input.value);
    const matching = names.filter((name) => fold(name).includes(text)).slice(0, SUGGESTED);
    fill(
      suggestions,
      matching.map((value) => h("option", { value })),
    );
  };
  const input = h("input", { required: true, autocomplete: "off", list: "objects", oninput: suggest });
  suggest();

  const submit = ({ missing }, signal) => {
    const name = input.value.trim();
    const object = names.find((known) => known === name) ?? names.find((known) => fold(known) === fold(name));
    if (object) return steering.send("confirm", { target: { object } }, signal);
    if (missing.checked) return steering.send("confirm", { absent: true, name }, signal);
    throw new ApiError(400, `The catalog has no “${name}”. Choose one of its names, or tick the box`);
  };
  const catalog = settings.space.catalog.name;
  const body = [
    field("Object", input),
    suggestions,
    check(catalog ? "The catalog lacks it: add it, with these answers" : "The catalog lacks it", {
      name: "missing",
    }),
    removal(steering.state()),
  ];
  await dialog("What was it?", body, { submit, label: status.name ? `Replace ${status.name}` : "Confirm" });
}

/** A warning, if a change to the confirmation takes an object back out of the catalog. */
export function removal({ search }) {
  const { settings, status } = search.summary;
  const catalog = settings.space.catalog?.name;
  const text = `This search added “${status.name}” to ${catalog}. It is taken out again, unless another search added it too.`;
  return status.name && catalog && notice(text, "warning");
}
