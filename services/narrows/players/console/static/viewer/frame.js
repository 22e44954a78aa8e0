// Between a scene's units and the pixels that it is drawn in. A rectangle is [left, top, right, bottom].
const BLANK_SIDE = 4096;

/** A scene with no image is drawn as a blank one: its first two axes, or a strip if it has only one. */
export class Frame {
  constructor(scene, image) {
    this.scene = scene;
    this.image = image;
    const { low, high } = scene.bounds;
    this.axes = low.length;
    this.low = [low[0], low[1] ?? 0];
    this.sides = [high[0] - low[0], (high[1] ?? 1) - this.low[1]];
    const ratio = this.axes === 1 ? 0.2 : Math.min(4, Math.max(0.25, this.sides[1] / this.sides[0]));
    this.size = image ? [image.width, image.height] : [BLANK_SIDE, BLANK_SIDE * ratio];
    this.whole = [0, 0, ...this.size];
    this.tolerance = Math.max(
      ...scene.tolerance.slice(0, 2).map((length, axis) => (length * this.size[axis]) / this.sides[axis]),
    );
  }

  /** An image alone, in its own pixels. */
  static of(image) {
    return new Frame(
      { bounds: { low: [0, 0], high: [image.width, image.height] }, tolerance: [1, 1] },
      image,
    );
  }

  pixel(coordinates, otherwise = 0.5) {
    return [0, 1].map((i) => (((coordinates[i] ?? otherwise) - this.low[i]) / this.sides[i]) * this.size[i]);
  }

  rectangle({ low, high }) {
    return [...this.pixel(low, 0), ...this.pixel(high, 1)];
  }

  /** The scene's coordinates on its first two axes, held within its bounds. */
  coordinates(pixel) {
    const along = (value, i) => this.low[i] + Math.max(0, value / this.size[i]) * this.sides[i];
    return pixel.slice(0, this.axes).map((value, i) => Math.min(along(value, i), this.scene.bounds.high[i]));
  }

  /** The scene's box that a rectangle covers. */
  box(rectangle) {
    return { low: this.coordinates(rectangle.slice(0, 2)), high: this.coordinates(rectangle.slice(2)) };
  }

  /** The part of the image between two opposite corners. */
  between(...corners) {
    const edges = enclose(corners.map((corner) => [...corner, ...corner]));
    return edges.map((edge, i) => Math.max(0, Math.min(edge, this.size[i % 2])));
  }

  holds([x, y]) {
    return x >= 0 && y >= 0 && x <= this.size[0] && y <= this.size[1];
  }
}

export const centre = ([left, top, right, bottom]) => [(left + right) / 2, (top + bottom) / 2];

export const within = ([x, y], [left, top, right, bottom]) =>
  left <= x && x <= right && top <= y && y <= bottom;

export function enclose(rectangles) {
  const edge = (pick, side) => rectangles.reduce((most, each) => pick(most, each[side]), rectangles[0][side]);
  return [edge(Math.min, 0), edge(Math.min, 1), edge(Math.max, 2), edge(Math.max, 3)];
}
