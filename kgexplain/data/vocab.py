"""The one place where the user's ids meet integer indexes."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd

from kgexplain.errors import NotFoundError


class Vocab:
    """Text ids and display names, by index. An unknown id is an error that quotes it."""

    def __init__(self, kind: str, ids: Iterable[str], names: Iterable[str] | None = None) -> None:
        self.kind = kind
        self.ids = np.fromiter(ids, object)
        self.names = self.ids if names is None else np.fromiter(names, object)

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id_: object) -> bool:
        return str(id_) in self._positions

    def index(self, id_: object) -> int:
        """The index of one id. Numbers are read as their text."""
        if id_ not in self:
            named = self.ids[self.names == str(id_)][:3]
            hint = "That is a name; its id is" if len(named) else "Ids look like"
            examples = ", ".join(map(repr, named if len(named) else self.ids[:3]))
            raise NotFoundError(f"There is no {self.kind} {str(id_)!r}. {hint} {examples}.")
        return self._positions.get_loc(str(id_))

    def indexes(self, ids: Iterable[object]) -> np.ndarray:
        return np.array([self.index(id_) for id_ in ids], dtype=np.int32)

    def name(self, id_: object) -> str:
        return self.names[self.index(id_)]

    def search(self, text: str, limit: int = 50) -> list[str]:
        """Ids whose id or name holds `text`, in any letter case; an exact id comes first."""
        found = np.flatnonzero(self._haystack.str.contains(text.lower(), regex=False))[:limit]
        exact = [text] if text in self else []
        return list(dict.fromkeys([*exact, *self.ids[found]]))[:limit]

    @cached_property
    def labels(self) -> np.ndarray:
        """The names, with the id added where several have the same one."""
        repeated = pd.Index(self.names, dtype=object).duplicated(keep=False)
        labels = self.names.copy()
        labels[repeated] = self.names[repeated] + " [" + self.ids[repeated] + "]"
        return labels

    @cached_property
    def _positions(self) -> pd.Index:
        return pd.Index(self.ids, dtype=object)

    @cached_property
    def _haystack(self) -> pd.Series:
        ids = pd.Series(self.ids, dtype="str")
        return (
            ids if self.names is self.ids else ids + "\n" + pd.Series(self.names, dtype="str")
        ).str.lower()
