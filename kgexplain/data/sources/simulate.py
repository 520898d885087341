"""Simulated users with planted motives: data on which the right explanation is known."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

NOISE = ""  # the `motive` of a row that was drawn by popularity alone
UPTAKE = 0.8  # the largest share of their favourites' items that a user takes, where more favourites exist


def random_facts(
    items: int, relations: Mapping[str, tuple[int, int]], *, skew: float = 1.0, seed: int = 0
) -> pd.DataFrame:
    """A random graph (head, relation, tail) with heads such as "i7" and tails such as "genre 3".

    `relations` maps a name to (number of entities, distinct values per item). An entity's chance
    is rank ** -skew, so rare ones may go unused. Relations are independent of one another.
    """
    rng = np.random.default_rng(seed)
    heads = np.array([f"i{index}" for index in range(items)])
    tables = []
    for relation, (entities, per_item) in relations.items():
        if not 1 <= per_item <= entities:
            raise ValueError(f"{relation!r} cannot give each item {per_item} of {entities} entities.")
        chances = _zipf(entities, skew)
        ranks = np.concatenate([rng.choice(entities, per_item, replace=False, p=chances) for _ in heads])
        tails = [f"{relation} {rank}" for rank in ranks]
        tables.append(pd.DataFrame({"head": heads.repeat(per_item), "relation": relation, "tail": tails}))
    return pd.concat(tables, ignore_index=True)


def simulate_users(
    facts: pd.DataFrame,
    motives: Sequence[str],
    *,
    users: int,
    seed: int = 0,
    history: tuple[int, int] = (12, 45),
    favourites: tuple[int, int] = (2, 4),
    mixed_users: float = 0.6,
    mixture: float = 0.25,
    noise: float = 0.15,
    popularity_skew: float = 0.8,
    user_prefix: str = "u",
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Interactions (user, item, motive), and the main motive of each user.

    Every head in `facts` is an item. `motives` are the relations that users follow, in equal
    numbers; other relations are decoys. The `motive` column holds the relation that produced each
    row, or NOISE. The main motive always produced more than half of a user's motivated rows.

    Args:
        history: The fewest and most items of a user; short histories are commoner. A history is
            shorter where the facts cannot fill it.
        favourites: The fewest and most favourite entities of the main motive. More are added while
            they hold too few items.
        mixed_users: The share of users who also have a second motive.
        mixture: The second motive's share of such a user's motivated rows; under a half.
        noise: The share of each history that is drawn by popularity alone.
        popularity_skew: The Zipf exponent of item popularity, which also sways motivated choices.
        user_prefix: Ids are this and a zero-padded number from 1.
    """
    if not (0 <= mixture < 0.5 and 0 <= noise < 1):
        raise ValueError(f"Expected mixture in [0, 0.5) and noise in [0, 1), not {mixture} and {noise}.")
    if not motives:
        raise ValueError("At least one motive is needed.")
    rng = np.random.default_rng(seed)
    items = pd.Index(facts["head"].unique())
    popularity = rng.permutation(_zipf(len(items), popularity_skew))
    groups = {motive: _item_groups(facts, motive, items) for motive in motives}
    mains = rng.permutation(np.arange(users) % len(motives))
    lengths = np.exp(rng.uniform(np.log(history[0]), np.log(history[1]), users)).round().astype(int)

    planted: dict[str, str] = {}
    rows: list[tuple[str, int, str]] = []
    for number, (main_index, length) in enumerate(zip(mains, lengths, strict=True), start=1):
        user = f"{user_prefix}{number:0{len(str(users))}}"
        main = planted[user] = motives[main_index]
        others = [motive for motive in motives if motive != main]
        is_mixed = bool(others) and rng.random() < mixed_users
        motivated = max(1, round(length * (1 - noise)))
        second_rows = int(motivated * mixture) if is_mixed else 0
        free = np.ones(len(items), dtype=bool)

        main_favourites = int(rng.integers(*favourites, endpoint=True))
        chosen = {
            main: _follow(rng, groups[main], main_favourites, motivated - second_rows, popularity, free)
        }
        second_rows = min(second_rows, len(chosen[main]) - 1)
        if second_rows:
            second = others[rng.integers(len(others))]
            chosen[second] = _follow(rng, groups[second], 1, second_rows, popularity, free)
        chosen[NOISE] = _take(rng, np.flatnonzero(free), length - motivated, popularity)

        own = [(user, item, motive) for motive, taken in chosen.items() for item in taken]
        rows += [own[position] for position in rng.permutation(len(own))]  # row order gives nothing away

    interactions = pd.DataFrame(rows, columns=["user", "item", "motive"])
    return interactions.assign(item=items[interactions["item"]]), planted


def _zipf(count: int, skew: float) -> np.ndarray:
    weights = np.arange(1.0, count + 1) ** -skew
    return weights / weights.sum()


def _item_groups(facts: pd.DataFrame, relation: str, items: pd.Index) -> list[np.ndarray]:
    """The item indexes of each entity that joins two or more: a taste for any other leaves no trace."""
    own = facts[facts["relation"] == relation].drop_duplicates()
    heads = items.get_indexer(own["head"])
    groups = [heads[rows] for rows in own.groupby("tail").indices.values() if len(rows) > 1]
    if not groups:
        raise ValueError(f"{relation!r} cannot be a motive: no two items share a value of it.")
    return groups


def _follow(
    rng: np.random.Generator,
    groups: list[np.ndarray],
    favourites: int,
    count: int,
    popularity: np.ndarray,
    free: np.ndarray,
) -> np.ndarray:
    """Pick favourite entities, large ones more often, and take `count` of their items out of `free`."""
    sizes = np.fromiter(map(len, groups), dtype=float)
    appeal = np.zeros(len(free))
    for held, entity in enumerate(np.argsort(rng.exponential(size=len(groups)) / sizes), start=1):
        # Dividing by size keeps a hub from drowning out the user's smaller favourites.
        appeal[groups[entity]] += free[groups[entity]] / np.sqrt(sizes[entity])
        if held >= favourites and np.count_nonzero(appeal) * UPTAKE >= count:
            break
    taken = _take(rng, np.flatnonzero(appeal), count, appeal * np.sqrt(popularity))
    free[taken] = False
    return taken


def _take(rng: np.random.Generator, pool: np.ndarray, count: int, weights: np.ndarray) -> np.ndarray:
    """Up to `count` of `pool`, by weight and without replacement (an exponential race)."""
    return pool[np.argsort(rng.exponential(size=len(pool)) / weights[pool])[:count]]
