// Signing in with a link or a token, and what somebody without one sees.
import { ApiError, whoHas } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { go } from "../lib/router.js";
import * as session from "../lib/session.js";
import { field, form, notice } from "../lib/widgets.js";

const UNKNOWN =
  "That link is not recognised. Check that all of it was copied, or ask your supervisor for a new one.";

/** Sign in, and return the page that the link leads to. A bad link leaves the present sign-in as it was. */
export async function openLink(link, signal) {
  const [, query, fragment] = /^(?:[^?#]*(\?[^#]*)?#)?(.*)$/s.exec(link);
  const token = fragment.replace(/[^!-~]/g, "");
  const to = new URLSearchParams(query).get("to") ?? "";
  const page = /^\/\w/.test(to) ? to : "";
  const { role } = await whoHas(token, signal).catch((error) => {
    throw [401, 403].includes(error.status) ? new ApiError(error.status, UNKNOWN) : error;
  });
  session.begin(token, role === "supervisor" ? "" : page);
  return page;
}

export function drawSignIn(root, reason, signal) {
  const submit = async ({ link }) => {
    const page = await openLink(link.value, signal);
    go(page || location.pathname + location.search, { replace: true });
  };
  const input = h("input", { name: "link", type: "password", required: true, autocomplete: "off" });
  const panel = form(submit, field("Link or token", input), h("button.primary.wide", "Sign in"));
  fill(panel.querySelector(".slot"), reason && notice(reason, "error"));
  fill(
    root,
    h(
      "div.card.sign-in",
      h("img", { src: "/static/logo.svg", alt: "" }),
      h("h1", "Sign in to narrows"),
      h("p.muted", "Open the link that your supervisor sent you, or paste it here."),
      panel,
      h(
        "details",
        h("summary", "I run this server"),
        h("small", "Make a token with ", h("code", "narrows token create NAME --role supervisor")),
      ),
    ),
  );
  input.focus();
}
