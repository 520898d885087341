"""Generated tables of any size for speed benchmarks, skewed like real data."""

import numpy as np
import pandas as pd

CLUSTERS = 40  # latent tastes shared by users, items and entities: a node's is its index modulo this
LOYALTY = 0.75  # the share of draws that stay within the drawer's cluster
ITEM_ITEM_SHARE, ENTITY_ENTITY_SHARE = 0.04, 0.10  # of the triples; the rest join an item to an entity


def skewed_tables(
    users: int, items: int, interactions: int, entities: int, triples: int, relations: int, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """The tables "interactions" (user, item) and "triples" (head, relation, tail).

    Every count is met exactly, with no repeated row. `entities` leaves out the items, which are
    in the graph under their own ids. User activity, item popularity, entity degree and relation
    size all follow power laws.
    """
    item_item, entity_entity = int(triples * ITEM_ITEM_SHARE), int(triples * ENTITY_ENTITY_SHARE)
    item_entity = triples - item_item - entity_entity
    if not max(users, items) <= interactions <= users * items:
        raise ValueError(f"{users:,} users and {items:,} items cannot have {interactions:,} interactions.")
    if not max(items, entities) <= item_entity <= items * entities:
        raise ValueError(
            f"{triples:,} triples are too few or many for {items:,} items, {entities:,} entities."
        )
    if not 1 <= relations <= entities:
        raise ValueError(f"{relations:,} relations need at least as many entities, not {entities:,}.")

    rng = np.random.default_rng(seed)
    popularity = rng.permutation(_power_law(items, 0.9))
    prominence = rng.permutation(_power_law(entities, 1.0))
    activity = _quotas(rng, interactions, users, skew=0.7, least=1, targets=items)
    user, item = _edges(rng, activity, popularity, cover=True)

    facts = _edges(rng, _quotas(rng, item_entity, items, 0.3, 1, entities), prominence, cover=True)
    related = _edges(rng, _quotas(rng, item_item, items, 0.5, 0, items - 1), popularity, loops=False)
    onward = _edges(rng, _quotas(rng, entity_entity, entities, 0.5, 0, entities - 1), prominence, loops=False)
    # Graph nodes are the items followed by the entities.
    head = np.concatenate([facts[0], related[0], items + onward[0]])
    tail = np.concatenate([items + facts[1], related[1], items + onward[1]])
    # As in a typed graph, a tail implies its relation. Each relation has an entity; items take the last.
    entity_kinds = 1 + rng.multinomial(entities - relations, _power_law(relations, 1.3))
    kind = np.concatenate([np.full(items, relations - 1), np.arange(relations).repeat(entity_kinds)])

    nodes = _ids("i", items).append(_ids("e", entities))
    return {
        "interactions": pd.DataFrame({"user": _ids("u", users).take(user), "item": nodes.take(item)}),
        "triples": pd.DataFrame(
            {
                "head": nodes.take(head),
                "relation": _ids("r", relations).take(kind[tail]),
                "tail": nodes.take(tail),
            }
        ),
    }


def _ids(prefix: str, count: int) -> pd.Index:
    return pd.Index([f"{prefix}{index}" for index in range(count)], dtype="str")


def _power_law(count: int, skew: float) -> np.ndarray:
    """Zipf-Mandelbrot chances. The offset keeps the top ranks in proportion as `count` grows."""
    weights = (np.arange(1, count + 1) + count / 5000) ** -skew
    return weights / weights.sum()


def _quotas(
    rng: np.random.Generator, total: int, sources: int, skew: float, least: int, targets: int
) -> np.ndarray:
    """[sources] skewed edge counts that sum to `total`; none above a quarter of `targets` if avoidable."""
    if total > sources * targets:
        raise ValueError(f"{total:,} distinct edges do not fit between {sources:,} and {targets:,} nodes.")
    most = min(targets, max(targets // 4, 2 * total // sources + 1))
    weights = rng.permutation(_power_law(sources, skew))
    quotas = np.full(sources, least)
    while missing := total - quotas.sum():
        weights[quotas == most] = 0
        quotas = np.minimum(quotas + rng.multinomial(missing, weights / weights.sum()), most)
    return quotas


def _edges(
    rng: np.random.Generator, quotas: np.ndarray, chances: np.ndarray, cover: bool = False, loops: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Distinct (source, target) pairs, `quotas[source]` of each. With `cover`, every target is in one."""
    sources, targets = np.arange(len(quotas)), len(chances)
    pending = np.empty(0, np.int64)  # source * targets + target, for sources still short of their quota
    if cover:
        pending = rng.choice(sources.repeat(quotas), targets, replace=False) * targets + np.arange(targets)
    missing = quotas - np.bincount(pending // targets, minlength=len(quotas))
    complete = []
    while True:
        source = sources.repeat(missing)
        target = _draw(rng, source, chances)
        drawn = source * targets + target
        pending = np.sort(np.concatenate([pending, drawn if loops else drawn[source != target]]))
        pending = pending[np.diff(pending, prepend=-1) > 0]
        owner = pending // targets
        missing = np.where(missing > 0, quotas - np.bincount(owner, minlength=len(quotas)), 0)
        is_short = missing[owner] > 0
        complete.append(pending[~is_short])
        pending = pending[is_short]
        if not missing.any():
            return np.divmod(np.sort(np.concatenate(complete)), targets)
        chances = chances**0.8  # whoever is still short has used up the popular targets


def _draw(rng: np.random.Generator, source: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """One target per source by inverse transform, mostly from the stretch of the source's cluster."""
    clusters = min(CLUSTERS, len(chances))
    target_cluster = np.arange(len(chances)) % clusters
    order = np.argsort(target_cluster, kind="stable")
    mass = np.bincount(target_cluster, chances)
    point, cluster = rng.random(len(source)), source % clusters
    within = (mass.cumsum() - mass)[cluster] + point * mass[cluster]
    point = np.where(rng.random(len(source)) < LOYALTY, within, point * mass.sum())
    return order[np.searchsorted(chances[order].cumsum()[:-1], point)]
