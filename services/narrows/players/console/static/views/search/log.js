// A search's log in words, newest first, with what has been retracted struck out.
import { betweenClicks, fill, h } from "../../lib/dom.js";
import { action } from "../../lib/widgets.js";
import { clock, count, duration, OUTCOMES, span } from "../../lib/words.js";

const PAGE = 100;
const CONFIRMATION = { confirmation: true };

function sighting({ click, detections, score_map, accepted, survey_detections, added_images }, name) {
  if (accepted)
    return `${accepted.replaces ? "Corrected" : "Accepted"} a box${accepted.image && ` in ${accepted.image}`}`;
  if (added_images) return "Added images";
  if (survey_detections) return "reported its detections";
  if (click) return `pointed at ${name}`;
  if (detections) return `reported ${count(detections.boxes.length, "detection")}`;
  return score_map ? "sent a score map" : "sent class probabilities";
}

export class Log {
  /** `highlight(boxes)` is told of the region whose line the pointer or the focus is on. */
  constructor(scene, steering, highlight) {
    Object.assign(this, { scene, steering, highlight, revision: 0, shown: PAGE, changed: false });
    this.element = h("ol.log", { tabindex: 0, "aria-label": "Events, newest first" });
    this.questions = new Map();
    this.lines = [];
    /** The rejections that count, in order, since a retraction names one by its index. */
    this.rejections = [];
    /** The lines that count, by what would retract them. */
    this.counting = new Map();
  }

  /** The evidence that counts. */
  get looks() {
    return [...this.counting.values()].flatMap(({ evidence }) => evidence ?? []);
  }

  /** The answers and skips that count, oldest first. */
  get replies() {
    return [...this.counting.values()].filter(({ what }) => what.question);
  }

  add(entries) {
    for (const { events, names, time, status } of entries) {
      this.startingBits ??= status.entropy_bits ?? 0;
      for (const [index, event] of events.entries()) {
        const [[kind, value]] = Object.entries(event);
        const line = this.read(kind, value, names[index]);
        if (line) this.lines.push(Object.assign(line, { time }));
        if (line?.what) this.counting.set(JSON.stringify(line.what), line);
      }
    }
    this.revision += entries.length;
    this.changed ||= entries.length > 0;
  }

  /** `name` is that of the target or the place that the event is about. */
  read(kind, value, name) {
    switch (kind) {
      case "created":
        return { text: "The search began" };
      case "joined":
        return { player: value.name, text: "joined" };
      case "asked":
        return void this.questions.set(value.question.id, value.question);
      case "answered":
      case "skipped":
        return this.readReply(value);
      case "observed":
        return {
          player: value.player,
          text: sighting(value, name),
          evidence: value,
          what: { look: value.look },
          boxes: value.accepted ? [value.accepted.box] : value.detections?.boxes,
        };
      case "retracted":
        return this.readRetraction(value);
      case "rejected":
        this.strike(CONFIRMATION);
        this.rejections.push({ rejection: name ? { target: value } : { absent: true } });
        return { text: `Rejected ${name || "absent"}`, what: this.rejections.at(-1) };
      case "confirmed":
        this.strike(CONFIRMATION);
        return { text: `Confirmed ${name || value.name || "absent"}`, what: CONFIRMATION };
      case "stopped":
        return { text: `Stopped: ${OUTCOMES[value].toLowerCase()}` };
    }
  }

  readReply({ question_id, value, marks, seconds }) {
    const { player, text, region } = this.questions.get(question_id);
    const boxes = region?.boxes;
    const alone = this.scene && boxes.length === 1;
    const about = boxes ? (alone ? span(boxes[0], this.scene) : count(boxes.length, "box", "boxes")) : text;
    return {
      player,
      said: marks?.marks.length
        ? count(marks.marks.length, "mark")
        : marks
          ? "none"
          : (value ?? "can’t tell"),
      marks: marks?.marks,
      skipped: value === undefined,
      about,
      seconds,
      boxes,
      what: { question: { id: question_id } },
    };
  }

  readRetraction({ question_id, rejection, player, ...other }) {
    if (rejection !== undefined) return this.strike(...this.rejections.splice(rejection, 1));
    if (!player) return this.strike(question_id ? { question: { id: question_id } } : other);
    for (const line of [...this.counting.values()]) if (line.player === player) this.strike(line.what);
    return { player, text: "was retracted" };
  }

  strike(what) {
    const key = JSON.stringify(what);
    if (this.counting.has(key)) Object.assign(this.counting.get(key), { struck: true, element: null });
    this.counting.delete(key);
  }

  draw() {
    this.changed = false;
    betweenClicks(this.element, () => this.drawLines());
  }

  drawLines() {
    const earlier = () => {
      this.shown += PAGE;
      this.drawLines();
    };
    const items = this.lines
      .slice(-this.shown)
      .map((line) => (line.element ??= this.drawLine(line)))
      .reverse();
    const more =
      this.lines.length > this.shown && h("li.pager", action("Show earlier", earlier, { kind: "small" }));
    const { scrollTop, scrollHeight } = this.element;
    fill(this.element, items, more);
    // Somebody reading further down keeps their place as new lines arrive above.
    if (scrollTop && this.drawn < this.lines.length)
      this.element.scrollTop = scrollTop + this.element.scrollHeight - scrollHeight;
    this.drawn = this.lines.length;
  }

  drawLine({ time, player, text, said, about, seconds, boxes, what, struck }) {
    const words = [player, text, said, about && `to ${about}`].filter(Boolean).join(" ");
    const retract = () =>
      this.steering.retract(
        what,
        "Retract this?",
        `${words}. It stops counting, which may reopen the search.`,
      );
    const [on, off] = [() => this.highlight(boxes), () => this.highlight()];
    return h(
      `li.${struck ? "struck" : ""}`,
      { onpointerenter: on, onfocusin: on, onpointerleave: off, onfocusout: off },
      h("time", clock(time)),
      h(
        "span.event",
        player && [h("strong", player), " "],
        text,
        said && [h("span.said", said), " ", h("span.muted", about)],
      ),
      h("span.muted", seconds !== undefined && duration(seconds)),
      what &&
        (struck
          ? h("span.badge", "Retracted")
          : action("Retract", retract, {
              kind: "quiet.small",
              key: JSON.stringify(what),
              name: `Retract: ${words}`,
            })),
    );
  }
}
