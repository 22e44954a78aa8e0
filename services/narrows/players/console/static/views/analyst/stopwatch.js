// How long an answer took: the time that its question was on screen with somebody there, across reloads.
const KEY = "narrows.stopwatch";
const IDLE = 60_000; // With no input for longer than this, they have walked away.

export class Stopwatch {
  constructor(turn, signal) {
    this.question = turn && `${turn.search_id} ${turn.question.id}`;
    this.signal = signal;
    const saved = JSON.parse(sessionStorage.getItem(KEY));
    this.total = saved && saved.question === this.question ? saved.total : 0;
    this.since = null;
  }

  start() {
    this.lap();
    for (const type of ["pointermove", "wheel", "keydown", "visibilitychange"]) {
      document.addEventListener(type, () => this.lap(), { signal: this.signal, passive: true });
    }
    const save = () =>
      sessionStorage.setItem(KEY, JSON.stringify({ question: this.question, total: this.lap() }));
    addEventListener("pagehide", save, { signal: this.signal });
  }

  lap() {
    const now = performance.now();
    if (this.since !== null) this.total += Math.min(now - this.since, IDLE);
    this.since = document.hidden ? null : now;
    return this.total;
  }

  /** In seconds. */
  stop() {
    sessionStorage.removeItem(KEY);
    return Math.round(this.lap()) / 1000;
  }
}
