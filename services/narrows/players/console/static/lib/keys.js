// Keyboard shortcuts.

/** Bind keys, in lower case if they are letters, until the signal aborts. A held key acts once. */
export function bindKeys(actions, signal) {
  const listener = (event) => {
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    // On some layouts the digits are shifted, and their keys should work without it.
    const digit = !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
    const action = actions[key] ?? actions[digit];
    if (!action || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest("dialog, textarea, select, input:not([type=range])")) return;
    if ((key === "Enter" || key === " ") && event.target.closest("button, a, summary")) return;
    event.preventDefault();
    if (!event.repeat) action(event);
  };
  document.addEventListener("keydown", listener, { signal });
}
