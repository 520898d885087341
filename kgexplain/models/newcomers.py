"""What a user without a liked item gets, from every model: what is popular lately."""

import numpy as np

from kgexplain.data.dataset import Dataset

_RECENT_SHARE, _FEWEST_RECENT = 0.1, 500  # of the dated likes


def popular_lately(data: Dataset) -> tuple[str, np.ndarray]:
    """The kind of part, and each item's score.

    That is the share of the lately active users who liked it lately, with all-time popularity to break
    ties. Without times it is the share of all users.
    """
    overall = data.popularity / max(len(data.users), 1)
    dated = data.history & (data.weight > 0) & (data.timestamp is not None and np.isfinite(data.timestamp))
    if data.timestamp is None or not dated.any():
        return "popularity", overall.astype(np.float32)
    times = data.timestamp[dated]
    older = max(len(times) - max(int(_RECENT_SHARE * len(times)), _FEWEST_RECENT), 0)
    recent = data.matrix(dated & (data.timestamp >= np.partition(times, older)[older]))
    active = np.count_nonzero(np.diff(recent.indptr))
    return "lately", ((recent.sum(0) + overall) / (active + 1)).astype(np.float32)
