"""KGIN's vectors: relational path aggregation for the items, and intent-gated sums for the users."""

from collections.abc import Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import softplus

from kgexplain.data.dataset import Dataset
from kgexplain.data.graph import Graph
from kgexplain.models.base import CPU, GradientConfig, mean_square, table
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.kgin.independence import distance_loss, information_loss
from kgexplain.ops import fused
from kgexplain.ops.sampling import batch_count, batches


class KGINConfig(GradientConfig):
    hops: int = Field(2, ge=1, le=4, description="L, the layers of aggregation.")
    intents: int = Field(4, ge=1, le=64, description="P, the number of intents.")
    independence: Literal["distance", "information", "none"] = Field(
        "distance", description="Keep intents apart by distance correlation or by mutual information."
    )
    independence_weight: float = Field(1e-4, ge=0, description="λ₁, the weight of that term.")
    l2: float = Field(0.01, ge=0, description="λ₂, the weight of the squared lengths.")
    l2_on: Literal["vectors", "parameters"] = Field(
        "vectors", description="Penalise the batch's final vectors, or all parameters as the paper does."
    )
    normalise: bool = Field(True, description="Scale each layer to unit length; the paper takes a mean.")
    gate_plus_one: bool = Field(True, description="Gate users by 1 + Σ β e_p; the paper has no 1.")
    edge_dropout: float = Field(0.6, ge=0, lt=1, description="Share of edges left out of each step.")
    message_dropout: float = Field(0.3, ge=0, lt=1, description="Share of each layer's values zeroed.")
    use_intents: bool = Field(True, description="Off: users take the plain mean of their items.")
    use_relations: bool = Field(True, description="Off: messages ignore their relation.")


@dataclass(frozen=True)
class Frozen:
    """The item side of a forward pass without dropout, on the CPU."""

    layers: list[Tensor]  # e^0 … e^L, [nodes, d] each; the last has the items only
    scales: list[Tensor]  # [nodes] each: what layers 1 … L multiplied their sums by
    items: Tensor  # [items, d] e_i*
    users: Tensor  # [users, d] e_u^0
    relations: Tensor  # [2R, d] e_r
    alpha: Tensor  # [P, relations]
    intents: Tensor  # [P, d] e_p


@dataclass(frozen=True)
class UserPass:
    """The user side of a forward pass."""

    own: Tensor  # [n, d] e_u^0
    beta: Tensor  # [n, P]
    gate: Tensor  # [n, d]
    scales: list[Tensor]  # [n] each, for layers 1 … L
    vectors: Tensor  # [n, d] e_u*


