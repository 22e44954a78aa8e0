"""What `narrows demo` searches for, how its simulated analyst plays, and what it prints on the way."""

import asyncio
from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from string import ascii_uppercase
from typing import Any

import click
import numpy as np

from narrows.cli.results import count_text, percent, target_text
from narrows.client import AsyncSearch
from narrows.demo import camp, flight
from narrows.engine.estimate import Estimate
from narrows.engine.marks import Mark
from narrows.engine.question import Question
from narrows.engine.region import Box, as_box
from narrows.engine.simulation.analyst import REFERENCE, SimulatedAnalyst
from narrows.engine.simulation.ground_truth import GroundTruth
from narrows.wire.geometry import decode_boxes

ANALYST = "analyst"
_BEHAVIOUR = replace(REFERENCE, hard=0)
"""The benchmarks' analyst, but for their blind spots, since every tent here is in plain view."""
_INTRODUCTION = "Analyst   is simulated, and overlooks a tent now and then. The search is not told how often."

Say = Callable[[str], None]


async def _play(
    search: AsyncSearch, truth: GroundTruth
) -> AsyncIterator[tuple[Question, tuple[Mark, ...], float]]:
    """Answer each question, and yield it with the marks and the seconds that it took."""
    analyst = SimulatedAnalyst(truth, ANALYST, _BEHAVIOUR)
    while question := await search.ask(ANALYST):
        marks, seconds = analyst.reply(question)
        assert isinstance(marks, tuple)
        await search.tell(question, marks, seconds)
        yield question, marks, seconds


class OneTent:
    """A search of one photograph for the tent with a cross on its roof."""

    description = camp.DESCRIPTION
    legible_pixels: float | None = 160
    """In a tile any wider, a person cannot make out the marks on a roof."""

    def __init__(self, random: np.random.Generator, say: Say) -> None:
        self.space, self.picture, self._target = camp.pitch(random)
        self.seed, self.say = int(random.integers(2**32)), say
        self._tents: list[Box] = []
        say(f"Sought    {camp.DESCRIPTION}, among {camp.TENTS - 1} decoys on an aerial photograph")

    async def scanned(self, search: AsyncSearch) -> None:
        self._tents = sorted(map(as_box, decode_boxes((await search.brief()).candidates, "candidates")))
        self.say(f"Detector  sees {len(self._tents)} orange things in the pixels, and cannot tell them apart")

    async def simulate(self, search: AsyncSearch) -> None:
        self.say(_INTRODUCTION)
        self.say(
            "          Each row gives the chances in percent after they were shown those in [brackets].\n"
        )
        self.say(
            f"{'':10}{''.join(f'{name:>4} ' for name in ascii_uppercase[: len(self._tents)])}  none of them"
        )
        self.say(await self._row("scan", search))
        box = np.add.outer(self._target, (-camp.TENT_PIXELS / 2, camp.TENT_PIXELS / 2))
        async for question, marks, _ in _play(
            search, GroundTruth({"": box[None]}, camp.TENT_PIXELS, self.seed)
        ):
            marked = "".join(self._letter(mark.point) or "?" for mark in marks)
            self.say(await self._row(f"marks {marked}" if marks else "none", search, question))
        self.say("")

    def conclude(self, estimate: Estimate) -> Any:
        """Print the result beside the truth, and return the truth."""
        self.say(f"Estimate  {self._name(estimate.best)}, {percent(estimate.probability)} sure")
        self.say(f"Truth     {self._name(self._target)}")
        return self._target

    async def _row(self, title: str, search: AsyncSearch, question: Question | None = None) -> str:
        masses = await asyncio.gather(*(search.heat_map((1, 1), box) for box in self._tents))
        chances, cells = [mass.item() for mass in masses], []
        for box, chance in zip(self._tents, chances, strict=True):
            text = str(min(int(100 * chance), 99))
            cell = f"[{text}]" if question and question.contains(np.mean(box, axis=1)) else f"{text} "
            cells.append(click.style(f"{cell:>5}", bold=chance > 0.5, dim=chance < 0.05))
        return f"{title:>8}  {''.join(cells)}  {round(100 * (1 - sum(chances))):>12}"

    def _letter(self, point: Any) -> str:
        for letter, box in zip(ascii_uppercase, self._tents, strict=False):
            if all(low <= at <= high for at, (low, high) in zip(point, box, strict=True)):
                return letter
        return ""

    def _name(self, point: Any) -> str:
        letter, place = self._letter(point), target_text(tuple(np.round(point).tolist()))
        return f"{letter}, at {place}" if letter else place


class AllTents:
    """A survey of many photographs for every tent."""

    description = flight.DESCRIPTION
    legible_pixels: float | None = None

    def __init__(self, random: np.random.Generator, say: Say) -> None:
        self.space, self.picture, tents = flight.fly(random)
        self.seed, self.say = int(random.integers(2**32)), say
        self._truth = GroundTruth(tents, flight.TENT_PIXELS, self.seed)
        say(f"Sought    At least 90% of the tents in {flight.PHOTOGRAPHS} aerial photographs")

    async def scanned(self, search: AsyncSearch) -> None:
        seen = (await search.estimate()).unshown
        self.say(
            f"Detector  sees {seen} orange things in them. Many are tarpaulins, and it misses pale tents"
        )

    async def simulate(self, search: AsyncSearch) -> None:
        """Print a row whenever the time has grown by a third."""
        self.say(f"{_INTRODUCTION}\n\n   seconds  found  how many there are                  sure of 90%")
        spent = due = 0.0
        async for _, _, seconds in _play(search, self._truth):
            if (spent := spent + seconds) > due:
                due = spent * 4 / 3
                await self._row(spent, search)
        if due != spent * 4 / 3:
            await self._row(spent, search)
        self.say("")

    def conclude(self, estimate: Estimate) -> Any:
        """Print the result beside the truth, and return the truth."""
        assert estimate.count
        real, count = self._truth.found_in(estimate.targets), self._truth.count
        self.say(f"Estimate  {len(estimate.targets)} tents are listed, of {count_text(estimate.count)}")
        self.say(f"Truth     {real} of those are real, of {count}")
        return {"count": count, "found": real}

    async def _row(self, seconds: float, search: AsyncSearch) -> None:
        estimate = await search.estimate()
        assert estimate.count
        found, count = len(estimate.targets), count_text(estimate.count)
        self.say(f"{seconds:10.0f}{found:7}  {count:38}{percent(estimate.probability):>9}")
