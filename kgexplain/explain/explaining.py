"""Why this item? One score, split exactly and put in the user's own ids."""

from typing import Unpack

import numpy as np
import pandas as pd

from kgexplain.errors import KgexplainError
from kgexplain.explain.intents import has_intents, intent_model, intent_names
from kgexplain.explain.reasons import Reasons
from kgexplain.explain.result import Explanation, Path
from kgexplain.explain.scenario import Edits, profile_of
from kgexplain.explain.sentence import sentence
from kgexplain.models.ranking import rank_of
from kgexplain.runs.record import TrainedRun

NAMED_PARTS = 7
_AGAINST = 3


def explain(
    run: TrainedRun, user: object | None, item: object, paths: int = 10, **edits: Unpack[Edits]
) -> Explanation:
    """Split the score of any item for a user, and list up to `paths` paths that raised it."""
    if paths < 0:
        raise KgexplainError(f"The number of paths must be 0 or more, not {paths}.")
    data, profile, index = run.data, profile_of(run, user, **edits), run.data.items.index(item)
    scores, excluded = run.model.scores(profile)[0], profile.excluded.indices
    rank = None if index in excluded else rank_of(scores, excluded, index)
    reasons = Reasons.of(run.model, profile, index)
    split, graph = reasons.split, reasons.split.graph
    total = sum(split.totals.values())

    graph_paths = reasons.graph_paths(paths)
    kept = -(-paths // 3)  # places for graph paths, even where liked-together ones are all larger
    best = graph_paths[:kept] + _ranked(graph_paths[kept:] + reasons.together_paths(paths))
    against = (
        [] if split.is_evidence else reasons.graph_paths(_AGAINST, -1) + reasons.together_paths(_AGAINST, -1)
    )

    liked = data.items.ids[reasons.history], data.items.names[reasons.history]
    named = intent_names(intent_model(run.model)) if has_intents(run.model) else []
    facts: tuple[np.ndarray | list, list] = [], []
    if graph is not None and split.by_fact is not None:
        facts = (
            graph.node_ids[graph.target[graph.edges_of(index)]],
            [*map(reasons.fact_label, range(len(split.by_fact)))],
        )
    user_id = None if user is None else str(user)
    return Explanation(
        run=run.name,
        model=run.info.model,
        user=user_id,
        item=data.items.ids[index],
        item_name=data.items.names[index],
        score=float(scores[index]),
        rank=rank,
        sentence=sentence(reasons, user_id, rank),
        parts=reasons.parts(NAMED_PARTS),
        totals=split.totals,
        paths=_ranked(best[:paths]),
        graph_paths=graph_paths,
        against=_ranked(against)[::-1][:_AGAINST],
        by_history=_table("item", *liked, split.by_history, total, "The user's own vector"),
        by_intent=_table(
            "intent", named, named, split.by_intent if named else None, total, "Through no intent"
        ),
        by_fact=_table("entity", *facts, split.by_fact, total, "Through no fact"),
    )


def _ranked(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: -path.value)


def _table(
    key: str,
    ids: np.ndarray | list,
    names: np.ndarray | list,
    values: np.ndarray | None,
    total: float,
    rest: str,
) -> pd.DataFrame:
    """The values, largest first, then the remainder of `total` under the name `rest`."""
    if values is None:
        return pd.DataFrame({key: [], "name": [], "value": []})
    order = np.argsort(-values, kind="stable")
    ids, names = (np.asarray(column, object)[order] for column in (ids, names))
    return pd.DataFrame(
        {key: [*ids, None], "name": [*names, rest], "value": [*values[order], total - values.sum()]}
    )
