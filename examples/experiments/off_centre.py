"""A policy of one's own, for own_policy.toml."""

from dataclasses import dataclass

from narrows import policies


@dataclass(frozen=True)
class OffCentre(policies.Policy):
    """Ask about the lowest `share` of the belief, or the highest, by turns."""

    share: float = 0.5

    def rank(self, turn: policies.Turn) -> policies.Ranking:
        belief, scene = turn.belief, turn.belief.space
        low, high = scene.bounds[0]
        if len(turn.answers) % 2:
            low = belief.quantile(0, 1 - self.share)
        else:
            high = belief.quantile(0, self.share)
        return [(scene.topic([(low, high)]), 1.0)]
