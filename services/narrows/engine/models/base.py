"""What a response model must say."""

from abc import ABC, abstractmethod

import numpy as np

from narrows.engine.arrays import Floats
from narrows.engine.record import Record
from narrows.engine.registry import Registry
from narrows.engine.scale import LEANING, YES_NO


class ResponseModel(ABC):
    """The probability of each answer, given the truth.

    A subclass implements `respond`. Its constructor's parameters, which must be plain JSON values kept as
    attributes of the same names, are what a log stores.
    """

    options: tuple[str, ...] = YES_NO
    """The words in which it answers a yes-or-no question."""

    uses_distance: bool = False
    """Whether `respond` depends on the distance."""

    @abstractmethod
    def respond(self, truth: Floats, distance: Floats) -> Floats:
        """P(answer | truth) for a yes-or-no question, as [case, option]; or [case, regime, option].

        Args:
            truth: For each case, from 0 where the answer is "no" to 1 where it is "yes".
            distance: From the target to the edge of the region; infinite in a catalog.
        """

    @property
    def regimes(self) -> Floats:
        """The prior over the ways in which the player may be behaving, all through a search."""
        return np.ones(1)

    def given(self, record: Record) -> "ResponseModel":
        """The model of a player with this record. One that states its error rates ignores it."""
        return self

    def graded(self, truth: Floats, distance: Floats | None = None) -> Floats:
        """`respond`, always as [case, regime, option]."""
        table = self.respond(truth, np.full(len(truth), np.inf) if distance is None else distance)
        return np.asarray(table, dtype=np.float64).reshape(len(truth), -1, len(self.options))

    def errors(self) -> Floats:
        """[regime, (false alarm, miss)] far from any edge, with each hedged answer shared by its leaning."""
        said = self.graded(np.array([0.0, 1.0])) @ [LEANING.get(word, 0.5) for word in self.options]
        return np.stack([said[0], 1 - said[1]], axis=1)

    def categorical(self, truth: Floats, options: tuple[str, ...]) -> Floats:
        """P(answer | truth) as [case, regime, option], from the truth's own [case, option] distribution.

        The player errs as often as on a yes-or-no question, and then picks any other option.
        """
        error = self.errors().mean(axis=1)[:, None] * (len(options) > 1)
        others = (1 - truth[:, None]) / max(1, len(options) - 1)
        return np.asarray((1 - error) * truth[:, None] + error * others)


MODELS: Registry[ResponseModel] = Registry("model", ResponseModel)
