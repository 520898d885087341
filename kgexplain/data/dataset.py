"""A dataset in memory: vocabularies and integer arrays."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.vocab import Vocab

TRAIN, VALID, TEST = 0, 1, 2
SPLITS = ("train", "valid", "test")


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Interactions and a knowledge graph. Each (user, item) pair, triple and link stands once.

    Items and entities have separate vocabularies, joined by `links`: an item may have no entity,
    one, or several. Derive variants with `dataclasses.replace`.
    """

    name: str
    fingerprint: str
    users: Vocab
    items: Vocab
    entities: Vocab
    relations: Vocab
    user: np.ndarray  # [interactions] int32, sorted by (user, item)
    item: np.ndarray  # [interactions] int32
    split: np.ndarray  # [interactions] int8: TRAIN, VALID or TEST
    timestamp: np.ndarray | None  # [interactions] float64 seconds, NaN where unknown; None without any
    triples: np.ndarray  # [triples, 3] int32: head entity, relation, tail entity
    links: np.ndarray  # [links, 2] int32: item, entity
    notes: dict[str, Any] = field(default_factory=dict)  # "about", "credit", "terms", "planted"

    def __repr__(self) -> str:
        return f"Dataset({self.name!r}, {', '.join(f'{n:,} {what}' for what, n in self.counts.items())})"

    @property
    def counts(self) -> dict[str, int]:
        return {
            "users": len(self.users),
            "items": len(self.items),
            "interactions": len(self.user),
            "entities": len(self.entities),
            "relations": len(self.relations),
            "triples": len(self.triples),
        }

    @cached_property
    def train(self) -> csr_array:
        """[users, items] ones: the history, which is all that a model may learn from."""
        return self._matrix(self.split == TRAIN)

    @cached_property
    def valid(self) -> csr_array:
        return self._matrix(self.split == VALID)

    @cached_property
    def test(self) -> csr_array:
        return self._matrix(self.split == TEST)

    @cached_property
    def seen(self) -> csr_array:
        """Train and validation rows: never recommended, and masked when test rows are ranked."""
        return self._matrix(self.split != TEST)

    @cached_property
    def popularity(self) -> np.ndarray:
        """[items] number of training rows."""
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

    def _matrix(self, rows: np.ndarray) -> csr_array:
        per_user = np.bincount(self.user[rows], minlength=len(self.users))
        starts = np.concatenate([[0], np.cumsum(per_user)]).astype(np.int32)
        items = self.item[rows]
        shape = (len(self.users), len(self.items))
        return csr_array((np.ones(len(items), np.float32), items, starts), shape=shape)
