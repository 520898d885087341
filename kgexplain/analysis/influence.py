"""Which recommendations an entity, such as a director, drives."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kgexplain.analysis.audience import top_lists
from kgexplain.data.graph import Graph
from kgexplain.errors import UnsupportedError
from kgexplain.evaluation.groups import records, sample_of
from kgexplain.explain.result import reasons_from
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.ops.sparse import entries_of
from kgexplain.runs.record import TrainedRun

_SAMPLE = 500  # recommendations, from which the leading entities are found


@dataclass(frozen=True, eq=False)
class Influence:
    """The top-k recommendations of the items that have a fact about one entity.

    A `value` is all that passes through those facts into the score.
    """

    run: str
    entity: str
    name: str
    k: int
    linked_items: int  # items with such a fact, recommended or not
    reached: int  # their recommendations
    recommendations: pd.DataFrame  # user, item, name, rank, value; largest value first
    items: pd.DataFrame  # item, name, users, value (the mean), total
    fidelity: Fidelity | None = None  # where the values are a stand-in's

    @property
    def sentence(self) -> str:
        values = self.recommendations["value"]
        if not self.reached:
            return f"No item with a fact about {self.name} is in anyone's top {self.k}."
        text = (
            f"{self.name} is a fact of {self.linked_items:,} item{'s' * (self.linked_items > 1)}, with "
            f"{self.reached:,} place{'s' * (self.reached > 1)} in users' top {self.k}. It raises the "
            f"score of {(values > 0).mean():.0%} of those, and adds {values.mean():+.3g} on average."
        )
        return self.fidelity.beside(text) if self.fidelity else text

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON."""
        plain = {
            key: records(value) if isinstance(value, pd.DataFrame) else value
            for key, value in vars(self).items()
        }
        return plain | {"sampled": len(self.recommendations)} | reasons_from(self.fidelity)


def influence(run: TrainedRun, entity: object, k: int = 10) -> Influence:
    """What passes through an entity into the scores of the recommended items that have a fact about it."""
    data, graph, lists = run.data, _graph(run), top_lists(run, k)
    index = data.entities.index(entity)
    nodes = np.concatenate(
        [data.links[data.links[:, 1] == index, 0], graph.n_items + np.flatnonzero(graph.node_entity == index)]
    )
    neighbours = graph.target[entries_of(graph.starts, nodes)[1]]
    linked = np.zeros(graph.n_items + 1, bool)  # the last place stands for the lists' padding
    linked[neighbours[neighbours < graph.n_items]] = True

    reached = np.argwhere(linked[lists])
    users, places = reached.T
    items = lists[users, places]
    values = np.concatenate(
        [_through(found, nodes) for found in Attribution.in_blocks(run.model, run.histories(), users, items)]
    )

    ids, names = data.items.ids, data.items.labels
    table = pd.DataFrame(
        {
            "user": data.users.ids[users],
            "item": ids[items],
            "name": names[items],
            "rank": places + 1,
            "value": values,
        }
    )
    listed, audiences = np.unique(lists[tuple(reached.T)], return_counts=True)
    means = pd.Series(values, dtype=float).groupby(items).mean().reindex(listed).to_numpy()
    by_item = pd.DataFrame(
        {
            "item": ids[listed],
            "name": names[listed],
            "users": audiences,
            "value": means,
            "total": audiences * means,
        }
    )
    return Influence(
        run.name,
        data.entities.ids[index],
        data.entities.names[index],
        k,
        int(linked.sum()),
        len(reached),
        table.sort_values("value", ascending=False, kind="stable", ignore_index=True),
        by_item.sort_values("total", ascending=False, kind="stable", ignore_index=True),
        run.fidelity,
    )


def leading_entities(run: TrainedRun, k: int = 10, n: int = 20) -> pd.DataFrame:
    """The entities that add most to a top-k score on average: entity, name, value, and sampled (pairs).

    Facts that lead to another item are left out.
    """
    data, graph, lists = run.data, _graph(run), top_lists(run, k)
    users, places = sample_of(np.argwhere(lists >= 0), _SAMPLE).T
    facts = Attribution.of(run.model, Histories.stored(data, users), lists[users, places]).by_fact
    means = np.bincount(graph.target[facts.fact], facts.value, graph.n_nodes)[graph.n_items :] / max(
        len(users), 1
    )
    best = np.argsort(-means, kind="stable")[: min(n, np.count_nonzero(means > 0))]
    ids, names = data.entities.ids[graph.node_entity[best]], data.entities.names[graph.node_entity[best]]
    return pd.DataFrame({"entity": ids, "name": names, "value": means[best], "sampled": len(users)})


def _through(found: Attribution, nodes: np.ndarray) -> np.ndarray:
    """[pairs] what passes through the facts that lead to these nodes."""
    graph = found.model.graph
    pair, edges = found.pairs.facts(graph)
    about = np.isin(graph.target[edges], nodes)
    return np.bincount(pair[about], found.through(pair[about], edges[about]).by_fact.value, len(found.pairs))


def _graph(run: TrainedRun) -> Graph:
    if not run.can("facts"):
        raise UnsupportedError(
            f"No fact enters a {run.info.model} score, so no entity drives its recommendations. "
            "Look at it through its stand-in, or use a kgin-grounded or kgin run."
        )
    return run.model.graph
