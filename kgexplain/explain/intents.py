"""A run's intents: α, β, their names, what leads them, and their independence."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import torch

from kgexplain.evaluation.groups import records
from kgexplain.explain.result import reasons_from
from kgexplain.explain.wording import node_label
from kgexplain.models.histories import Histories
from kgexplain.models.kgin.independence import distance_correlation
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.runs.record import TrainedRun


@dataclass(frozen=True, eq=False)
class Intents:
    """The α and β that are in the score. Intents stand in the same order everywhere."""

    alpha: pd.DataFrame  # intents × relation ids; rows sum to 1
    beta: pd.DataFrame  # user ids × intents; rows sum to 1
    relation_names: list[str]  # for the columns of `alpha`
    independence: pd.DataFrame  # intents × intents distance correlation: 0 is independent, 1 alike
    verdict: str  # whether held-out rows show that the intents matter
    kinds: list[str]  # "relation", "taste" or "habit"; a habit's α is even, and plays no part
    leading_facts: pd.DataFrame  # intent, relation, entity, name, share (of the intent); largest first
    leading_items: pd.DataFrame  # intent, item, name
    fidelity: Fidelity | None = None  # where they are a stand-in's

    @property
    def names(self) -> list[str]:
        return list(self.alpha.index)

    def to_dict(self) -> dict[str, Any]:
        tables = {key: getattr(self, key).to_dict("index") for key in ("alpha", "beta", "independence")}
        leaders = {key: records(getattr(self, key)) for key in ("leading_facts", "leading_items")}
        return tables | leaders | {"kinds": self.kinds, "verdict": self.verdict} | reasons_from(self.fidelity)


def intents_of(run: TrainedRun) -> Intents:
    found, data = run.model.require_intents(), run.data
    names, alike = found.names, distance_correlation(torch.tensor(found.vectors))
    facts, items = list[tuple](), list[tuple]()
    for number, name in enumerate(names):
        leaders = found.leaders(number)
        for relation, node, share in zip(leaders.relation, leaders.node, leaders.share.tolist(), strict=True):
            graph = run.model.graph
            facts.append(
                (
                    name,
                    data.relations.ids[relation % graph.n_relations],
                    graph.node_ids[node],
                    node_label(graph, node),
                    share,
                )
            )
        items += [(name, data.items.ids[item], data.items.labels[item]) for item in leaders.items]
    return Intents(
        alpha=pd.DataFrame(found.alpha.astype(float), names, found.columns(data.relations.ids)),
        beta=pd.DataFrame(found.beta(Histories.stored(data)).astype(float), data.users.ids, names),
        relation_names=found.columns(data.relations.names),
        independence=pd.DataFrame(alike.double().numpy(), names, names),
        verdict=run.fidelity.intents_sentence if run.fidelity else run.info.checks["intents"]["verdict"],
        kinds=found.kinds,
        leading_facts=pd.DataFrame(facts, columns=["intent", "relation", "entity", "name", "share"]),
        leading_items=pd.DataFrame(items, columns=["intent", "item", "name"]),
        fidelity=run.fidelity,
    )


def beta_of(run: TrainedRun, history: Histories) -> pd.Series:
    found = run.model.require_intents()
    return pd.Series(found.beta(history)[0].astype(float), index=found.names, name="beta")
