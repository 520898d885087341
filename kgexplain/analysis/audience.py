"""From the item's side: who gets an item, and through what."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.errors import KgexplainError
from kgexplain.evaluation.groups import history_lengths, records, sample_of
from kgexplain.evaluation.metrics import K, hits_of
from kgexplain.explain.result import KINDS, reasons_from
from kgexplain.explain.wording import fact_labels
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.runs.record import TrainedRun

MOST_USERS = 500  # the means of a larger audience come from a sample


@dataclass(frozen=True, eq=False)
class Audience:
    """The users with an item in their top k, and the mean parts of its score for them.

    `totals` sums to the mean score. The other tables are views of it, largest first, and are empty
    where the model has no such split.
    """

    run: str
    item: str
    name: str
    k: int
    users: pd.DataFrame  # user, rank, history (its length), and in the backtest hit; by rank
    sampled: int  # how many of them the means are over
    totals: pd.DataFrame  # kind, name, value
    by_fact: pd.DataFrame  # entity, name, value, leads (the share of users whose largest fact it is)
    by_together: pd.DataFrame  # item, name, value
    by_intent: pd.DataFrame  # intent, name, value
    fidelity: Fidelity | None = None  # where the parts are a stand-in's

    @property
    def sentence(self) -> str:
        count = len(self.users)
        if not count:
            return f"{self.name} is in nobody's top {self.k}."
        text = f"{self.name} is in the top {self.k} of {count:,} user{'s' * (count > 1)}."
        text += f" The means are over a random {self.sampled:,} of them." * (self.sampled < count)
        return self.fidelity.beside(text) if self.fidelity else text

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        return {
            key: records(value) if isinstance(value, pd.DataFrame) else value
            for key, value in vars(self).items()
        } | reasons_from(self.fidelity)


def audience(run: TrainedRun, item: object, k: int = 10) -> Audience:
    """Who gets this item in their top k, and through which facts, liked items and intents."""
    data, index = run.data, run.data.items.index(item)
    users, places = np.nonzero(top_lists(run, k) == index)
    hit = hits_of(np.full((len(users), 1), index), data.test[users])[:, 0]
    table = pd.DataFrame(
        {
            "user": data.users.ids[users],
            "rank": places + 1,
            "history": history_lengths(data)[users],
            "hit": hit,
        }
    ).sort_values("rank", kind="stable", ignore_index=True)
    table = table if run.is_backtest else table.drop(columns="hit")
    sample = sample_of(users, MOST_USERS)
    views = {
        "totals": _table("kind", [], [], []),
        "by_fact": _table("entity", [], [], [], leads=[]),
        "by_together": _table("item", [], [], []),
        "by_intent": _table("intent", [], [], []),
    }
    if len(sample):
        views |= _mean_parts(run, Histories.stored(data, sample), index)
    return Audience(
        run.name,
        data.items.ids[index],
        data.items.labels[index],
        k,
        table,
        len(sample),
        **views,
        fidelity=run.fidelity,
    )


def most_recommended(run: TrainedRun, k: int = 10, n: int = 20) -> pd.DataFrame:
    """The items with the largest audiences: item, name, users."""
    lists, items = top_lists(run, k), run.data.items
    counts = np.bincount(lists[lists >= 0], minlength=len(items))
    best = np.argsort(-counts, kind="stable")[: min(n, np.count_nonzero(counts))]
    return pd.DataFrame({"item": items.ids[best], "name": items.names[best], "users": counts[best]})


def top_lists(run: TrainedRun, k: int) -> np.ndarray:
    if not 1 <= k <= K:
        raise KgexplainError(f"k must be between 1 and {K}, the length of the stored lists, not {k}.")
    return run.lists[:, :k]


def _mean_parts(run: TrainedRun, histories: Histories, item: int) -> dict[str, pd.DataFrame]:
    model, items, count = run.model, run.data.items, len(histories)
    found, views = Attribution.of(model, histories, item), {}
    if run.can("facts"):
        graph, edges = model.graph, model.graph.edges_of(item)
        values = found.by_fact.value.reshape(count, len(edges))
        largest = (values == values.max(1, keepdims=True, initial=0)) & (values > 0)
        leads = (largest / np.maximum(largest.sum(1, keepdims=True), 1)).mean(0)
        ids, labels = graph.node_ids[graph.target[edges]], fact_labels(graph, edges)
        views["by_fact"] = _table("entity", ids, labels, values.mean(0), leads=leads)
    together = [parts for parts in found.parts if parts.kind == "together"]
    liked = np.flatnonzero(means := found.summed(together, "source", len(items)).sum(0) / count)
    views["by_together"] = _table("item", items.ids[liked], items.labels[liked], means[liked])
    if model.intents:
        views["by_intent"] = _table(
            "intent", model.intents.names, model.intents.names, found.by_intent.mean(0)
        )
    totals = [(kind, KINDS[kind], values.mean()) for kind, values in found.totals.items()]
    totals = [row for row in totals if row[2]] or totals
    return views | {"totals": _table("kind", *zip(*totals, strict=True))}


def _table(key: str, ids: Any, names: Any, values: Any, **more: Any) -> pd.DataFrame:
    table = pd.DataFrame({key: ids, "name": names, "value": values, **more})
    return table.sort_values("value", ascending=False, kind="stable", ignore_index=True)
