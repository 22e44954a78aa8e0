"""What every export is made from: a search's images, the targets in them, and what players looked at."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from narrows.engine.estimate import Located, Outcome
from narrows.engine.region import Box, Point
from narrows.engine.scene.space import Scene
from narrows.formats.findings import KEY_END, Finding, holds, located_place


class Target(NamedTuple):
    """One target.

    Attributes:
        image: A survey's key, or "".
        found: False for the best guess of a search that has not settled.
        identity: The search that asks what it is.
    """

    image: str
    point: Point
    box: Box
    probability: float | None
    found: bool = True
    identity: Finding | None = None

    @property
    def object(self) -> str | None:
        """What it was identified as. An identification that has not settled names nothing."""
        settled = self.identity and self.identity.outcome == Outcome.FOUND
        return str(self.identity.target) if settled and self.identity else None


@dataclass(frozen=True, kw_only=True)
class Result:
    """One search.

    Attributes:
        identities: The searches that identify its targets, newest first.
        times: When it was "created" and "updated", in seconds since 1970.
    """

    finding: Finding
    identities: Sequence[Finding] = ()
    parent: str = ""
    times: Mapping[str, float] = field(default_factory=dict)

    @property
    def is_survey(self) -> bool:
        return self.finding.estimate.count is not None

    @property
    def outcome(self) -> str:
        return str(self.finding.outcome or "open")

    @property
    def scenes(self) -> Mapping[str, Scene]:
        """A survey's by their keys, a scene under "", and none for a catalog."""
        return {"": self.finding.scene} if self.finding.scene else self.finding.scenes

    def name(self, image: str) -> str:
        """An image's file name, or "" if it has none."""
        path = getattr(self.scenes[image], "path", None)
        return image if self.is_survey else self.finding.labels.get("image") or (path.name if path else "")

    def labels(self, image: str) -> dict[str, str]:
        """The search's and the image's, as columns."""
        labels = {**self.finding.labels, **self.finding.image_labels.get(image, {})}
        return {f"label:{key}": value for key, value in sorted(labels.items())}

    @cached_property
    def targets(self) -> list[Target]:
        """A survey's list, or a scene's target with any others that were marked, until one is confirmed."""
        finding, point = self.finding, self.finding.point
        if self.is_survey:
            return [self._located(target) for target in finding.estimate.targets]
        if point is None:
            return []
        found = finding.outcome == Outcome.FOUND
        first = Target("", point, finding.box_at(point), finding.probability, found)
        marked = () if finding.confirmed else finding.estimate.targets
        others = (self._located(target)._replace(found=found) for target in marked)
        return [
            first._replace(identity=self._identity("", first.box, default=True)),
            *(other for other in others if not holds(other.box, point) and not holds(first.box, other.point)),
        ]

    def _located(self, target: Located) -> Target:
        centre = tuple((low + high) / 2 for low, high in target.box)
        identity = self._identity(target.image, target.box)
        return Target(target.image, centre, target.box, target.probability, identity=identity)

    def _identity(self, image: str, box: Box, default: bool = False) -> Finding | None:
        """One that was linked by hand need not say which place it is about, and then is the `default`."""
        for identity, place in self._identities.get(image[-KEY_END:], ()):
            if holds(box, place) if place else default:
                return identity
        return None

    @cached_property
    def _identities(self) -> dict[str, list[tuple[Finding, Point]]]:
        by_image = defaultdict(list)
        for identity in self.identities:
            image, place = located_place(identity.labels)
            by_image[image].append((identity, place))
        return by_image

    def by_image(self) -> dict[str, list[Target]]:
        targets = defaultdict(list)
        for target in self.targets:
            targets[target.image].append(target)
        return targets

    def cleared(self) -> dict[str, list[Box]]:
        """In each image, the tiles that a player looked at and reported no target in."""
        tiles = defaultdict(list)
        for answer in self.finding.answers:
            if answer.value == "no" or answer.marks:
                for image, box in answer.question.tiles:
                    if not any(mark.image == image and holds(box, mark.point) for mark in answer.marks or ()):
                        tiles[image].append(box)
        return tiles
