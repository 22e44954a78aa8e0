"""What is known of a player from searches whose truth is known."""

from dataclasses import astuple, dataclass

from narrows.engine import checks


@dataclass(frozen=True)
class Record:
    """Counts of a player's answers against the truth. A hedged answer is shared between two counts."""

    hits: float = 0.0
    misses: float = 0.0
    false_alarms: float = 0.0
    correct_rejections: float = 0.0

    def __post_init__(self) -> None:
        for field, count in vars(self).items():
            checks.number(field, count, 0)

    @classmethod
    def of(cls, truth: float, said: float) -> "Record":
        """One answer. Both arguments run from 0 for "no" to 1 for "yes"."""
        return cls(truth * said, truth * (1 - said), (1 - truth) * said, (1 - truth) * (1 - said))

    @property
    def answers(self) -> float:
        return self.hits + self.misses + self.false_alarms + self.correct_rejections

    def __add__(self, other: "Record") -> "Record":
        return Record(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))
