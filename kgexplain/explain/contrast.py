"""Why not this item, and why one item over another: the exact parts of a gap in score."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from kgexplain.errors import KgexplainError
from kgexplain.explain.explaining import explain
from kgexplain.explain.recommending import ranked_table
from kgexplain.explain.result import KINDS, Explanation, Part, reasons_from
from kgexplain.models.histories import Histories
from kgexplain.runs.record import TrainedRun

_NAMED = 7  # history items


@dataclass(frozen=True, eq=False)
class Contrast:
    """`gap` is the item's score less its rival's. `parts` and `by_history` each sum to it."""

    item: Explanation
    rival: Explanation
    gap: float
    sentence: str
    parts: list[Part]  # by kind
    by_history: list[Part]  # the history items that differ most; empty where the model reads none

    def __repr__(self) -> str:
        lines = [f"{part.value:+9.4f}  {part.label}" for part in self.parts]
        said = [self.sentence, *([self.item.fidelity.sentence] if self.item.fidelity else [])]
        return "\n".join([*said, "", *lines, f"{self.gap:+9.4f}  Gap"])

    def to_dict(self) -> dict[str, Any]:
        sides = {
            "item": self.item.item,
            "rank": self.item.rank,
            "rival": self.rival.item,
            "rival_rank": self.rival.rank,
        }
        parts = {key: [asdict(part) for part in getattr(self, key)] for key in ("parts", "by_history")}
        return sides | {"gap": self.gap, "sentence": self.sentence} | parts | reasons_from(self.item.fidelity)


def why_not(run: TrainedRun, history: Histories, item: object, rival: object | None, k: int) -> Contrast:
    own = explain(run, history, item)
    if rival is None:
        others = [other for other in ranked_table(run, history, k + 1)["item"] if other != own.item][:k]
        if not others:
            raise KgexplainError("This user has no other item left to compare it with.")
        rival = others[-1]
    other = explain(run, history, rival)
    gap = own.score - other.score
    parts = [Part(KINDS[kind], value - other.totals[kind], kind) for kind, value in own.totals.items()]
    return Contrast(own, other, gap, _sentence(own, other, gap, parts), parts, _by_history(own, other))


def _sentence(own: Explanation, other: Explanation, gap: float, parts: list[Part]) -> str:
    if own.rank is None:
        return f"{own.item_name} is not recommended because {own.barred}."
    rival = f"{other.item_name} ({f'rank {other.rank:,}' if other.rank else 'not recommended'})"
    if not gap:
        return f"{own.item_name} ranks {own.rank:,}, with the same score as {rival}."
    main = max(parts, key=lambda part: part.value * gap)
    opening = f"{own.fidelity.label} the" if own.fidelity else "The"
    return (
        f"{own.item_name} ranks {own.rank:,}, {abs(gap):.3g} {'ahead of' if gap > 0 else 'behind'} {rival}. "
        f"{opening} largest part of that gap is “{main.label}” ({main.value:+.3g})."
    )


def _by_history(own: Explanation, other: Explanation) -> list[Part]:
    if own.by_history.empty:
        return []
    ours, theirs = (side.by_history.iloc[:-1].set_index("item") for side in (own, other))
    gaps = (ours["value"] - theirs["value"].reindex(ours.index)).to_numpy()
    order = np.argsort(-np.abs(gaps), kind="stable")
    shown, folded = order[:_NAMED], order[_NAMED:]
    parts = [
        Part(ours["name"].iloc[row], float(gaps[row]), "history")
        for row in sorted(shown, key=lambda row: -gaps[row])
    ]
    if len(folded):
        parts.append(Part(f"{len(folded):,} more history items", float(gaps[folded].sum()), "history"))
    rest = own.by_history.iloc[-1]
    return [*parts, Part(rest["name"], float(rest["value"] - other.by_history["value"].iloc[-1]), "other")]
