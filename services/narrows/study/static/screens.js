// What a participant sees at each stage. `move(kind, choice)` gives the click handler that makes a move.
import { fill, h } from "/static/lib/dom.js";
import { card, meter } from "/static/lib/widgets.js";

export const money = (cents) => `$${(cents / 100).toFixed(2)}`;

export function draw(screen, move) {
  const [title, ...body] = STAGES[screen.stage](screen, move);
  const heading = h("h1", { tabindex: -1 }, title);
  if (!screen.game) return h("div.page.study.alone", heading, h("section.card.stack", body));
  return h(
    "div.page.study",
    status(screen),
    heading,
    h("div.study-sides", h("section.card.stack", body), history(screen)),
  );
}

function status({ kind, game, games, target, total_cents }) {
  const place = kind === "practice" ? "Practice game" : `Game ${game - 1} of ${games - 1}`;
  return h(
    "div.study-status.muted",
    h("span", place),
    meter((game - (target ? 0 : 1)) / games),
    h("span", `Earned ${money(total_cents)}`),
  );
}

function history({ told }) {
  const line = ({ question, answer }) => h("li", h("span", question), h("strong", answer));
  const lines = told.length
    ? h("ol.study-told", told.map(line))
    : h("p.muted", "Nothing has been asked yet.");
  return h("div", { "aria-live": "polite" }, card("Answers so far", lines));
}

const stake = ({ kind, stake_cents }) =>
  `A right guess ${kind === "practice" ? "in a real game would now earn" : "now earns"} ${money(stake_cents)}.`;

const next = (label, move) => h("div.row.end", h("button.primary", { onclick: move("start") }, label));

function verdict({ guess, target, kind, bonus_cents }) {
  if (guess !== target) return h("p.notice", "It was ", h("strong", target), `. You guessed ${guess}.`);
  const reward = kind === "practice" ? "Practice earns no bonus." : `You earn ${money(bonus_cents)}.`;
  return h("p.notice", "Right, it was ", h("strong", target), `. ${reward}`);
}

const STAGES = {
  welcome: (screen, move) => [
    "Twenty questions",
    h("p", "The computer has a secret object in mind. Find out what it is by asking good questions."),
    screen.about && h("p", h("strong", screen.about)),
    h(
      "ul",
      h(
        "li",
        `At each step, choose one of six questions. You may ask up to ${screen.most_questions} in a game.`,
      ),
      h(
        "li",
        `Guess whenever you like. You will then see ${screen.candidates} objects, and can ask no more.`,
      ),
      h(
        "li",
        `A right guess earns ${money(screen.opening_cents)}, less ${money(screen.question_cents)} for each question.`,
      ),
      h("li", "The answers are opinions, so now and then you will disagree with one."),
    ),
    h(
      "p",
      `A practice game comes first, and then ${screen.games - 1} that count. You can leave and come back.`,
    ),
    next("Start the practice game", move),
  ],

  ask: (screen, move) => [
    "Which question do you want to ask?",
    h("p.muted", `Question ${screen.told.length + 1} of at most ${screen.most_questions}. ${stake(screen)}`),
    h(
      "div.study-choices",
      screen.options.map((text) => h("button", { onclick: move("ask", text) }, text)),
    ),
    h("div.row.end", h("button.primary", { onclick: move("stop") }, "Guess now")),
  ],

  rank: (screen, move) => [
    "Rank these questions",
    h(
      "p.muted",
      `Read any answers so far. Then click each question in turn, the most useful first. ${stake(screen)}`,
    ),
    ranking(screen.options, move),
  ],

  guess: (screen, move) => [
    "Which object is it?",
    h("p.muted", stake(screen)),
    h(
      "div.study-choices.objects",
      screen.options.map((name) => h("button", { onclick: move("guess", name) }, name)),
    ),
  ],

  result: (screen, move) => [
    screen.guess === screen.target ? "You found it" : "Not this time",
    verdict(screen),
    screen.game === screen.complete_games + 1 &&
      h(
        "p",
        "The remaining games are shorter. In each, somebody else may have asked the first questions. You rank six more, your favourite is answered, and you guess.",
      ),
    next(screen.kind === "practice" ? "Start the real games" : "Next game", move),
  ],

  finished: (screen) => [
    "Thank you. That was the last game",
    verdict(screen),
    h(
      "p",
      `Your bonus is ${money(screen.total_cents)}. Your choices are saved, and you can close this page.`,
    ),
  ],
};

/** Clicking a question gives it the next place, and clicking it again takes that back. */
function ranking(options, move) {
  const element = h("div.stack");
  const update = (order) => {
    const choice = (text) => {
      const place = order.indexOf(text) + 1;
      const onclick = () => update(place ? order.filter((other) => other !== text) : [...order, text]);
      return h(
        "button",
        { onclick, "data-key": text, "aria-pressed": String(place > 0) },
        h("span.study-place", place || ""),
        text,
      );
    };
    const done = { onclick: move("rank", order), disabled: order.length < options.length };
    const again = h("button.quiet", { onclick: () => update([]), "data-key": "again" }, "Start again");
    return fill(
      element,
      h("div.study-choices", options.map(choice)),
      h("div.row.end", again, h("button.primary", done, "Ask my favourite")),
    );
  };
  return update([]);
}
