"""How a player would answer each of a catalog's questions, and what the answer is expected to tell.

A column has a slot for each of its levels, and a last one for blank cells, which are answered like the
average of its filled cells. A column's channel is P(answer | slot).
"""

from weakref import WeakKeyDictionary

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints, Singles, kernel
from narrows.engine.catalog.layout import Layout
from narrows.engine.catalog.table import Column
from narrows.engine.information import entropy_bits
from narrows.engine.models import ResponseModel

_KEPT_BYTES = 64_000_000
"""About the most that a catalog keeps of its players' tables. Past that, it works them out again."""


class Responses:
    """One response model, applied to one catalog."""

    def __init__(self, layout: Layout, model: ResponseModel) -> None:
        self._original = model  # It is looked up by identity, so it must stay alive.
        self.model = model = model.in_catalog(float(layout.ambiguity.mean()))
        self.subjectivity = model.subjectivity
        self.stated = len(model.regimes) == 1 and not model.dependence and not model.subjectivity.any()
        """Whether an answer's likelihood depends only on the cell, as in the papers."""
        self._columns, self._shares = layout.columns, layout.shares
        columns = [layout.columns[topics[0]] for topics in layout.scales]
        # One call to the model serves all the yes-or-no columns, however many scales they have.
        self._truths = np.unique(
            np.concatenate([[0, 1], *(one.levels[:, 1] for one in columns if one.graded)])
        )
        self._graded = model.graded(self._truths)
        self._likelihoods: dict[tuple[int, int], Floats] = {}
        distinct = np.unique(model.subjectivity)
        self._groups = (model.subjectivity == distinct[:, None]).astype(np.float32)
        weights = self._groups * (model.regimes + 1e-300)
        weights /= weights.sum(axis=1, keepdims=True)
        means = [weights @ self._by_level(column) for column in columns]
        self._channels = [
            Channels(layout, [mean[:, group] for mean in means], subjectivity)
            for group, subjectivity in enumerate(distinct)
        ]
        self._before_any_answer = self._likeliest(model.regimes)
        self.nbytes = self._channels[0].nbytes * (len(distinct) + len(model.regimes))
        """With the likelihood of every answer to every column."""

    def _by_level(self, column: Column) -> Floats:
        """P(answer | level, regime) as [level, regime, answer]. With many options it is too large to keep."""
        if column.graded:
            return self._graded[self._truths.searchsorted(column.levels[:, 1])]
        return self.model.categorical(column.levels, column.options)

    def likelihood(self, topic: int, answer: int) -> Floats:
        """P(answer | slot, regime) for one answer to one column, as [regime, slot]."""
        if (topic, answer) not in self._likelihoods:
            table = self._by_level(self._columns[topic])[:, :, answer]
            average = self._shares[topic] @ table
            self._likelihoods[topic, answer] = np.concatenate([table, average[None]]).T.copy()
        return self._likelihoods[topic, answer]

    def channels(self, regimes: Singles | None) -> "Channels":
        """The channels that questions are chosen by, for a player with this posterior over regimes, if any.

        They need not be exact. So they are made beforehand, as one average for each group of regimes that are
        equally subjective, and the likeliest group's are used.
        """
        return self._before_any_answer if regimes is None else self._likeliest(regimes)

    def _likeliest(self, regimes: Array) -> "Channels":
        return self._channels[int(self._groups.dot(regimes).argmax())]


class Channels:
    """Every column's channel, in one flat array.

    Args:
        tables: For each of the layout's scales, P(answer | level) as [level, answer].
        subjectivity: A column's ambiguity, times this, is the share of answers that follow its average.
    """

    def __init__(self, layout: Layout, tables: list[Floats], subjectivity: float) -> None:
        self._slots = layout.level_masses.starts
        self._starts, self._answers = np.empty((2, len(layout.columns)), dtype=np.int64)
        blocks, end = [], 0
        for topics, table in zip(layout.scales, tables, strict=True):
            average = (np.array([layout.shares[topic] for topic in topics]) @ table)[:, None]
            filled = table + subjectivity * layout.ambiguity[topics, None, None] * (average - table)
            channels = np.concatenate([filled, average], axis=1)
            block = np.concatenate([channels.mT, entropy_bits(channels)[:, None]], axis=1)
            self._starts[topics] = end + block[0].size * np.arange(len(topics))
            self._answers[topics] = table.shape[1]
            blocks.append(block.ravel())
            end += block.size
        self._flat: Floats = np.concatenate(blocks)
        """From each column's start: its channel as [answer, slot], and then a row of the slots' entropies."""
        self.nbytes = self._flat.nbytes

    def __getitem__(self, topic: int) -> Floats:
        """One column's channel, as [answer, slot]."""
        answers, slots = self._answers[topic], self._slots[topic + 1] - self._slots[topic]
        return self._flat[self._starts[topic] :][: answers * slots].reshape(answers, slots)

    def gains_bits(self, masses: Floats, wanted: Flags) -> Floats:
        """Each column's expected information, from `LevelMasses`. It is -inf where a column is not wanted."""
        return _gains_bits(masses, self._slots, self._flat, self._starts, self._answers, wanted)


@kernel
def _gains_bits(
    masses: Floats, slots: Ints, channels: Floats, starts: Ints, answers: Ints, wanted: Flags
) -> Floats:
    """H(answer) - H(answer | object), which is eq. 2 of Cohen and Lake (2016).

    Probability that is on no level belongs to blank cells or to an absent target. Both take the last slot.
    """
    gains = np.full(len(wanted), -np.inf)
    for topic in range(len(wanted)):
        if not wanted[topic]:
            continue
        # Indices are unsigned, so that no time goes on checking for negative ones.
        first, levels = np.uint64(slots[topic]), np.uint64(slots[topic + 1] - slots[topic] - 1)
        bits, at = 0.0, np.uint64(starts[topic])
        for row in range(answers[topic] + 1):
            mean = blank = channels[at + levels]
            for level in range(levels):
                mean += masses[first + level] * (channels[at + level] - blank)
            if row == answers[topic]:
                bits -= mean
            elif mean > 1e-30:
                bits -= mean * np.log2(np.float32(mean))
            at += levels + np.uint64(1)
        gains[topic] = max(bits, 0.0)
    return gains


_RESPONSES: WeakKeyDictionary[Layout, dict[int, Responses]] = WeakKeyDictionary()


def responses_of(layout: Layout, model: ResponseModel) -> Responses:
    # Models are looked up by identity, since a user's need not be hashable.
    kept = _RESPONSES.get(layout) or _RESPONSES.setdefault(layout, {})
    if (responses := kept.get(id(model))) is None:
        responses = Responses(layout, model)
        if len(kept) >= min(64, max(2, _KEPT_BYTES // responses.nbytes)):
            kept.clear()
        kept[id(model)] = responses
    return responses
