// The analyst's loop: show a question, send what they do about it, and show the next.
import { explainingDelay, get, post, sleep } from "../../lib/api.js";
import { toast } from "../../lib/widgets.js";
import { sentence } from "../../lib/words.js";
import { prepare } from "../../viewer/tiles.js";
import { Replies } from "./replies.js";
import { Screen } from "./screen.js";
import { Stopwatch } from "./stopwatch.js";

const HEARTBEAT = 2500;
const SURPRISE = 600; // A key pressed this soon after an unbidden change was meant for the question before.
const LARGE_PIXELS = 4e6;
let nextBeat = 0;

export default async function (root, { me, signal }) {
  const replies = new Replies(me.name, signal);
  const screen = new Screen(root, replies, signal);
  let turn = null;
  let pause = 0;
  let lastSearch = null;
  for (const reply of replies.unsent) turn = await send(reply);
  turn ??= await explainingDelay(get("/question", {}, signal));

  for (;;) {
    const showing = new AbortController();
    const meanwhile = AbortSignal.any([signal, showing.signal]);
    const watch = new Stopwatch(turn, meanwhile);
    const chosen = screen.show(turn, { signal: meanwhile, pause, onready: () => watch.start() });
    if (turn && turn.search_id !== lastSearch) lookAhead(turn, signal).catch(() => {});
    lastSearch = turn?.search_id;
    const events = [chosen, untilFinished(turn, meanwhile), ...(turn ? [] : [untilAsked(meanwhile)])];
    const event = await Promise.race(events).finally(() => showing.abort());
    pause = 0;
    if (event.kind === "asked") {
      [turn, pause] = [event.turn, SURPRISE];
    } else if (event.kind === "finished") {
      toast("That search has ended, so its question needs no answer.");
      [turn, pause] = [await get("/question", {}, signal), SURPRISE];
    } else if (event.kind === "undo") {
      turn = (await attempt(() => replies.undo())) ?? (await get("/question", {}, signal));
    } else {
      turn = await send(replies.draft(turn, event, watch.stop()));
    }
  }

  /** Return the next turn. A reply that is refused is dropped, with the reason. */
  async function send(reply) {
    const result = await attempt(() => replies.send(reply));
    if (result?.finished) toast("That search has ended. Thank you.");
    return result ? result.next : get("/question", {}, signal);
  }

  async function attempt(work) {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      toast(sentence(error.message), "error");
    }
  }
}

async function untilAsked(signal) {
  for (;;) {
    const turn = await get("/question", { wait: 25 }, signal);
    if (turn) return { kind: "asked", turn };
  }
}

/** Tell the supervisors that they are here, until somebody else ends or deletes the search. */
async function untilFinished(turn, signal) {
  const body = { search_id: turn?.search_id ?? "" };
  for (;;) {
    await sleep(nextBeat - performance.now(), signal);
    nextBeat = performance.now() + HEARTBEAT;
    if (document.hidden) continue;
    const state = await post("/presence", body).catch((error) => ({ finished: error.status === 404 }));
    if (state.finished) return { kind: "finished" };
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
