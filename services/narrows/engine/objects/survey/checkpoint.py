"""A survey's state after its earlier observations, which spares a large one from replaying them."""

from collections.abc import Mapping
from typing import NamedTuple

from narrows.engine.objects.belief import TargetSizes
from narrows.engine.objects.survey.review import SurveyReview
from narrows.engine.player import Player
from narrows.engine.protocols import Observation
from narrows.engine.question import Answer


class Checkpoint(NamedTuple):
    """Its review is only ever copied, so beliefs in different threads can share it."""

    review: SurveyReview
    observations: list[Observation]
    sizes: TargetSizes

    def fits(
        self, observations: list[Observation], players: Mapping[str, Player], sizes: TargetSizes
    ) -> bool:
        """Whether a review of these observations, for this team, would have passed through this state."""
        before, after = [analyst.player for analyst in self.review.analysts.values()], list(players.values())
        answered = any(isinstance(seen, Answer) for seen in self.observations)
        return (
            sizes == self.sizes
            and observations[: len(self.observations)] == self.observations
            and {player.largest for player in before} == {player.largest for player in after}
            and (not answered or after[: len(before)] == before)
        )
