// A participant's games. The server says what is on the screen, so a reload or another device loses nothing.
import { deliver, get } from "/static/lib/api.js";
import { fill } from "/static/lib/dom.js";
import { toast } from "/static/lib/widgets.js";
import { draw } from "./screens.js";

export default async function play(root, name, signal) {
  const study = `/study/studies/${name}`;

  function show(screen) {
    let sent = false;
    // The revision makes a move safe to send twice. A double click must not also land on the next screen.
    const move = (kind, choice) => async (event) => {
      if (sent || event.detail > 1) return;
      sent = true;
      try {
        show(await deliver(`${study}/moves`, { revision: screen.revision, move: kind, choice }, signal));
      } catch {
        sent = false;
        if (!signal.aborted) toast("That was not recorded. Load the page again.", "error");
      }
    };
    fill(root, draw(screen, move)).querySelector("h1").focus();
  }

  show(await get(`${study}/screen`, {}, signal));
}
