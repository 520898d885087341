"""What moved between two runs, and why. They may be on different versions of a dataset: ids join them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from kgexplain.analysis.audience import top_lists
from kgexplain.data.dataset import Dataset
from kgexplain.data.vocab import Vocab
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.groups import records
from kgexplain.evaluation.metrics import K, hits_of, ranking_metrics
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.ranking import overlap, rank, rank_of
from kgexplain.runs.record import TrainedRun

CAUSES = {"events": "their new events", "model": "the retrained model", "catalogue": "new facts or items"}


@dataclass(frozen=True, eq=False)
class Changes:
    """From the `old` run's top k to the `new` one's, both as of their last row."""

    old: str
    new: str
    k: int
    added: dict[str, int]  # users, items, facts and events that only the new run's data has
    users: int  # that both runs know
    churn: float  # the mean share of such a user's new top k that was not in their old one
    items: pd.DataFrame  # item, name, before, after (how many of them get it), change; largest rise first
    since: dict[str, float]  # the old lists on the new events, with `popular_…` beside; empty without any
    user: str | None = None
    moves: pd.DataFrame | None = None  # see `_moves`

    def rose(self, n: int = 10) -> pd.DataFrame:
        return self.items[self.items["change"] > 0].head(n)

    def fell(self, n: int = 10) -> pd.DataFrame:
        return self.items[self.items["change"] < 0].iloc[::-1].head(n).reset_index(drop=True)

    @property
    def sentence(self) -> str:
        text = f"From {self.old} to {self.new}, {self.churn:.0%} of a user's top {self.k} changed."
        if added := [
            f"{count:,} {what[: -1 if count == 1 else None]}" for what, count in self.added.items() if count
        ]:
            text += f" New in the data: {', '.join(added)}."
        if self.since:
            text += (
                f" On what {self.since['users']:,.0f} users went on to like, the old lists scored NDCG@{K} "
                f"{self.since[f'ndcg@{K}']:.3f}, and what was popular then "
                f"{self.since[f'popular_ndcg@{K}']:.3f}."
            )
        return text

    def to_dict(self, n: int = 10) -> dict[str, Any]:
        """Plain values for JSON."""
        plain = {key: value for key, value in vars(self).items() if key not in ("items", "moves")}
        moves = None if self.moves is None else records(self.moves)
        tables = {"rose": records(self.rose(n)), "fell": records(self.fell(n)), "moves": moves}
        return plain | {"sentence": self.sentence} | tables


def changes(old: TrainedRun, new: TrainedRun, *, user: object, k: int) -> Changes:
    old, new = old.today, new.today
    users, items = _places(new.data.users, old.data.users), _places(new.data.items, old.data.items)
    if not ((users >= 0).any() and (items >= 0).any()):
        raise KgexplainError(f"The runs {old.name!r} and {new.name!r} share no users or no items.")
    # In the old run's item indexes, with the new items after them.
    joint = np.append(np.where(items < 0, len(old.data.items) + np.cumsum(items < 0) - 1, items), -1)
    ids, names = (
        np.concatenate([getattr(old.data.items, label), getattr(new.data.items, label)[items < 0]])
        for label in ("ids", "names")
    )
    lists = top_lists(old, k)[users[users >= 0]], joint[top_lists(new, k)[users >= 0]]
    before, after = (np.bincount(side[side >= 0], minlength=len(ids)) for side in lists)
    table = pd.DataFrame(
        {"item": ids, "name": names, "before": before, "after": after, "change": after - before}
    )
    table = table[before + after > 0].sort_values("change", ascending=False, kind="stable", ignore_index=True)

    fresh, facts = _new_events(old.data, new.data, users, joint), _new_facts(old.data, new.data)
    added = {"users": users < 0, "items": items < 0, "facts": facts, "events": fresh}
    return Changes(
        old.name,
        new.name,
        k,
        {what: int(mask.sum()) for what, mask in added.items()},
        len(lists[0]),
        float(1 - overlap(lists[1], lists[0]).mean()),
        table,
        _since(old, new.data, fresh, users, joint),
        None if user is None else str(user),
        None if user is None else _moves(old, new, user, k, items, facts),
    )


def _moves(
    old: TrainedRun, new: TrainedRun, user: object, k: int, items: np.ndarray, facts: np.ndarray
) -> pd.DataFrame:
    """The items of either top k: item, name, was, rank, move, a column for each of CAUSES, and cause.

    Scores do not compare between runs, so a move is in places. It is split by changing one thing at a time:
    the old model reads the new history; the new model takes over, on the old facts and items; those
    are completed. The three add up to the move. Where an item cannot be listed at some step, as when it is
    new or the user has had it since, that step is the cause.
    """
    now = new.histories(np.array([new.data.users.index(user)]))
    known = str(user) in old.data.users
    then = old.histories(np.array([old.data.users.index(user)])) if known else Histories.of_visitor(old.data)
    later = _in_old_indexes(now, then, items)
    narrowed = new.model
    if facts.any() and new.can("facts"):
        narrowed = new.model.without_facts(replace(new.data, triples=new.data.triples[~facts]))
    blind = not old.can("what_if")
    steps = [
        (old, then, old.model.scores(then)[0]),
        (old, later, old.model.scores(then if blind else later)[0]),
        (
            new,
            replace(now, barred=(items < 0) | (False if now.barred is None else now.barred)),
            narrowed.scores(now)[0],
        ),
        (new, now, new.model.scores(now)[0]),
    ]
    listed: dict[str, str] = {}
    for run, history in (new, now), (old, then):
        top = rank(run.model.scores, history, k)[0][0]
        listed |= dict(
            zip(run.data.items.ids[top[top >= 0]], run.data.items.names[top[top >= 0]], strict=True)
        )
    ranks = np.array(
        [
            [
                rank_of(scores, history, run.data.items.index(id_)) if id_ in run.data.items else None
                for run, history, scores in steps
            ]
            for id_ in listed
        ],
        np.float64,
    ).reshape(len(listed), len(steps))
    gains = -np.diff(ranks, axis=1)
    size = np.where(np.diff(np.isnan(ranks), axis=1), np.inf, np.abs(np.nan_to_num(gains)))
    columns = {"was": ranks[:, 0], "rank": ranks[:, -1], "move": ranks[:, 0] - ranks[:, -1]}
    table = pd.DataFrame(columns | dict(zip(CAUSES, gains.T, strict=True))).astype("Int64")
    table.insert(0, "item", list(listed))
    table.insert(1, "name", list(listed.values()))
    cause = pd.Series(np.array([*CAUSES.values()])[size.argmax(1)], dtype="str").where(size.any(1))
    return table.assign(cause=cause).sort_values(["rank", "was"], ignore_index=True)


def _in_old_indexes(now: Histories, then: Histories, items: np.ndarray) -> Histories:
    """The new history as the old model can read it, which is without the new items."""
    known = np.flatnonzero(items >= 0)
    mapping = csr_array((np.ones(len(known), np.float32), (known, items[known])), (len(items), then.n_items))
    kept = items[now.item] >= 0
    liked, excluded = ((matrix @ mapping).sorted_indices() for matrix in (now.liked, now.excluded))
    events = {
        "item": items[now.item[kept]].astype(np.int32),
        "weight": now.weight[kept],
        "time": now.time[kept],
    }
    edited = then.users[0] == VISITOR or not np.array_equal(events["item"], then.item)
    starts = np.array([0, kept.sum()])
    return replace(then, starts=starts, now=now.now, liked=liked, excluded=excluded, edited=edited, **events)


def _since(
    old: TrainedRun, data: Dataset, fresh: np.ndarray, users: np.ndarray, joint: np.ndarray
) -> dict[str, float]:
    """How the old lists did on the new likes of the users that they were for. A new item is a miss."""
    rows = fresh & data.history & (data.weight > 0) & (users[data.user] >= 0)
    at = users[data.user[rows]], joint[data.item[rows]]
    wanted = csr_array(
        (np.ones(rows.sum()), at), (len(old.data.users), max(joint.max() + 1, len(old.data.items)))
    )
    barred = old.data.seen.copy()
    barred.resize(wanted.shape)
    wanted = (wanted - wanted * barred).tocsr()
    if not len(active := np.flatnonzero(np.diff(wanted.indptr))):
        return {}
    popular = rank(
        lambda block: np.tile(old.model.popular_lately[1], (len(block), 1)), old.histories(active), K
    )[0]
    figures = {"users": float(len(active))}
    for prefix, lists in {"": old.lists[active], "popular_": popular}.items():
        metrics = ranking_metrics(hits_of(lists, wanted[active]), np.diff(wanted.indptr)[active])
        figures |= {
            prefix + name: float(metrics[name].mean()) for name in (f"ndcg@{K}", f"recall@{K}", f"hit@{K}")
        }
    return figures


def _new_events(old: Dataset, new: Dataset, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """A mask of the new data's events that the old data lacks."""
    before, after = [old.user, old.item], [users[new.user], items[new.item]]
    if old.timestamp is not None and new.timestamp is not None:
        before, after = [*before, np.nan_to_num(old.timestamp)], [*after, np.nan_to_num(new.timestamp)]
    return _absent(before, after)


def _new_facts(old: Dataset, new: Dataset) -> np.ndarray:
    if old.triples is new.triples:
        return np.zeros(len(new.triples), bool)
    entities, relations = _places(new.entities, old.entities), _places(new.relations, old.relations)
    head, relation, tail = new.triples.T
    return _absent(list(old.triples.T), [entities[head], relations[relation], entities[tail]])


def _absent(old: list[np.ndarray], new: list[np.ndarray]) -> np.ndarray:
    """Which rows of the `new` columns are no row of the `old` ones."""
    return ~pd.MultiIndex.from_arrays(new).isin(pd.MultiIndex.from_arrays(old))


def _places(vocab: Vocab, within: Vocab) -> np.ndarray:
    """The index of each id of `vocab` in the other, or −1."""
    return pd.Index(within.ids, dtype=object).get_indexer(vocab.ids)
