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


def grounded_terms(model, assembly, history):
    """Each term's score of every item for one history, given what was learned and the history's β."""
    learned, data, near = assembly.learned, model.data, neighbours(model)
    facts, mixture, grounding, tastes = (
        learned.facts,
        learned.mixture,
        learned.grounding,
        learned.facts.tastes,
    )
    items, n_relations = range(len(data.items)), len(data.relations)
    events = [
        (item, time)
        for item, time, w in zip(history.item, history.time, history.weight, strict=True)
        if w > 0
    ]
    times = np.nan_to_num([time for _, time in events])
    place = [(times < time).sum() + ((times == time).sum() - 1) / 2 for time in times]
    ages = [(item, max(place) - at) for (item, _), at in zip(events, place, strict=True)]
    size = len(dict(ages)) ** 0.5

    def fade(age, half_life):
        return 0.5 ** (age / half_life) * (age <= 10 * half_life)

    def read(curve):
        weights = np.zeros(len(items))
        for share, half_life in zip(curve, (1, 3, 12, np.inf), strict=True):
            faded = np.array([fade(dict(ages)[i], half_life) if i in dict(ages) else 0 for i in items])
            weights += size * share * faded / faded.sum()
        return weights

    def at(stored, values, relation, x):
        return (
            values[list(stored.slots).index(key)]
            if (key := 2 * n_relations * x + relation) in stored.slots
            else 0
        )

    def degree(node, relation):
        return sum(r == relation for r, _ in near[node])

    beta, kinds = assembly.intents.beta(history)[0], np.array(assembly.intents.kinds)
    gates = (beta[kinds == "relation"] / grounding.mass[0]) ** grounding.power * grounding.scale
    habits = np.ones(3)
    habits[grounding.mass[2:] > 0] = beta[kinds == "habit"] / grounding.mass[2:][grounding.mass[2:] > 0]
    h = read(mixture.likes + learned.followed_by_facts * mixture.followed)
    graph, member, again = (
        np.zeros(len(items)),
        np.zeros((len(items), len(tastes.gain))),
        np.zeros(len(items)),
    )
    for i in items:
        for r, x in (fact for fact in near[i] if fact[1] != i):
            starts = [h[j] * degree(j, r) ** -0.3 for j in items if (r, x) in near[j] and j not in (i, x)]
            weight = at(facts.paths, facts.paths.weight, r, x) * degree(i, r) ** -0.5 * facts.paths.appeal[i]
            weight *= at(facts.paths, facts.paths.novelty, r, x) if facts.paths.new[i] else 1
            graph[i] += (
                gates[grounding.group[r % n_relations]] * weight * (sum(starts) + (h[x] if x in items else 0))
            )
            member[i] += at(tastes, tastes.loadings * tastes.idf[:, None], r, x) / tastes.length[i]
    member = member**2 / ((member**2).sum(1, keepdims=True) + tastes.floor)
    pull = learned.standings.loyalty * learned.standings.trend**0.5
    for (plain, pulled), half_life in zip(mixture.again, (24, 120, np.inf), strict=True):
        counts = np.array([sum(fade(age, half_life) for j, age in ages if j == i) for i in items]) ** 0.7
        again += counts / np.linalg.norm(counts) * (plain + pulled * pull)
    return {
        "graph": graph,
        "together": read(mixture.likes) @ learned.together,
        "tastes": h.sum()
        * tastes.appeal
        * (member @ (tastes.gain * beta[kinds == "taste"] / grounding.mass[1])),
        "popularity": habits[0]
        * (h.sum() * facts.popularity + size * mixture.lately * learned.standings.lately),
        "again": habits[1] * size * again,
        "followed": habits[2] * read(mixture.followed) @ learned.followed,
        "dislikes": mixture.dislike / size * learned.disliked[history.item[history.weight < 0]].sum(0),
    }


def ease(history, penalty, wanted=None):
    """Each column, of `wanted` if given, by its own ridge regression on the history's other columns."""
    wanted = history if wanted is None else wanted
    weights = np.zeros((history.shape[1],) * 2)
    for item in range(len(weights)):
        others = np.delete(np.arange(len(weights)), item)
        rest = history[:, others]
        weights[others, item] = np.linalg.solve(
            rest.T @ rest + penalty * np.eye(len(others)), rest.T @ wanted[:, item]
        )
    return weights
