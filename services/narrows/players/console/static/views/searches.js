// The list of searches, a page at a time. Its filters and its page live in the address.
import { get, sleep } from "../lib/api.js";
import { fill, h, live } from "../lib/dom.js";
import { action, busy, empty, notice, outcomeBadge, segments, table } from "../lib/widgets.js";
import { ago, count, number, pairs, pairText, sentence } from "../lib/words.js";
import { deleteSearch } from "./search/steering.js";

const REFRESH = 4000;
const TYPING = 250;
const OUTCOMES = [
  ["", "All"],
  ["open", "Open"],
  ["finished", "Finished"],
  ["found", "Found"],
  ["absent", "Absent"],
  ["budget", "Out of budget"],
  ["exhausted", "Exhausted"],
];
const HEADERS = ["Search", "Outcome", "Result", "#Answers", "#Updated"];

export default function (root, { signal }) {
  const address = new URLSearchParams(location.search);
  let pages = address.getAll("page"); // The token of each page after the first, up to the one on screen.
  address.delete("page");
  const filters = Object.fromEntries(address);
  let loading = new AbortController();

  const results = h("div.card.flush", busy("Loading…"));
  const show = live(results, (page) => {
    if (page.error) return notice(page.error, "error");
    const { searches, next } = page;
    return [
      searches.length ? table(HEADERS, searches.map(cells)) : nothing(next),
      (searches.length > 0 || next || pages.length > 0) && pager(page),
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
  fill(
    root,
    h(
      "div.page",
      h("div.heading", h("h1", "Searches"), h("a.button.primary", { href: "/new" }, "New search")),
      h(
        "div.filters",
        segments("Outcome", OUTCOMES, filters.outcome ?? "", (value) => filter("outcome", value, 0)),
        text("text", "Description or id", "Description or id"),
        text("labels", "Labels", "Labels: site=harbour"),
        text("player", "Player", "Player"),
      ),
      results,
    ),
  );
  load(0);

  function filter(name, value, delay) {
    if (value) filters[name] = value;
    else delete filters[name];
    pages = [];
    load(delay);
  }

  async function load(delay) {
    const query = String(
      new URLSearchParams([...Object.entries(filters), ...pages.map((token) => ["page", token])]),
    );
    history.replaceState(null, "", query ? `/searches?${query}` : "/searches");
    loading.abort();
    loading = new AbortController();
    const mine = AbortSignal.any([signal, loading.signal]);
    try {
      for (await sleep(delay, mine); ; await sleep(REFRESH, mine)) {
        if (document.hidden && results.querySelector("table")) continue;
        const { labels = "", ...others } = filters;
        const wanted = Object.entries(pairs("labels", labels)).map(([name, value]) => [
          `label.${name}`,
          value,
        ]);
        const page = await get(
          "/searches",
          { ...others, ...Object.fromEntries(wanted), page_token: pages.at(-1) ?? "" },
          mine,
        );
        const searches = page.searches.map((search) => ({ ...search, updated: ago(search.update_time) }));
        show({ ...page, searches, query });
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

  function pager({ next, total, more }) {
    const button = (label, enabled, turned) => {
      const onclick = () => {
        pages = turned;
        load(0);
        scrollTo(0, 0);
      };
      return h("button", { disabled: !enabled, onclick, "data-key": label }, label);
    };
    const paged = Boolean(next) || pages.length > 0;
    const all = `${more ? "At least " : ""}${count(total, "search", "searches")}`;
    return h(
      "div.pager",
      h("span.muted", paged ? `${all}, page ${pages.length + 1}` : all),
      paged && [
        button("Newer", pages.length > 0, pages.slice(0, -1)),
        button("Older", next, [...pages, next]),
      ],
    );
  }
}

function cells({ search_id, description, unreadable, space, labels, status, result, percent, updated }) {
  if (unreadable) {
    const discard = action("Delete", () => deleteSearch(search_id), {
      kind: "small",
      name: `Delete ${search_id}`,
    });
    return [
      [h("strong", search_id), h("div.details", sentence(unreadable))],
      h("span.badge.warning", "Unreadable"),
      discard,
      null,
      null,
    ];
  }
  const title = h(
    "a.title",
    { href: `/search/${search_id}`, "data-key": search_id },
    description || search_id,
  );
  return [
    [title, h("div.details", h("span", space), description && h("code", search_id), labelBadges(labels))],
    outcomeBadge(status),
    result && [result, percent && h("span.muted", ` ${percent}`)],
    number(status.answers),
    h("span.muted", updated),
  ];
}

export function labelBadges(labels) {
  return Object.entries(labels)
    .sort()
    .map(([name, value]) => {
      const href = `/searches?${new URLSearchParams({ labels: pairText(name, value) })}`;
      return h("a.badge", { href }, `${name}=${value}`);
    });
}
