"""Questions, outcomes and estimates. A scene's regions need its `ceiling`; a catalog's is empty."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any

from narrows.engine import checks, limits
from narrows.engine.errors import InvalidInput
from narrows.engine.estimate import Count, Estimate, Guess, Located, Outcome
from narrows.engine.marks import Sheet, Tile
from narrows.engine.protocols import Space
from narrows.engine.question import Answer, Question, Target, Topic
from narrows.engine.region import Point, Region
from narrows.engine.scene.space import Scene
from narrows.wire import pb
from narrows.wire.geometry import (
    decode_box,
    decode_boxes,
    decode_target,
    encode_box,
    encode_boxes,
    encode_target,
)
from narrows.wire.marks import decode_marks, decode_sheet, encode_marks, encode_sheet

_OUTCOMES: dict[Outcome | None, pb.Outcome.ValueType] = {
    None: pb.OUTCOME_UNSPECIFIED,
    Outcome.FOUND: pb.OUTCOME_FOUND,
    Outcome.ABSENT: pb.OUTCOME_ABSENT,
    Outcome.BUDGET: pb.OUTCOME_BUDGET,
    Outcome.EXHAUSTED: pb.OUTCOME_EXHAUSTED,
}
encode_outcome = _OUTCOMES.__getitem__
decode_outcome = {number: outcome for outcome, number in _OUTCOMES.items()}.get


def ceiling_of(space: Space) -> Point:
    return space.ceiling if isinstance(space, Scene) else ()


def question_fields(question: Question) -> Any:
    """A parent's constructor takes these in place of the message, and is then twice as fast."""
    question_id, player, topic, options, header = question
    if isinstance(topic, Region):
        about = {
            "region": _region_fields(topic),
            "sheet": encode_sheet(topic) if isinstance(topic, Sheet) else None,
        }
        return {"id": question_id, "player": player, "text": header, "options": options, **about}
    return {"id": question_id, "player": player, "column": topic, "text": header, "options": options}


def encode_question(question: Question) -> pb.Question:
    return pb.Question(**question_fields(question))


def decode_question(message: pb.Question, ceiling: Point) -> Question:
    topic = decode_topic(message, ceiling)
    return Question(message.id, message.player, topic, tuple(message.options[:]), message.text)


def decode_topic(message: pb.Question, ceiling: Point) -> Topic:
    if message.HasField("sheet"):
        return decode_sheet(message)
    return _decode_region(message.region, ceiling) if message.HasField("region") else message.column


def encode_own_question(player: str, about: Any) -> pb.Question:
    """A question of a player's own choosing: about a column, by its header or its index, or about tiles."""
    if isinstance(about, str):
        return pb.Question(player=player, text=about)
    if isinstance(about, Integral):
        return pb.Question(player=player, column=checks.whole("question", about, 0, 2**32 - 1))
    tiles = [about] if isinstance(about, Tile) else about
    if isinstance(tiles, list | tuple) and tiles and all(isinstance(tile, Tile) for tile in tiles):
        checks.boxes("boxes", [tile.box for tile in tiles])
        about = Sheet(tiles)
    boxes = checks.boxes("boxes", about.array if isinstance(about, Region) else about)
    sheet = encode_sheet(about) if isinstance(about, Sheet) else None
    return pb.Question(player=player, region=pb.Region(boxes=encode_boxes(boxes)), sheet=sheet)


def decode_about(message: pb.Question) -> Any:
    """What a question of a player's own choosing is about, for the space to check."""
    if message.HasField("region"):
        checks.at_most("boxes", len(message.region.boxes), limits.REGION_BOXES)
        return (
            decode_sheet(message)
            if message.HasField("sheet")
            else decode_boxes(message.region.boxes, "boxes")
        )
    if not (message.text or message.HasField("column")):
        raise InvalidInput("question: give the id of one that was asked, or a player and what it is about")
    return message.text or message.column


def encode_answer(answer: Answer) -> pb.Answer:
    return pb.Answer(
        question=question_fields(answer.question),
        value=answer.value,
        seconds=answer.seconds,
        marks=encode_marks(answer.marks),
    )


