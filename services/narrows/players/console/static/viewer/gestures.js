// Mouse, touch and keys for a viewer.
const DRAG = 5; // CSS pixels, short of which a press is a click.
const DOUBLE = 350; // Milliseconds, within which a second tap on the same place zooms.
const AIM = { touch: 12, mouse: 4 }; // The standard deviation of people's aim, in CSS pixels.
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function addGestures(viewer) {
  const { element } = viewer;
  const pointers = new Map();
  let start = null; // Where a press began, until it becomes a drag.
  let corner = null; // Where a drag that draws a box began, in the image's pixels.
  let lastTap = null;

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
    corner = start && viewer.onbox && (event.shiftKey || viewer.boxing) && viewer.toPixel(start);
  });
  element.addEventListener("pointermove", (event) => {
    const [before, now] = [pointers.get(event.pointerId), at(event)];
    if (!before || (start && apart(start, now) < DRAG)) return;
    start = null;
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) viewer.zoom(apart(now, other) / (apart(before, other) || 1), other);
    else if (corner) viewer.sketch(viewer.frame.between(corner, viewer.toPixel(now)));
    else viewer.pan(now[0] - before[0], now[1] - before[1]);
    pointers.set(event.pointerId, now);
  });
  element.addEventListener("pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    const { sketched } = viewer;
    if (start) tap(at(event), event);
    else if (corner && sketched && sketched[0] < sketched[2] && sketched[1] < sketched[3])
      viewer.onbox(sketched);
    viewer.sketch(null);
  });
  element.addEventListener("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    viewer.sketch(null);
  });

  /** Picking a place twice takes the pick back, so a double tap leaves nothing but its zoom. */
  function tap(place, { timeStamp, pointerType }) {
    const aim = AIM[pointerType] ?? AIM.mouse;
    const double = lastTap && timeStamp - lastTap.timeStamp < DOUBLE && apart(place, lastTap.place) < 2 * aim;
    pick(viewer, double ? lastTap.place : place, aim);
    if (double) viewer.zoom(2, place);
    lastTap = double ? null : { place, timeStamp };
  }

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
export function steer(viewer, { key, shiftKey, repeat }) {
  if (key in ARROWS) viewer.pan(...ARROWS[key].map((way) => way * (shiftKey ? 4 : 48)));
  else if (key === "+" || key === "=") viewer.zoom(1.5);
  else if (key === "-") viewer.zoom(1 / 1.5);
  else if (key.toLowerCase() === "f") viewer.reset();
  else if (key.toLowerCase() !== "m") return false;
  else if (!repeat) pick(viewer, viewer.middle, AIM.mouse);
  return true;
}

export const STEERING = [...Object.keys(ARROWS), "+", "=", "-", "f", "m"];

function pick(viewer, screen, aim) {
  const pixel = viewer.toPixel(screen);
  if (viewer.frame.holds(pixel)) viewer.onpick?.(pixel, aim / viewer.scale);
}
