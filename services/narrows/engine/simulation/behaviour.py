"""How a simulated player really answers."""

from dataclasses import KW_ONLY, dataclass

from narrows.engine import checks
from narrows.engine.errors import InvalidInput
from narrows.engine.models import ResponseModel


@dataclass(frozen=True, eq=False)
class Behaviour:
    """A response model, and the ways in which real players depart from one.

    `repeats` and `shared` tie errors together, and leave each single answer's error rate as it was.

    Attributes:
        model: How they err. One with several regimes plays a whole search in one of them.
        repeats: The share of questions on which they hold a fixed opinion, however often they are asked.
        shared: The share of questions, and of decoys, on which all players err together.
        blur: In a scene, regions count as one question if their edges round to the same multiples of this.
        fooled: The chance of taking a decoy for the target, all through a search.
        blind: The chance of never seeing the target, all through a search.
    """

    model: ResponseModel
    _: KW_ONLY
    repeats: float = 0.0
    shared: float = 0.0
    blur: float = 0.0
    fooled: float = 0.0
    blind: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.model, ResponseModel):
            raise InvalidInput(f"model: {self.model!r} is not a response model; try models.Symmetric(0.1)")
        self.model.check()
        for name in ("repeats", "shared", "fooled"):
            checks.number(name, getattr(self, name), 0, 1)
        checks.number("blind", self.blind, 0, 1 - self.fooled + 1e-12)
        checks.number("blur", self.blur, 0)
