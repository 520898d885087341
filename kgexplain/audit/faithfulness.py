"""Do the history items that an explanation ranks highest really hold the recommendation up?"""

from functools import partial

import numpy as np

from kgexplain.audit.finding import Finding, interval, not_applicable, overlap
from kgexplain.explain.counterfactual import margins
from kgexplain.explain.paths import PathList
from kgexplain.models.attribution import Attribution
from kgexplain.models.base import Model, summed_scores
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank

TOP = 10
SIZES = (1, 2, 3, 5, 10)
_HEADLINE = SIZES.index(3)
_ORDERS = ("explanation", "random", "popular")
_HUB_SHARE = 0.01  # the most connected nodes count as hubs
_PATHS = 5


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
    holds = lead["low"] > 0
    verdict = (
        f"{'The explanations are faithful' if holds else 'The explanations are not clearly faithful'}. "
        "Without its three highest-ranked history items, a recommendation leaves the top 10 in "
        f"{dropped[0].mean():.0%} of cases; without three random ones in {dropped[1].mean():.0%}, and "
        f"without the three most popular in {dropped[2].mean():.0%}. The highest-ranked three alone keep it "
        f"there in {insertion[0, _HEADLINE].mean():.0%}."
    )
    return Finding(question=question, holds=holds, verdict=verdict, evidence=evidence)


def path_quality(model: Model, cases: list[Attribution]) -> Finding:
    """How much of the scores paths carry, and how many recommendations have varied, specific graph paths."""
    question = "Do paths carry the score?"
    if not model.reads_history or not cases:
        return not_applicable(
            question, "No path enters this model's scores. Paths shown for it are only evidence."
        )
    totals = [{kind: values[0] for kind, values in case.totals.items()} for case in cases]
    sizes = np.array([sum(map(abs, total.values())) or 1.0 for total in totals])
    shares = {kind: np.array([abs(total[kind]) for total in totals]) / sizes for kind in totals[0]}
    drawn = {"graph", *(kind for term in model.terms().values() if term.on_paths for kind in term.kinds)} & {
        *shares
    }
    carried = interval(np.sum([np.zeros(len(cases)), *(shares[kind] for kind in drawn)], 0))
    evidence: dict = {
        "carried": carried,
        "by_kind": {kind: interval(share) for kind, share in shares.items()},
    }
    holds = carried["mean"] >= 0.5
    verdict = f"Paths carry {carried['mean']:.0%} of a top-10 score."

    if len({term.on_paths for term in model.terms().values()}) > 1:
        evidence["top10_kept"] = kept = interval(
            _kept_by_paths(model, [case.pairs.histories.users[0] for case in cases])
        )
        holds = kept["mean"] >= 0.75
        verdict += f" Ranking by paths alone keeps {kept['mean']:.0%} of the top 10."
    if "graph" in shares:
        evidence |= _graph_path_spread(model, cases)
        verdict += (
            f" Graph paths alone carry {shares['graph'].mean():.0%}; {evidence['coverage']['mean']:.0%} of "
            f"recommendations have one, and hubs take {evidence['through_hubs']['mean']:.0%} of their weight."
        )
    opening = (
        "Paths decide the ranking." if holds else "The ranking rests mostly on learned vectors, not on paths."
    )
    return Finding(question=question, holds=holds, verdict=f"{opening} {verdict}", evidence=evidence)


def _kept_by_paths(model: Model, users: list[int]) -> np.ndarray:
    by_paths = partial(
        summed_scores, [(term, weight) for term, weight in model.weighted_terms() if term.on_paths]
    )
    histories = Histories.stored(model.data, np.array(users))
    return overlap(rank(model.scores, histories, TOP)[0], rank(by_paths, histories, TOP)[0])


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
