// The small parts that views are made of.
import { fill, h } from "./dom.js";
import { count, OUTCOMES, sentence } from "./words.js";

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
  // On a phone each row is stacked, and its figures show their own headers.
  const label = (column) => headers[column][0] === "#" && headers[column].slice(1);
  const header = (text, column) =>
    h(
      `th.${kind(column)}`,
      { scope: "col" },
      text[0] === "~" ? h("span.unseen", text.slice(1)) : text.replace(/^#/, ""),
    );
  const row = (cells) =>
    h(
      "tr",
      cells.map((cell, column) => h(`td.${kind(column)}`, { "data-label": label(column) }, cell)),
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
      if (error.name !== "AbortError") {
        fill(trouble, notice(sentence(error.message), "error")).scrollIntoView({ block: "nearest" });
      }
    }
    element.ariaBusy = null;
  };
  const oninput = () => fill(trouble); // The error was about the fields as they were.
  const element = h("form.stack", { onsubmit, oninput }, fields, trouble, h("div.row.end", buttons));
  // A browser cannot point out an invalid field that is folded away.
  element.addEventListener(
    "invalid",
    ({ target }) => target.closest("details")?.setAttribute("open", ""),
    true,
  );
  return element;
}

/**
 * A modal dialog, which resolves when it closes. With no `submit`, it only informs.
 * `submit(fields, signal)` must stop when the signal aborts, which it does if the dialog is cancelled.
 */
export function dialog(title, body, { submit, label = "Done", kind = "primary" } = {}) {
  const closing = new AbortController();
  const finish = async (fields) => {
    await submit?.(fields, closing.signal);
    element.close();
  };
  const cancel = submit && h("button", { type: "button", onclick: () => element.close() }, "Cancel");
  const content = form(finish, [h("h2", title), body], cancel, h(`button.${kind}`, label));
  const element = h("dialog", { "aria-label": title, onclose: () => closing.abort() }, content);
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => element.addEventListener("close", () => resolve(element.remove())));
}

/** A file input that also takes dropped files, and tells `onfiles` of each choice. */
export function filePicker(label, hint, onfiles, attributes = {}) {
  const chosen = h("small", hint);
  const display = (files) => {
    input.value = ""; // Or else choosing the same file again, once it has been corrected, would go unnoticed.
    chosen.textContent =
      files.length > 3 ? count(files.length, "file") : files.map((file) => file.name).join(", ") || hint;
    clear.hidden = !files.length;
  };
  const choose = (files) => {
    display(files);
    onfiles(files);
  };
  const onchange = () => input.files.length && choose([...input.files]);
  const input = h("input", { type: "file", "aria-label": label, title: "", onchange, ...attributes });
  const onclick = () => {
    input.focus();
    choose([]);
    input.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const clear = h(
    "button.quiet.small",
    { type: "button", hidden: true, "aria-label": `Clear ${label}`, onclick },
    "Clear",
  );
  const element = h("div.picker", input, h("div", h("strong", label), chosen), clear);
  return Object.assign(element, { reset: () => display([]) });
}

/** Put the fields in an element back as they began. */
export function resetControls(element) {
  for (const control of element.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = control.defaultChecked;
    else control.value = "";
  }
}

/** A row of options, of which one is chosen. `options` are [value, label]. */
export function segments(label, options, chosen, onchoice) {
  const option = ([value, text]) => {
    const radio = { type: "radio", name: label, checked: value === chosen, onchange: () => onchoice(value) };
    return h("label", h("input", radio), h("span", text));
  };
  return h("div.segments", { role: "radiogroup", "aria-label": label }, options.map(option));
}
