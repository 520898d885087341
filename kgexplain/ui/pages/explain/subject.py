"""Whose recommendations the Explain page shows: a stored user, or a new visitor who picked some items."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kgexplain.api.run import Run
from kgexplain.explain.result import Explanation
from kgexplain.ui.components import panel
from kgexplain.ui.runtime import cache


@dataclass(frozen=True)
class Subject:
    run: Run
    user: str | None
    liked: tuple[str, ...] = ()  # a visitor's items

    def labels(self, ids: pd.Series) -> pd.Series:
        """The names of these items, with the id added where another item has that name."""
        items = self.run.data.items
        return pd.Series(items.labels[items.indexes(ids)], ids.index, "str")

    def history(self) -> pd.DataFrame:
        if self.user is not None:
            return _history(self.run, self.user)
        names = [*map(self.run.data.items.name, self.liked)]
        return pd.DataFrame({"item": self.liked, "name": names, "liked": True})

    def top(self, k: int) -> pd.DataFrame:
        return _top(self.run, self.user, k, self.liked)

    def beta(self) -> pd.Series:
        return _beta(self.run, self.user, self.liked)

    def explain(self, item: str) -> Explanation:
        return panel.explanation_of(self.run, self.user, item, self.liked)


@cache.derived()
def popular_items(run: Run) -> list[str]:
    """What item pickers offer first."""
    return list(run.data.items.ids[np.argsort(-run.data.popularity, kind="stable")[:50]])


@cache.derived(entries=256)
def _history(run: Run, user: str) -> pd.DataFrame:
    return run.history(user)


@cache.derived(entries=256)
def _top(run: Run, user: str | None, k: int, liked: Sequence[str]) -> pd.DataFrame:
    return run.recommend(user, k, adding=liked)


@cache.derived(entries=256)
def _beta(run: Run, user: str | None, liked: Sequence[str]) -> pd.Series:
    return run.beta(user, adding=liked)
