"""MKR (Wang et al., WWW 2019): recommendation and graph embedding, joined by cross and compress."""

from collections.abc import Iterator
from typing import Literal, cast

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgexplain.data.dataset import Dataset
from kgexplain.models.base import GradientConfig, Model, mean_square, table
from kgexplain.models.mkr.attribution import Frozen, Logit
from kgexplain.models.mkr.layers import CrossCompress, Dense, MLPHead
from kgexplain.models.terms import Term
from kgexplain.ops.sampling import batch_count, batches

_CHUNK = 65_536  # triples scored at once


class MKRConfig(GradientConfig):
    patience: int = Field(10, ge=1, description="Fewest epochs without a better validation score to stop.")
    layers: int = Field(1, ge=1, le=4, description="L, the low layers that the two tasks share.")
    tail_layers: int = Field(1, ge=1, le=4, description="K, the layers that predict a tail.")
    head: Literal["inner", "mlp"] = Field(
        "inner", description="How a user and an item vector become a score."
    )
    activation: Literal["tanh", "relu"] = Field("tanh", description="The paper's ReLU can die; tanh cannot.")
    interval: int = Field(3, ge=1, description="t, the recommendation passes to each graph pass.")
    graph_weight: float = Field(0.1, ge=0, description="λ₁, the weight of the graph task; 0 turns it off.")
    l2: float = Field(0.02, ge=0, description="λ₂, the weight of the squared lengths.")
    sharing: bool = Field(True, description="Off: no cross and compress, so the tasks share nothing.")
    recommend: bool = Field(True, description="Off: train the graph task alone, for its RMSE.")


