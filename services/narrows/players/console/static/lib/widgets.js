// The small parts that views are made of.
import { fill, h } from "./dom.js";
import { OUTCOMES, sentence } from "./words.js";

export function toast(text, tone = "") {
  const element = h(`div.toast.${tone}`, text);
  const messages = document.getElementById("messages");
  messages.querySelector(".toast:not([id])")?.remove();
  messages.append(element);
  setTimeout(() => element.remove(), tone ? 8000 : 3000);
}

export const empty = (title, text, action, heading = "h2") =>
  h("div.empty", h("div.glyph"), h(heading, title), h("p", text), action);

export const notice = (text, tone = "") => h(`p.notice.${tone}`, { role: tone === "error" && "alert" }, text);

export const busy = (text) => h("p.busy", { role: "status" }, text);

export const card = (title, ...children) => h("section.card", h("h2", title), children);

/** A header that starts with "#" is over numbers, and one with "~" is only for screen readers. */
export function table(headers, rows) {
  const kind = (column) => ({ "#": "figure", "~": "actions" })[headers[column][0]] ?? "";
  const header = (text, column) =>
    h(
      `th.${kind(column)}`,
      { scope: "col" },
      text[0] === "~" ? h("span.unseen", text.slice(1)) : text.replace(/^#/, ""),
    );
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell, column) => h(`td.${kind(column)}`, cell)),
    );
  return h("table", h("thead", h("tr", headers.map(header))), h("tbody", rows.map(row)));
}

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export const check = (label, attributes) =>
  h("label.check", h("input", { type: "checkbox", ...attributes }), label);

export const meter = (share) => h("span.meter", h("span", { style: { width: `${100 * share}%` } }));

export function outcomeBadge({ outcome, confirmed }) {
  const tone =
    { OUTCOME_UNSPECIFIED: "live", OUTCOME_FOUND: "good", OUTCOME_ABSENT: "" }[outcome] ?? "warning";
  return h(`span.badge.${tone}`, confirmed ? `${OUTCOMES[outcome]}, confirmed` : OUTCOMES[outcome]);
}

/** A button that is held down while its work runs, and reports what goes wrong. */
export function action(label, work, { kind = "", key = label, name } = {}) {
  const onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      if (error.name !== "AbortError") toast(sentence(error.message), "error"); // Else they left the page.
    }
    button.ariaDisabled = null;
  };
  const button = h(`button.${kind}`, { type: "button", "data-key": key, "aria-label": name, onclick }, label);
  return button;
}

/** A form whose errors show just above its buttons. `submit` is given its fields. */
export function form(submit, fields, ...buttons) {
  const trouble = h("div.slot");
  const onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(trouble);
    try {
      await submit(element.elements);
    } catch (error) {
      fill(trouble, notice(sentence(error.message), "error")).scrollIntoView({ block: "nearest" });
    }
    element.ariaBusy = null;
  };
  const element = h("form.stack", { onsubmit }, fields, trouble, h("div.row.end", buttons));
  return element;
}

/** A modal dialog. With no `submit`, it only informs. Resolves when it closes. */
export function dialog(title, body, { submit, label = "Done", kind = "primary" } = {}) {
  const finish = async (fields) => {
    await submit?.(fields);
    element.close();
  };
  const cancel = submit && h("button", { type: "button", onclick: () => element.close() }, "Cancel");
  const content = form(finish, [h("h2", title), body], cancel, h(`button.${kind}`, label));
  const element = h("dialog", { "aria-label": title }, content);
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.remove())));
}

/** A file input that also takes dropped files, and tells `onfiles` of each choice. */
export function filePicker(label, hint, onfiles, attributes = {}) {
  const chosen = h("small", hint);
  const clear = h(
    "button.quiet.small",
    { type: "button", hidden: true, "aria-label": `Clear ${label}` },
    "Clear",
  );
  const input = h("input", { type: "file", "aria-label": label, ...attributes });
  const changed = () => {
    const files = [...input.files];
    chosen.textContent = files.map((file) => file.name).join(", ") || hint;
    clear.hidden = !files.length;
    onfiles(files);
  };
  input.addEventListener("change", changed);
  clear.addEventListener("click", () => {
    input.value = "";
    input.focus();
    changed();
  });
  return h("div.picker", input, h("div", h("strong", label), chosen), clear);
}
