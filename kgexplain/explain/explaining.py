"""Why this item? One score, split exactly and put in the user's own ids."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from kgexplain.explain.paths import PathList
from kgexplain.explain.reasons import Reason, largest, members_of, reasons_of
from kgexplain.explain.result import Explanation, Part, Path
from kgexplain.explain.scenario import user_of
from kgexplain.explain.wording import Wording, fact_labels, shares, user_label
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank_of
from kgexplain.runs.record import TrainedRun

_MEMBERS = 3  # named beneath a reason, besides those that lead it
_AGAINST = 3


def explain(run: TrainedRun, history: Histories, item: object, paths: int = 10) -> Explanation:
    """Split the score of any item for one history, and list up to `paths` paths that raised it."""
    data, index, user = run.data, run.data.items.index(item), user_of(run, history)
    scores = run.model.scores(history)[0]
    rank = rank_of(scores, history, index)
    barred = None if rank else _why_barred(run, history, index, scores[index])
    found = Attribution.of(run.model, history, index)
    totals = {kind: float(values[0]) for kind, values in found.totals.items()}
    score = float(scores[index]) if np.isfinite(scores[index]) else sum(totals.values())
    fidelity = run.explainer.fidelities(history)[0] if run.explainer else None
    ways, words, (reasons,) = PathList(found), Wording(run.model), reasons_of(found)
    parts = [
        Part(words.label(r), r.value, r.kind, _members(found, words, r), _intent(found, r)) for r in reasons
    ]

    def labelled(paths: list[Path]) -> list[Path]:
        return [
            replace(path, reason={part.kind: part.label for part in parts}.get(path.kind)) for path in paths
        ]

    graph_paths = ways.strongest(paths, in_graph=True)
    named = [path for reason in reasons if reason.value > 0 for path in ways.behind(reason)]
    # Graph paths keep a third of the places, even where the others are all larger.
    best = list(dict.fromkeys([*named, *graph_paths[: -(-paths // 3)], *ways.strongest(paths)]))[:paths]
    name, who = data.items.labels[index], user_label(user)
    standing = (
        f"{name} ranks {rank:,} for {who}." if rank else f"{name} is not recommended to {who}: {barred}."
    )
    return Explanation(
        run=run.name,
        model=run.info.model,
        user=user,
        item=data.items.ids[index],
        item_name=name,
        score=score,
        rank=rank,
        sentence=words.sentence(reasons, rank, fidelity) if rank else standing,
        shares=f"{standing} {shares(reasons)}".strip() if rank else shares(reasons),
        parts=parts,
        totals=totals,
        paths=labelled(sorted(best, key=lambda path: -path.value)),
        graph_paths=labelled(graph_paths),
        against=labelled(ways.strongest(_AGAINST, -1)),
        facts=facts_of(run, item),
        view=run.view,
        barred=barred,
        fidelity=fidelity,
        **_views(found, score),
    )


def facts_of(run: TrainedRun, item: object) -> pd.DataFrame:
    graph = run.model.graph
    edges = graph.edges_of(run.data.items.index(item))
    inverse, relation = np.divmod(graph.relation[edges], max(graph.n_relations, 1))
    named = {"entity": graph.node_ids[graph.target[edges]], "name": graph.node_names[graph.target[edges]]}
    return pd.DataFrame({"relation": run.data.relations.names[relation], **named, "forward": inverse == 0})


def _members(found: Attribution, words: Wording, reason: Reason) -> tuple[Part, ...]:
    if reason.members < 2 or (parts := members_of(found, reason.kind)) is None:
        return ()
    column = next(name for name in ("fact", "source", "intent") if getattr(parts, name) is not None)
    subjects = getattr(parts, column)
    leading = np.flatnonzero(
        np.isin(subjects, reason.sources if column == "source" else getattr(reason, column))
    )
    rows = sorted({*leading, *largest(np.abs(parts.value), _MEMBERS)}, key=lambda row: -parts.value[row])
    members = []
    for row in rows:
        about: dict = {"sources": (subjects[row],)} if column == "source" else {column: subjects[row]}
        one = Reason(reason.kind, 0, 1, **about)
        members.append(Part(words.label(one), float(parts.value[row]), one.kind, intent=_intent(found, one)))
    if more := reason.members - len(rows):
        members.append(Part(f"{more:,} more", float(np.delete(parts.value, rows).sum()), reason.kind))
    return tuple(members)


def _intent(found: Attribution, reason: Reason) -> str | None:
    return None if reason.intent is None else found.model.require_intents().names[reason.intent]


def _why_barred(run: TrainedRun, history: Histories, item: int, score: float) -> str:
    if np.isneginf(score):
        return "the imported model does not list or score it, so the score here is the stand-in's estimate"
    if item in history.disliked.indices:
        return "the user dislikes it"
    if item in history.excluded.indices:
        known = item in history.liked.indices or not history.edited
        return "the user has it already" if known else "it is or was among the user's items"
    return f"it is excluded by your rule: {next(rule for rule, mask in run.barred.items() if mask[item])}"


def _views(found: Attribution, score: float) -> dict[str, pd.DataFrame]:
    """The further splits, which are empty where the model has none."""
    model, items, views = found.model, found.model.data.items, {}
    if "sources" in model.abilities:
        own = np.unique(found.pairs.histories.item)
        rest = "Through no history item"
        views["item"] = _table(
            items.ids[own], items.labels[own], found.by_history.toarray()[0, own], score, rest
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
