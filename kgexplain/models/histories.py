"""The one view of users' events that every model reads: stored, edited or a new visitor's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.ops.sparse import entries_of, look_up

VISITOR = -1

_stored: "WeakKeyDictionary[Dataset, Histories]" = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Histories:
    """A batch of histories, one a row. A row's events stand oldest first."""

    users: np.ndarray  # [n] user indexes; VISITOR has no learned vector
    starts: np.ndarray  # [n + 1] where each row's events begin
    item: np.ndarray  # [events]
    weight: np.ndarray  # [events] above 0 a like of that strength, below 0 a dislike
    time: np.ndarray  # [events] seconds, NaN where unknown
    now: float  # the time of the dataset's last known event, or NaN
    liked: csr_array  # [n, items] each liked item's strongest event
    excluded: csr_array  # [n, items] what may not be recommended
    barred: np.ndarray | None = None  # [items] a mask of what rules keep from everybody
    edited: bool = False  # whether the histories differ from the stored ones
    beta: np.ndarray | None = None  # [n, intents] in place of the model's own

    @classmethod
    def stored(cls, data: Dataset, users: np.ndarray | None = None, split: int = TEST) -> "Histories":
        """The training events of these users, or of all, ready for ranking `split`."""
        if data not in _stored:
            rows = data.chronological[data.history[data.chronological]]
            time = np.full(len(rows), np.nan) if data.timestamp is None else data.timestamp[rows]
            starts = np.searchsorted(data.user[rows], np.arange(len(data.users) + 1))
            events = data.item[rows], data.weight[rows], time, float(np.fmax.reduce(time, initial=np.nan))
            _stored[data] = cls(np.arange(len(data.users)), starts, *events, _strongest(data), data.seen)
        everyone = replace(_stored[data], excluded=data.excluded(split))
        return everyone if users is None else everyone[users]

    @classmethod
    def of_visitor(cls, data: Dataset) -> "Histories":
        """One empty history."""
        nobody, nothing = cls.stored(data)[:0], item_rows([np.zeros(0)], len(data.items))
        return replace(
            nobody, users=np.array([VISITOR]), starts=np.zeros(2, int), liked=nothing, excluded=nothing
        )

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | np.ndarray) -> "Histories":
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows, int)
        row, events = entries_of(self.starts, rows)
        return replace(
            self._with_events(row, events, len(rows)),
            users=self.users[rows],
            liked=self.liked[rows],
            excluded=self.excluded[rows],
            beta=None if self.beta is None else self.beta[rows],
        )

    @property
    def n_items(self) -> int:
        return self.liked.shape[1]

    @cached_property
    def row(self) -> np.ndarray:
        """[events] the history that each belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.starts))

    @property
    def is_empty(self) -> np.ndarray:
        """[n] whether the history has no liked item."""
        return np.diff(self.liked.indptr) == 0

    @cached_property
    def disliked(self) -> csr_array:
        """[n, items] ones."""
        return self.fold(self.weight < 0).sign()

    def fold(self, values: np.ndarray) -> csr_array:
        """[n, items]: one value for each event, such as its recency, summed by item."""
        kept = values != 0
        at = self.row[kept], self.item[kept]
        return csr_array((values[kept].astype(np.float32), at), shape=self.liked.shape)

    def without(self, removed: Sequence[np.ndarray]) -> "Histories":
        """Each row with every event of some items removed. What was excluded stays so."""
        gone = item_rows(removed, self.n_items)
        liked = self.liked - self.liked * gone
        liked.eliminate_zeros()
        kept = np.flatnonzero(look_up(gone, self.row, self.item) == 0)
        return replace(self._with_events(self.row[kept], kept, len(self)), liked=liked, edited=True)

    def adding(self, items: np.ndarray) -> "Histories":
        """This single history, with a like of each item as its latest events, in place of any dislike."""
        kept = (self.weight > 0) | ~np.isin(self.item, items)
        return replace(
            self,
            starts=np.array([0, kept.sum() + len(items)]),
            item=np.concatenate([self.item[kept], items.astype(np.int32)]),
            weight=np.concatenate([self.weight[kept], np.ones(len(items), np.float32)]),
            time=np.concatenate([self.time[kept], np.full(len(items), self.now)]),
            liked=self.liked.maximum(item_rows([items], self.n_items)),
            edited=True,
        )

    def excluding(self, items: np.ndarray) -> "Histories":
        """These histories, none of which may be recommended `items`."""
        return replace(self, excluded=self.excluded.maximum(item_rows([items] * len(self), self.n_items)))

    def excluding_nothing(self) -> "Histories":
        return replace(self, excluded=csr_array(self.liked.shape, dtype=np.float32))

    def _with_events(self, row: np.ndarray, events: np.ndarray, rows: int) -> "Histories":
        starts = np.searchsorted(row, np.arange(rows + 1))
        return replace(
            self, starts=starts, item=self.item[events], weight=self.weight[events], time=self.time[events]
        )


def _strongest(data: Dataset) -> csr_array:
    liked = data.train * np.float32(0)
    for weight in np.unique(data.weight[data.weight > 0]):  # one for each type of event
        liked = liked.maximum(data.matrix(data.history & (data.weight == weight)) * weight)
    return liked


def item_rows(rows: Sequence[np.ndarray], n_items: int) -> csr_array:
    """[len(rows), items] ones at the given items."""
    distinct = [np.unique(row).astype(np.int32) for row in rows]
    starts = np.cumsum([0, *map(len, distinct)], dtype=np.int32)
    ones = np.ones(starts[-1], np.float32)
    return csr_array(
        (ones, np.concatenate([np.empty(0, np.int32), *distinct]), starts), shape=(len(rows), n_items)
    )
