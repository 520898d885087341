"""An explanation in a sentence or two, which claims no more than the parts show."""

from kgexplain.explain.reasons import Reasons

_MINOR = 0.05  # a kind of reason with less of what raised the score goes unmentioned


def sentence(reasons: Reasons, user: str | None, rank: int | None) -> str:
    name, who = reasons.data.items.names[reasons.item], "this visitor" if user is None else user_label(user)
    opening = (
        f"{name} is already among the items of {who}."
        if rank is None
        else f"{name} ranks {rank:,} for {who}."
    )
    totals = reasons.split.totals
    if "popularity" in totals:
        return f"{opening} Its whole score is its popularity."
    if reasons.split.is_evidence:
        own, entity, bias = (f"{totals[kind]:+.2f}".replace("-", "−") for kind in ("item", "entity", "bias"))
        return (
            f"{opening} MKR's score is {own} from the item's own vector, {entity} from its entity and "
            f"{bias} from biases. No path enters it."
        )
    amounts = {
        "graph": totals.get("graph", 0.0),
        "together": totals.get("together", 0.0),
        "vectors": totals.get("item", 0.0) + totals.get("other", 0.0),
    }
    raised = sum(amount for amount in amounts.values() if amount > 0)
    if not raised:
        return f"{opening} On balance, nothing raises its score."
    clauses = [
        f"{amount / raised:.0%} from {_source(reasons, kind)}"
        for kind, amount in sorted(amounts.items(), key=lambda pair: -pair[1])
        if amount >= _MINOR * raised
    ]
    return f"{opening} What raises its score comes {'; '.join(clauses)}."


def user_label(user: str) -> str:
    """An id that reads as a name stays as it is."""
    return user if " " in user else f"user {user}"


def _source(reasons: Reasons, kind: str) -> str:
    if kind == "graph":
        fact = int(reasons.through_fact.argmax())
        sources = _listed(reasons.sources_of_fact(fact))
        return f"graph paths, above all “{reasons.fact_label(fact)}”, reached from {sources}"
    if kind == "together":
        sources = _listed([path.nodes[0].name for path in reasons.together_paths(2)])
        return f"items liked together with it, above all {sources}"
    return "learned vectors that no path explains"


def _listed(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{names[0]}, {names[1]} and {len(names) - 2:,} more"
