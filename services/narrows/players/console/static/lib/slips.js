// Keeps one gesture from acting twice, on every page. Importing this module installs the guards.
const CONTROL = "button, a, summary";
let firstClicked = null;

// The second click of a double click must not land on a control that the first one brought up.
addEventListener(
  "click",
  (event) => {
    const control = event.target.closest(CONTROL);
    if (event.detail <= 1) firstClicked = control;
    else if (control && control !== firstClicked) cancel(event);
  },
  { capture: true },
);

// A browser presses the focused button, or submits the form, again for as long as Enter is held.
addEventListener(
  "keydown",
  (event) => event.repeat && event.key === "Enter" && !event.target.closest("textarea") && cancel(event),
  { capture: true },
);

function cancel(event) {
  event.preventDefault();
  event.stopPropagation();
}
