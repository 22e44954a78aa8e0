// The study's pages: the list of studies, and for each one a participant's games or a supervisor's overview.
import { get } from "/static/lib/api.js";
import { fill, h } from "/static/lib/dom.js";
import { go } from "/static/lib/router.js";
import { empty } from "/static/lib/widgets.js";
import overview from "./overview.js";
import play from "./play.js";

export default async function (root, { path: [name], me, signal }) {
  if (name) return (me.role === "supervisor" ? overview : play)(root, name, signal);
  if (me.role !== "supervisor") return go("/", { replace: true }); // A participant's link leads to their study.
  const names = await get("/study/studies", {}, signal);
  const link = (study) => h("li", h("a", { href: `/study/${study}` }, study));
  const advice = "Make one with the command: narrows study generate NAME";
  const content = names.length
    ? h("section.card", h("ul", names.map(link)))
    : empty("There is no study", advice);
  fill(root, h("div.page", h("h1", "Studies"), content));
}
