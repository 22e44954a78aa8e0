// Building elements. A string is always text, never markup.

/** `h("button.primary", {onclick}, "Save")`. Children may be nested lists; false and null are left out. */
export function h(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(name, ...rest) {
  const [tag, ...classes] = name.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

function build(element, classes, rest) {
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...flat(rest));
  return element;
}

const flat = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** Replace an element's children. The focus moves to the new child that has the same `data-key`. */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  parent.replaceChildren(...flat(children));
  if (key) parent.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return parent;
}

/** A function that fills an element with `draw(data)`, but only when the data has changed. */
export function live(parent, draw) {
  let last;
  return (data) =>
    betweenClicks(parent, () => {
      const text = JSON.stringify(data);
      if (text !== last) fill(parent, draw(data));
      last = text;
    });
}

let waiting = null; // While a button or a link is held down: the latest redraw of each element.

/** A button that is replaced or moved between its press and its release gets no click, so redraws wait. */
export function betweenClicks(element, redraw) {
  if (waiting) waiting.set(element, redraw);
  else redraw();
}

addEventListener("pointerdown", ({ button, target }) => {
  if (!button && target.closest("button, a")) waiting ??= new Map();
});

// A menu can swallow the release, which the next move then shows. The timeout lets the click come first.
for (const type of ["pointerup", "pointercancel", "pointermove"]) {
  addEventListener(type, ({ buttons }) => waiting && !buttons && setTimeout(catchUp));
}

function catchUp() {
  const redraws = [...(waiting?.values() ?? [])];
  waiting = null;
  for (const redraw of redraws) redraw();
}
