"""Brings what an earlier release stored to the present form, in memory. Files are never rewritten."""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from kgexplain.data.dataset import Dataset
from kgexplain.data.graph import Graph
from kgexplain.models.base import Model
from kgexplain.models.grounded.fitting import NOTHING
from kgexplain.models.grounded.paths import Slots
from kgexplain.models.grounded.recency import FLAT
from kgexplain.models.grounded.state import FactFit, FactWeights, Grounding, Held, Learned, Mixture, Standings
from kgexplain.models.grounded.tastes import no_tastes


def migrate(state: dict[str, Tensor], model: Model, trained: Dataset) -> dict[str, Tensor]:
    """The state that `model` can restore, from that of a run which was trained on `trained`."""
    if "nodes" in state:  # format 1 held KGIN's vectors at the top
        state = {
            f"vectors.{key}" if key in ("users", "nodes", "relations") else key: state[key] for key in state
        }
    if "grounding.user_evidence" in state:
        held = Held(Learned)
        held.set(_grounded({key: tensor.numpy() for key, tensor in state.items()}, trained))
        state = (
            state | held.state_dict(prefix="learned.") | {"mixture": torch.tensor([1, state["mixture"][0]])}
        )
        state = {key: state[key] for key in model.state_dict()}
    return state


def _grounded(old: dict[str, np.ndarray], data: Dataset) -> Learned:
    """Format 1 scored k · vectors + g · paths + c · liked together, with fixed path weights and no time."""
    _, graph_weight, together_weight = old["mixture"]
    slots, n_items, n_relations = Slots(Graph.of(data)), len(data.items), len(data.relations)
    popularity, nothing = data.popularity + 1.0, csr_array((n_items, n_items), dtype=np.float32)
    alpha, groups = torch.tensor(old["grounding.attention"]).softmax(1).numpy(), max(n_relations, 1)

    def by_group(values: np.ndarray) -> np.ndarray:
        """Without any relation there is still one group."""
        return values if n_relations else np.ones((*values.shape[:-1], 1), np.float32)

    weight = graph_weight * old["grounding.relation_scale"][slots.relation] * slots.mass(popularity) ** -0.75
    paths = FactWeights(
        slots.keys, weight, np.sqrt(popularity), 0.5, np.zeros(n_items, bool), np.ones(len(slots))
    )
    together = together_weight * old["together.values"], old["together.columns"], old["together.starts"]
    evidence = by_group(old["grounding.user_evidence"])
    return Learned(
        facts=FactFit(paths, no_tastes(n_items), np.zeros(n_items)),
        together=csr_array(together, shape=(n_items, n_items)),
        followed=nothing,
        disliked=nothing,
        followed_by_facts=0.0,
        graph_first=0.0,
        smoothed=0.0,
        penalty=float(old["together.penalty"][0]),
        standings=Standings(*np.zeros((3, n_items))),
        grounding=Grounding(
            group=np.arange(n_relations),
            attention=by_group(alpha),
            alpha=alpha,
            prior=np.ones(groups),
            usual=np.full(groups, 1 / groups),
            evidence=evidence,
            sharpness=float(old["grounding.sharpness"]),
            traffic=np.ones(groups),
            personal=1.0,
            power=1.0,
            scale=np.ones(groups),
            mass=np.array([1.0, 0, 0, 0, 0]),
            habit_usual=np.ones(3),
        ),
        mixture=Mixture(FLAT, NOTHING.followed, NOTHING.again, lately=0.0, dislike=0.0, length_power=1.0),
    )
