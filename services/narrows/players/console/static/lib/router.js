// Moving between views without loading the page again.
let draw;
let leaving = new AbortController();

/** `view(root, path segments, signal)` draws each address into a new <main>. */
export function route(view) {
  draw = view;
  addEventListener("popstate", show);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='/']");
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || link.target)) {
      event.preventDefault();
      go(link.getAttribute("href"));
    }
  });
  queueMicrotask(show);
}

export function go(path, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", path);
  show();
}

function show() {
  leaving.abort();
  leaving = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  const root = document.createElement("main");
  root.tabIndex = -1;
  document.querySelector("main").replaceWith(root);
  root.focus();
  draw(root, location.pathname.split("/").filter(Boolean), leaving.signal);
}
