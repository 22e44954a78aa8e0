// Uncertainty after each answer.
import { h, svg } from "../../lib/dom.js";
import { count, number } from "../../lib/words.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM, TOP] = [340, 124, 24, 18, 8];
const POINTS = 400;

export function chart(bits) {
  const answers = bits.length - 1;
  const top = 2 * Math.max(1, Math.ceil(bits.reduce((a, b) => Math.max(a, b)) / 2));
  const x = (i) => LEFT + (i / Math.max(answers, 1)) * (WIDTH - LEFT - 6);
  const y = (value) => TOP + (1 - Math.max(0, value) / top) * (HEIGHT - TOP - BOTTOM);
  const stride = Math.ceil(bits.length / POINTS);
  const line = bits
    .flatMap((value, i) => (i % stride && i < answers ? [] : [`${x(i)},${y(value)}`]))
    .join(" ");
  const rule = (value) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, String(value)),
  ];
  const [first, last] = [bits[0], bits.at(-1)].map((value) => number(Math.max(0, value), 1));
  return [
    h(
      "p",
      h("strong", `${last} bits`),
      h("span.muted", answers ? ` remain; ${first} at the start` : " to be learnt"),
    ),
    svg(
      "svg.chart",
      {
        viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
        role: "img",
        "aria-label": `From ${first} to ${last} bits in ${count(answers, "answer")}`,
      },
      [0, top / 2, top].map(rule),
      svg("polygon", { points: `${x(0)},${y(0)} ${line} ${x(answers)},${y(0)}` }),
      svg("polyline", { points: line }),
      svg("circle", { cx: x(answers), cy: y(bits.at(-1)), r: 3.5 }),
      svg("text", { x: WIDTH, y: HEIGHT - 2, "text-anchor": "end" }, count(answers, "answer")),
    ),
  ];
}
