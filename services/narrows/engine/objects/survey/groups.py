"""Groups: sites of one stratum that have had the same looks, and so have the same posterior.

Inference works on a few hundred groups, however many sites there are. Only sites that change are regrouped.
"""

from typing import NamedTuple

import numpy as np

from narrows.engine.arrays import Array, Flags, Floats, Ints
from narrows.engine.objects.perception import CARE_PRIOR, level_likelihoods
from narrows.engine.objects.sites import CELL, OPEN, Sites
from narrows.engine.objects.survey.strata import family_of

_DRAWS = 4096


class SurveySites(Sites):
    """The sites of a survey have these columns too.

    Attributes:
        area: A cell's area in squared target sizes, and 1 for a candidate.
        counted: Whether its first look has been counted for the analysts' agreement.
        likely: Whether it has been marked, or has a high score for the class that is sought.
    """

    stratum: Array
    group: Array
    area: Array
    counted: Flags
    likely: Flags

    def __init__(self) -> None:
        super().__init__(
            stratum=((), np.int32, -1),
            group=((), np.int32, -1),
            area=((), np.float32, 1),
            counted=((), np.bool_, False),
            likely=((), np.bool_, False),
        )


class Key(NamedTuple):
    """What the sites of a group share. `log_ratios` has a tuple for each person who looked, sorted."""

    stratum: int
    is_cell: bool
    status: int = OPEN
    marked: bool = False
    log_ratios: tuple[tuple[float, ...], ...] = ()


class Summary(NamedTuple):
    """The groups that have any sites, in the order of their keys.

    Attributes:
        amounts: How many candidates each group has, or how much area.
        likelihoods: [group, care, level], as `perception.level_likelihoods` gives them.
        log_ratios: [group, looker], for typical care. It is NaN past the group's last looker.
    """

    numbers: Ints
    strata: Ints
    is_cell: Flags
    status: Ints
    marked: Flags
    amounts: Floats
    likelihoods: Floats
    log_ratios: Floats

    @property
    def families(self) -> Ints:
        return family_of(self.strata)

    @property
    def lookers(self) -> Ints:
        result: Ints = np.isfinite(self.log_ratios).sum(axis=1)
        return result

    def by_number(self, values: Array) -> Array:
        """A value for each of these groups, in a table that the sites' `group` column indexes."""
        table = np.zeros(self.numbers.max() + 1, values.dtype)
        table[self.numbers] = values
        return table


class Groups:
    """Keeps each site's group, and the size of each group, up to date with the table of sites."""

    def __init__(self, sites: SurveySites) -> None:
        self.sites = sites
        self.keys: list[Key] = []
        self._numbers: dict[Key, int] = {}
        self._amounts: Floats = np.zeros(0)

    def copy_for(self, sites: SurveySites) -> "Groups":
        """The same groups, over a copy of the sites."""
        twin = Groups(sites)
        twin.keys, twin._numbers, twin._amounts = list(self.keys), dict(self._numbers), self._amounts.copy()
        return twin

    def _number(self, key: Key) -> int:
        if key not in self._numbers:
            self._numbers[key] = len(self.keys)
            self.keys.append(key)
        return self._numbers[key]

    def regroup(self) -> None:
        sites = self.sites
        if not sites.changed:
            return
        rows = np.concatenate(sites.changed)
        rows = np.unique(rows) if len(rows) < sites.count // 16 else np.arange(sites.count)
        sites.changed.clear()
        before, after = sites.group[rows], np.empty(len(rows), np.int32)
        plain = (sites.lookers[rows, 0] < 0) & (sites.status[rows] == OPEN)
        codes, places = np.unique(
            2 * sites.stratum[rows[plain]] + (sites.kind[rows[plain]] == CELL), return_inverse=True
        )
        after[plain] = np.array(
            [self._number(Key(code // 2, bool(code % 2))) for code in codes.tolist()], int
        )[places]
        looked = rows[~plain]
        columns = (
            sites.stratum[looked],
            sites.kind[looked] == CELL,
            sites.status[looked],
            sites.marked[looked],
        )
        ratios = sites.log_ratios[looked].astype(np.float64).round(3).tolist()
        counts = (sites.lookers[looked] >= 0).sum(axis=1).tolist()
        after[~plain] = [
            self._number(Key._make((*shared, tuple(sorted(map(tuple, own[:count]))))))
            for *shared, own, count in zip(
                *(column.tolist() for column in columns), ratios, counts, strict=True
            )
        ]
        sites.group[rows], areas, size = after, sites.area[rows], len(self.keys)
        self._amounts = np.append(self._amounts, np.zeros(size - len(self._amounts)))
        self._amounts += np.bincount(after, areas, size) - np.bincount(before + 1, areas, size + 1)[1:]

    def summary(self) -> Summary:
        self.regroup()
        numbers = sorted(np.flatnonzero(self._amounts).tolist(), key=self.keys.__getitem__)
        keys = [self.keys[number] for number in numbers]
        people = max((len(key.log_ratios) for key in keys), default=0) or 1
        nobody = ((np.nan,) * len(CARE_PRIOR),)
        log_ratios = np.array([key.log_ratios + nobody * (people - len(key.log_ratios)) for key in keys])
        stratum, is_cell, status, marked = (np.array([key[field] for key in keys]) for field in range(4))
        likelihoods = level_likelihoods(np.nan_to_num(log_ratios))
        return Summary(
            np.array(numbers),
            stratum,
            is_cell,
            status,
            marked,
            self._amounts[numbers],
            likelihoods,
            log_ratios[..., 1],
        )

    def draw(self, number: int, count: int, random: np.random.Generator) -> Ints:
        """Up to `count` sites of a group, at random. A large group is sampled without reading all of them."""
        groups = self.sites.group
        if len(groups) > 8 * _DRAWS:
            rows = np.unique(random.integers(len(groups), size=_DRAWS))
            rows = rows[groups[rows] == number]
            if len(rows) >= count:
                return random.permutation(rows)[:count]
        rows = np.flatnonzero(groups == number)
        return rows[random.choice(len(rows), min(count, len(rows)), replace=False)]
