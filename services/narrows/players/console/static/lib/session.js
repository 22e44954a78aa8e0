// Who is signed in. A tab keeps its own sign-in, so that two tabs can be two people; a new tab takes the latest.
const [TOKEN, HOME, SIGN_OUT] = ["narrows.token", "narrows.home", "narrows.sign-out"];
let ended = () => {};

export function token() {
  // Each sign-out leaves a new stamp, which a tab that was asleep at the time also finds.
  if (sessionStorage.getItem(SIGN_OUT) !== localStorage.getItem(SIGN_OUT)) sessionStorage.clear();
  if (!sessionStorage.getItem(TOKEN)) adoptLatest();
  return sessionStorage.getItem(TOKEN);
}

/** The page that their link led to, if it named one. */
export const home = () => sessionStorage.getItem(HOME);

export function begin(token, home) {
  localStorage.setItem(TOKEN, token);
  localStorage.setItem(HOME, home);
  adoptLatest();
}

function adoptLatest() {
  for (const key of [TOKEN, HOME, SIGN_OUT]) {
    const value = localStorage.getItem(key);
    if (value !== null) sessionStorage.setItem(key, value);
  }
}

/** The server no longer takes this tab's token. */
export function end(error) {
  sessionStorage.clear();
  localStorage.removeItem(TOKEN); // Even if it is another tab's, which this one must not fall back on.
  ended(error);
}

/** Sign out in every tab of this browser. */
export function signOut() {
  localStorage.removeItem(TOKEN);
  localStorage.setItem(SIGN_OUT, String(Date.now()));
  end(null);
}

addEventListener("storage", ({ key }) => key === SIGN_OUT && ended(null));

export function onEnd(listener) {
  ended = listener;
}
