"""An explanation in a sentence or two, which claims no more than the parts show."""

import numpy as np

from kgexplain.explain.paths import PathList
from kgexplain.explain.reasons import labels, largest, reasons_of
from kgexplain.explain.result import KINDS
from kgexplain.models.attribution import Attribution

_MINOR = 0.05  # a kind of reason with less of what raised the score goes unmentioned


def sentence(
    found: Attribution, ways: PathList, user: str | None, rank: int | None, barred: str | None
) -> str:
    name, who = found.model.data.items.names[ways.item], "this visitor" if user is None else user_label(user)
    opening = (
        f"{name} is not recommended to {who}: {barred}."
        if rank is None
        else f"{name} ranks {rank:,} for {who}."
    )
    totals = {kind: float(values[0]) for kind, values in found.totals.items()}
    if list(totals) == ["popularity"]:
        return f"{opening} Its whole score is its popularity."
    if "entity" in totals:
        own, entity, bias = (f"{totals[kind]:+.2f}".replace("-", "−") for kind in ("item", "entity", "bias"))
        return (
            f"{opening} MKR's score is {own} from the item's own vector, {entity} from its entity and "
            f"{bias} from biases. No path enters it."
        )
    amounts = {"vectors": totals.pop("item", 0.0) + totals.pop("other", 0.0)} | totals
    raised = sum(amount for amount in amounts.values() if amount > 0)
    if not raised:
        return f"{opening} On balance, nothing raises its score."
    clauses = [
        f"{amount / raised:.0%} from {_source(found, ways, kind)}"
        for kind, amount in sorted(amounts.items(), key=lambda pair: -pair[1])
        if amount >= _MINOR * raised
    ]
    return f"{opening} What raises its score comes {'; '.join(clauses)}."


def user_label(user: str) -> str:
    """An id that reads as a name stays as it is."""
    return user if " " in user else f"user {user}"


def _source(found: Attribution, ways: PathList, kind: str) -> str:
    if kind == "graph":
        facts = next(parts for parts in reasons_of(found) if parts.kind == kind)
        assert facts.fact is not None
        row, names = largest(facts.value, 1), found.model.data.items.names
        totals = np.zeros(len(names))
        for paths in ways.blocks:
            if paths.fact is not None and paths.source is not None:
                np.add.at(totals, paths.source, paths.value * (paths.fact == facts.fact[row]))
        sources = _listed(list(names[largest(totals * (totals > totals.max() / 20), len(totals))]))
        return f"graph paths, above all “{labels(found.model, facts, row)[0]}”, reached from {sources}"
    if kind == "together":
        sources = _listed([path.nodes[0].name for path in ways.strongest(2, in_graph=False)])
        return f"items liked together with it, above all {sources}"
    return "learned vectors that no path explains" if kind == "vectors" else KINDS[kind].lower()


def _listed(names: list[str]) -> str:
    return " and ".join(names) if len(names) <= 2 else f"{names[0]}, {names[1]} and {len(names) - 2:,} more"
