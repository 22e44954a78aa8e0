// What an analyst sees: what is sought, the question, and the answers.
import { sleep } from "../../lib/api.js";
import { fill, h, live } from "../../lib/dom.js";
import { bindKeys } from "../../lib/keys.js";
import { empty, toast } from "../../lib/widgets.js";
import { capital, span } from "../../lib/words.js";
import { picture } from "../../viewer/picture.js";
import { Answers } from "./answers.js";
import { showKeys } from "./help.js";
import { clickButton, Marks, sendButton } from "./marks.js";
import { Stage } from "./stage.js";

export class Screen {
  constructor(root, replies, signal) {
    this.replies = replies;
    this.title = h("h1", { "aria-live": "polite" });
    this.hint = h("p.muted");
    this.answers = h("div.answers", { role: "group", "aria-label": "Answers" });
    this.history = h("section.history");
    this.undo = h(
      "button",
      { onclick: ({ detail }) => detail < 2 && this.takeBack() },
      "Undo",
      h("kbd", "U"),
    );
    this.stage = new Stage(signal);
    const sought = h("section.sought");
    this.showSought = live(sought, drawSought);
    const keys = h("button.quiet", { onclick: showKeys }, "Keys", h("kbd", "?"));
    this.element = h(
      "div.analyst",
      h("aside", { "aria-label": "The search" }, sought, this.stage.locator, this.history),
      h("div.asking", h("div.question", this.title, this.hint), h("div.row", keys, this.undo)),
      this.stage.element,
      this.answers,
    );
    // A button that was clicked would keep the focus, and so take the Enter that is meant to send marks.
    this.element.addEventListener(
      "click",
      ({ detail, target }) => detail && target.closest("button")?.blur(),
    );
    this.drawHistory();
    fill(root, this.element);
    bindKeys({ u: () => this.takeBack(), Backspace: () => this.takeBack(), "?": showKeys }, signal);
  }

  /** An undo is saved at once, even while the reply that it takes back is still on its way. */
  takeBack() {
    const latest = this.replies.history.at(-1);
    if (!latest) return toast("There is nothing to undo.");
    this.replies.undo();
    this.drawHistory();
    if (this.choose) this.choose({ kind: "undo" });
    else toast(`“${latest.said}” is taken back.`);
  }

  /** Show a turn, or that there is none, and resolve to what the analyst does. */
  show(turn, { signal, pause, onshown }) {
    const chosen = new Promise((resolve) => (this.choose = resolve));
    signal.addEventListener("abort", () => this.setState("sending"));
    signal.addEventListener("abort", () => (this.choose = null));
    this.drawHistory();
    this.element.dataset.kind = !turn
      ? "none"
      : turn.question.region
        ? "scene"
        : turn.picture
          ? "picture"
          : "words";
    this.element.dataset.question = turn ? `${turn.search_id}/${turn.question.id}` : "";
    document.title = turn ? "● A question for you · narrows" : "Waiting · narrows";
    if (turn) this.ask(turn, signal, pause, onshown).catch(() => {});
    else this.wait();
    return chosen;
  }

  setState(state) {
    this.element.dataset.state = state;
  }

  wait() {
    this.setState("waiting");
    this.title.textContent = "No question for you now";
    fill(this.hint);
    fill(this.answers);
    this.stage.clear(
      empty("You are all caught up", "Leave this page open. The next question appears by itself."),
    );
  }

  async ask(turn, signal, pause, onshown) {
    const { question, description, seeking } = turn;
    const sought = Boolean(question.region);
    this.setState("loading");
    this.title.textContent = wording(turn);
    // In a run of like questions it is easy to miss that something else is now sought.
    const another = this.searchId && this.searchId !== turn.search_id;
    this.searchId = turn.search_id;
    this.element.classList.toggle("another", Boolean(another));
    const undone = turn.undone && `“${turn.undone}” was taken back. Answer again.`;
    fill(this.hint, another && h("strong", "A different search. "), undone || hint(turn));
    this.showSought({ description: description || seeking, image: sought && turn.picture, scene: sought });
    // Nothing counts until the image has been there to be judged.
    let seen = true;
    const choose = (event) =>
      this.element.dataset.state === "ready" && (seen || event.skip) && this.choose(event);
    const answers = new Answers(choose, signal);
    const marks = new Marks(isMarked(turn));
    const skip = answers.skip();
    const clicked = turn.scene?.bounds.low.length <= 2 && !isMarked(turn);
    fill(
      this.answers,
      isMarked(turn) ? sendButton(answers, marks) : answers.options(question.options),
      clicked && clickButton(answers, marks),
      skip,
    );
    try {
      await this.stage.show(turn, marks, signal);
    } catch {
      signal.throwIfAborted();
      this.stage.clear(
        empty("The image cannot be shown", "Its file is missing or damaged. Tell your supervisor."),
      );
      fill(this.answers, skip);
      seen = false;
    }
    signal.throwIfAborted();
    this.setState("shown");
    onshown();
    await sleep(pause, signal);
    this.setState("ready");
  }

  drawHistory() {
    const latest = this.replies.history.slice(-5).reverse();
    const item = ({ turn, said, kind }) =>
      h(
        "li",
        h("span", kind === "click" ? "Pointed at it" : wording(turn)),
        h("strong", kind !== "click" && said),
      );
    fill(this.history, latest.length > 0 && [h("h2", "Your last answers"), h("ol", latest.map(item))]);
    this.undo.disabled = !latest.length;
  }
}

function drawSought({ description, image, scene }) {
  return [
    h(
      "div",
      h("h2", scene ? "Looking for" : "About"),
      h(
        "p",
        { tabindex: description.length > 200 && 0 },
        description || (scene ? "The target" : "The object to be identified"),
      ),
    ),
    image && picture(image, "A picture of what is sought"),
  ];
}

/** Whether marks are the answer. In a scene with no image there is nothing to point at. */
const isMarked = ({ question, scene }) => Boolean(question.sheet && (!scene || scene.image));

function wording(turn) {
  const { text, region } = turn.question;
  if (!region || isMarked(turn)) return capital(text);
  return region.boxes.length === 1
    ? "Is it in this box?"
    : `Is it in any of these ${region.boxes.length} boxes?`;
}

function hint(turn) {
  const { scene, question } = turn;
  if (isMarked(turn)) {
    const settled = question.sheet.settled.length ? " Pass over what is crossed out." : "";
    return `Click or tap to mark, and again to unmark.${settled}`;
  }
  if (scene?.image) return "Go by its centre. If you can see it, mark it and send that.";
  return (
    scene?.bounds.low.length <= 2 &&
    question.region.boxes.length === 1 &&
    span(question.region.boxes[0], scene)
  );
}
