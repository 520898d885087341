"""A dataset in memory: a catalogue of items and facts, and a log of events."""

import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kgexplain.data.vocab import Vocab

TRAIN, VALID, TEST = 0, 1, 2
SPLITS = ("train", "valid", "test")
_EVENT_COLUMNS = ("user", "item", "split", "timestamp", "weight", "rating", "quantity", "kind")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Events and a knowledge graph. A (user, item) pair may stand many times; a triple or link once.

    Events are sorted by (user, time, item), and in format 1 by (user, item): see `chronological`.
    Items and entities have separate vocabularies, joined by `links`: an item may have no entity,
    one, or several. Derive variants with `dataclasses.replace`.
    """

    name: str
    fingerprint: str
    users: Vocab
    items: Vocab
    entities: Vocab
    relations: Vocab
    user: np.ndarray  # [events] int32
    item: np.ndarray  # [events] int32
    split: np.ndarray  # [events] int8: TRAIN, VALID or TEST
    timestamp: np.ndarray | None  # [events] float64 seconds, NaN where unknown; None without any
    weight: np.ndarray  # [events] float32: a like's strength, 1 for a purchase; below 0 for a dislike
    triples: np.ndarray  # [triples, 3] int32: head entity, relation, tail entity
    links: np.ndarray  # [links, 2] int32: item, entity
    notes: dict[str, Any] = field(default_factory=dict)  # "about", "credit", "terms", "planted"
    rating: np.ndarray | None = None  # [events] float64, NaN where unrated; None without a rating scale
    quantity: np.ndarray | None = None  # [events] float64, NaN where unknown
    kind: np.ndarray | None = None  # [events] int16: the event's type, an index into `kinds`, or -1
    kinds: tuple[str, ...] = ()
    repeats: bool = False  # whether an item that the user has may be recommended again
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)  # text, by user index; no model reads it

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {', '.join(f'{n:,} {what}' for what, n in self.counts.items())})"

    @property
    def counts(self) -> dict[str, int]:
        return {
            "users": len(self.users),
            "items": len(self.items),
            "interactions": self._n_pairs,
            "entities": len(self.entities),
            "relations": len(self.relations),
            "triples": len(self.triples),
        }

    def today(self) -> Self:
        """The same with every event in TRAIN."""
        return self._today if self.split.any() else self

    def select(self, events: np.ndarray) -> Self:
        """The same with only the events of this mask."""
        columns = {name: getattr(self, name) for name in _EVENT_COLUMNS}
        return replace(self, **{name: cells[events] for name, cells in columns.items() if cells is not None})

    @cached_property
    def history(self) -> np.ndarray:
        """[events] whether a model may learn from it: the training events that are `standing`."""
        return self.standing(self.split == TRAIN)

    def standing(self, events: np.ndarray) -> np.ndarray:
        """A mask of events without those that others of them overrule, so that no pair has both signs.

        A pair's latest rating or dislike decides. Buying or viewing an item does not lift a dislike.
        """
        disliked = events & (self.weight < 0)
        if self._n_pairs == len(self.user) or not disliked.any():
            return events
        mixed = self.matrix(disliked) * self.matrix(events & ~disliked)
        if not mixed.nnz:
            return events
        pair = self.user.astype(np.int64) * len(self.items) + self.item
        rows = self.chronological[(events & (mixed[self.user, self.item] > 0))[self.chronological]]
        rated = False if self.rating is None else ~np.isnan(self.rating[rows])
        verdicts = rows[disliked[rows] | rated][::-1]
        pairs, latest = np.unique(pair[verdicts], return_index=True)
        stands = events.copy()
        stands[rows] = disliked[rows] == disliked[verdicts[latest]][np.searchsorted(pairs, pair[rows])]
        return stands

    @cached_property
    def chronological(self) -> np.ndarray:
        """[events] positions that order the events by user, then oldest first. Undated ones lead."""
        if self.timestamp is not None:
            time = np.nan_to_num(self.timestamp, nan=-np.inf)
            if ((time[1:] < time[:-1]) & (self.user[1:] == self.user[:-1])).any():
                return np.lexsort((time, self.user))
        return np.arange(len(self.user))

    @cached_property
    def train(self) -> csr_array:
        """[users, items] ones: the pairs that are liked in the training rows."""
        return self.matrix(self.history & (self.weight > 0))

    @cached_property
    def disliked(self) -> csr_array:
        """[users, items] ones: the pairs that are disliked in the training rows."""
        return self.matrix(self.history & (self.weight < 0))

    @cached_property
    def valid(self) -> csr_array:
        return self._hits(VALID)

    @cached_property
    def test(self) -> csr_array:
        return self._hits(TEST)

    @cached_property
    def seen(self) -> csr_array:
        """What is never recommended when test rows are ranked. With repeats, only dislikes."""
        earlier = self.split != TEST
        return self.matrix(self.standing(earlier) & (self.weight < 0) if self.repeats else earlier)

    def excluded(self, split: int) -> csr_array:
        """[users, items] ones: what may not be recommended when VALID or TEST is ranked."""
        if split == TEST:
            return self.seen
        if self.repeats:
            return self.disliked
        return self._known if self.disliked.nnz else self.train

    @cached_property
    def popularity(self) -> np.ndarray:
        """[items] number of users who like it in the training rows."""
        return np.bincount(self.train.indices, minlength=len(self.items))

    @cached_property
    def tails(self) -> csr_array:
        """[relations, entities] whether the entity is the tail of some triple of that relation."""
        at = self.triples[:, 1], self.triples[:, 2]
        return csr_array((np.ones(len(self.triples), bool), at), (len(self.relations), len(self.entities)))

    @cached_property
    def rows_digest(self) -> str:
        """Tells apart the variants of one stored dataset, such as its splits."""
        return "".join(f"{zlib.crc32(column.tobytes()):08x}" for column in (self.user, self.item, self.split))

    def matrix(self, events: np.ndarray) -> csr_array:
        """[users, items] ones at the pairs of a mask of events."""
        per_user = np.bincount(self.user[events], minlength=len(self.users))
        starts = np.concatenate([[0], np.cumsum(per_user)]).astype(np.int32)
        items = self.item[events]
        shape = (len(self.users), len(self.items))
        pairs = csr_array((np.ones(len(items), np.float32), items, starts), shape=shape)
        pairs.sum_duplicates()
        pairs.data[:] = 1
        return pairs

    def _hits(self, split: int) -> csr_array:
        """The split's liked pairs that could be recommended."""
        liked = self.matrix(self.standing(self.split == split) & (self.weight > 0))
        return liked if self._n_pairs == len(self.user) else liked - liked * self.excluded(split)

    @cached_property
    def _known(self) -> csr_array:
        return self.matrix(self.history)

    @cached_property
    def _n_pairs(self) -> int:
        return self.matrix(np.ones(len(self.user), bool)).nnz

    @cached_property
    def _today(self) -> Self:
        return replace(self, split=np.full_like(self.split, TRAIN))
