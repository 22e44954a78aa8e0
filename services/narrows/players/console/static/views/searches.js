// The list of searches, a page at a time. Its filters live in the address, so that it can be shared.
import { get, sleep } from "../lib/api.js";
import { fill, h, live } from "../lib/dom.js";
import { busy, empty, notice, outcomeBadge, table } from "../lib/widgets.js";
import { ago, number, OUTCOMES, pairs, percent, place, sentence } from "../lib/words.js";

const REFRESH = 4000;
const TYPING = 250;

export default function (root, { signal }) {
  const filters = Object.fromEntries(new URLSearchParams(location.search));
  let pageTokens = [""]; // Of every page up to the one on screen.
  let loading = new AbortController();

  const results = h("div.card.flush", busy("Loading…"));
  const show = live(results, ({ rows, next, error }) => {
    if (error) return notice(error, "error");
    return [
      rows.length ? table(HEADERS, rows.map(cells)) : nothing(next),
      (next || pageTokens.length > 1) && pager(next),
    ];
  });

  const text = (name, label, placeholder) => {
    const oninput = ({ target }) => filter(name, target.value.trim(), TYPING);
    return h("input", {
      type: "search",
      name,
      "aria-label": label,
      placeholder,
      value: filters[name],
      oninput,
    });
  };
  const choice = ([value, label]) => {
    const checked = (filters.outcome ?? "") === value;
    const onchange = () => filter("outcome", value, 0);
    return h("label", h("input", { type: "radio", name: "outcome", checked, onchange }), h("span", label));
  };
  const outcomes = Object.entries(OUTCOMES).map(([name, label]) => [
    name.slice(8).toLowerCase().replace("unspecified", "open"),
    label,
  ]);
  fill(
    root,
    h(
      "div.page",
      h("div.heading", h("h1", "Searches"), h("a.button.primary", { href: "/new" }, "New search")),
      h(
        "div.filters",
        h(
          "div.segments",
          { role: "radiogroup", "aria-label": "Outcome" },
          [["", "All"], ...outcomes].map(choice),
        ),
        text("labels", "Labels", "Labels: site=harbour"),
        text("player", "Player", "Player"),
        text("id", "Id", "Id"),
      ),
      results,
    ),
  );
  load(0);

  function filter(name, value, delay) {
    if (value) filters[name] = value;
    else delete filters[name];
    const query = String(new URLSearchParams(filters));
    history.replaceState(null, "", query ? `/searches?${query}` : "/searches");
    pageTokens = [""];
    load(delay);
  }

  async function load(delay) {
    loading.abort();
    loading = new AbortController();
    const mine = AbortSignal.any([signal, loading.signal]);
    try {
      for (await sleep(delay, mine); ; await sleep(REFRESH, mine)) {
        if (document.hidden && results.querySelector("table")) continue;
        const labels = Object.entries(pairs("labels", filters.labels ?? ""));
        const query = [
          ...["outcome", "player", "id"].filter((name) => filters[name]).map((name) => [name, filters[name]]),
          ...labels.map(([name, value]) => [`label.${name}`, value]),
          ["page_token", pageTokens.at(-1)],
        ];
        const { searches, next_page_token } = await get("/searches", query, mine);
        const rows = searches.map((search) => ({ ...search, updated: ago(search.update_time) }));
        show({ rows, next: next_page_token, page: pageTokens.length, filters });
      }
    } catch (error) {
      if (!mine.aborted) show({ error: sentence(error.message) });
    }
  }

  function nothing(next) {
    if (next) return empty("None among these", "There are older searches that may match.");
    if (Object.keys(filters).length) {
      return empty(
        "No search matches",
        "Try fewer filters.",
        h("a.button", { href: "/searches" }, "Clear the filters"),
      );
    }
    const start = h("a.button.primary", { href: "/new" }, "Start a search");
    return empty("No searches yet", "Find something in an image, or identify it from a catalog.", start);
  }

  function pager(next) {
    const button = (label, enabled, turned) => {
      const onclick = () => {
        pageTokens = turned;
        load(0);
        scrollTo(0, 0);
      };
      return h("button", { disabled: !enabled, onclick, "data-key": label }, label);
    };
    return h(
      "div.pager",
      h("span.muted", `Page ${pageTokens.length}`),
      button("Newer", pageTokens.length > 1, pageTokens.slice(0, -1)),
      button("Older", next, [...pageTokens, next]),
    );
  }
}

const HEADERS = ["Search", "Outcome", "Result", "#Answers", "#Updated"];

function cells({ search_id, settings, status, updated }) {
  const { scene, catalog } = settings.space;
  const title = h(
    "a.title",
    { href: `/search/${search_id}`, "data-key": search_id },
    settings.description || search_id,
  );
  const kind = scene ? "Scene" : `Catalog ${catalog.name}`;
  const { target, probability } = status.result ?? {};
  const named = target && status.outcome !== "OUTCOME_ABSENT";
  return [
    [
      title,
      h(
        "div.details",
        h("span", kind),
        settings.description && h("code", search_id),
        labelBadges(settings.labels),
      ),
    ],
    outcomeBadge(status),
    named && [place(target, scene), !status.confirmed && h("span.muted", ` ${percent(probability)}`)],
    number(status.answers),
    h("span.muted", updated),
  ];
}

export function labelBadges(labels) {
  return Object.entries(labels)
    .filter(([name]) => name !== "located") // It only ties a search to its parent.
    .sort()
    .map(([name, value]) => {
      const href = `/searches?${new URLSearchParams({ labels: `${name}=${value}` })}`;
      return h("a.badge", { href }, `${name}=${value}`);
    });
}
