// A survey's targets as thumbnails, to accept, reject, correct or identify.
import { deliver, get } from "../../lib/api.js";
import { fill, h, live } from "../../lib/dom.js";
import { action, dialog, empty, segments } from "../../lib/widgets.js";
import { count, number } from "../../lib/words.js";
import { Frame } from "../../viewer/frame.js";
import { COLOURS, drawBoxes } from "../../viewer/marks.js";
import { toolbar } from "../../viewer/toolbar.js";
import { Viewer } from "../../viewer/viewer.js";
import { holds, keyOf } from "./targets.js";

const PAGE = 24;
const TABS = [
  ["listed", "Found"],
  ["unseen", "Accepted unseen"],
  ["doubtful", "In doubt"],
  ["rejected", "Rejected"],
];

export class Gallery {
  constructor(path, steering, signal) {
    Object.assign(this, { path, steering, signal, tab: "listed", page: 0, identifications: [] });
    this.lists = { listed: [], unseen: [], doubtful: [], rejected: [] };
    this.frames = new Map();
    this.thumbnails = new Map();
    const body = h("div");
    this.show = live(body, (data) => this.drawPage(data));
    this.counts = Object.fromEntries(TABS.map(([tab]) => [tab, h("span.muted")]));
    const labelled = TABS.map(([tab, label]) => [tab, [label, this.counts[tab]]]);
    const tabs = segments("Targets", labelled, this.tab, (tab) => this.turn(tab, 0));
    this.element = h("section.card.flush.targets", { "aria-label": "Targets" }, h("div.filters", tabs), body);
  }

  /** `version` is that of the lists. */
  update({ listed, doubtful }, version, search) {
    this.version = version;
    this.lists = {
      listed,
      unseen: listed.filter(({ marked_by, accepted }) => !marked_by && !accepted),
      doubtful,
      rejected: search.rejected.flatMap(({ tile }) => tile ?? []),
    };
    for (const [tab, { length }] of Object.entries(this.lists))
      this.counts[tab].textContent = length ? ` ${number(length)}` : "";
    return this.turn(this.tab, this.page);
  }

  identify(identifications) {
    this.identifications = identifications;
    this.draw();
  }

  get shown() {
    return this.lists[this.tab].slice(this.page * PAGE, (this.page + 1) * PAGE);
  }

  /** Probabilities move with every answer, so they are fetched only for the targets on screen. */
  async turn(tab, page) {
    const last = Math.ceil(this.lists[tab].length / PAGE) - 1;
    Object.assign(this, { tab, page: Math.max(0, Math.min(page, last)) });
    this.draw();
    const { shown, version } = this;
    if (tab === "rejected" || !shown.length) return;
    const tiles = shown.map(({ image, box }) => ({ image, box }));
    const percents = await deliver(`${this.path}/percents`, { version, tiles }, this.signal).catch(() => []);
    for (const [at, target] of shown.entries()) target.percent = percents[at] ?? target.percent;
    this.draw();
  }

  draw() {
    const targets = this.shown.map((target) => {
      const identity = this.identifications.find(
        ({ image, place }) => target.image.endsWith(image) && holds(target.box, place),
      );
      return { ...target, identity };
    });
    this.show({ tab: this.tab, page: this.page, total: this.lists[this.tab].length, targets });
  }

  drawPage({ tab, page, total, targets }) {
    this.thumbnails = new Map(
      targets.map((target) => [keyOf(target), this.thumbnails.get(keyOf(target)) ?? this.thumbnail(target)]),
    );
    if (!total) return empty("None so far", "Targets appear here as analysts answer.");
    const button = (label, to, enabled) =>
      h("button", { disabled: !enabled, onclick: () => this.turn(tab, to), "data-key": label }, label);
    const last = page * PAGE + targets.length;
    return [
      h(
        "div.gallery",
        targets.map((target) => this.drawTarget(target, tab)),
      ),
      h(
        "div.pager",
        h(
          "span.muted",
          total > PAGE
            ? `${number(page * PAGE + 1)} to ${number(last)} of ${number(total)}`
            : count(total, "target"),
        ),
        total > PAGE && [button("Previous", page - 1, page > 0), button("Next", page + 1, last < total)],
      ),
    ];
  }

  /** These act at once, since there are many to go through and each can be taken back. */
  drawTarget(target, tab) {
    const { image, box, percent, marked_by, accepted, identity } = target;
    const [tile, key] = [{ image, box }, keyOf(target)];
    const button = (label, verb, body) =>
      action(label, () => this.steering.sendOnce(verb, body), {
        kind: "small",
        key: label + key,
        name: `${label}: ${image}`,
      });
    const opener = {
      type: "button",
      onclick: () => this.open(target),
      "aria-label": `Open: ${image}`,
      "data-key": key,
    };
    const marked = marked_by ? `marked by ${marked_by}` : tab === "doubtful" ? "passed over" : "unseen";
    return h(
      "figure",
      h("button.thumbnail", opener, this.thumbnails.get(key)),
      h(
        "div.row",
        tab === "rejected"
          ? button("Take back", "retract", { rejection: { target: { tile } } })
          : [
              accepted ? h("span.badge.good", "Accepted") : button("Accept", "accept", { accepted: tile }),
              button("Reject", "reject", { target: { tile } }),
            ],
      ),
      h(
        "figcaption",
        h("span", { title: image }, image),
        tab !== "rejected" && h("span", accepted ? "By a supervisor" : `${percent}, ${marked}`),
        identity && h("a", { href: `/search/${identity.search_id}` }, identity.result || "Identification"),
      ),
    );
  }

  frame(key) {
    if (!this.frames.has(key)) {
      const loading = get(`${this.path}/images`, { key }, this.signal);
      this.frames.set(
        key,
        loading.then(({ images: [{ scene }] }) => new Frame(scene, scene.image)),
      );
    }
    return this.frames.get(key);
  }

  thumbnail({ image, box }) {
    const element = h("span.picture");
    const draw = async () => {
      const viewer = closeUp(await this.frame(image), () => box, {
        label: image,
        still: true,
        cropped: true,
      });
      fill(element, viewer.element);
      await viewer.ready;
    };
    draw().catch(() => fill(element, h("small", "The image cannot be shown.")));
    return element;
  }

  /** A target at full size, where a drag draws its right box. */
  async open({ image, box }) {
    let drawn = box;
    const frame = await this.frame(image);
    const onbox = (rectangle) => (drawn = frame.box(rectangle));
    const viewer = closeUp(frame, () => drawn, { label: image, onbox }, 0.3);
    viewer.boxing = true;
    const submit = (_, signal) =>
      this.steering.send(
        "accept",
        { accepted: { image, box: drawn, replaces: drawn === box ? null : box } },
        signal,
      );
    const identify = action("Identify this", () => this.steering.identify({ image, box }), { kind: "small" });
    const body = [
      h("p.muted", "To correct the box, drag out a new one."),
      h(
        "div.card.flush.map.inspected",
        h("div.view", viewer.element),
        toolbar(() => [viewer], frame.image, frame.image && identify),
      ),
    ];
    await dialog(image, body, { submit, label: "Accept this box" });
  }
}

function closeUp(frame, box, options, margin = 0.2) {
  const marks = (context, viewer) => drawBoxes(context, viewer, [frame.rectangle(box())], COLOURS.region);
  const viewer = new Viewer(frame, { ...options, marks });
  viewer.show(frame.rectangle(box()), { margin });
  return viewer;
}
