// What is drawn over an image. Each line has a dark edge, so that it shows on any ground.
export const COLOURS = { region: "#ffd84d", best: "#5ff2e3", plain: "#ffffff", rejected: "#ff7a70" };

function stroke(context, colour, width) {
  for (const [style, extra] of [
    ["rgb(0 0 0 / 0.6)", 2],
    [colour, 0],
  ]) {
    Object.assign(context, { strokeStyle: style, lineWidth: width + extra });
    context.stroke();
  }
}

/** On the screen, at least `least` across, and cut off not far outside it. */
function onScreen(viewer, rectangle, least = 0) {
  const edges = viewer
    .toScreen(rectangle)
    .map((edge, i) => Math.max(-50, Math.min(edge, viewer.size[i % 2] + 50)));
  const [width, height] = [0, 1].map((axis) => Math.max(least, edges[axis + 2] - edges[axis]));
  return [(edges[0] + edges[2] - width) / 2, (edges[1] + edges[3] - height) / 2, width, height];
}

export function drawBoxes(context, viewer, rectangles, colour, width = 1.5) {
  context.beginPath();
  for (const rectangle of rectangles) context.rect(...onScreen(viewer, rectangle, 5));
  stroke(context, colour, width);
}

/** Outline a region, and shade what lies outside it. */
export function drawRegion(context, viewer, rectangles) {
  if (viewer.frame.image) {
    context.fillStyle = "rgb(8 11 16 / 0.5)";
    context.fillRect(0, 0, ...viewer.size);
    for (const rectangle of rectangles) context.clearRect(...onScreen(viewer, rectangle));
  } else {
    context.fillStyle = "rgb(255 216 77 / 0.16)";
    for (const rectangle of rectangles) context.fillRect(...onScreen(viewer, rectangle));
  }
  drawBoxes(context, viewer, rectangles, COLOURS.region, 2);
}

/** A sight that leaves the place itself uncovered. */
export function drawSight(context, viewer, pixel, colour, radius = 16) {
  const [x, y] = viewer.toScreen(pixel);
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  for (const [dx, dy] of [
    [1, 0],
    [-1, 0],
    [0, 1],
    [0, -1],
  ]) {
    context.moveTo(x + dx * radius, y + dy * radius);
    context.lineTo(x + dx * (radius + 9), y + dy * (radius + 9));
  }
  stroke(context, colour, 2);
}

/** A box with a cross through it, for what is not the target. */
export function drawCrossed(context, viewer, rectangles, colour = COLOURS.rejected) {
  context.beginPath();
  for (const rectangle of rectangles) {
    const [left, top, width, height] = onScreen(viewer, rectangle, 12);
    context.rect(left, top, width, height);
    for (const [from, to] of [
      [top, top + height],
      [top + height, top],
    ]) {
      context.moveTo(left, from);
      context.lineTo(left + width, to);
    }
  }
  stroke(context, colour, 1.5);
}

export function drawLabel(context, viewer, pixel, text, colour, offset = 28) {
  const [x, y] = viewer.toScreen(pixel);
  if (x < 0 || y < 0 || x > viewer.size[0] || y > viewer.size[1]) return;
  context.font = `600 12px ${getComputedStyle(viewer.element).fontFamily}`;
  const width = context.measureText(text).width + 12;
  const left = x + offset + width > viewer.size[0] ? x - offset - width : x + offset;
  context.beginPath();
  context.roundRect(left, y - 10, width, 20, 5);
  context.fillStyle = "rgb(8 11 16 / 0.85)";
  context.fill();
  Object.assign(context, { fillStyle: colour, textBaseline: "middle" });
  context.fillText(text, left + 6, y + 1);
}

/** What stands for the image of a scene that has none: lines at round coordinates. */
export function drawGrid(context, viewer) {
  const { frame } = viewer;
  const [left, top, width, height] = onScreen(viewer, frame.whole);
  context.fillStyle = "#151b24";
  context.fillRect(left, top, width, height);
  context.font = `11px ${getComputedStyle(viewer.element).fontFamily}`;
  const [from, to] = [0, 2].map((i) => frame.coordinates(viewer.visible.slice(i, i + 2)));
  from.forEach((low, axis) => {
    const least = (90 / viewer.scale / frame.size[axis]) * frame.sides[axis];
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
    for (let n = Math.ceil(low / step), drawn = 0; n * step < to[axis] && drawn < 100; n++, drawn++) {
      const at = viewer.toScreen(frame.pixel([n * step, n * step]))[axis];
      context.fillStyle = "#283140";
      context.fillRect(...(axis ? [left, at, width, 1] : [at, top, 1, height]));
      context.fillStyle = "#98a4b5";
      const text = (n * step).toFixed(Math.min(20, Math.max(0, -Math.floor(Math.log10(step)))));
      const corner = [Math.max(left, 0) + 4, Math.max(top, 0) + 13];
      if (width > 300 && !(axis && at < corner[1]))
        context.fillText(text, ...(axis ? [corner[0], at + 13] : [at + 4, corner[1]]));
    }
  });
}
