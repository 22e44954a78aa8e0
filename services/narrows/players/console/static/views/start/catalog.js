// Starting from a stored catalog.
import { ApiError } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { empty, field, notice } from "../../lib/widgets.js";
import { count } from "../../lib/words.js";
import { Frame } from "../../viewer/frame.js";
import { Viewer } from "../../viewer/viewer.js";

/** A field for choosing one. `name()` throws if there is none. */
export function catalogPicker(catalogs, wanted) {
  const option = ({ reference: { name }, objects, questions }) =>
    h(
      "option",
      { value: name, selected: name === wanted },
      `${name}: ${count(objects, "object")}, ${count(questions, "question")}`,
    );
  const select = h("select", catalogs.map(option));
  return {
    element: catalogs.length
      ? field("Catalog", select)
      : notice(["There is no catalog yet. ", h("a", { href: "/catalogs" }, "Add one"), " first."], "warning"),
    name() {
      if (!select.value) throw new ApiError(400, "Add a catalog first");
      return select.value;
    },
  };
}

export function catalogPart(catalogs, wanted) {
  const picker = catalogPicker(catalogs, wanted);
  const preview = h("div.card.flush.map");
  const showPicture = (image) =>
    fill(
      preview,
      image
        ? h("div.view", new Viewer(Frame.of(image), { label: "The picture" }).element)
        : empty("Add a picture, if you have one", "Analysts see it beside each of the catalog’s questions."),
    );
  showPicture(null);
  return {
    fields: picker.element,
    preview,
    showPicture,
    values: () => ({ settings: { space: { catalog: { name: picker.name() } } } }),
  };
}
