"""What a response model must say."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Floats, frozen
from narrows.engine.errors import InvalidInput
from narrows.engine.record import Record
from narrows.engine.registry import Registry
from narrows.engine.scale import LEANING, YES_NO

_ONE_REGIME = frozen(np.ones(1))


class Dependence(NamedTuple):
    """How a player's errors go together, so that several answers are worth less than independent ones.

    Attributes:
        echo: How far an answer only repeats their own earlier answers to similar questions.
        shared: How far it repeats other people's, since people err on the same hard cases.
        fooled: The probability that they take something else for the target, all through a search.
        blind: The probability that they never see the target.
    """

    echo: float = 0.0
    shared: float = 0.0
    fooled: float = 0.0
    blind: float = 0.0


class ResponseModel(ABC):
    """The probability of each answer, given the truth.

    A subclass implements `respond`. To have error rates inferred, it offers several `regimes`. To allow for
    errors that go together, it gives a `dependence`. The default model uses only what is declared here.

    A log stores the constructor's parameters, so keep each as a plain JSON value in an attribute of the
    same name.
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
        """The prior probability of each regime: a set of error rates that holds all through a search."""
        return _ONE_REGIME

    @property
    def dependence(self) -> Dependence | None:
        """How the player's errors go together. None means that, given the truth, they are independent."""
        return None

    @property
    def subjectivity(self) -> Floats:
        """For each regime, from 0 to 1, how far the player has their own reading of an ambiguous question.

        At 0 they follow a catalog's cells as they stand. At 1 they disagree with it as its own raters did.
        """
        return np.zeros(len(self.regimes))

    def in_catalog(self, ambiguity: float) -> "ResponseModel":
        """The model to use in a catalog whose columns have this mean ambiguity, from 0 to 1."""
        return self

    def given(self, record: Record) -> "ResponseModel":
        """The model of a player with this record. One that states its error rates ignores it."""
        return _first_equal(self) if self._built_in else self

    @property
    def _built_in(self) -> bool:
        return type(self).__module__.startswith("narrows.")

    def check(self) -> None:
        """Refuse a `respond` that gives no distributions. A search would go on with it, and be wrong."""
        if self._built_in:
            return  # The built-in ones check their parameters, which is quicker.
        width, field = len(self.options), f"model: {type(self).__name__}.respond"
        truth = np.linspace(0, 1, width + 1)  # Not square, so that a table on its side shows.
        table = np.asarray(self.respond(truth, np.full(len(truth), np.inf)), dtype=np.float64)
        if table.ndim not in (2, 3) or (len(table), table.shape[-1]) != (len(truth), width):
            raise InvalidInput(
                f"{field} gave the shape {table.shape} for {len(truth)} cases; "
                f"give a row for each case, and a column for each of {self.options}"
            )
        if not ((table >= -1e-9).all() and np.allclose(table.sum(axis=-1), 1, atol=1e-3)):
            raise InvalidInput(f"{field} gave rows that are not probabilities; make each sum to one")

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


@lru_cache(maxsize=256)
def _first_equal(model: ResponseModel) -> ResponseModel:
    """Equal models become one object, so that searches share the tables that are made from it."""
    return model


MODELS: Registry[ResponseModel] = Registry("model", ResponseModel)
