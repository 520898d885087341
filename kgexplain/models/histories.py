"""Who is being scored: stored users, edited histories or new visitors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kgexplain.data.dataset import Dataset

VISITOR = -1


@dataclass(frozen=True, eq=False)
class Histories:
    """The input of a forward pass, one row per profile."""

    users: np.ndarray  # [n] user indexes; VISITOR has no learned vector
    history: csr_array  # [n, items] what the model reads
    excluded: csr_array  # [n, items] what may not be recommended
    edited: bool = False  # whether the histories differ from the stored ones
    beta: np.ndarray | None = None  # [n, intents] in place of the model's own

    @classmethod
    def stored(cls, data: Dataset, users: np.ndarray, for_validation: bool = False) -> "Histories":
        history = data.train[users]
        return cls(users, history, history if for_validation else data.seen[users])

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: slice | np.ndarray) -> "Histories":
        beta = None if self.beta is None else self.beta[rows]
        return Histories(self.users[rows], self.history[rows], self.excluded[rows], self.edited, beta)

    def without(self, removed: Sequence[np.ndarray]) -> "Histories":
        """Each row with some history items removed. They stay excluded, so they do not come back."""
        history = self.history - self.history * item_rows(removed, self.history.shape[1])
        history.eliminate_zeros()
        return Histories(self.users, history, self.excluded, True, self.beta)


def item_rows(rows: Sequence[np.ndarray], n_items: int) -> csr_array:
    """[len(rows), items] ones at the given items."""
    distinct = [np.unique(row).astype(np.int32) for row in rows]
    starts = np.cumsum([0, *map(len, distinct)], dtype=np.int32)
    ones = np.ones(starts[-1], np.float32)
    return csr_array(
        (ones, np.concatenate([np.empty(0, np.int32), *distinct]), starts), shape=(len(rows), n_items)
    )
