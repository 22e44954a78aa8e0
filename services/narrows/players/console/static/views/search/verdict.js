// What a search concludes, how sure it is, and the supervisor's say in that.
import { h } from "../../lib/dom.js";
import { action, meter, notice, outcomeBadge } from "../../lib/widgets.js";
import { percent, place } from "../../lib/words.js";

const SHORT_OF = {
  OUTCOME_BUDGET: "The questions or the players’ time ran out before it was sure.",
  OUTCOME_EXHAUSTED: "Its players have nothing more to add. Another analyst may settle it.",
};

export function drawVerdict({ status, estimate, confidence, children }, scene, steering) {
  const absent = status.outcome === "OUTCOME_ABSENT";
  const found = status.outcome === "OUTCOME_FOUND";
  const target = status.confirmed ? status.result?.target : estimate.best;
  const name = absent ? (scene ? "Not in the scene" : "Not in the catalog") : place(target, scene);
  const sure = absent ? estimate.absent : estimate.probability;
  const button = (label, work, kind = "") => action(label, work, { kind });
  const child = ({ search_id, status }) =>
    h(
      "li",
      h(
        "a",
        { href: `/search/${search_id}` },
        status.outcome === "OUTCOME_FOUND" ? `Identified: ${status.result.target.object}` : "Identification",
      ),
      outcomeBadge(status),
    );
  return [
    h(
      "div",
      h("h2", status.confirmed ? "Confirmed" : found || absent ? "Result" : "Best guess so far"),
      h("p.answer", name),
    ),
    !status.confirmed && [
      h(
        "div.sureness",
        h(
          "p",
          h("strong", percent(sure)),
          " sure",
          confidence && !found && !absent && h("span.muted", `; it stops at ${percent(confidence)}`),
        ),
        meter(sure),
        !absent &&
          h(
            "small",
            `${percent(estimate.absent)} that it is not ${scene ? "in the scene" : "in the catalog"}`,
          ),
      ),
      !absent &&
        estimate.group.length > 1 &&
        notice(
          `No question tells these apart: ${estimate.group.slice(0, 12).join(", ")}${estimate.group.length > 12 ? "…" : "."}`,
        ),
      SHORT_OF[status.outcome] && notice(SHORT_OF[status.outcome], "warning"),
      estimate.rests_on &&
        (status.outcome !== "OUTCOME_UNSPECIFIED" || sure > 0.5) &&
        notice(
          [
            "This rests on ",
            h("strong", estimate.rests_on),
            " alone. Nothing can reveal a mistake that one person persists in.",
          ],
          "warning",
        ),
    ],
    children.length > 0 && h("ul.plain.linked", children.map(child)),
    h(
      "div.row",
      !status.confirmed &&
        button("Confirm", () => steering.confirm(absent ? null : target), found || absent ? "primary" : ""),
      scene?.image &&
        found &&
        button("Identify this", () => steering.identify(), status.confirmed ? "primary" : ""),
      !absent && button("Reject", () => steering.reject(target, name)),
      !absent && button("Absent", () => steering.confirmAbsent(), "quiet"),
      !scene && button("Another…", () => steering.nameObject(), "quiet"),
    ),
  ];
}
