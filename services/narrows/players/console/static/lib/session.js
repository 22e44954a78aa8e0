// The token. A tab keeps its own, so that two tabs can be two people; a new tab takes the latest.
const KEY = "narrows.token";
let ended = () => {};

export function token() {
  const latest = localStorage.getItem(KEY);
  if (latest && !sessionStorage.getItem(KEY)) sessionStorage.setItem(KEY, latest);
  return sessionStorage.getItem(KEY);
}

export function begin(text) {
  const value = text.replace(/[^!-~]/g, "");
  sessionStorage.setItem(KEY, value);
  localStorage.setItem(KEY, value);
}

/** Sign out, or be signed out by an error. */
export function end(error = null) {
  sessionStorage.clear();
  localStorage.removeItem(KEY); // Even if it is another tab's, which this one must not fall back on.
  ended(error);
}

export function onEnd(listener) {
  ended = listener;
}
