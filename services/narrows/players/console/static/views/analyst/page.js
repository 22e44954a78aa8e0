// The analyst's loop: show a question, send what they do about it, and show the next.
import { explainingDelay, get, post, sleep } from "../../lib/api.js";
import { toast } from "../../lib/widgets.js";
import { prepare } from "../../viewer/tiles.js";
import { Replies } from "./replies.js";
import { Screen } from "./screen.js";
import { Stopwatch } from "./stopwatch.js";

const HEARTBEAT = 2500;
// A new question takes no answer for this many milliseconds, since one so soon was meant for the last.
const [AFTER_A_REPLY, AFTER_A_SURPRISE] = [300, 600];
const LARGE_PIXELS = 4e6;
/** Why a search takes nothing more from them. The server's own messages are written for programmers. */
const CLOSED = {
  confirmed: "Your supervisor has confirmed that search’s result, so its answers can no longer change.",
  retracted: "Your supervisor has taken you off that search.",
  deleted: "That search has been deleted.",
};
const REFUSED = {
  400: "That is not a possible answer to the question, so it was not recorded.",
  409: "That question already has your answer, perhaps from another tab.",
};
let nextBeat = 0;

export default async function (root, { me, signal }) {
  const replies = new Replies(me.name, signal);
  const screen = new Screen(root, replies, signal);
  let turn = await nextTurn();
  let pause = AFTER_A_REPLY;
  let lastSearch = null;

  for (;;) {
    const showing = new AbortController();
    const meanwhile = AbortSignal.any([signal, showing.signal]);
    const watch = new Stopwatch(turn, meanwhile);
    const chosen = screen.show(turn, { signal: meanwhile, pause, onshown: () => watch.start() });
    if (turn && turn.search_id !== lastSearch) lookAhead(turn, signal).catch(() => {});
    lastSearch = turn?.search_id;
    const events = [chosen, untilWithdrawn(turn, meanwhile), ...(turn ? [] : [untilAsked(meanwhile)])];
    const event = await Promise.race(events).finally(() => showing.abort());
    if (event.kind === "withdrawn") {
      toast(CLOSED[event.closed] ?? "That search has ended, so its question needs no answer.");
      if (event.closed) replies.close(turn.search_id);
    } else if (event.said) {
      replies.add(turn, event, watch.stop());
      screen.drawHistory();
    }
    pause = ["asked", "withdrawn"].includes(event.kind) ? AFTER_A_SURPRISE : AFTER_A_REPLY;
    turn = event.turn ?? (await nextTurn());
  }

  /** Send all that is waiting, which an undo may add to at any moment, and return what to show then. */
  async function nextTurn() {
    let next;
    do {
      if (replies.unsent.length) next = (await sendNext())?.next;
      else if (!replies.undone.length) next = await explainingDelay(get("/question", {}, signal));
    } while (replies.unsent.length || (next === undefined && !replies.undone.length));
    return replies.undone.at(-1) ?? next;
  }

  async function sendNext() {
    try {
      const response = await replies.sendNext();
      if (response.closed) toast(CLOSED[response.closed], "warning");
      else if (response.finished && !replies.unsent.length) toast("That search has ended. Thank you.");
      return response;
    } catch (error) {
      signal.throwIfAborted();
      toast(REFUSED[error.status] ?? "That was not recorded. Tell your supervisor.", "error");
    }
  }
}

async function untilAsked(signal) {
  for (;;) {
    const turn = await get("/question", { wait: 25 }, signal);
    if (turn) return { kind: "asked", turn };
  }
}

/** Tell the supervisors that they are here, until the question needs no answer. An undone one always does. */
async function untilWithdrawn(turn, signal) {
  const body = { search_id: turn?.search_id ?? "", search_uid: turn?.search_uid };
  for (;;) {
    await sleep(nextBeat - performance.now(), signal);
    nextBeat = performance.now() + HEARTBEAT;
    if (document.hidden) continue;
    const patience = AbortSignal.timeout(4 * HEARTBEAT);
    const { finished, closed } = await post("/presence", body, patience).catch(() => ({}));
    if (closed || (finished && !turn.undone)) return { kind: "withdrawn", closed };
  }
}

/** A large image takes seconds to prepare, which the console can spend while they work on this one. */
async function lookAhead({ search_id, scene }, signal) {
  const image = scene?.image && (await prepare(scene.image));
  if (image && image.width * image.height > LARGE_PIXELS) {
    const next = await get("/upcoming", { after: search_id }, signal);
    if (next) await prepare(next);
  }
}
