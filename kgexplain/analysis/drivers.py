"""What a run's recommendations rest on, over a sample of everybody's top k."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kgexplain.analysis.audience import top_lists
from kgexplain.evaluation.groups import activity_groups, sample_of
from kgexplain.explain.reasons import LEVEL
from kgexplain.explain.result import KINDS
from kgexplain.models.attribution import Attribution
from kgexplain.runs.record import TrainedRun

_SAMPLE, _SCORES = (500, 2000), 12_000_000  # recommendations; fewer where each costs the scores of many items


@dataclass(frozen=True, eq=False)
class Drivers:
    """A share is a part's size over the summed sizes of all kinds, signs aside. Largest first."""

    sampled: int
    kinds: pd.DataFrame  # kind, name, mean (signed), share
    relations: pd.DataFrame  # relation, name, share: of the graph paths that arrive by it
    by_activity: pd.DataFrame  # group (of users, by history length), kind, name, share


def with_reasons(run: TrainedRun) -> TrainedRun:
    """Through its stand-in, where the model's own parts would say little."""
    return run.through_stand_in if run.can("stand_in") and not (run.fidelity or run.rules.mute) else run


def drivers(run: TrainedRun, k: int = 10) -> Drivers:
    lists, graph = top_lists(run, k), run.model.graph
    most = int(np.clip(_SCORES // graph.n_items, *_SAMPLE))
    users, places = sample_of(np.argwhere(lists >= 0), most).T
    found = Attribution.of(run.model, run.histories(users), lists[users, places])
    totals = pd.DataFrame(found.totals).drop(columns=LEVEL, errors="ignore")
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
    sizes = totals.abs().groupby(activity_groups(run.data)[users], observed=True).sum()
    rows = [
        (group, kind, KINDS[kind], size / of_group.sum())
        for group, of_group in sizes.iterrows()
        for kind, size in of_group.items()
        if size
    ]
    by_activity = pd.DataFrame(rows, columns=["group", "kind", "name", "share"])
    kinds = _largest_first(kinds.reset_index(names="kind"))
    return Drivers(len(users), kinds, _largest_first(relations), _largest_first(by_activity))


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["share"] > 0].sort_values("share", ascending=False, kind="stable", ignore_index=True)
