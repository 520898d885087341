"""Grounded intents: α, and the β that follows from a history's evidence."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from kgexplain.models.grounded.evidence import evidence, relation_costs
from kgexplain.models.grounded.paths import PathWeights
from kgexplain.models.histories import Histories, item_rows
from kgexplain.models.intents import Intents
from kgexplain.models.kgin.vectors import Vectors
from kgexplain.ops.adam import Adam

_EXAMPLES = 6000
_EDGES_READ = 25_000_000  # bounds the examples where histories are long and items rich in facts
_STEPS = 60
_SHIFT_PENALTY, _SCALE_PENALTY = 1e-3, 1e-2  # hold w and the scales near their start
_START_LEAD = 5.0  # how far an intent's own relation leads in w_rp at the start


class Grounding(nn.Module):
    """α(r, p) = softmax over r of w_rp, and β(u, p) = softmax over p of τ Σ_r α(r, p) evidence(u, r)."""

    attention: Tensor  # [P, R] w_rp
    sharpness: Tensor  # τ
    relation_scale: Tensor  # [R] puts the relations' path sums on one footing
    relation_cost: Tensor  # [R]
    user_evidence: Tensor  # [users, R]

    def __init__(self) -> None:
        super().__init__()
        for name in ("attention", "sharpness", "relation_scale", "relation_cost", "user_evidence"):
            self.register_buffer(name, torch.zeros(1))

    def alpha(self) -> Tensor:
        return self.attention.softmax(1)

    def beta(self, shares: Tensor) -> Tensor:
        return (self.sharpness.cpu() * self.alpha().cpu() @ shares.cpu().T).softmax(0).T

    def relation_weights(self, beta: Tensor) -> Tensor:
        """[n, R]: w_u(r) = Σ_p β(u, p) α(r, p), times the relation's scale."""
        return beta @ self.alpha().cpu() * self.relation_scale.cpu()

    def evidence(self, paths: PathWeights, history: csr_array) -> Tensor:
        return torch.from_numpy(evidence(paths, history, self.relation_cost.cpu().numpy()))

    def fit(self, paths: PathWeights, history: csr_array, intents: int, rng: np.random.Generator) -> None:
        """Learn w, τ and the scales by predicting one hidden training item from the rest of a history.

        The likelihood of the hidden item i is proportional to c · popularity(i) + Σ_r w_u(r) m_r(u, i).
        Hiding it from the evidence as well as from the paths keeps training from reading the answer.
        """
        rest, hidden = _examples(paths, history, rng)
        self.relation_cost = torch.from_numpy(relation_costs(paths, rest))
        shares = self.evidence(paths, rest)
        chunks = [
            paths.at_and_overall(rest[at : at + 500], hidden[at : at + 500])
            for at in range(0, len(hidden), 500)
        ]
        on_hidden, overall = (
            torch.from_numpy(np.concatenate(part)).float() for part in zip(*chunks, strict=True)
        )
        typical = overall.mean(1, keepdim=True) + 1e-9
        on_hidden, overall = on_hidden / typical, overall / typical
        popularity = paths.graph.data.popularity + 0.5
        chance = torch.from_numpy(
            (popularity[hidden] - 1).clip(min=0.5) / (popularity.sum() - rest @ popularity)
        )

        facts = np.bincount(paths.slot_relation[paths.edge_slot], minlength=shares.shape[1])
        # Relations with next to no evidence are ranked by their size.
        size = torch.from_numpy(np.sqrt(facts / max(facts.sum(), 1)))
        start = _one_relation_each(shares.mean(0) + 0.01 * size, intents)
        shift, log_scale = torch.zeros_like(start), torch.zeros(start.shape[1])
        log_sharpness, log_background = torch.tensor(1.5), torch.tensor(0.0)
        free = {"shift": shift, "scale": log_scale, "sharpness": log_sharpness, "background": log_background}
        optimiser = Adam({name: tensor.requires_grad_() for name, tensor in free.items()}, learning_rate=0.1)
        for _ in range(_STEPS):
            self.attention, self.sharpness = start + shift, log_sharpness.exp()
            self.relation_scale = log_scale.exp()
            weights, background = self.relation_weights(self.beta(shares)), log_background.exp()
            likelihood = (background * chance + (weights * on_hidden).sum(1)) / (
                background + (weights * overall).sum(1)
            )
            optimiser.step(
                -likelihood.log().mean()
                + _SHIFT_PENALTY * shift.square().sum()
                + _SCALE_PENALTY * log_scale.square().sum()
            )
        self.attention, self.sharpness = self.attention.detach(), self.sharpness.detach()
        self.relation_scale = self.relation_scale.detach()
        self.user_evidence = self.evidence(paths, history)


class GroundedIntents(Intents):
    def __init__(self, grounding: Grounding, paths: PathWeights, vectors: Vectors) -> None:
        super().__init__(paths.graph.data)
        self.grounding, self._paths, self._vectors = grounding, paths, vectors

    @property
    def alpha(self) -> np.ndarray:
        return self.grounding.alpha().cpu().numpy()

    @property
    def vectors(self) -> np.ndarray:
        return self._vectors.frozen.intents.numpy()

    def own_beta(self, histories: Histories) -> np.ndarray:
        grounding = self.grounding
        if histories.edited:
            return grounding.beta(grounding.evidence(self._paths, histories.liked)).numpy()
        return grounding.beta(grounding.user_evidence[torch.tensor(histories.users)]).numpy()


def _examples(
    paths: PathWeights, history: csr_array, rng: np.random.Generator
) -> tuple[csr_array, np.ndarray]:
    """Histories with one item hidden, and those items. Users count alike, as they do in the metrics."""
    lengths = np.diff(history.indptr)
    users = rng.choice(np.flatnonzero(lengths), _EXAMPLES)
    edges = np.cumsum((history @ np.diff(paths.target.indptr))[users])
    users = users[: max(np.searchsorted(edges, _EDGES_READ), 500)]
    hidden = history.indices[history.indptr[users] + rng.integers(lengths[users])]
    rest = history[users] - item_rows(hidden[:, None], history.shape[1])
    rest.eliminate_zeros()
    return rest, hidden


def _one_relation_each(strength: Tensor, intents: int) -> Tensor:
    """[P, R] starting w: the strongest relations get an intent each, and any others share the last."""
    order = strength.argsort(descending=True, stable=True)
    start = torch.zeros(intents, len(order))
    if len(order):
        start[torch.arange(intents), order[torch.arange(intents) % len(order)]] = _START_LEAD
        start[-1, order[intents:]] = _START_LEAD
    return start
