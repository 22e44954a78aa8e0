// One search, live. Each change in its log has everything else read again.
import { download, get, searchPath, sleep } from "../../lib/api.js";
import { fill, h, live } from "../../lib/dom.js";
import { action, busy, outcomeBadge } from "../../lib/widgets.js";
import { labelBadges } from "../searches.js";
import { SurveyPart } from "../survey/part.js";
import { Log } from "./log.js";
import { SingleTargetPart } from "./part.js";
import { drawHindrance, drawRoster } from "./roster.js";
import { deleteSearch, exportSearch, Steering } from "./steering.js";

const LEAST_PAUSE = 250;
const PRESENCE_SECONDS = 4;

export default async function (root, { path: [id = "-"], me, signal }) {
  const path = searchPath(id);
  fill(root, busy("Loading…"));
  let state = await get(path, {}, signal);
  const { settings } = state.search.summary;
  const { scene, survey } = settings.space;
  const title = settings.description || (survey?.seeking ? `Every ${survey.seeking}` : id);
  document.title = `${title} · narrows`;

  const steering = new Steering(id, me, () => state);
  const part = new (survey ? SurveyPart : SingleTargetPart)(path, settings, steering, signal);
  part.receive?.(state.targets);
  const log = new Log(scene, steering, (boxes) => part.highlight?.(boxes));
  const [badge, priority, hindrance, roster] = [h("span"), h("span"), h("div.stack.slot"), h("ul.roster")];
  const show = {
    badge: live(badge, outcomeBadge),
    priority: live(priority, (value) =>
      action(`Priority ${value}`, () => steering.setPriority(), { key: "priority" }),
    ),
    hindrance: live(hindrance, (data) => drawHindrance(data, steering)),
    roster: live(roster, (data) => drawRoster(data, id, steering)),
  };
  const add = action("Add analysts", () => steering.addAnalysts(), { kind: "small" });
  fill(
    root,
    h(
      "div.page.broad",
      heading(id, title, settings, state.labels, badge, [part.actions, priority]),
      h(
        "div.search",
        h("div.stack", part.main, h("section.card.flush.events", h("h2", "Log"), log.element)),
        h(
          "div.stack.side",
          h("section.card.verdict", { "aria-label": "Result" }, part.verdict, hindrance),
          part.side,
          h("section.card.flush.players", h("div.heading", h("h2", "Players"), add), roster),
        ),
      ),
    ),
  );

  let contributions;
  for (let first = true; ; first = false) {
    const query = { after: log.revision, wait: first ? 0 : PRESENCE_SECONDS };
    const news = await get(`${path}/log`, query, signal).catch((error) => {
      if (error.status === 409) location.reload(); // A failover lost entries that are on screen.
      throw error;
    });
    log.add(news.entries);
    if (news.more) continue;
    const started = performance.now();
    const { changed } = log;
    if (changed) {
      log.draw();
      state = await get(path, { since: state.targets.version }, signal);
      part.receive?.(state.targets);
    }
    const { summary, players, retracted_players, pending } = state.search;
    show.badge(summary.status);
    show.priority(summary.settings.priority);
    show.hindrance({ search: state.search, people: news.people });
    part.show(state, news);
    if (changed) contributions = await part.update(state, log);
    show.roster({
      names: players.map(({ name }) => name),
      retracted_players,
      asked: pending.map(({ player }) => player),
      present: news.people.present,
      contributions,
    });
    // The costlier a search is to read, the less often it is, so that watching never crowds out playing.
    await sleep(Math.max(LEAST_PAUSE, performance.now() - started), signal);
    while (document.hidden) await sleep(LEAST_PAUSE, signal);
  }
}

function heading(id, title, { parent, space }, labels, badge, actions) {
  const details = [
    badge,
    title !== id && h("code", id),
    space.catalog?.name && h("span", `Catalog ${space.catalog.name}`),
    parent &&
      h(
        "a",
        { href: `/search/${encodeURIComponent(parent)}` },
        space.catalog ? "Where it was found" : "Where it began",
      ),
    labelBadges(labels),
  ];
  return h(
    "div.heading",
    h("div", h("h1.clamped", title), h("div.details", details)),
    h(
      "div.row",
      actions,
      action("Export", () => exportSearch(id, space)),
      action("Download the report", () => download(`${searchPath(id)}/report`, `${id}.html`)),
      action("Delete", () => deleteSearch(id), { kind: "quiet" }),
    ),
  );
}
