// What somebody without a valid token sees.
import { fill, h } from "../lib/dom.js";
import { go } from "../lib/router.js";
import * as session from "../lib/session.js";
import { field, form, notice } from "../lib/widgets.js";
import { sentence } from "../lib/words.js";

export default function signIn(root, error) {
  const submit = ({ link }) => {
    session.begin(link.value.split("#").at(-1));
    go(location.pathname + location.search, { replace: true });
  };
  const reason =
    error?.status === 401 ? "That link has expired or was revoked. Ask for a new one." : error?.message;
  const input = h("input", { name: "link", type: "password", required: true, autocomplete: "off" });
  fill(
    root,
    h(
      "div.card.sign-in",
      h("img", { src: "/static/logo.svg", alt: "" }),
      h("h1", "Sign in to narrows"),
      h("p.muted", "Open the link that your supervisor sent you, or paste it here."),
      reason && notice(sentence(reason), "error"),
      form(submit, field("Link or token", input), h("button.primary.wide", "Sign in")),
      h(
        "small",
        "If you run the server, make a token with ",
        h("code", "narrows token create NAME --role supervisor"),
      ),
    ),
  );
  input.focus();
}
