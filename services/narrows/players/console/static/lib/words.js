// Values as people read them.
import { ApiError } from "./api.js";

export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${Number(n) === 1 ? noun : plural}`;

export const number = (value, digits = 0) =>
  Number(value).toLocaleString("en", { maximumFractionDigits: digits });

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Rounded down near certainty, so that it never claims more than is known. */
export function percent(share) {
  if (share >= 0.999) return ">99.9%";
  if (share >= 0.9) return `${number(Math.floor(1000 * share + 1e-9) / 10, 1)}%`;
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${number(100 * share, share < 0.1 ? 1 : 0)}%`;
}

export function duration(seconds) {
  if (seconds < 59.95) return `${number(seconds, 1)} s`;
  return seconds < 3600 ? `${number(seconds / 60, 1)} min` : `${number(seconds / 3600, 1)} h`;
}

export function ago(time) {
  const seconds = Date.now() / 1000 - time;
  if (seconds < 60) return "just now";
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ago`;
  return seconds < 86400 ? `${Math.floor(seconds / 3600)} h ago` : day(time);
}

export const day = (time) => new Date(1000 * time).toLocaleDateString([], { dateStyle: "medium" });

export const clock = (time) => new Date(1000 * time).toLocaleTimeString([], { hourCycle: "h23" });

/** A coordinate, to a tenth of the scene's tolerance on that axis. */
function coordinate(value, scene, axis) {
  const tolerance = scene.tolerance[axis] ?? scene.tolerance[0] ?? 1;
  return value.toFixed(Math.min(20, Math.max(0, Math.ceil(-Math.log10(tolerance / 5)))));
}

export function span({ low, high }, scene) {
  const edge = (value, axis) => coordinate(value, scene, axis);
  const name = (axis) => (low.length > 3 ? `axis ${axis + 1}` : "xyz"[axis]);
  return low
    .map((value, axis) => `${name(axis)} ${edge(value, axis)} to ${edge(high[axis], axis)}`)
    .join(", ");
}

/** A message from the server, without the parts that are meant for programmers. */
export function sentence(message) {
  const text = message
    .replace(/ \(in Python, .*?\)(?=[,;]|$| or)/g, "")
    .replace(/^(search|question|request)_id: /, "");
  return (/^\S*\.\S*[:,]/.test(text) ? text : capital(text)) + (/[.?!…]$/.test(text) ? "" : ".");
}

export const list = (text) =>
  text
    .split(/[,\n]/)
    .map((item) => item.trim())
    .filter(Boolean);

// A comma starts another pair only if a name and "=" follow it. Quotes settle any other case.
const PAIR =
  /\s*("(?:[^"]|"")*"|[^=]+?)\s*=\s*("(?:[^"]|"")*"|.*?)\s*(?:,(?=\s*(?:"(?:[^"]|"")*"|[^,=]+)\s*=)|$)/gy;
const unquoted = (text) => (/^".*"$/s.test(text) ? text.slice(1, -1).replaceAll('""', '"') : text);
const quoted = (text) => (/[,="]|^\s|\s$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);

/** `site=Portland, Oregon, shift=night` as an object. */
export function pairs(field, text) {
  const found = [...text.matchAll(PAIR)];
  if (text.trim() && !found.length)
    throw new ApiError(400, `${field}: “${text}” has no value; write it as name=value`);
  return Object.fromEntries(found.map(([, name, value]) => [unquoted(name), unquoted(value)]));
}

/** One pair, as `pairs` reads it. */
export const pairText = (name, value) => `${quoted(name)}=${quoted(value)}`;

const PLAIN_LETTERS = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", þ: "th", ı: "i" };

/** A text in the characters that an id may have. Letters lose only their accents. */
export function identifier(text) {
  const plain = (letter) => {
    const spelt = PLAIN_LETTERS[letter.toLowerCase()] ?? letter;
    return letter === letter.toLowerCase() ? spelt : capital(spelt);
  };
  const unaccented = text.normalize("NFKD").replace(/\p{M}/gu, "").replace(/\p{L}/gu, plain);
  return unaccented.replace(/[^\w.-]+/g, "-").replace(/^\W+/, "");
}

export const OUTCOMES = {
  OUTCOME_UNSPECIFIED: "Open",
  OUTCOME_FOUND: "Found",
  OUTCOME_ABSENT: "Absent",
  OUTCOME_BUDGET: "Out of budget",
  OUTCOME_EXHAUSTED: "Exhausted",
};