class MKR(Model):
    name = "mkr"
    summary = "MKR: recommendation and graph embedding, trained in turn on shared layers."
    config_type = MKRConfig
    config: MKRConfig
    reads_history = False
    gives_logits = needs_stand_in = True
    frozen: Frozen

    def __init__(self, data: Dataset, config: MKRConfig, rng: np.random.Generator | None) -> None:
        super().__init__(data, config, rng)
        dim, n_items, n_entities = config.dim, len(data.items), len(data.entities)
        self.users = table(rng, len(data.users), dim, spread=0.03)
        # The last row of each stands in for an item without an entity, and an entity without an item.
        self.items = table(rng, n_items + 1, dim, spread=0.03)
        self.entities = table(rng, n_entities + 1, dim, spread=0.03)
        self.relations = table(rng, len(data.relations), dim, spread=0.1)
        CrossCompress.open_gates(self.items, self.entities)
        self.units = nn.ModuleList(CrossCompress(dim) for _ in range(config.layers))
        self.user_layers = Dense([dim] * (config.layers + 1), config.activation, rng)
        self.relation_layers = Dense([dim] * (config.layers + 1), config.activation, rng)
        self.tail_layers = Dense([2 * dim] * config.tail_layers + [dim], "tanh", rng)
        self.head = MLPHead(dim, rng) if config.head == "mlp" else None
        self._entities_of = _partners(data.links[:, 0], data.links[:, 1], n_items, n_entities)
        self._items_of = _partners(data.links[:, 1], data.links[:, 0], n_entities, n_items)

    @classmethod
    def memory_needed(cls, data: Dataset, config: MKRConfig) -> dict[str, int]:
        rows = len(data.users) + len(data.items) + len(data.entities)
        batch = data.train.nnz // batch_count(data.train.nnz, config.batch_size)
        per_pair = 32 + 16 * config.dim * (config.head == "mlp")
        return {
            "dim": 4 * rows * config.dim * (6 + 4 * config.layers),
            "batch_size": per_pair * batch * config.negatives,
        }

    def terms(self) -> dict[str, Term]:
        return {"logit": Logit(self.frozen, self.head, self.item_parts)}

    @property
    def abilities(self) -> set[str]:
        return super().abilities | {"graph_task"}

    def item_vectors(self) -> Tensor:
        """[items, d]: v_L, the mean over the item's entities of L cross-and-compress units."""
        pairs = self._entities_of.tocoo()
        return self._mean(self._cross(pairs.row, pairs.col)[0], pairs.row, len(self.data.items))

    def item_parts(self, items: np.ndarray) -> Tensor:
        """[items, 3, d] that sum to each v_L: from its own vector, its entities' and the biases."""
        pairs = self._entities_of[items].tocoo()
        v, e = self.items.new_zeros(2, 3, pairs.nnz, self.config.dim)
        v[0] = self._pick(self.items, items[pairs.row])
        part = torch.tensor(np.where(pairs.col < len(self.data.entities), 1, 2))  # a stand-in is a bias
        e[part, torch.arange(pairs.nnz)] = self._pick(self.entities, pairs.col)
        for unit in self.units if self.config.sharing else ():
            v, e = cast(CrossCompress, unit).split(v, e)
        return torch.stack([self._mean(part, pairs.row, len(items)) for part in v], 1)

    @torch.no_grad()
    def likely_tails(self, item: int, k: int) -> list[tuple[int, int, float, bool]]:
        """Only entities that are a tail of that relation somewhere are candidates."""
        data, found = self.data, []
        facts = data.triples[np.isin(data.triples[:, 0], data.links[data.links[:, 0] == item, 1])]
        for relation in np.unique(facts[:, 1]):
            own, candidates = facts[facts[:, 1] == relation], data.tails[[relation]].indices
            logits = self._pick(self.entities, candidates) @ self.predicted_tails(own[:1, 0], own[:1, 1])[0]
            for logit, place in zip(*logits.topk(min(k, len(candidates))), strict=True):
                tail = candidates[place]
                found.append((relation, tail, float(logit.sigmoid()), tail in own[:, 2]))
        return found

    def predicted_tails(self, heads: np.ndarray, relations: np.ndarray) -> Tensor:
        """[n, d]: t̂ = M^K([h_L; r_L]), with h_L the units' mean entity output over the head's items."""
        distinct, position = np.unique(heads, return_inverse=True)
        pairs = self._items_of[distinct].tocoo()
        head_vectors = self._mean(self._cross(pairs.col, distinct[pairs.row])[1], pairs.row, len(distinct))
        both = self._pick(head_vectors, position), self._pick(self.relation_layers(self.relations), relations)
        return self.tail_layers(torch.cat(both, 1))

    def losses(self, epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
        config, triples = self.config, self.data.triples
        if config.recommend:
            for users, items in batches(self.data.train, config.batch_size, config.negatives, rng):
                yield self.recommendation_loss(users, items)
        if config.graph_weight and len(triples) and epoch % config.interval == 0:
            steps = max(batch_count(len(triples), config.batch_size), -(-len(triples) // _CHUNK))
            for rows in np.array_split(rng.permutation(len(triples)), steps):
                corrupted = rng.integers(len(self.data.entities), size=len(rows), dtype=np.int32)
                yield self.graph_loss(triples[rows], corrupted)

    def epoch_loss(self, losses: list[float]) -> float:
        """The recommendation task's alone, since only some epochs have a graph pass."""
        steps = batch_count(self.data.train.nnz, self.config.batch_size)
        return super().epoch_loss(losses[:steps] if self.config.recommend else losses)

    def recommendation_loss(self, users: np.ndarray, items: np.ndarray) -> Tensor:
        """Cross-entropy, with the positives (first column) and the negatives weighing the same."""
        user_vectors, item_vectors = self.user_layers(self.users), self.item_vectors()
        if self.head is None:
            logits = self.ops.pair_dots(user_vectors, item_vectors, users, items)
        else:
            logits = self.head.pairs(user_vectors, item_vectors, users, items)
        lengths = mean_square(user_vectors, users) + mean_square(item_vectors[:, 1:], items[:, 0])
        return softplus(-logits[:, 0]).mean() + softplus(logits[:, 1:]).mean() + self.config.l2 * lengths

    def graph_loss(self, triples: np.ndarray, corrupted: np.ndarray) -> Tensor:
        """−λ₁ (σ(tᵀ t̂) of the true triples − σ(t′ᵀ t̂) of the corrupted ones)."""
        predicted = self.predicted_tails(triples[:, 0], triples[:, 1])
        rows, tails = np.arange(len(triples), dtype=np.int32), np.stack([triples[:, 2], corrupted], 1)
        scores = self.ops.pair_dots(predicted, self.entities, rows, tails).sigmoid()
        lengths = mean_square(self.entities[:, 1:], triples[:, 2]) + predicted.square().sum(1).mean()
        return self.config.graph_weight * ((scores[:, 1] - scores[:, 0]).mean() + self.config.l2 * lengths)

    @torch.no_grad()
    def freeze(self) -> None:
        self.frozen = Frozen(self.user_layers(self.users).cpu(), self.item_vectors().detach().cpu())

    def extra_metrics(self) -> dict[str, float]:
        return {"graph_rmse": self.graph_rmse(self.data.triples)} if len(self.data.triples) else {}

    @torch.no_grad()
    def graph_rmse(self, triples: np.ndarray) -> float:
        """The root mean square of t̂ − t, over triples and coordinates."""
        total = 0.0
        for part in np.array_split(triples, -(-len(triples) // _CHUNK)):
            error = self.predicted_tails(part[:, 0], part[:, 1]) - self._pick(self.entities, part[:, 2])
            total += float(error.square().sum())
        return (total / len(triples) / self.config.dim) ** 0.5

    def _cross(self, items: np.ndarray, entities: np.ndarray) -> tuple[Tensor, Tensor]:
        v, e = self._pick(self.items, items), self._pick(self.entities, entities)
        for unit in self.units if self.config.sharing else ():
            v, e = unit(v, e)
        return v, e

    def _pick(self, vectors: Tensor, rows: np.ndarray) -> Tensor:
        return vectors.index_select(0, torch.tensor(rows, device=vectors.device))

    def _mean(self, vectors: Tensor, group: np.ndarray, groups: int) -> Tensor:
        if len(group) == groups:
            return vectors
        index = torch.tensor(group, device=vectors.device)
        return (
            vectors.new_zeros(groups, self.config.dim).index_add(0, index, vectors)
            / index.bincount()[:, None]
        )


def _partners(own: np.ndarray, other: np.ndarray, n_own: int, n_other: int) -> csr_array:
    """[own, other + 1] links, with the stand-in as the partner of those that have none."""
    alone = np.setdiff1d(np.arange(n_own), own)
    at = np.concatenate([own, alone]), np.concatenate([other, np.full(len(alone), n_other)])
    return csr_array((np.ones(len(at[0]), bool), at), shape=(n_own, n_other + 1))
