// Probability as colour, on a scale of logarithms, so that a long shot still shows.
const DECADES = 3;
const RAMP = [
  [59, 15, 112, 0],
  [114, 31, 129, 110],
  [205, 64, 113, 140],
  [253, 150, 80, 160],
]; // Red, green, blue and opacity. The last is short of opaque, so that the image shows through.

/** A raster of densities, indexed [x, y], as a canvas with one pixel for each cell. */
export function heat({ rectangle, shape: [columns, rows], densities }, peak) {
  const pixels = new ImageData(columns, rows);
  densities.forEach((density, cell) => {
    const level = (1 + Math.log10(density / peak) / DECADES) * (RAMP.length - 1);
    if (!(level > 0)) return;
    const step = Math.min(Math.floor(level), RAMP.length - 2);
    const colour = RAMP[step].map((value, i) => value + (RAMP[step + 1][i] - value) * (level - step));
    pixels.data.set(colour, 4 * ((cell % rows) * columns + Math.floor(cell / rows)));
  });
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return { rectangle, canvas };
}

/** Each layer replaces those before it, where it lies. */
export function drawHeat(context, viewer, layers) {
  for (const [index, { rectangle, canvas }] of layers.entries()) {
    const [left, top, right, bottom] = viewer.toScreen(rectangle);
    if (index) context.clearRect(left, top, right - left, bottom - top);
    context.drawImage(canvas, left, top, right - left, bottom - top);
  }
}
