"""Another system's ranked lists or vectors. They are never trained, and only a stand-in explains them."""

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.dataset import TEST, Dataset
from kgexplain.models.base import Config, Model, all_dots
from kgexplain.models.histories import Histories
from kgexplain.models.terms import Pairs, Parts, Term
from kgexplain.ops.sparse import entries_of


class Imported(Model, Term):
    """An item that the system gave no score has −∞, and is never listed."""

    reads_history = reads_graph = explains_itself = False
    needs_stand_in = True
    kinds = ("unexplained",)  # type: ignore[assignment]
    buffers_held: tuple[str, ...]

    def __init__(self, data: Dataset, config: Config, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        self.serves_newcomers = False
        for name in self.buffers_held:
            self.register_buffer(name, torch.zeros(1))

    def terms(self) -> dict[str, Term]:
        return {"imported": self}

    def parts(self, pairs: Pairs) -> list[Parts]:
        return [Parts.whole("unexplained", self.scores(pairs.histories)[pairs.row, pairs.item])]


class ListsConfig(Config):
    scored: bool = Field(False, description="Whether the scores are the system's own, or follow from ranks.")


class ImportedLists(Imported):
    name = "imported-lists"
    summary = "Another system's ranked lists."
    config_type = ListsConfig
    is_lists = True
    buffers_held = "starts", "listed", "values"
    starts: Tensor  # [users + 1]
    listed: Tensor  # each user's items, best first
    values: Tensor  # their scores, which fall strictly

    def scores(self, histories: Histories) -> np.ndarray:
        row, entries = entries_of(self.starts.numpy(), histories.users)
        scores = np.full(histories.liked.shape, -np.inf, np.float32)
        scores[row, self.listed.numpy()[entries]] = self.values.numpy()[entries]
        return scores

    def histories(self, users: np.ndarray | None = None, split: int = TEST) -> Histories:
        """The lists stay as they came, even where they hold an item that the user has."""
        return super().histories(users, split).excluding_nothing()

    def answers(self) -> np.ndarray:
        return np.diff(self.starts.numpy()) > 0

    def check(self, n_items: int) -> None:
        arrays = (part.numpy() for part in (self.values, self.listed, self.starts))
        csr_array(tuple(arrays), (len(self.data.users), n_items)).check_format(full_check=True)
        if not self.values.isfinite().all():
            raise ValueError("scores that are not numbers")


class ImportedVectors(Imported):
    name = "imported-vectors"
    summary = "Another system's user and item vectors; a score is their inner product."
    buffers_held = "users", "items", "has_user", "has_item"
    users: Tensor
    items: Tensor
    has_user: Tensor  # [users] whether a vector was given
    has_item: Tensor

    def scores(self, histories: Histories) -> np.ndarray:
        scores = all_dots(self.users[torch.tensor(histories.users)], self.items)
        scores[:, ~self.has_item.numpy()] = scores[~self.answers()[histories.users]] = -np.inf
        return scores

    def answers(self) -> np.ndarray:
        return self.has_user.numpy()

    def check(self, n_items: int) -> None:
        sizes = [len(part) for part in (self.users, self.has_user, self.items, self.has_item)]
        if sizes != [len(self.data.users)] * 2 + [n_items] * 2:
            raise ValueError("vectors of other users or items")
        if not (self.users.isfinite().all() and self.items.isfinite().all()):
            raise ValueError("vectors that are not numbers")
