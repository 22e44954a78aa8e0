// A line of figures that rise or fall as a search goes on.
import { h, svg } from "../../lib/dom.js";
import { count, number } from "../../lib/words.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, TOP] = [340, 124, 34, 18, 8];
const POINTS = 400;

/** `points` are [x, y], from an x of 0. `end` says what the last x is. */
export function lineChart(points, end, label) {
  const last = points.at(-1);
  const top = 2 * Math.max(1, Math.ceil(points.reduce((most, [, value]) => Math.max(most, value), 0) / 2));
  const x = (value) => LEFT + (value / (last[0] || 1)) * (WIDTH - LEFT - 6);
  const y = (value) => TOP + (1 - Math.max(0, value) / top) * (HEIGHT - TOP - BOTTOM);
  const stride = Math.ceil(points.length / POINTS);
  const line = points
    .filter((point, i) => i % stride === 0 || point === last)
    .map(([along, value]) => `${x(along)},${y(value)}`)
    .join(" ");
  const rule = (value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, String(value)),
  ];
  return svg(
    "svg.chart",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": label },
    [0, top / 2, top].map(rule),
    svg("polygon", { points: `${x(0)},${y(0)} ${line} ${x(last[0])},${y(0)}` }),
    svg("polyline", { points: line }),
    svg("circle", { cx: x(last[0]), cy: y(last[1]), r: 3.5 }),
    svg("text", { x: WIDTH, y: HEIGHT - 2, "text-anchor": "end" }, end),
  );
}

/** `bits` are the uncertainty at the start and after each answer. */
export function drawUncertainty(bits) {
  const answers = count(bits.length - 1, "answer");
  const [first, last] = [bits[0], bits.at(-1)].map((value) => number(Math.max(0, value), 1));
  return [
    h(
      "p",
      h("strong", `${last} bits`),
      h("span.muted", bits.length > 1 ? ` remain; ${first} at the start` : " to be learnt"),
    ),
    lineChart([...bits.entries()], answers, `From ${first} to ${last} bits in ${answers}`),
  ];
}
