"""MKR's exact three-way split, its supporting paths, and its predicted tails."""

import numpy as np
import pandas as pd
import torch

from kgexplain.data.graph import Graph
from kgexplain.errors import UnsupportedError
from kgexplain.explain.split import Split, split_score
from kgexplain.models.histories import Histories
from kgexplain.models.mkr.model import MKR
from kgexplain.ops.path_search import find_paths
from kgexplain.runs.record import TrainedRun

_SHORTLIST = 200  # paths of each length whose triples are scored
_ENOUGH = 10  # with fewer short paths than this, longer ones are sought


@split_score.register
@torch.no_grad()
def split_mkr(model: MKR, profile: Histories, item: int, longest: int | None = None) -> Split:
    """The logit is linear in v_L; with the MLP head, for the hidden units that this pair turns on."""
    direction, constant = model.frozen.users[int(profile.users[0])], torch.zeros(())
    if model.head is not None:
        direction, constant = model.head.linearised(direction, model.frozen.items[item])
    own, entity, bias = (model.item_parts(item).double() @ direction.double()).tolist()
    split = Split({"item": own, "entity": entity, "bias": bias + float(constant)}, is_evidence=True)

    split.graph = graph = model.graph
    found = find_paths(graph, profile.history.indices, item, min(longest or 2, 2))
    if longest is None and sum(map(len, found)) < _ENOUGH:
        found = find_paths(graph, profile.history.indices, item, 4)
    for edges in found:
        kept, support = _support(model, graph, edges, item)
        split.path_edges.append(edges[kept])
        split.path_values.append(support)
    return split


def _support(model: MKR, graph: Graph, edges: np.ndarray, item: int) -> tuple[np.ndarray, np.ndarray]:
    """The cosine of the two items' v_L, times σ(tᵀ t̂) of each fact crossed."""
    sources, position = np.unique(graph.target[edges[:, -1]], return_inverse=True)
    items, centre = model.frozen.items, model.frozen.items.mean(0)
    similarity = torch.cosine_similarity(items[torch.tensor(sources)] - centre, items[item] - centre).numpy()[
        position
    ]
    kept = np.argsort(-similarity, kind="stable")[:_SHORTLIST]
    if not len(kept):
        return kept, np.zeros(0)
    heads, relations, tails = model.data.triples[graph.triple[edges[kept].ravel()]].T
    belief = (model.predicted_tails(heads, relations) * model.entities[torch.tensor(tails)]).sum(1).sigmoid()
    return kept, similarity[kept] * belief.view(len(kept), -1).prod(1).double().numpy()


@torch.no_grad()
def predicted_tails(run: TrainedRun, item: object, k: int = 3) -> pd.DataFrame:
    """For each relation of the item, the k tails that MKR's graph task scores highest.

    Columns: relation, entity, name, score (σ(tᵀ t̂)) and stored (whether that fact is in the graph).
    Only entities that are a tail of that relation somewhere are candidates.
    """
    model, data = run.model, run.data
    if not isinstance(model, MKR):
        raise UnsupportedError(f"Only MKR predicts tails, and {run.name!r} is a {model.name} run.")
    facts = data.triples[
        np.isin(data.triples[:, 0], data.links[data.links[:, 0] == data.items.index(item), 1])
    ]
    rows = []
    for relation in np.unique(facts[:, 1]):
        own = facts[facts[:, 1] == relation]
        candidates = data.tails[[relation]].indices
        logits = model.entities[torch.tensor(candidates)] @ model.predicted_tails(own[:1, 0], own[:1, 1])[0]
        for logit, place in zip(*logits.topk(min(k, len(candidates))), strict=True):
            tail = candidates[place]
            named = data.relations.names[relation], data.entities.ids[tail], data.entities.names[tail]
            rows.append((*named, float(logit.sigmoid()), tail in own[:, 2]))
    return pd.DataFrame(rows, columns=["relation", "entity", "name", "score", "stored"])
