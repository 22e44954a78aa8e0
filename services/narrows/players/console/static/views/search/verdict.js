// What a search concludes, how sure it is, and the supervisor's say in that. The words are the server's summary.
import { h } from "../../lib/dom.js";
import { action, meter, notice, outcomeBadge } from "../../lib/widgets.js";
import { number } from "../../lib/words.js";
import { nameObject } from "./naming.js";

const SHORT_OF = {
  OUTCOME_BUDGET: "The questions or the players’ time ran out before it was sure.",
  OUTCOME_EXHAUSTED: "Its players have nothing more to add. Another analyst may settle it.",
};
const ABANDONED = "The search that located this has given up the place, so analysts are not asked about it.";

export function drawVerdict({ status, summary, identifications, abandoned }, settings, steering) {
  const { headline, cautions } = summary;
  const warnings = [abandoned && ABANDONED, SHORT_OF[status.outcome], ...cautions].filter(Boolean);
  const current = identifications.find(({ current }) => current);
  return [
    h("div", h("h2", status.confirmed ? "Confirmed" : "Result"), h("p.answer", headline)),
    !status.confirmed && sureness(summary, settings.confidence),
    warnings.map((text) => notice(text, "warning")),
    identifications.length > 0 &&
      h(
        "ul.plain.linked",
        identifications.map((each) => identification(each, each === current)),
      ),
    h("div.row", buttons(status, summary, settings.space, steering, Boolean(current))),
  ];
}

function sureness({ settled, result, absent }, confidence) {
  return h(
    "div.sureness",
    !settled && h("p", h("span.muted", "Best guess: "), result.name),
    h(
      "p",
      h("strong", result.percent),
      " sure",
      confidence && !settled && h("span.muted", `; it stops at ${number(100 * confidence, 3)}%`),
    ),
    meter(result.probability),
    absent && h("small", `${absent.name}: ${absent.percent}`),
  );
}

function identification({ search_id, status, result, current }, reported) {
  const link = (text) => h("a", { href: `/search/${search_id}` }, text);
  if (!current) return h("li", link("Identification of an earlier place"), h("span.badge", "Abandoned"));
  if (!reported) return h("li", link("Earlier identification"), outcomeBadge(status));
  return h("li", link(result ? `Identified: ${result}` : "Identification"), outcomeBadge(status));
}

function buttons({ confirmed }, { settled, result, several }, { scene, catalog }, steering, identified) {
  const button = (label, work, kind = "") => action(label, work, { kind });
  const present = result.target !== null;
  return [
    !confirmed && button("Confirm", () => steering.confirm(result, !settled), settled ? "primary" : ""),
    scene?.image &&
      settled &&
      present &&
      button(
        identified ? "Identify again" : "Identify this",
        () => steering.identify(),
        confirmed && !identified ? "primary" : "",
      ),
    several && button("Find them all", () => steering.goOnAsSurvey()),
    confirmed && button("Take back", () => steering.retractConfirmation()),
    present && button("Reject", () => steering.reject(result)),
    !present && !confirmed && button("It is there", () => steering.rejectAbsence()),
    present && button("Absent", () => steering.confirm({ target: null }), "quiet"),
    catalog && button("Another…", () => nameObject(steering), "quiet"),
  ];
}
