"""A survey's result in words: its claim, what the claim assumes, and what was not looked at."""

from dataclasses import dataclass
from typing import Self

from narrows.engine.estimate import Count, Outcome
from narrows.engine.objects.survey.belief import DEFAULT_RECALL
from narrows.formats.findings import Finding
from narrows.formats.report.summary import percent

_VERDICTS = {
    None: "Still searching",
    Outcome.FOUND: "Goal reached",
    Outcome.ABSENT: "None is there",
    Outcome.BUDGET: "Goal not reached: the budget ran out",
    Outcome.EXHAUSTED: "Goal not reached: these analysts can add no more, though another may",
}
ASSUMPTIONS = (
    "At least some people can recognise each target in the images. One that nobody could see is not counted.",
    "Detections and ground that were not shown resemble those like them that were. Detections are alike if "
    "they have the same label and a similar score, and those that are shown are drawn at random.",
    "Analysts overlook some targets, and a target that one overlooks is hard for the next too. How often "
    "they do is estimated from their answers, starting from what people typically do.",
    "A target that appears in several images counts once in each, unless those images overlap on a map.",
)


@dataclass(frozen=True)
class SurveySummary:
    """Where a survey stands. The console and the report both show it.

    Attributes:
        headline: How many targets are listed.
        total: How many there are, found or not.
        settled: Whether the claim holds with the confidence that was asked for.
        claim: What the survey sets out to establish. `probability` is how likely that is now.
        figures: The count and what is left, as (title, text).
        unseen: What nobody has looked at.
        counts: For each of the images' labels, each value and its count.
    """

    headline: str
    total: str
    verdict: str
    settled: bool
    claim: str
    probability: float
    percent: str
    figures: list[tuple[str, str]]
    unseen: list[str]
    counts: dict[str, list[tuple[str, str]]]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        estimate = finding.estimate
        assert estimate.count
        probability = estimate.absent if finding.outcome == Outcome.ABSENT else estimate.probability
        sureness = percent(probability)
        if _count_came_first(finding):
            probability = finding.confidence or 0
            sureness = f"at least {percent(probability)}"
        # Rounding first makes the figures add up as they are shown.
        real = round(sum(target.probability for target in estimate.targets))
        left = Count(*(max(0, round(number) - real) for number in estimate.count))
        figures = [("In all", _interval(estimate.count)), ("Not yet found", _interval(left))]
        if wrong := len(estimate.targets) - real:
            figures.append(("Listed in error", f"about {wrong:,}"))
        if not finding.outcome and estimate.seconds_left:
            figures.append(("Analysts' time left", f"about {duration(estimate.seconds_left)}"))
        if _count_came_first(finding):
            figures.append(
                (f"Chance that {100 * (finding.recall or 0):g}% are listed", percent(estimate.probability))
            )
        return cls(
            headline=f"{len(estimate.targets):,} found",
            total=_interval(estimate.count),
            verdict=_VERDICTS[finding.outcome],
            settled=finding.outcome in (Outcome.FOUND, Outcome.ABSENT),
            claim=_claim(finding),
            probability=probability,
            percent=sureness,
            figures=figures,
            unseen=_unseen(finding),
            counts={
                name: [(value or "(none)", _interval(count)) for value, count in sorted(counts.items())]
                for name, counts in estimate.counts.items()
            },
        )


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def _interval(count: Count) -> str:
    return f"{count.expected:,.0f} ({count.low:,.0f} to {count.high:,.0f})"


def _count_came_first(finding: Finding) -> bool:
    """Whether a survey with both goals ended on its count. Its estimate gives the recall's probability."""
    ended = finding.outcome == Outcome.FOUND and not finding.confirmed
    both = finding.count_within and finding.recall
    return bool(ended and both and finding.estimate.probability < (finding.confidence or 0))


def _claim(finding: Finding) -> str:
    if finding.outcome == Outcome.ABSENT:
        return "The images hold no target"
    if finding.count_within and (not finding.recall or _count_came_first(finding)):
        return f"The count is right to within {100 * finding.count_within:g}%"
    return f"The list holds at least {100 * (finding.recall or DEFAULT_RECALL):g}% of all the targets"


def _unseen(finding: Finding) -> list[str]:
    estimate = finding.estimate
    unmarked = sum(not (target.marked_by or target.accepted) for target in estimate.targets)
    swept = percent(estimate.swept) if estimate.swept else "none"
    lines = [
        estimate.swept < 1 and f"Of the images' area, {swept} has been swept for undetected targets.",
        estimate.unshown and f"Detections that were shown to nobody: {estimate.unshown:,}.",
        unmarked and f"Targets that are listed unseen, on the strength of their scores: {unmarked:,}.",
    ]
    return [line for line in lines if isinstance(line, str)]
