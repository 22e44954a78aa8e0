// An analyst's replies. Each is saved in the browser until the server has it, and the latest can be undone.
import { deliver, newId, searchPath } from "../../lib/api.js";

const UNDOABLE = 20;

export class Replies {
  constructor(name, signal) {
    this.signal = signal;
    this.prefix = `narrows.unsent\n${name}\n`;
    this.key = `narrows.history\n${name}`;
    /** Oldest first. */
    this.history = JSON.parse(sessionStorage.getItem(this.key)) ?? [];
  }

  /** Those that a reload, a closed tab or a dead connection cut off. */
  get unsent() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    return keys.map((key) => JSON.parse(localStorage.getItem(key))).sort((a, b) => a.time - b.time);
  }

  draft(turn, { kind, said, ...fields }, seconds) {
    const about = kind === "answer" ? { question_id: turn.question.id, seconds } : {};
    return { turn, kind, said, time: Date.now(), body: { request_id: newId(), ...about, ...fields } };
  }

  async send(reply) {
    const key = this.prefix + reply.body.request_id;
    save(localStorage, key, reply);
    try {
      const result = await deliver(
        `${searchPath(reply.turn.search_id)}/${reply.kind}`,
        reply.body,
        this.signal,
      );
      const known = this.history.some(({ body }) => body.request_id === reply.body.request_id);
      if (reply.kind !== "undo" && !known) this.history.push(reply);
      this.remember();
      return result;
    } finally {
      // Leaving the page, which being signed out does too, keeps it for the next visit.
      if (!this.signal.aborted) localStorage.removeItem(key);
    }
  }

  /** Take back the latest reply, and return its turn, to be shown again. */
  async undo() {
    const { turn, kind, said, body } = this.history.pop();
    this.remember();
    const what = kind === "click" ? { click: body.request_id } : { question_id: body.question_id };
    await this.send({ turn, kind: "undo", time: Date.now(), body: { request_id: newId(), ...what } });
    return { ...turn, undone: said };
  }

  remember() {
    this.history = this.history.slice(-UNDOABLE);
    save(sessionStorage, this.key, this.history);
  }
}

function save(storage, key, value) {
  try {
    storage.setItem(key, JSON.stringify(value));
  } catch {
    // A full browser must not keep an answer from being sent.
  }
}
