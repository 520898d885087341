"""Why this item? One score, split exactly and put in the user's own ids."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from kgexplain.explain.paths import PathList
from kgexplain.explain.reasons import fact_labels, named_parts
from kgexplain.explain.result import Explanation, Path
from kgexplain.explain.scenario import user_of
from kgexplain.explain.sentence import sentence
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank_of
from kgexplain.runs.record import TrainedRun

NAMED_PARTS = 7
_AGAINST = 3


def explain(run: TrainedRun, history: Histories, item: object, paths: int = 10) -> Explanation:
    """Split the score of any item for one history, and list up to `paths` paths that raised it."""
    data, index, user = run.data, run.data.items.index(item), user_of(run, history)
    scores = run.model.scores(history)[0]
    rank = rank_of(scores, history, index)
    barred = None if rank else _why_barred(run, history, index)
    found = Attribution.of(run.model, history, index)
    ways = PathList(found)
    graph_paths = ways.strongest(paths, in_graph=True)
    kept = -(-paths // 3)  # places for graph paths, even where the others are all larger
    best = graph_paths[:kept] + _ranked(graph_paths[kept:] + ways.strongest(paths, in_graph=False))
    return Explanation(
        run=run.name,
        model=run.info.model,
        user=user,
        item=data.items.ids[index],
        item_name=data.items.names[index],
        score=float(scores[index]),
        rank=rank,
        sentence=sentence(found, ways, user, rank, barred),
        parts=named_parts(found, NAMED_PARTS),
        totals={kind: float(values[0]) for kind, values in found.totals.items()},
        paths=_ranked(best[:paths]),
        graph_paths=graph_paths,
        against=[] if ways.is_evidence else ways.strongest(_AGAINST, -1),
        view=run.view,
        barred=barred,
        **_views(found, float(scores[index])),
    )


def _why_barred(run: TrainedRun, history: Histories, item: int) -> str:
    if item in history.disliked.indices:
        return "the user dislikes it"
    if item in history.excluded.indices:
        known = item in history.liked.indices or not history.edited
        return "the user has it already" if known else "it is or was among the user's items"
    return f"it is excluded by your rule: {next(rule for rule, mask in run.barred.items() if mask[item])}"


def _views(found: Attribution, score: float) -> dict[str, pd.DataFrame]:
    """The further splits, which are empty where the model has none."""
    model, items, views = found.model, found.model.data.items, {}
    if "what_if" in model.abilities:
        own = np.unique(found.pairs.histories.item)
        rest = "Through no history item"
        views["item"] = _table(
            items.ids[own], items.names[own], found.by_history.toarray()[0, own], score, rest
        )
    if model.intents:
        names = model.intents.names
        views["intent"] = _table(names, names, found.by_intent[0], score, "Through no intent")
    if "facts" in model.abilities:
        graph, edges = model.graph, model.graph.edges_of(found.pairs.item[0])
        named = graph.node_ids[graph.target[edges]], fact_labels(graph, edges)
        views["entity"] = _table(*named, found.by_fact.value, score, "Through no fact")
    keys = {"by_history": "item", "by_intent": "intent", "by_fact": "entity"}
    return {
        view: pd.DataFrame(dict(zip((key, "name", "value"), views.get(key, ([], [], [])), strict=True)))
        for view, key in keys.items()
    }


def _ranked(paths: list[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: -path.value)


def _table(
    ids: np.ndarray | Sequence[str],
    names: np.ndarray | Sequence[str],
    values: np.ndarray,
    total: float,
    rest: str,
) -> tuple[list, list, list]:
    """Columns with the values, largest first, then the remainder of `total` under the name `rest`."""
    order = np.argsort(-values, kind="stable")
    ids, names = (np.asarray(column, object)[order] for column in (ids, names))
    return [*ids, None], [*names, rest], [*values[order], total - values.sum()]
