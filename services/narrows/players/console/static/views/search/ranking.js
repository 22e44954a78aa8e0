// A catalog search's likeliest objects.
import { get } from "../../lib/api.js";
import { h, live } from "../../lib/dom.js";
import { meter } from "../../lib/widgets.js";
import { percent } from "../../lib/words.js";
import { picture } from "../../viewer/picture.js";

export class Ranking {
  constructor(path, settings, signal) {
    Object.assign(this, { path, signal });
    const list = h("ol.ranking");
    const row = (name, share, kind) =>
      h(`li.${kind}`, h("span", name), meter(share), h("span.figure", percent(share)));
    this.show = live(list, ({ objects, absent }) => [
      objects.map(({ target, probability }) => row(target.object, probability, "")),
      row("Not in the catalog", absent, "none"),
    ]);
    const shown = settings.picture && picture(settings.picture, "The object to be identified");
    this.element = h("section.card", h("h2", "Likeliest objects"), h("div.likeliest", list, shown));
  }

  async update() {
    this.show(await get(`${this.path}/objects`, {}, this.signal));
  }
}
