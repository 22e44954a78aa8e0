"""A search's result in words. The console and the report both show this summary, so they cannot differ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from narrows.engine.estimate import Guess, Outcome
from narrows.engine.question import Target
from narrows.engine.region import Box, Tile
from narrows.formats.findings import Finding

_WORTH_SHOWING = 1e-4
_LISTED = 12
_VERDICTS = {
    None: "Still searching",
    Outcome.FOUND: "Found",
    Outcome.ABSENT: "Not there",
    Outcome.BUDGET: "Unsettled: the budget ran out",
    Outcome.EXHAUSTED: "Unsettled: nobody can add more",
}


def percent(probability: float) -> str:
    """Rounded down, so that it never claims more than is known."""
    tenths = min(int(probability * 1000 + 1e-9), 999)
    return f"{tenths / 10:.1f}%" if tenths else "<0.1%"


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def name_of(target: Target, tolerance: Sequence[float]) -> str:
    """An object's name, or a place to a tenth of the tolerance, or to whole units if that is finer."""
    if isinstance(target, str):
        return target
    if isinstance(target, Tile):
        return f"{target.image} at {name_of(tuple(sum(edges) / 2 for edges in target.box), (2, 2))}"
    decimals = (max(0, -int(f"{length / 2:e}".split("e")[1])) for length in tolerance)
    return f"({', '.join(f'{value:z.{count}f}' for value, count in zip(target, decimals, strict=True))})"


def absence(in_scene: bool, name: str = "") -> str:
    """`name` is that of an object which was confirmed, and which the catalog lacked."""
    if name:
        return f"{name} (new to the catalog)"
    return "Not in the scene" if in_scene else "Not in the catalog"


@dataclass(frozen=True)
class Candidate:
    """A target, or its absence if `target` is None. A confirmed one may have no known probability."""

    target: Target | None
    name: str
    probability: float | None
    percent: str

    @classmethod
    def of(cls, target: Target | None, name: str, probability: float | None) -> Self:
        return cls(target, name, probability, "" if probability is None else percent(probability))


@dataclass(frozen=True)
class Summary:
    """Where a search stands.

    Attributes:
        headline: The result. It names no guess until the search has settled on one.
        verdict: Whether the search has ended, and why.
        settled: Whether the target, or its absence, was found or confirmed.
        result: What was confirmed, or else the search's own conclusion so far.
        absent: The chance that the target is not there, unless that is the result.
        others: The runners-up. They begin with the search's own best guess if that is not the result.
        box: The outline of a result that has one.
        several: Whether analysts have marked more than one target, so that a survey would suit better.
        cautions: What a reader should know before trusting the result.
    """

    headline: str
    verdict: str
    settled: bool
    result: Candidate
    absent: Candidate | None
    others: list[Candidate]
    box: Box | None
    several: bool
    cautions: list[str]

    @classmethod
    def of(cls, finding: Finding) -> Self:
        scene, estimate, target = finding.scene, finding.estimate, finding.target

        def candidate(target: Target, probability: float | None) -> Candidate:
            return Candidate.of(target, name_of(target, scene.tolerance if scene else ()), probability)

        absent = Candidate.of(None, absence(bool(scene), finding.name), estimate.absent)
        probability = finding.probability
        if probability is None:
            probability = next((g.probability for g in estimate.runners_up if g.target == target), None)
        result = absent if target is None else candidate(target, probability)
        settled = finding.outcome in (Outcome.FOUND, Outcome.ABSENT)
        unsettled = f"Not {'located' if scene else 'identified'}{'' if finding.outcome else ' yet'}"
        return cls(
            headline=result.name if settled else unsettled,
            verdict=_VERDICTS[Outcome.FOUND if finding.name else finding.outcome]
            + (", confirmed" if finding.confirmed else ""),
            settled=settled,
            result=result,
            absent=None if target is None else absent,
            others=[candidate(*guess) for guess in _rivals(finding)],
            box=estimate.box if finding.point and finding.probability is not None else None,
            several=len(estimate.targets) > 1,
            cautions=_cautions(finding),
        )


def _rivals(finding: Finding) -> list[Guess]:
    estimate = finding.estimate
    guesses = list(estimate.runners_up)
    if finding.target is None or finding.probability is None:
        guesses = [Guess(estimate.best, estimate.probability), *guesses]
    rivals = [guess for guess in guesses if guess.target != finding.target][: len(estimate.runners_up)]
    return rivals[:2] + [guess for guess in rivals[2:] if guess.probability >= _WORTH_SHOWING]


def _cautions(finding: Finding) -> list[str]:
    estimate, cautions = finding.estimate, []
    if finding.confirmed:
        overruled = finding.probability is None
        return ["What was confirmed is not the search's own best guess."] if overruled else []
    if estimate.rests_on and (finding.outcome or estimate.probability > 0.5):
        cautions.append(
            f"The {'place' if finding.scene else 'class'} rests on the answers of {estimate.rests_on} alone. "
            "A mistake that they made every time would not show in its probability."
        )
    if len(estimate.targets) > 1:
        cautions.append(
            f"Analysts have marked {len(estimate.targets)} targets, and this search looks for one."
        )
    if estimate.group and finding.target is not None:
        names = ", ".join(estimate.group[:_LISTED]) + (" and others" if estimate.group[_LISTED:] else "")
        cautions.append(f"No question in the catalog tells these apart: {names}.")
    elif estimate.advice and finding.outcome:
        cautions.append(estimate.advice)
    return cautions
