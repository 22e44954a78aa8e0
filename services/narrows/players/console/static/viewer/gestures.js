// Mouse, touch and keys for a viewer.
const DRAG = 5; // CSS pixels, short of which a press is a click.
const AIM = { touch: 12, mouse: 4 }; // The standard deviation of people's aim, in CSS pixels.
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function addGestures(viewer) {
  const { element } = viewer;
  const pointers = new Map();
  let start = null; // Where a press began, until it becomes a drag.

  const at = (event) => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, at(event));
    start = pointers.size === 1 ? at(event) : null;
  });
  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before || (start && apart(start, now) < DRAG)) return;
    start = null;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) viewer.zoom(apart(now, other) / (apart(before, other) || 1), other);
    else viewer.pan(now[0] - before[0], now[1] - before[1]);
    pointers.set(event.pointerId, now);
  });
  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && start) pick(viewer, at(event), event.pointerType);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));

  const onwheel = (event) => {
    event.preventDefault();
    viewer.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), at(event));
  };
  element.addEventListener("wheel", onwheel, { passive: false });

  element.addEventListener("keydown", (event) => {
    if (!(event.ctrlKey || event.metaKey || event.altKey) && steer(viewer, event)) event.preventDefault();
  });
}

/** Act on a key, and return whether it was one of the viewer's. */
export function steer(viewer, { key, shiftKey }) {
  if (key in ARROWS) viewer.pan(...ARROWS[key].map((way) => way * (shiftKey ? 4 : 48)));
  else if (key === "+" || key === "=") viewer.zoom(1.5);
  else if (key === "-") viewer.zoom(1 / 1.5);
  else if (key.toLowerCase() === "f") viewer.reset();
  else if (key.toLowerCase() === "m")
    pick(
      viewer,
      viewer.size.map((side) => side / 2),
    );
  else return false;
  return true;
}

export const STEERING = [...Object.keys(ARROWS), "+", "=", "-", "f", "m"];

function pick(viewer, screen, pointer) {
  const pixel = viewer.toPixel(screen);
  if (viewer.frame.holds(pixel)) viewer.onpick?.(pixel, (AIM[pointer] ?? AIM.mouse) / viewer.scale);
}
