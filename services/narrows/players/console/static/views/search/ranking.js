// A catalog search's likeliest objects.
import { get } from "../../lib/api.js";
import { h, live } from "../../lib/dom.js";
import { meter } from "../../lib/widgets.js";
import { picture } from "../../viewer/picture.js";

export class Ranking {
  constructor(path, settings, signal) {
    Object.assign(this, { path, signal });
    const list = h("ol.ranking");
    const row = ({ name, probability, percent }) =>
      h(
        `li.${name ? "" : "none"}`,
        h("span", name || "Not in the catalog"),
        meter(probability),
        h("span.figure", percent),
      );
    this.show = live(list, (objects) => objects.map(row));
    const shown = settings.picture && picture(settings.picture, "The object to be identified");
    this.element = h("section.card", h("h2", "Likeliest objects"), h("div.likeliest", list, shown));
  }

  async update() {
    this.show(await get(`${this.path}/objects`, {}, this.signal));
  }
}
