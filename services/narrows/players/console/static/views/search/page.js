// One search, live. Each change in its log has everything else read again.
import { download, get, searchPath, sleep } from "../../lib/api.js";
import { fill, h, live } from "../../lib/dom.js";
import { action, busy, card, outcomeBadge } from "../../lib/widgets.js";
import { labelBadges } from "../searches.js";
import { chart } from "./chart.js";
import { Log } from "./log.js";
import { HeatMap } from "./map.js";
import { Ranking } from "./ranking.js";
import { drawHindrance, drawRoster } from "./roster.js";
import { deleteSearch, Steering } from "./steering.js";
import { drawVerdict } from "./verdict.js";

const LEAST_PAUSE = 250;
const PRESENCE_SECONDS = 4;

export default async function (root, { path: [id = "-"], me, signal }) {
  const path = searchPath(id);
  fill(root, busy("Loading…"));
  let state = await get(path, {}, signal);
  const { settings } = state.search.summary;
  const { scene } = settings.space;
  document.title = `${settings.description || id} · narrows`;

  const steering = new Steering(id, me, () => state);
  const belief = scene ? new HeatMap(path, scene, steering, signal) : new Ranking(path, settings, signal);
  const log = new Log(scene, steering, (boxes) => belief.highlight?.(boxes));
  const [badge, verdict, uncertainty, roster] = [h("span"), h("div.stack"), h("div"), h("ul.roster")];
  const [hindrance, priority] = [h("div.stack.slot"), h("span")];
  const show = {
    badge: live(badge, outcomeBadge),
    priority: live(priority, (value) =>
      action(`Priority ${value}`, () => steering.setPriority(), { key: "priority" }),
    ),
    verdict: live(verdict, (data) => drawVerdict(data, settings, steering)),
    hindrance: live(hindrance, (data) => drawHindrance(data, steering)),
    uncertainty: live(uncertainty, chart),
    roster: live(roster, (data) => drawRoster(data, id, steering)),
  };
  const add = action("Add analysts", () => steering.addAnalysts(), { kind: "small" });
  fill(
    root,
    h(
      "div.page.broad",
      heading(id, settings, state.labels, badge, priority),
      h(
        "div.search",
        h("div.stack", belief.element, h("section.card.flush.events", h("h2", "Log"), log.element)),
        h(
          "div.stack.side",
          h("section.card.verdict", { "aria-label": "Result" }, verdict, hindrance),
          card("Uncertainty", uncertainty),
          h("section.card.flush.players", h("div.heading", h("h2", "Players"), add), roster),
        ),
      ),
    ),
  );

  let progress;
  for (let first = true; ; first = false) {
    const news = await get(
      `${path}/log`,
      { after: log.revision, wait: first ? 0 : PRESENCE_SECONDS },
      signal,
    ).catch((error) => {
      if (error.status !== 409) throw error;
      location.reload(); // A failover lost entries that are on screen.
      throw error;
    });
    log.add(news.entries);
    if (news.more) continue;
    const started = performance.now();
    if (log.changed) {
      log.draw();
      [state, progress] = await Promise.all([get(path, {}, signal), get(`${path}/progress`, {}, signal)]);
      await belief.update(state, log);
    }
    const { summary, players, retracted_players, pending } = state.search;
    show.badge(summary.status);
    show.priority(summary.settings.priority);
    const { identifications, abandoned, people } = news;
    show.verdict({ status: summary.status, summary: state.summary, identifications, abandoned });
    show.hindrance({ search: state.search, people });
    // Evidence may have come since the last answer, so the last point is the present.
    show.uncertainty([log.startingBits, ...progress.entropy_bits].with(-1, state.entropy_bits));
    const asked = pending.map(({ player }) => player);
    show.roster({
      names: players.map(({ name }) => name),
      retracted_players,
      asked,
      present: people.present,
      contributions: progress.contributions,
    });
    // The costlier a search is to read, the less often it is, so that watching never crowds out playing.
    await sleep(Math.max(LEAST_PAUSE, performance.now() - started), signal);
    while (document.hidden) await sleep(LEAST_PAUSE, signal);
  }
}

function heading(id, { description, parent, space }, labels, badge, priority) {
  const details = [
    badge,
    description && h("code", id),
    space.catalog?.name && h("span", `Catalog ${space.catalog.name}`),
    parent && h("a", { href: `/search/${encodeURIComponent(parent)}` }, "Where it was found"),
    labelBadges(labels),
  ];
  return h(
    "div.heading",
    h("div", h("h1.clamped", description || id), h("div.details", details)),
    h(
      "div.row",
      priority,
      action("Download the report", () => download(`${searchPath(id)}/report`, `${id}.html`)),
      action("Delete", () => deleteSearch(id), { kind: "quiet" }),
    ),
  );
}
