"""A detector's files, as the evidence of one search or of many."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from narrows.engine.errors import InvalidInput
from narrows.engine.evidence import Calibration, Classification, Detections, Evidence, ScoreMap
from narrows.engine.scene.space import Scene
from narrows.formats.classifications import read_classification
from narrows.formats.detections.file import DetectionFile, check_classes
from narrows.formats.detections.listing import Page
from narrows.formats.detections.options import Options
from narrows.formats.images import read_band
from narrows.formats.manifest import Entry


class Share(NamedTuple):
    """An image's part of a detector's output. It has no page if the detector did not look at it."""

    file: DetectionFile
    page: Page | None


@dataclass
class LookReader:
    """How the files are to be read, and the fields that their looks are to have."""

    options: Options = field(default_factory=Options)
    recall: float = 0.8
    calibration: Calibration | None = None
    player: str | None = "detector"

    def detections(self, path: Path, scene: Scene, image: str, look: str = "") -> Detections:
        """The boxes of one image."""
        return DetectionFile(path, self.options).of(scene, image, **self.fields(look))

    def scores(self, path: Path, scene: Scene, look: str = "") -> ScoreMap:
        """From an image file of one band. Its nodata and NaN mark what was not looked at."""
        scores = read_band(path)
        try:
            found = ScoreMap(scores, **self.fields(look))
            scene.check(found)
        except InvalidInput as error:
            raise InvalidInput(f"{path.name}: {error}") from None
        return found

    def classification(
        self, path: Path, objects: Iterable[str], image: str | None, look: str
    ) -> Classification:
        names, columns = self.options.class_names, self.options.columns
        return read_classification(
            path, objects, image=image, class_names=names, columns=columns, look=look, player=self.player
        )

    def share_out(
        self, entries: Sequence[Entry], scene_of: Callable[[Entry], Scene] = Entry.scene
    ) -> list[Share | InvalidInput | None]:
        """For each entry that has detections, its share of them, or what is wrong with its own file.

        Each file is read once, and is matched with all of its images together, so that no two get the same
        boxes. A fault in a file that several entries share is raised.
        """
        users: dict[Path, list[int]] = defaultdict(list)
        for at, entry in enumerate(entries):
            if entry.detections:
                users[entry.detections].append(at)
        shares: list[Share | InvalidInput | None] = [None] * len(entries)
        files = []
        for path, places in users.items():
            group = {entries[at].name: entries[at] for at in places}
            try:
                files.append(file := DetectionFile(path, self.options))
                pages = _pages(file, group, scene_of)
            except InvalidInput as fault:
                if len(places) > 1:
                    raise
                shares[places[0]] = fault
                continue
            for at in places:
                shares[at] = Share(file, pages[entries[at].name])
        check_classes([file.source for file in files], self.options)
        return shares

    def evidence(self, entry: Entry, share: Share | None, scene: Scene) -> Iterator[Evidence]:
        """The looks of an entry that is searched on its own."""
        if entry.scores:
            yield self.scores(entry.scores, scene, "scores")
        if share and share.page:
            yield share.file.detections(share.page, scene, **self.fields("detections"))

    def fields(self, look: str = "") -> dict[str, Any]:
        return {"look": look, "player": self.player, "recall": self.recall, "calibration": self.calibration}


def _pages(
    file: DetectionFile, group: dict[str, Entry], scene_of: Callable[[Entry], Scene]
) -> dict[str, Page | None]:
    first = next(iter(group.values()))
    ids = {name: entry.image_id for name, entry in group.items() if entry.image_id}
    if first.place:
        pages = file.match(group, first.root, ids)
    else:  # A lone image that was not looked at is a mistake, where in a manifest it is one among many.
        pages = {first.name: file.one(first.image_id or first.name, None if first.image_id else first.root)}
    file.check_on_the_map(pages, lambda name: scene_of(group[name]))
    return pages


def remarks(entries: Sequence[Entry], shares: Sequence[Share | InvalidInput | None]) -> Iterator[str]:
    """What a user should know of how the images and the detections were matched."""
    pairs = [(entry, share) for entry, share in zip(entries, shares, strict=True) if isinstance(share, Share)]
    for meaning, names in (
        ("nothing seen", [entry.name for entry, share in pairs if share.page and share.page.left_out]),
        ("not looked at", [entry.name for entry, share in pairs if share.page is None]),
    ):
        if names:
            yield (
                f"The detections leave out {len(names):,} of the images, such as {names[0]!r}; "
                f"those count as {meaning}. --missing says otherwise."
            )
