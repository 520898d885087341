"""Do the history items that an explanation ranks highest really hold the recommendation up?"""

import numpy as np

from kgexplain.audit.finding import Finding, interval, judged, not_applicable
from kgexplain.explain.counterfactual import margins
from kgexplain.explain.paths import PathList
from kgexplain.explain.result import KINDS
from kgexplain.models.attribution import Attribution
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank

TOP = 10
SIZES = (1, 2, 3, 5, 10)
_HEADLINE = SIZES.index(3)
_ORDERS = ("explanation", "random", "popular")
_HUB_SHARE = 0.01  # the most connected nodes count as hubs
_PATHS = 5
_PATHS_QUESTION = "Do graph paths carry the score?"
_REAL_SHARE = 0.25


def sample_cases(model: Model, count: int) -> list[Attribution]:
    """One top-10 item each of up to `count` random users; users with over three items where possible."""
    rng, lengths = np.random.default_rng(0), np.diff(model.data.train.indptr)
    users = rng.permutation(np.flatnonzero(lengths > (3 if (lengths > 3).any() else 0)))[:count]
    histories = Histories.stored(model.data, users)
    return [
        Attribution.of(model, histories[row : row + 1], int(rng.choice(items[items >= 0])))
        for row, items in enumerate(rank(model.scores, histories, TOP)[0])
        if items[0] >= 0
    ]


def faithfulness(model: Model, cases: list[Attribution]) -> Finding:
    """Deletion: remove n history items. Insertion: keep only those. Is the item still in the top 10?"""
    question = "Are the explanations faithful?"
    if not model.reads_history or not cases:
        return not_applicable(
            question, "This model's scores do not read the history, so removing items tests nothing."
        )
    rng, stays = np.random.default_rng(1), []
    for case in cases:
        history = case.pairs.histories.liked.indices
        keys = case.by_history.toarray()[0, history], rng.random(len(history)), model.data.popularity[history]
        orders = [history[np.argsort(-np.asarray(key), kind="stable")].tolist() for key in keys]
        removals = [order[:n] for order in orders for n in SIZES] + [
            order[n:] for order in orders for n in SIZES
        ]
        stays.append(margins(model, case.pairs.histories, case.pairs.item[0], TOP, removals) >= 0)
    deletion, insertion = np.array(stays, float).T.reshape(2, len(_ORDERS), len(SIZES), -1)

    dropped = 1 - deletion[:, _HEADLINE]
    lead = interval(dropped[0] - dropped[1])
    evidence = {
        "cases": len(cases),
        "sizes": list(SIZES),
        "deletion": {order: [*map(interval, curve)] for order, curve in zip(_ORDERS, deletion, strict=True)},
        "insertion": {
            order: [*map(interval, curve)] for order, curve in zip(_ORDERS, insertion, strict=True)
        },
        "necessity": interval(dropped[0]),
        "sufficiency": interval(insertion[0, _HEADLINE]),
        "lead_over_random": lead,
    }
    holds, opening = judged(
        len(cases),
        lead["low"] > 0,
        "The explanations are faithful",
        "The explanations are not clearly faithful",
    )
    verdict = (
        f"{opening}. "
        "Without its three highest-ranked history items, a recommendation leaves the top 10 in "
        f"{dropped[0].mean():.0%} of cases; without three random ones in {dropped[1].mean():.0%}, and "
        f"without the three most popular in {dropped[2].mean():.0%}. The highest-ranked three alone keep it "
        f"there in {insertion[0, _HEADLINE].mean():.0%}."
    )
    return Finding(question=question, holds=holds, verdict=verdict, evidence=evidence)


def path_quality(model: Model, cases: list[Attribution]) -> Finding:
    """How much of the scores paths carry, and how many recommendations have varied, specific graph paths."""
    if not model.reads_history or not cases:
        return not_applicable(_PATHS_QUESTION, "No path enters this model's scores.")
    sizes = np.array([sum(abs(values[0]) for values in case.totals.values()) or 1.0 for case in cases])
    shares = {kind: np.array([abs(case.totals[kind][0]) for case in cases]) / sizes for kind in model.kinds}
    drawn = {"graph", *(kind for term in model.terms().values() if term.on_paths for kind in term.kinds)}
    evidence: dict = {
        "carried": interval(np.sum([shares[kind] * (kind in drawn) for kind in shares], 0)),
        "by_kind": {kind: interval(share) for kind, share in shares.items()},
    }
    return paths_finding(evidence | (_graph_path_spread(model, cases) if "graph" in shares else {}))


def paths_finding(evidence: dict) -> Finding:
    """Only what passes along stored facts counts: "liked together" is drawn too, but needs no graph."""
    shares = {kind: share["mean"] for kind, share in evidence["by_kind"].items()}
    graph = shares.pop("graph", None)
    others = [kind for kind in sorted(shares, key=lambda kind: -shares[kind]) if shares[kind] >= 0.005]
    rest = "; ".join(f"“{KINDS[kind]}” {shares[kind]:.0%}" for kind in others) or "nothing"
    if graph is None:
        verdict = f"No graph path enters this model's scores. A top-10 score is {rest}."
        return Finding(question=_PATHS_QUESTION, holds=None, verdict=verdict, evidence=evidence)
    holds = graph >= _REAL_SHARE
    verdict = (
        f"Graph paths carry {'a real' if holds else 'only a small'} share of the scores. "
        f"They make {graph:.0%} of a top-10 score, and the rest is {rest}. "
        f"{evidence['coverage']['mean']:.0%} of recommendations have a graph path, and "
        f"hubs take {evidence['through_hubs']['mean']:.0%} of their weight."
    )
    return Finding(question=_PATHS_QUESTION, holds=holds, verdict=verdict, evidence=evidence)


def _graph_path_spread(model: Model, cases: list[Attribution]) -> dict[str, dict[str, float]]:
    """Coverage; diversity, the distinct last facts among the best five paths; and the weight through hubs."""
    graph = model.graph
    is_hub = graph.degree > np.quantile(graph.degree, 1 - _HUB_SHARE)
    covered, diversity, through_hubs = [], [], []
    for case in cases:
        paths, facts = (
            PathList(case).strongest(_PATHS, in_graph=True),
            [p for p in case.parts if p.kind == "graph"],
        )
        edges, values = (arriving := case.summed(facts, "fact", len(graph.target))).indices, arriving.data
        raised = values.clip(min=0)
        covered.append(bool(paths))
        if paths and raised.sum():
            diversity.append(len({path.steps[-1] for path in paths}) / len(paths))
            through_hubs.append(raised @ is_hub[graph.target[edges]] / raised.sum())
    measures = {"coverage": covered, "diversity": diversity, "through_hubs": through_hubs}
    return {name: interval(np.array(values)) for name, values in measures.items()}
