"""A small set of history items without which an item leaves the top k."""

from collections.abc import Sequence

import numpy as np

from kgexplain.models.attribution import Attribution
from kgexplain.models.base import Model
from kgexplain.models.histories import VISITOR, Histories
from kgexplain.models.ranking import best_of, rank_of
from kgexplain.runs.record import TrainedRun

LARGEST = 20
_CANDIDATES = 48  # history items considered
_TRIED = 16  # of those, at each step after the first


def counterfactual(run: TrainedRun, history: Histories, item: object, k: int) -> list[str] | None:
    model, liked, index = run.model, history.liked.indices, run.data.items.index(item)
    if not run.can("what_if") or margins(model, history, index, k, [[]])[0] < 0:
        return None
    by_history = Attribution.of(model, history, index).by_history.toarray()[0, liked]
    candidates = liked[np.argsort(-by_history, kind="stable")[:_CANDIDATES]].tolist()
    removed: list[int] = []
    while candidates and len(removed) < min(LARGEST, len(liked) - (history.users[0] == VISITOR)):
        tried = candidates[:_TRIED] if removed else candidates
        left = margins(model, history, index, k, [[*removed, one] for one in tried])
        candidates = [tried[place] for place in np.argsort(left, kind="stable")] + candidates[len(tried) :]
        removed.append(candidates.pop(0))
        if left.min() < 0:
            return list(run.data.items.ids[_pruned(model, history, index, k, removed)])
    return None


def margins(
    model: Model, history: Histories, item: int, k: int, removals: Sequence[Sequence[int]]
) -> np.ndarray:
    """For each removal, how far the item is above its k-th best rival: negative once it is out."""
    edited = history[np.zeros(len(removals), int)].without([np.array(items, int) for items in removals])
    scores = model.scores(edited)
    own = np.where(rank_of(scores[0], history, item) is None, -np.inf, scores[:, item].astype(float))
    scores[:, item] = -np.inf
    rivals, rival_scores = (part[:, -1] for part in best_of(scores, edited, k))
    tie_break = np.where(rivals < item, -1e-12, 1e-12)
    return own - np.nan_to_num(rival_scores, neginf=-1e30) + tie_break


def _pruned(model: Model, history: Histories, item: int, k: int, removed: list[int]) -> list[int]:
    while len(removed) > 1:
        smaller = [removed[:place] + removed[place + 1 :] for place in range(len(removed))]
        left = margins(model, history, item, k, smaller)
        if left.min() >= 0:
            break
        removed = smaller[int(left.argmin())]
    return removed
