// Probability as colour, on a scale of logarithms, so that a long shot still shows.
const DECADES = 3;
const RAMP = [
  [8, 11, 24, 135],
  [104, 28, 140, 140],
  [222, 60, 110, 150],
  [255, 160, 60, 165],
]; // Red, green, blue and opacity. Unlikely places are dimmed, and the image shows through all of them.
const GLOW = 3; // Cells. Without it, a peak as small as a target would be lost on a large image.
const FADE = 0.15; // From one cell of the glow to the next.

/** A raster of densities, indexed [x, y], as a canvas with one pixel for each cell. */
export function heat({ rectangle, shape: [columns, rows], densities }, peak) {
  const pixels = new ImageData(columns, rows);
  let glowing = densities;
  for (let pass = 0; pass < GLOW; pass++) glowing = spread(glowing, rows);
  glowing.forEach((density, cell) => {
    const level = Math.max(0, 1 + Math.log10(density / peak) / DECADES || 0) * (RAMP.length - 1);
    const step = Math.min(Math.floor(level), RAMP.length - 2);
    const colour = RAMP[step].map((value, i) => value + (RAMP[step + 1][i] - value) * (level - step));
    pixels.data.set(colour, 4 * ((cell % rows) * columns + Math.floor(cell / rows)));
  });
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return { rectangle, canvas };
}

function spread(cells, rows) {
  const at = (cell, dx, dy) => {
    const y = (cell % rows) + dy;
    return (y >= 0 && y < rows && cells[cell + dx * rows + dy]) || 0;
  };
  return cells.map((own, cell) => {
    const beside = Math.max(at(cell, -1, 0), at(cell, 1, 0), at(cell, 0, -1), at(cell, 0, 1));
    const across = Math.max(at(cell, -1, -1), at(cell, 1, 1), at(cell, 1, -1), at(cell, -1, 1));
    return Math.max(own, FADE * beside, FADE ** Math.SQRT2 * across);
  });
}

/** Each layer replaces those before it, where it lies. */
export function drawHeat(context, viewer, layers) {
  for (const [index, { rectangle, canvas }] of layers.entries()) {
    const [left, top, right, bottom] = viewer.toScreen(rectangle);
    if (index) context.clearRect(left, top, right - left, bottom - top);
    context.drawImage(canvas, left, top, right - left, bottom - top);
  }
}
