// Signs in, draws the menu, and gives each address to its view.
import { get } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { go, route } from "./lib/router.js";
import * as session from "./lib/session.js";
import "./lib/slips.js";
import { empty, toast } from "./lib/widgets.js";
import { sentence } from "./lib/words.js";
import questions from "./views/analyst/page.js";
import catalogs from "./views/catalogs/list.js";
import players from "./views/players.js";
import search from "./views/search/page.js";
import searches from "./views/searches.js";
import start from "./views/start/page.js";
import { drawSignIn, openLink } from "./views/sign-in.js";

const VIEWS = {
  searches: { title: "Searches", draw: searches, supervisor: true },
  search: { title: "Search", draw: search, supervisor: true, under: "searches" },
  new: { title: "New search", draw: start, supervisor: true, under: "searches" },
  catalogs: { title: "Catalogs", draw: catalogs, supervisor: true },
  players: { title: "Players", draw: players, supervisor: true },
  questions: { title: "My questions", draw: questions },
};

let me = null;
let refusal = null; // Why they are not signed in.

route(async (root, [name, ...path], signal) => {
  try {
    if (name === "sign-in") return await followLink(signal);
    if (!session.token()) return showSignIn(root, signal);
    me ??= await get("/me", {}, signal);
    const home = me.role === "supervisor" ? "/searches" : session.home() || "/questions";
    if (!name) return go(home, { replace: true });
    const views = viewsOf(me);
    drawBar(views, name);
    await show(root, Object.hasOwn(views, name) ? views[name] : null, { path, me, signal });
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 404) problem(root, "It is not here", "It was deleted, or the address is wrong.");
    else if (me?.role === "supervisor") problem(root, "Something went wrong", sentence(error.message));
    else problem(root, "Something went wrong", "Try again. If it keeps happening, tell your supervisor.");
    if (!error.status) throw error;
  }
});

session.onEnd((error) => {
  me = null;
  refusal = error && "Your link has expired or was revoked. Ask your supervisor for a new one.";
  go(location.pathname + location.search, { replace: true });
});

async function followLink(signal) {
  let page = "";
  try {
    if (location.hash.length > 1) page = await openLink(location.href, signal);
    me = null;
  } catch (error) {
    signal.throwIfAborted();
    if (session.token()) toast(`${sentence(error.message)} You are still signed in as before.`, "error");
    else refusal = sentence(error.message);
  }
  go(page || "/", { replace: true });
}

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

function showSignIn(root, signal) {
  document.title = "Sign in · narrows";
  fill(document.getElementById("bar"));
  drawSignIn(root, refusal, signal);
  me = refusal = null;
}

function drawBar(views, current) {
  const here = views[current]?.under ?? current;
  // Somebody who was invited to another service's pages is no analyst.
  const offered = (view) => allowed(view) && !view.under && !view.unlisted;
  const listed = Object.entries(views).filter(
    ([name, view]) => offered(view) && !(name === "questions" && session.home()),
  );
  const link = ([name, { title }]) =>
    h("a", { href: `/${name}`, "aria-current": name === here && "page" }, title);
  fill(
    document.getElementById("bar"),
    h("a.brand", { href: "/" }, h("img", { src: "/static/logo.svg", alt: "" }), "narrows"),
    h("nav", { "aria-label": "Main" }, listed.length > 1 && listed.map(link)),
    h("span.who", me.name),
    h("button.quiet", { onclick: () => session.signOut() }, "Sign out"),
  );
}