def decode_answer(message: pb.Answer, ceiling: Point) -> Answer:
    return Answer(
        decode_question(message.question, ceiling), message.value, message.seconds, decode_marks(message)
    )


def encode_ranking(ranking: Iterable[tuple[Question, float]]) -> list[pb.RankedQuestion]:
    return [pb.RankedQuestion(question=question_fields(question), score=score) for question, score in ranking]


def encode_guess(guess: Guess) -> pb.Guess:
    return pb.Guess(target=encode_target(guess.target), probability=guess.probability)


def decode_guess(message: pb.Guess) -> Guess:
    return Guess(_target(message.target), message.probability)


def encode_estimate(estimate: Estimate) -> pb.Estimate:
    credible = estimate.credible
    return pb.Estimate(
        best=encode_target(estimate.best),
        probability=estimate.probability,
        absent=estimate.absent,
        runners_up=map(encode_guess, estimate.runners_up),
        credible_objects=None if isinstance(credible, Region) else credible,
        credible_region=_region_fields(credible) if isinstance(credible, Region) else None,
        entropy_bits=estimate.entropy_bits,
        median=None if estimate.median is None else pb.Point(coordinates=estimate.median),
        box=encode_box(estimate.box),
        group=estimate.group,
        rests_on=estimate.rests_on,
        advice=estimate.advice,
        targets=map(_encode_located, estimate.targets),
        doubtful=map(_encode_located, estimate.doubtful),
        count=pb.Count(**estimate.count._asdict()) if estimate.count else None,
        counts={label: encode_counts(counts) for label, counts in estimate.counts.items()},
        seconds_left=estimate.seconds_left,
        swept=estimate.swept,
        unshown=estimate.unshown,
    )


def decode_estimate(message: pb.Estimate, ceiling: Point) -> Estimate:
    return Estimate(
        best=_target(message.best),
        probability=message.probability,
        absent=message.absent,
        runners_up=tuple(map(decode_guess, message.runners_up)),
        credible=(
            _decode_region(message.credible_region, ceiling)
            if message.HasField("credible_region")
            else tuple(message.credible_objects[:])
        ),
        entropy_bits=message.entropy_bits,
        median=tuple(message.median.coordinates) or None,
        box=decode_box(message.box, "box") if message.HasField("box") else None,
        group=tuple(message.group),
        rests_on=message.rests_on or None,
        advice=message.advice,
        targets=tuple(map(_decode_located, message.targets)),
        doubtful=tuple(map(_decode_located, message.doubtful)),
        count=_decode_count(message.count) if message.HasField("count") else None,
        counts={label: decode_counts(counts) for label, counts in sorted(message.counts.items())},
        seconds_left=message.seconds_left if message.HasField("seconds_left") else None,
        swept=message.swept,
        unshown=message.unshown,
    )


def encode_counts(counts: Mapping[str, Count]) -> pb.Counts:
    return pb.Counts(counts={value: pb.Count(**count._asdict()) for value, count in counts.items()})


def decode_counts(message: pb.Counts) -> dict[str, Count]:
    return {value: _decode_count(count) for value, count in sorted(message.counts.items())}


def _decode_count(message: pb.Count) -> Count:
    return Count(message.expected, message.low, message.high)


def _encode_located(target: Located) -> pb.Located:
    image, box, probability, marked_by, accepted = target
    return pb.Located(
        image=image, box=encode_box(box), probability=probability, marked_by=marked_by, accepted=accepted
    )


def _decode_located(message: pb.Located) -> Located:
    box = decode_box(message.box, "box")
    return Located(message.image, box, message.probability, message.marked_by, message.accepted)


def _target(message: pb.Target) -> Target:
    target = decode_target(message)
    if target is None:
        raise InvalidInput("estimate: a guess has no target; check the log")
    return target


def _region_fields(region: Region) -> Any:
    return {"boxes": encode_boxes(region.array)}


def _decode_region(message: pb.Region, ceiling: Point) -> Region:
    return Region(decode_boxes(message.boxes, "region"), ceiling)
