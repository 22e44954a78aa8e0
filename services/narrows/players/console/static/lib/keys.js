// Keyboard shortcuts.
const SLIDER_KEYS = /^(Arrow|Page|Home$|End$)/;

/**
 * Bind keys, in lower case if they are letters, until the signal aborts. A held key acts once.
 * An earlier binding of a key wins, unless this one is `first`.
 */
export function bindKeys(actions, signal, { first = false } = {}) {
  const listener = (event) => {
    const key = event.key?.length === 1 ? event.key.toLowerCase() : event.key;
    // On some layouts the digits are shifted, and their keys should work without it.
    const digit = !event.shiftKey && /^Digit(\d)$/.exec(event.code)?.[1];
    const bound = Object.hasOwn(actions, key) ? key : digit;
    if (!actions[bound] || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    if (usesKey(event.target, key)) return;
    event.preventDefault();
    if (!event.repeat) actions[bound](event, bound);
  };
  document.addEventListener("keydown", listener, { signal, capture: first });
}

/** Whether the focused element has its own use for a key. */
function usesKey(element, key) {
  if (element.closest("dialog")) return true;
  if (element.matches("[type=range]")) return SLIDER_KEYS.test(key);
  if (element.closest("textarea, select, input")) return true;
  return (key === "Enter" || key === " ") && element.closest("button, a, summary");
}
