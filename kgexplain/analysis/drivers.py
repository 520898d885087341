"""What a run's recommendations rest on, over a sample of everybody's top k."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kgexplain.analysis.audience import top_lists
from kgexplain.evaluation.groups import sample_of
from kgexplain.explain.result import KINDS
from kgexplain.models.attribution import Attribution
from kgexplain.runs.record import TrainedRun

MOST_RECOMMENDATIONS = 1000


@dataclass(frozen=True, eq=False)
class Drivers:
    """A share is a part's size over the summed sizes of all kinds, signs aside. Largest first."""

    sampled: int
    kinds: pd.DataFrame  # kind, name, mean (signed), share
    relations: pd.DataFrame  # relation, name, share: of the graph paths that arrive by it


def drivers(run: TrainedRun, k: int = 10) -> Drivers:
    lists, graph = top_lists(run, k), run.model.graph
    users, places = sample_of(np.argwhere(lists >= 0), MOST_RECOMMENDATIONS).T
    found = Attribution.of(run.model, run.histories(users), lists[users, places])
    totals = pd.DataFrame(found.totals)
    whole = totals.abs().to_numpy().sum() or 1.0
    kinds = pd.DataFrame(
        {"name": [KINDS[kind] for kind in totals], "mean": totals.mean(), "share": totals.abs().sum() / whole}
    )
    by_relation = np.zeros(graph.n_relations)
    for parts in found.parts:
        if parts.kind == "graph" and parts.fact is not None and graph.n_relations:
            by_relation += np.bincount(
                graph.relation[parts.fact] % graph.n_relations, parts.value, len(by_relation)
            )
    named = {"relation": run.data.relations.ids, "name": run.data.relations.names}
    relations = pd.DataFrame(named | {"share": np.abs(by_relation) / whole})
    return Drivers(len(users), _largest_first(kinds.reset_index(names="kind")), _largest_first(relations))


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["share"] > 0].sort_values("share", ascending=False, kind="stable", ignore_index=True)
