"""A small set of history items without which an item leaves the top k."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from kgexplain.explain.reasons import Reasons
from kgexplain.explain.scenario import Edits, profile_of
from kgexplain.models.base import Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import top_k
from kgexplain.runs.record import TrainedRun

LARGEST = 20
_CANDIDATES = 48  # history items considered
_TRIED = 16  # of those, at each step after the first


def counterfactual(
    run: TrainedRun, user: object | None, item: object, k: int = 10, **edits: Unpack[Edits]
) -> list[str] | None:
    """History items whose removal drops `item` from the top k, verified by a new forward pass.

    None if no set of up to 20 is found, if the item is not in the top k, or if the model does not read
    the history. No item of the set is spare, but a smaller set may exist.
    """
    profile, index = profile_of(run, user, **edits), run.data.items.index(item)
    model, history = run.model, profile.history.indices
    if not model.reads_history or margins(model, profile, index, k, [[]])[0] < 0:
        return None
    by_history = Reasons.of(model, profile, index, longest=2).split.by_history
    assert by_history is not None
    candidates = history[np.argsort(-by_history, kind="stable")[:_CANDIDATES]].tolist()
    removed: list[int] = []
    while candidates and len(removed) < min(LARGEST, len(history) - (user is None)):
        tried = candidates[:_TRIED] if removed else candidates
        left = margins(model, profile, index, k, [[*removed, one] for one in tried])
        candidates = [tried[place] for place in np.argsort(left, kind="stable")] + candidates[len(tried) :]
        removed.append(candidates.pop(0))
        if left.min() < 0:
            return list(run.data.items.ids[_pruned(model, profile, index, k, removed)])
    return None


def margins(
    model: Model, profile: Histories, item: int, k: int, removals: Sequence[Sequence[int]]
) -> np.ndarray:
    """For each removal, how far the item is above its k-th best rival: negative once it is out."""
    edited = profile[np.zeros(len(removals), int)].without([np.array(items, int) for items in removals])
    scores = model.scores(edited)
    own = np.where(item in profile.excluded.indices, -np.inf, scores[:, item].astype(float))
    scores[:, item] = -np.inf
    rivals, rival_scores = (part[:, -1] for part in top_k(scores, edited.excluded, k))
    tie_break = np.where(rivals < item, -1e-12, 1e-12)
    return own - np.nan_to_num(rival_scores, neginf=-1e30) + tie_break


def _pruned(model: Model, profile: Histories, item: int, k: int, removed: list[int]) -> list[int]:
    while len(removed) > 1:
        smaller = [removed[:place] + removed[place + 1 :] for place in range(len(removed))]
        left = margins(model, profile, item, k, smaller)
        if left.min() >= 0:
            break
        removed = smaller[int(left.argmin())]
    return removed
