// Fetching an image's tiles, and keeping the latest. The layout is that of pyramid.py.
import { get } from "../lib/api.js";

const TILE = 512;
const CROP = 2048;
const KEPT = 160;
const tiles = new Map();
const images = new Map();

/** The image with its true size, once the console has its tiles ready. */
export function prepare({ digest }) {
  if (!images.has(digest)) {
    images.set(digest, get(`/images/${digest}`));
    images.get(digest).catch(() => images.delete(digest));
  }
  return images.get(digest);
}

export const topLevel = ({ width, height }) =>
  32 - Math.clz32(Math.floor((Math.max(width, height) - 1) / TILE));

/** The tiles of a level that cover a rectangle, each as its path and the rectangle that it spans. */
export function cover(image, level, [left, top, right, bottom]) {
  const side = TILE << level;
  const found = [];
  for (let y = Math.max(0, Math.floor(top / side)); y * side < Math.min(bottom, image.height); y++) {
    for (let x = Math.max(0, Math.floor(left / side)); x * side < Math.min(right, image.width); x++) {
      const end = [Math.min((x + 1) * side, image.width), Math.min((y + 1) * side, image.height)];
      found.push({ path: `/images/${image.digest}/${level}/${x}/${y}`, spans: [x * side, y * side, ...end] });
    }
  }
  return found;
}

/** One small file in place of the tiles that cover a rectangle, for `scale` screen pixels to each of the image's. */
export function crop(image, rectangle, scale) {
  const sides = [image.width, image.height];
  const spans = rectangle.map((edge, i) =>
    Math.max(0, Math.min((i < 2 ? Math.floor : Math.ceil)(edge), sides[i % 2])),
  );
  const longest = Math.max(spans[2] - spans[0], spans[3] - spans[1]);
  const size = Math.max(1, Math.min(CROP, Math.ceil(longest * Math.min(1, scale))));
  return { path: `/images/${image.digest}/crop?box=${spans}&size=${size}`, spans };
}

/** Fetch tiles one at a time, so that what is wanted next never queues behind them. */
export async function prefetch(wanted, signal) {
  for (const path of [...new Set(wanted.map(({ path }) => path))].slice(0, KEPT / 2)) {
    if (signal.aborted) return;
    await load(path).loaded.catch(() => {});
  }
}

export const peek = (path) => tiles.get(path);

/** `loaded` settles when the tile has its `bitmap`. */
export function load(path) {
  let tile = tiles.get(path);
  if (!tile) {
    tile = {};
    tile.loaded = get(path, {}, undefined, "blob")
      .then(createImageBitmap)
      .then((bitmap) => (tile.bitmap = bitmap));
    tile.loaded.catch(() => tiles.delete(path));
  }
  tiles.delete(path);
  tiles.set(path, tile);
  if (tiles.size > KEPT) tiles.delete(tiles.keys().next().value);
  return tile;
}
