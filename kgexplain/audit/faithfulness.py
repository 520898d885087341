"""Do the history items that an explanation ranks highest really hold the recommendation up?"""

import numpy as np

from kgexplain.audit.finding import Finding, interval, not_applicable, overlap
from kgexplain.explain.counterfactual import margins
from kgexplain.explain.reasons import Reasons
from kgexplain.models.base import Model
from kgexplain.models.grounded.model import GroundedKGIN
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank

TOP = 10
SIZES = (1, 2, 3, 5, 10)
_HEADLINE = SIZES.index(3)
_ORDERS = ("explanation", "random", "popular")
_HUB_SHARE = 0.01  # the most connected nodes count as hubs
_PATHS = 5


def sample_reasons(model: Model, count: int) -> list[tuple[Histories, Reasons]]:
    """One top-10 item each of up to `count` random users; users with over three items where possible."""
    rng, lengths = np.random.default_rng(0), np.diff(model.data.train.indptr)
    users = rng.permutation(np.flatnonzero(lengths > (3 if (lengths > 3).any() else 0)))[:count]
    profiles = Histories.stored(model.data, users)
    cases = []
    for row, items in enumerate(rank(model.scores, profiles, TOP)[0]):
        if items[0] >= 0:
            profile = profiles[row : row + 1]
            cases.append((profile, Reasons.of(model, profile, int(rng.choice(items[items >= 0])))))
    return cases


def faithfulness(model: Model, cases: list[tuple[Histories, Reasons]]) -> Finding:
    """Deletion: remove n history items. Insertion: keep only those. Is the item still in the top 10?"""
    question = "Are the explanations faithful?"
    if not model.reads_history or not cases:
        return not_applicable(
            question, "This model's scores do not read the history, so removing items tests nothing."
        )
    rng, stays = np.random.default_rng(1), []
    for profile, reasons in cases:
        history = reasons.history
        keys = reasons.split.by_history, rng.random(len(history)), model.data.popularity[history]
        orders = [history[np.argsort(-np.asarray(key), kind="stable")].tolist() for key in keys]
        removals = [order[:n] for order in orders for n in SIZES] + [
            order[n:] for order in orders for n in SIZES
        ]
        stays.append(margins(model, profile, reasons.item, TOP, removals) >= 0)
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


def path_quality(model: Model, cases: list[tuple[Histories, Reasons]]) -> Finding:
    """How much of the scores paths carry, and how many recommendations have varied, specific graph paths."""
    question = "Do paths carry the score?"
    if not model.reads_history or not cases:
        return not_applicable(
            question, "No path enters this model's scores. Paths shown for it are only evidence."
        )
    totals = [reasons.split.totals for _, reasons in cases]
    sizes = np.array([sum(map(abs, total.values())) or 1.0 for total in totals])
    shares = {kind: np.array([abs(total[kind]) for total in totals]) / sizes for kind in totals[0]}
    carried = interval(np.sum([shares[kind] for kind in ("graph", "together") if kind in shares], 0))
    evidence: dict = {
        "carried": carried,
        "by_kind": {kind: interval(share) for kind, share in shares.items()},
    }
    holds = carried["mean"] >= 0.5
    verdict = f"Paths carry {carried['mean']:.0%} of a top-10 score."

    if isinstance(model, GroundedKGIN):
        evidence["top10_kept"] = kept = interval(
            _kept_by_paths(model, [profile.users[0] for profile, _ in cases])
        )
        holds = kept["mean"] >= 0.75
        verdict += f" Ranking by paths alone keeps {kept['mean']:.0%} of the top 10."
    if "graph" in shares:
        evidence |= _graph_path_spread(model, [reasons for _, reasons in cases])
        verdict += (
            f" Graph paths alone carry {shares['graph'].mean():.0%}; {evidence['coverage']['mean']:.0%} of "
            f"recommendations have one, and hubs take {evidence['through_hubs']['mean']:.0%} of their weight."
        )
    opening = (
        "Paths decide the ranking." if holds else "The ranking rests mostly on learned vectors, not on paths."
    )
    return Finding(question=question, holds=holds, verdict=f"{opening} {verdict}", evidence=evidence)


def _kept_by_paths(model: GroundedKGIN, users: list[int]) -> np.ndarray:
    def by_paths(profiles: Histories) -> np.ndarray:
        (_, g, c), (_, graph, together) = model.mixture.tolist(), model.terms(profiles)
        return g * graph + c * together

    profiles = Histories.stored(model.data, np.array(users))
    return overlap(rank(model.scores, profiles, TOP)[0], rank(by_paths, profiles, TOP)[0])


def _graph_path_spread(model: Model, cases: list[Reasons]) -> dict[str, dict[str, float]]:
    """Coverage; diversity, the distinct last facts among the best five paths; and the weight through hubs."""
    graph = model.graph
    is_hub = graph.degree > np.quantile(graph.degree, 1 - _HUB_SHARE)
    covered, diversity, through_hubs = [], [], []
    for reasons in cases:
        paths, raised = reasons.graph_paths(_PATHS), reasons.through_fact.clip(min=0)
        covered.append(bool(paths))
        if paths and raised.sum():
            diversity.append(len({path.steps[-1] for path in paths}) / len(paths))
            through_hubs.append(raised @ is_hub[graph.target[graph.edges_of(reasons.item)]] / raised.sum())
    measures = {"coverage": covered, "diversity": diversity, "through_hubs": through_hubs}
    return {name: interval(np.array(values)) for name, values in measures.items()}
