"""Where searches stand, from their estimates alone. Pages ask after every answer, so no log is read."""

import asyncio
import secrets
from dataclasses import dataclass
from typing import Self

import numpy as np
from cachetools import LRUCache

from narrows.client import AsyncClient
from narrows.engine.estimate import Located
from narrows.engine.region import Box
from narrows.formats.findings import Finding
from narrows.formats.report.summary import percent
from narrows.wire import pb
from narrows.wire.geometry import decode_target
from narrows.wire.questions import decode_estimate, decode_outcome
from narrows.wire.scenes import decode_scene

_KEPT_TARGETS = 200_000
_LEAST_SIZE = 1000
"""What a standing with few targets counts as, so that at most a few hundred are kept."""

Place = tuple[str, Box]
"""An image's key, and a box in it."""


@dataclass(frozen=True)
class Standing:
    """A search at one moment.

    Attributes:
        version: What a page calls it. Another replica does not know it, and sends that page every target.
        finding: Enough of one for a summary.
        lists: The targets that are `listed` and those that are `doubtful`.
    """

    version: str
    finding: Finding
    lists: dict[str, dict[Place, Located]]

    @classmethod
    def of(cls, search: pb.SearchSummary, message: pb.Estimate) -> Self:
        message.ClearField("credible_region")
        settings, status, estimate = search.settings, search.status, decode_estimate(message, ())
        finding = Finding(
            scene=decode_scene(settings.space.scene, {}) if settings.space.HasField("scene") else None,
            description=settings.description,
            labels=settings.labels,
            picture=None,
            confidence=settings.confidence or None,
            recall=settings.recall or None,
            count_within=settings.count_within or None,
            outcome=decode_outcome(status.outcome),
            confirmed=status.confirmed,
            truth=decode_target(status.result.target) if status.confirmed else None,
            name=status.name,
            estimate=estimate,
            detections=np.empty((0, 2, 2)),
        )
        lists = {"listed": estimate.targets, "doubtful": estimate.doubtful}
        return cls(
            secrets.token_hex(8),
            finding,
            {name: {target[:2]: target for target in targets} for name, targets in lists.items()},
        )

    def changes(self, earlier: "Standing | None") -> dict[str, object]:
        """For each list, the targets that are new or changed, and those that are gone.

        Every answer moves the probability of nearly every target a little, so that is not counted a change.
        """
        changes: dict[str, object] = {}
        for name, now in self.lists.items():
            before = earlier.lists[name] if earlier else {}
            new = [t for place, t in now.items() if place not in before or before[place][3:] != t[3:]]
            gone = [target for place, target in before.items() if place not in now]
            changes[name] = {"new": list(map(_shown, new)), "gone": list(map(_shown, gone))}
        return changes

    def percent_at(self, place: Place) -> str | None:
        return next((percent(one[place].probability) for one in self.lists.values() if place in one), None)


class Standings:
    """The latest are kept, so that a page can be sent only what has changed since the one that it shows."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client
        self._kept = LRUCache[str, Standing](
            _KEPT_TARGETS,
            lambda standing: min(_LEAST_SIZE + sum(map(len, standing.lists.values())), _KEPT_TARGETS // 3),
        )

    def kept(self, version: str) -> Standing | None:
        return self._kept.get(version)

    def keep(self, standing: Standing) -> None:
        self._kept[standing.version] = standing

    async def read(self, search: pb.SearchSummary) -> Standing:
        response = await self._client.call(pb.GetEstimateRequest(search_id=search.search_id))
        return await asyncio.to_thread(Standing.of, search, response.estimate)


def _shown(target: Located) -> dict[str, object]:
    low, high = zip(*target.box, strict=True)
    return {
        "image": target.image,
        "box": {"low": low, "high": high},
        "percent": percent(target.probability),
        "marked_by": target.marked_by,
        "accepted": target.accepted,
    }
