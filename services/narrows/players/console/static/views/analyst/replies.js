// An analyst's replies and undos. Each is saved in the browser at once, and kept until the server has it.
import { deliver, newId, searchPath } from "../../lib/api.js";

const UNDOABLE = 20;

const sameQuestion = (a, b) => a.search_id === b.search_id && a.question.id === b.question.id;

export class Replies {
  constructor(name, signal) {
    this.signal = signal;
    this.prefix = `narrows.unsent\n${name}\n`;
    this.key = `narrows.replies\n${name}`;
    const { history = [], undone = [] } = JSON.parse(sessionStorage.getItem(this.key)) ?? {};
    /** The replies that can be undone, oldest first. */
    this.history = history;
    /** The turns whose replies were undone. The last is to be answered next. */
    this.undone = undone;
    /** What the server does not have yet, with what a reload, a closed tab or a dead connection cut off. */
    this.unsent = Object.keys(localStorage)
      .filter((key) => key.startsWith(this.prefix))
      .map((key) => JSON.parse(localStorage.getItem(key)))
      .sort((a, b) => a.time - b.time);
  }

  add(turn, { kind, said, ...fields }, seconds) {
    const about = kind === "answer" ? { question_id: turn.question.id, seconds } : {};
    const reply = this.enqueue({ turn, kind, said }, { ...about, ...fields });
    this.history = [...this.history, reply].slice(-UNDOABLE);
    this.dismiss(turn);
  }

  /** Take back the latest reply. It may have arrived unacknowledged, so it is sent first if it is still unsent. */
  undo() {
    const { turn, kind, said, body } = this.history.pop();
    const what = kind === "click" ? { click: body.request_id } : { question_id: body.question_id };
    this.enqueue({ turn: { ...turn, marks: body.marks?.marks }, kind: "undo", said }, what);
    this.remember();
  }

  /** A turn no longer needs to be answered again. */
  dismiss(turn) {
    this.undone = this.undone.filter((other) => !sameQuestion(other, turn));
    this.remember();
  }

  /** Nothing in a search can be undone any more. */
  close(searchId) {
    this.history = this.history.filter(({ turn }) => turn.search_id !== searchId);
    this.undone = this.undone.filter((turn) => turn.search_id !== searchId);
    this.remember();
  }

  enqueue(details, fields) {
    const time = Math.max(Date.now(), (this.unsent.at(-1)?.time ?? 0) + 1);
    const reply = {
      ...details,
      time,
      body: { request_id: newId(), search_uid: details.turn.search_uid, ...fields },
    };
    this.unsent.push(reply);
    save(localStorage, this.prefix + reply.body.request_id, reply);
    return reply;
  }

  /** Send the oldest unsent one until it arrives, and return the server's response. A refused one is dropped. */
  async sendNext() {
    const [reply] = this.unsent;
    const { turn, kind, said, body } = reply;
    try {
      const response = await deliver(`${searchPath(turn.search_id)}/${kind}`, body, this.signal);
      if (response.closed) this.close(turn.search_id);
      else if (kind === "undo") this.undone.push({ ...turn, undone: said });
      return response;
    } catch (error) {
      this.signal.throwIfAborted();
      this.history = this.history.filter((other) => other.body.request_id !== body.request_id);
      throw error;
    } finally {
      // Leaving the page, which being signed out does too, keeps it for the next visit.
      if (!this.signal.aborted) {
        this.remember();
        localStorage.removeItem(this.prefix + this.unsent.shift().body.request_id);
      }
    }
  }

  remember() {
    save(sessionStorage, this.key, { history: this.history, undone: this.undone });
  }
}

function save(storage, key, value) {
  try {
    storage.setItem(key, JSON.stringify(value));
  } catch {
    // A full browser must not keep an answer from being sent.
  }
}
