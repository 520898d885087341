"""The models' equations written out plainly, in float64, with loops over stored facts."""

from collections import defaultdict

import numpy as np
import torch
from support import dataset_of

PAPER = {"normalise": False, "gate_plus_one": False, "edge_dropout": 0, "message_dropout": 0}
NO_DROPOUT = {"edge_dropout": 0, "message_dropout": 0}


def tangled(seed=0):
    """A small random dataset with facts between items, between entities, inverse ones and a self-loop."""
    rng = np.random.default_rng(seed)
    nodes = [f"i{n}" for n in range(11)] + [f"e{n}" for n in range(7)]
    triples = {(rng.choice(nodes), f"r{rng.integers(3)}", rng.choice(nodes)) for _ in range(45)}
    rows = [
        (f"u{user}", f"i{item}", "train" if place < 4 else ("valid", "test")[place - 4])
        for user in range(9)
        for place, item in enumerate(rng.permutation(12)[:6])
    ]
    return dataset_of(rows, sorted(triples | {("i0", "r0", "i0")}))


def built(kind, data, seed=0, **settings):
    """An untrained model whose weights are large enough for every term to count."""
    model = kind(data, kind.config_type(**settings), np.random.default_rng(seed))
    generator = torch.Generator().manual_seed(seed)
    for weights in model.parameters():
        weights.data = 0.6 * torch.randn(weights.shape, generator=generator)
    return model


def neighbours(model):
    """node -> [(relation, node)], with r + R for the inverse, straight from the triples."""
    data, found = model.data, defaultdict(list)
    node = {id_: index for index, id_ in enumerate(model.graph.node_ids)}
    for head, relation, tail in data.triples:
        head, tail = node[data.entities.ids[head]], node[data.entities.ids[tail]]
        found[head].append((relation, tail))
        found[tail].append((relation + len(data.relations), head))
    return found


def kgin_vectors(model, weights):
    """e_u* and e_i*, from a dict of float64 weights."""
    config, data, near = model.config, model.data, neighbours(model)

    def pool(messages):
        if not messages:
            return torch.zeros(config.dim, dtype=torch.float64)
        mean = sum(messages) / len(messages)
        return mean / mean.norm() if config.normalise else mean

    e_r, layers = weights["relations"], [weights["nodes"]]
    for _ in range(config.hops):
        rows = [pool([e_r[r] * layers[-1][v] for r, v in near[i]]) for i in range(len(layers[0]))]
        layers.append(torch.stack(rows))
    e_p = weights["attention"].softmax(1) @ e_r
    users = []
    for user, own in enumerate(weights["users"]):
        gate = sum(b * e for b, e in zip((e_p @ own).softmax(0), e_p, strict=True)) + config.gate_plus_one
        history = data.train[[user]].indices
        users.append(own + sum(pool([gate * layer[i] for i in history]) for layer in layers[:-1]))
    return torch.stack(users), sum(layers)[: len(data.items)], e_p


def distance_correlation(x, y):
    def centred(values):
        distances = (values[:, None] - values[None, :]).abs()
        return distances - distances.mean(0)[None, :] - distances.mean(1)[:, None] + distances.mean()

    a, b = centred(x), centred(y)
    return (a * b).mean().sqrt() / ((a * a).mean().sqrt() * (b * b).mean().sqrt()).sqrt()


def path_sums(model, history, item):
    """m_r(u, i) for each relation, by listing the paths one at a time."""
    near, n_items, count = neighbours(model), len(model.data.items), len(model.data.relations)
    popularity, sums = model.data.popularity + 1.0, np.zeros(count)

    def fan(node, relation):
        return sum(r == relation for r, _ in near[node]) ** -0.5

    for relation, x in near[item]:
        if x == item:
            continue
        members = [j for j in range(n_items) if (relation, x) in near[j]]
        onward = popularity[members].sum() ** -0.75 * fan(item, relation) * popularity[item] ** 0.5
        starts = [fan(j, relation) for j in members if j in history and j not in (item, x)]
        sums[relation % count] += onward * (sum(starts) + (x in history))
    return sums


def ease(history, penalty):
    """Each column by its own ridge regression on the other columns."""
    weights = np.zeros((history.shape[1],) * 2)
    for item in range(len(weights)):
        others = np.delete(np.arange(len(weights)), item)
        rest = history[:, others]
        weights[others, item] = np.linalg.solve(
            rest.T @ rest + penalty * np.eye(len(others)), rest.T @ history[:, item]
        )
    return weights
