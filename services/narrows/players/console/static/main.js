// Signs in, draws the menu, and gives each address to its view.
import { get } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { go, route } from "./lib/router.js";
import * as session from "./lib/session.js";
import { empty } from "./lib/widgets.js";
import { sentence } from "./lib/words.js";
import questions from "./views/analyst/page.js";
import catalogs from "./views/catalogs.js";
import players from "./views/players.js";
import search from "./views/search/page.js";
import searches from "./views/searches.js";
import start from "./views/start/page.js";
import signIn from "./views/sign-in.js";

const VIEWS = {
  searches: { title: "Searches", draw: searches, supervisor: true },
  search: { title: "Search", draw: search, supervisor: true, under: "searches" },
  new: { title: "New search", draw: start, supervisor: true, under: "searches" },
  catalogs: { title: "Catalogs", draw: catalogs, supervisor: true },
  players: { title: "Players", draw: players, supervisor: true },
  questions: { title: "My questions", draw: questions },
};

let me = null;
let refusal = null; // Why the last token was given up.

route(async (root, [name, ...path], signal) => {
  if (name === "sign-in") {
    if (location.hash.length > 1) session.begin(location.hash.slice(1));
    me = null;
    const to = new URLSearchParams(location.search).get("to") ?? "";
    return go(/^\/\w/.test(to) ? to : "/", { replace: true });
  }
  try {
    if (!session.token()) return showSignIn(root);
    me ??= await get("/me", {}, signal);
    if (!name) return go(me.role === "supervisor" ? "/searches" : "/questions", { replace: true });
    const views = viewsOf(me);
    drawBar(views, name);
    await show(root, Object.hasOwn(views, name) ? views[name] : null, { path, me, signal });
  } catch (error) {
    if (signal.aborted) return;
    if (!me) return showSignIn(root, error);
    if (error.status === 404) problem(root, "It is not here", "It was deleted, or the address is wrong.");
    else problem(root, "Something went wrong", sentence(error.message));
    if (!error.status) throw error;
  }
});

session.onEnd((error) => {
  me = null;
  refusal = error;
  go(location.pathname + location.search, { replace: true });
});

function viewsOf(me) {
  return { ...VIEWS, ...Object.fromEntries(me.sections.map((section) => [section.name, mounted(section)])) };
}

/** The view of another service's pages. */
function mounted({ name, title, listed, styled }) {
  const href = `/static/${name}/main.css`;
  const draw = async (root, context) => {
    const [module] = await Promise.all([import(`./${name}/main.js`), styled && loadStyles(href)]);
    if (!context.signal.aborted) await module.default(root, context);
  };
  return { title, draw, unlisted: !listed };
}

/** A page that is drawn before its styles arrive would move under the pointer. */
function loadStyles(href) {
  if (document.querySelector(`link[href="${href}"]`)) return;
  return new Promise((done) =>
    document.head.append(h("link", { rel: "stylesheet", href, onload: done, onerror: done })),
  );
}

const allowed = (view) => !view.supervisor || me.role === "supervisor";

async function show(root, view, context) {
  if (!view) return problem(root, "There is no such page", "Check the address, or start again.");
  if (!allowed(view)) {
    return problem(
      root,
      "This page is for supervisors",
      "Seeing what a search believes would bias your answers.",
    );
  }
  document.title = `${view.title} · narrows`;
  await view.draw(root, context);
}

function problem(root, title, text) {
  document.title = `${title} · narrows`;
  fill(root, h("div.page", empty(title, text, h("a.button", { href: "/" }, "Back to the start"), "h1")));
}

function showSignIn(root, error = refusal) {
  document.title = "Sign in · narrows";
  refusal = null;
  fill(document.getElementById("bar"));
  signIn(root, error);
}

function drawBar(views, current) {
  const here = views[current]?.under ?? current;
  const listed = Object.entries(views).filter(([, view]) => allowed(view) && !view.under && !view.unlisted);
  const link = ([name, { title }]) =>
    h("a", { href: `/${name}`, "aria-current": name === here && "page" }, title);
  fill(
    document.getElementById("bar"),
    h("a.brand", { href: "/" }, h("img", { src: "/static/logo.svg", alt: "" }), "narrows"),
    h("nav", { "aria-label": "Main" }, listed.length > 1 && listed.map(link)),
    h("span.who", me.name),
    h("button.quiet", { onclick: () => session.end() }, "Sign out"),
  );
}
