"""A survey's state after its earlier observations, which spares a large one from replaying them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import is_

from narrows.engine.objects.belief import TargetSizes
from narrows.engine.objects.survey.review import SurveyReview
from narrows.engine.player import Player
from narrows.engine.protocols import Observation
from narrows.engine.question import Answer

_MOST_UNGROUPED = 1000


@dataclass
class Checkpoint:
    review: SurveyReview
    observations: list[Observation]
    sizes: TargetSizes

    def advance(self, observations: Sequence[Observation]) -> None:
        self.review.observe(observations)
        self.observations += observations
        if len(self.review.sites.changed) > _MOST_UNGROUPED:
            self.review.groups.regroup()

    def fits(
        self, observations: Sequence[Observation], players: Mapping[str, Player], sizes: TargetSizes
    ) -> bool:
        """Whether a review of these observations, for this team, would have passed through this state."""
        before, after = [analyst.player for analyst in self.review.analysts.values()], list(players.values())
        answered = any(isinstance(seen, Answer) for seen in self.observations)
        return (
            sizes == self.sizes
            and len(observations) >= len(self.observations)
            and all(map(is_, observations, self.observations))
            and {player.largest for player in before} == {player.largest for player in after}
            and (not answered or after[: len(before)] == before)
        )
