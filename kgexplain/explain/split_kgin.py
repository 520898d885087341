"""The exact split of a KGIN or grounded KGIN score.

With a forward pass's scales held fixed, e_u* and e_i* are sums over walks in the graph, each ending at
some node's own vector e⁰. Where a walk from a history item and a walk from the recommended item end at
the same node, they form a path, and their product is that path's contribution. So every step of a path
is an edge that the model used for that very term.
"""

import numpy as np
from numba import uint32

from kgexplain.explain.split import Split, split_score
from kgexplain.models.grounded.model import GroundedKGIN
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.model import KGIN, UserPass
from kgexplain.ops.jit import kernel
from kgexplain.ops.path_search import find_paths


@split_score.register
def split_kgin(model: KGIN, profile: Histories, item: int, longest: int | None = None) -> Split:
    return _split_vectors(model, model.user_pass(profile), profile.history.indices, item, longest)


@split_score.register
def split_grounded(model: GroundedKGIN, profile: Histories, item: int, longest: int | None = None) -> Split:
    graph, history, user = model.graph, profile.history.indices, model.user_pass(profile)
    k, g, c = model.mixture.tolist()
    vectors = _split_vectors(model, user, history, item, longest, shortest_search=2)
    assert vectors.by_history is not None and vectors.by_fact is not None
    together = c * model.together.onto(history, item)
    by_history, by_fact = k * vectors.by_history + together, k * vectors.by_fact
    values = [k * part for part in vectors.path_values]

    weights = model.grounding.relation_weights(user.beta)[0].double().numpy()
    by_relation = np.zeros(graph.n_relations)  # g · m_r, before w_u(r)
    for edges, path_values in zip(vectors.path_edges[:2], values, strict=False):
        relation = graph.relation[edges[:, 0]] % max(graph.n_relations, 1)
        reach = g * model.paths.path_weights(edges).astype(float)
        term = reach * weights[relation]
        path_values += term
        by_relation += np.bincount(relation, reach, len(by_relation))
        by_history += np.bincount(np.searchsorted(history, graph.target[edges[:, -1]]), term, len(history))
        by_fact += np.bincount(edges[:, 0] - graph.starts[item], term, len(by_fact))

    by_intent = None
    if vectors.by_intent is not None:
        per_intent = model.frozen.alpha.numpy() @ (by_relation * model.grounding.relation_scale.numpy())
        by_intent = k * vectors.by_intent + user.beta[0].numpy() * per_intent
    pathless = {kind: k * value for kind, value in vectors.pathless.items()}
    return Split(pathless, together, graph, vectors.path_edges, values, False, by_history, by_intent, by_fact)


def _split_vectors(
    model: KGIN, user: UserPass, history: np.ndarray, item: int, longest: int | None, shortest_search: int = 1
) -> Split:
    frozen, graph = model.frozen, model.graph
    layers = [layer.numpy() for layer in frozen.layers[:-1]]
    gate, user_vector, item_vector = (
        vector.double().numpy() for vector in (user.gate[0], user.vectors[0], frozen.items[item])
    )
    # The user's vector is e_u⁰ + gate ⊙ Σ_j liked[j]; the item's is e_i⁰ + Σ_f facts[f].
    liked = np.sum(
        [float(scale) * layer[history] for scale, layer in zip(user.scales, layers, strict=True)], 0
    )
    own_edges = graph.edges_of(item)
    neighbours = graph.target[own_edges]
    reached = [
        float(scale[item]) * layer[neighbours] for scale, layer in zip(frozen.scales, layers, strict=True)
    ]
    facts = frozen.relations.numpy()[graph.relation[own_edges]] * np.sum(reached, 0)

    by_fact = facts @ user_vector
    by_intent = None
    if model.config.use_intents:
        by_intent = user.beta[0].numpy() * (frozen.intents.numpy() @ (liked.sum(0, float) * item_vector))
    reach = 2 * model.config.hops - 1
    path_edges = find_paths(graph, history, item, max(min(reach, longest or reach), shortest_search))
    meetings = [_meetings(model, user, edges) for edges in path_edges]
    pathless = {
        "item": float(layers[0][item] @ user_vector - sum(terms[:, 0].sum() for terms in meetings)),
        "other": float(by_fact.sum() - sum(terms[:, 1:].sum() for terms in meetings)),
    }
    values = [terms.sum(1) for terms in meetings]
    return Split(
        pathless, None, graph, path_edges, values, False, liked @ (gate * item_vector), by_intent, by_fact
    )


def _meetings(model: KGIN, user: UserPass, edges: np.ndarray) -> np.ndarray:
    """[paths, length + 1]: each path's term when the two walks meet 0, 1, … steps from the item."""
    frozen, graph, hops, length = model.frozen, model.graph, model.config.hops, edges.shape[1]
    nodes = np.column_stack([graph.source[edges[:, 0]], graph.target[edges]])
    outward = graph.relation[edges]
    terms = np.zeros((len(edges), length + 1))
    for item_steps in range(max(length - hops + 1, 0), min(hops, length) + 1):
        user_steps = length - item_steps
        scale = np.full(len(edges), float(user.scales[user_steps]))
        for step in range(item_steps):
            scale *= frozen.scales[item_steps - step - 1].numpy()[nodes[:, step]]
        for step in range(user_steps):
            scale *= frozen.scales[user_steps - step - 1].numpy()[nodes[:, length - step]]
        crossed = np.column_stack([outward[:, :item_steps], graph.inverse(outward[:, item_steps:])])
        products = np.empty(len(edges), np.float32)
        tables = user.gate[0].numpy(), frozen.relations.numpy(), frozen.layers[0].numpy()
        _walk_products(*tables, np.ascontiguousarray(crossed), nodes[:, item_steps].copy(), products)
        terms[:, item_steps] = scale * products
    return terms


@kernel("f1, f2, f2, n2, n1, f1", parallel=False)
def _walk_products(
    gate: np.ndarray,
    relations: np.ndarray,
    own: np.ndarray,
    crossed: np.ndarray,
    meeting: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[n] = Σ_k gate[k] · own[meeting[n], k]² · Π over the crossed relations r of relations[r, k]."""
    product = np.empty(len(gate), np.float32)
    for path in range(len(out)):
        node = uint32(meeting[path])
        for k in range(len(gate)):
            product[k] = gate[k] * own[node, k] * own[node, k]
        for step in range(crossed.shape[1]):
            r = uint32(crossed[path, step])
            for k in range(len(gate)):
                product[k] *= relations[r, k]
        total = np.float32(0)
        for k in range(len(gate)):
            total += product[k]
        out[path] = total