class Vectors(nn.Module):
    """e_u* and e_i*, under whatever α and β a model gives. Without a β, it is the paper's."""

    frozen: Frozen

    def __init__(self, graph: Graph, config: KGINConfig, rng: np.random.Generator | None) -> None:
        super().__init__()
        self.graph, self.config = graph, config
        self.users = table(rng, len(graph.data.users), config.dim, spread=0.03)
        self.nodes = table(rng, graph.n_nodes, config.dim, spread=0.03)
        self.relations = table(rng, 2 * graph.n_relations, config.dim, spread=0.15)
        self.use(CPU, fused)

    @staticmethod
    def memory_needed(data: Dataset, config: KGINConfig) -> dict[str, int]:
        rows = len(data.users) + len(data.items) + len(data.entities)
        batch = data.train.nnz // batch_count(data.train.nnz, config.batch_size)
        return {
            "dim": 4 * rows * config.dim * (8 + 4 * config.hops),
            "batch_size": 32 * batch * config.negatives,
        }

    def use(self, device: torch.device, ops: ModuleType) -> None:
        self.ops = ops
        self.facts = ops.Edges.of_graph(self.graph, device)
        self.history = ops.Edges.of_matrix(self.graph.data.train, device)

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return batches(self.graph.data.train, self.config.batch_size, self.config.negatives, rng)

    def loss(
        self,
        users: np.ndarray,
        items: np.ndarray,
        rng: np.random.Generator,
        alpha: Tensor,
        beta: Tensor | None = None,
    ) -> Tensor:
        """BPR + λ₁ independence + λ₂ squared lengths. `items` is [B, 1 + negatives], positive first."""
        config, facts, history = self.config, self.facts, self.history
        if config.edge_dropout:
            facts, history = (edges.thinned(config.edge_dropout, rng) for edges in (facts, history))
        intents = self._intent_vectors(alpha)
        layers, _ = self._propagate(facts, rng)
        item_layers = [layer[: self.graph.n_items] for layer in layers]
        item_vectors = sum(item_layers[1:], item_layers[0])
        beta = _beta(self.users, intents) if beta is None else beta
        user_vectors = self._user_pass(self.ops, self.users, beta, intents, history, item_layers, rng).vectors

        scores = self.ops.pair_dots(user_vectors, item_vectors, users, items)
        liked, sampled = scores.split([1, items.shape[1] - 1], 1)
        loss = softplus(sampled - liked).mean()
        if config.independence != "none":
            measure = distance_loss if config.independence == "distance" else information_loss
            loss = loss + config.independence_weight * measure(intents)
        if config.l2_on == "parameters":
            return loss + config.l2 * sum(weights.square().sum() for weights in self.parameters())
        return (
            loss + config.l2 * (mean_square(user_vectors, users) + mean_square(item_vectors, items[:, 0])) / 2
        )

    @torch.no_grad()
    def freeze(self, alpha: Tensor) -> None:
        layers, scales = (
            [part.detach().cpu() for part in parts] for parts in self._propagate(self.facts, None)
        )
        items = torch.stack([layer[: self.graph.n_items] for layer in layers]).sum(0)
        items = items.T.contiguous().T  # the order in which `all_dots` reads them
        tables = self.users, self._messengers(), alpha, self._intent_vectors(alpha)
        self.frozen = Frozen(layers, scales, items, *(weights.detach().cpu() for weights in tables))

    def learned_beta(self, histories: Histories) -> Tensor:
        return _beta(self._own_vectors(histories), self.frozen.intents)

    def user_pass(self, histories: Histories, beta: np.ndarray) -> UserPass:
        """An exact forward pass over the histories' liked items, each of which counts once."""
        history = fused.Edges.of_matrix(histories.liked, CPU)
        own, frozen = self._own_vectors(histories), self.frozen
        return self._user_pass(
            fused, own, torch.from_numpy(beta), frozen.intents, history, frozen.layers, None
        )

    def _intent_vectors(self, alpha: Tensor) -> Tensor:
        """[P, d]: e_p = Σ_r α(r, p) e_r. Where a relation and its inverse share one α, e_r is their mean."""
        shared = alpha.shape[1] < len(self.relations)
        return alpha @ (self.relations.view(2, -1, self.config.dim).mean(0) if shared else self.relations)

    def _messengers(self) -> Tensor:
        return self.relations if self.config.use_relations else torch.ones_like(self.relations)

    def _own_vectors(self, histories: Histories) -> Tensor:
        users = torch.tensor(histories.users)
        return self.frozen.users[users] * (users != VISITOR)[:, None]

    def _propagate(self, facts: Any, rng: np.random.Generator | None) -> tuple[list[Tensor], list[Tensor]]:
        """e_i^l = mean over (r, v) in N_i of e_r ⊙ e_v^(l−1). Only items need the last layer."""
        config, degree = self.config, facts.degree
        layers: list[Tensor] = [self.nodes]
        scales = []
        for hop in range(1, config.hops + 1):
            rows = self.graph.n_items if hop == config.hops else self.graph.n_nodes
            sums = facts.sum(layers[-1], self._messengers(), rows)
            layer, scale = self.ops.rescale(
                sums, degree[:rows], config.normalise, config.message_dropout, rng
            )
            layers.append(layer)
            scales.append(scale)
        return layers, scales

    def _user_pass(
        self,
        ops: ModuleType,
        own: Tensor,
        beta: Tensor,
        intents: Tensor,
        history: Any,
        layers: list[Tensor],
        rng: np.random.Generator | None,
    ) -> UserPass:
        """e_u^l = mean over i in N_u of Σ_p β(u, p) e_p ⊙ e_i^(l−1), and e_u* their sum with e_u^0."""
        config, degree = self.config, history.degree
        gate = beta @ intents + float(config.gate_plus_one) if config.use_intents else torch.ones_like(own)
        vectors, scales = own, []
        for layer in layers[:-1]:
            sums = gate * history.sum(layer, own.new_ones(1, config.dim), len(own))
            message, scale = ops.rescale(sums, degree, config.normalise, config.message_dropout, rng)
            vectors = vectors + message
            scales.append(scale)
        return UserPass(own, beta, gate, scales, vectors)


def _beta(own: Tensor, intents: Tensor) -> Tensor:
    """β(u, p) = softmax over p of e_pᵀ e_u⁰."""
    return (intents @ own.T).softmax(0).T  # softmax along the long axis is several times quicker
