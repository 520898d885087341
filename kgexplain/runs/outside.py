"""From another system's files to the tensors of an imported model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch

from kgexplain.data.dataset import Dataset
from kgexplain.data.importing.plain import read_table
from kgexplain.data.importing.reading.sources import Source
from kgexplain.data.vocab import Vocab
from kgexplain.errors import KgexplainError
from kgexplain.models.imported import ImportedLists, ImportedVectors
from kgexplain.ops.sparse import look_up

_EXAMPLES = 5
_MANY_HELD_OUT = 100
_LARGEST = 1e15  # so that inner products stay finite in float32


@dataclass
class Outside:
    """What was read, and all that had to be passed over."""

    model: str
    settings: dict[str, object] = field(default_factory=dict)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    unknown: dict[str, dict[str, object]] = field(default_factory=dict)  # users, items: count, examples
    notes: list[str] = field(default_factory=list)

    @property
    def state(self) -> dict[str, torch.Tensor]:
        return {name: torch.tensor(array) for name, array in self.arrays.items()}

    def indexes(self, vocab: Vocab, ids: pd.Series, what: str) -> np.ndarray:
        """−1 for an id that the dataset lacks."""
        for line in ids.index[ids.isna()][:1]:
            raise KgexplainError(f"In the {what}, line {line} has no {vocab.kind}.")
        code, distinct = pd.factorize(ids)
        found = pd.Index(vocab.ids).get_indexer(distinct)
        strangers = distinct[found < 0]
        examples = ", ".join(f"{id_!r:.40}" for id_ in strangers[:_EXAMPLES])
        if len(strangers) == len(distinct):
            raise KgexplainError(
                f"No {vocab.kind} of the {what} is in the dataset. They look like {examples or 'nothing'}, "
                f"and the dataset's like {', '.join(map(repr, vocab.ids[:_EXAMPLES]))}."
            )
        self.unknown[f"{vocab.kind}s"] = {"count": len(strangers), "examples": list(strangers[:_EXAMPLES])}
        self.note(
            len(strangers),
            f"Unknown {vocab.kind}s, passed over",
            f" of {len(distinct):,}, such as {examples}",
        )
        return found[code]

    def note(self, count: int | np.integer, what: str, more: str = "") -> None:
        self.notes += [f"{what}: {count:,}{more}."] * bool(count)


def read_lists(data: Dataset, source: Source) -> Outside:
    """Ranks decide the order where there are any; rows that tie stay in the file's order."""
    table, read = read_table(source, ("user", "item"), ("rank", "score")), Outside(ImportedLists.name)
    if not (
        given := [column for column in ("rank", "score") if column in table and table[column].notna().any()]
    ):
        raise KgexplainError(
            f"The lists need rows with a rank or a score. Their columns are {', '.join(table.columns[:40])}."
        )
    if "score" in given:  # implicit and RecBole fill a list that runs out with items scored −∞
        filler = pd.to_numeric(table["score"], errors="coerce") < -1e30
        read.note(filler.sum(), "Rows with a score of −∞, passed over")
        table = table[~filler]
    rows = pd.DataFrame(
        {
            "user": read.indexes(data.users, table["user"], "lists"),
            "item": read.indexes(data.items, table["item"], "lists"),
            **{column: _numbers(table[column], "lists") for column in given},
        }
    ).query("user >= 0 and item >= 0")
    if rows.empty:
        raise KgexplainError("No row of the lists has both a user and an item of the dataset.")
    rows = rows.iloc[np.lexsort((rows["rank"] if "rank" in given else -rows["score"], rows["user"]))]
    repeated = rows.duplicated(["user", "item"])
    read.note(repeated.sum(), "Rows that repeat an item of the same list, passed over")
    rows = rows[~repeated]

    user, item = rows["user"].to_numpy(), rows["item"].to_numpy(np.int32)
    place = rows.groupby("user").cumcount().to_numpy()
    scored = "score" in given and not (rows.groupby("user")["score"].diff() > 0).any()
    if "score" in given and not scored:
        read.notes.append("The scores do not fall as the ranks rise, so only the ranks are used.")
    scores = rows["score"].to_numpy() if scored else np.log((place.max() + 2) / (place + 1))
    starts = np.searchsorted(user, np.arange(len(data.users) + 1))
    read.settings["scored"] = scored
    read.arrays = {"starts": starts, "listed": item, "values": _strictly_falling(scores, user, place)}
    read.note(np.count_nonzero(np.diff(starts) == 0), "Users without a list", f" of {len(data.users):,}")
    known = np.count_nonzero(look_up(data.seen, user, item))
    read.note(known, "Listed items that no other run may recommend to that user, which can never be hits")
    if data.test[np.unique(user)].nnz >= _MANY_HELD_OUT and not look_up(data.test, user, item).any():
        read.notes.append("No list holds a test item: the model seems to have seen them, and left them out.")
    return read


def read_vectors(data: Dataset, users: Source, items: Source) -> Outside:
    read = Outside(ImportedVectors.name)
    for vocab, source in (data.users, users), (data.items, items):
        kind, what = vocab.kind, f"{vocab.kind} vectors"
        table = read_table(source, (kind,))
        index, ids = read.indexes(vocab, table[kind], what), table.pop(kind)
        for line, id_ in ids[ids.duplicated()][:1].items():
            raise KgexplainError(f"In the {what}, line {line} gives {id_!r} a second vector.")
        given = _vectors(table, what, read)
        vectors, present = np.zeros((len(vocab), given.shape[1]), np.float32), np.zeros(len(vocab), bool)
        vectors[index[index >= 0]], present[index[index >= 0]] = given[index >= 0], True
        read.arrays |= {f"{kind}s": vectors, f"has_{kind}": present}
        read.note(np.count_nonzero(~present), f"{kind.capitalize()}s without a vector", f" of {len(vocab):,}")
    if len(set(sizes := [read.arrays[side].shape[1] for side in ("users", "items")])) > 1:
        raise KgexplainError(f"A user's vector has {sizes[0]} numbers, and an item's has {sizes[1]}.")
    return read


def _vectors(table: pd.DataFrame, what: str, read: Outside) -> np.ndarray:
    """From a column for each number, or from one whose cells are lists of numbers."""
    columns = []
    for position, (name, cells) in enumerate(table.items()):
        sample = _split(cells.dropna().iloc[:20])
        row_numbers = position == 0 and str(name) in ("", "column 1", "index", "Unnamed: 0")
        if row_numbers or not pd.to_numeric(sample.stack(), errors="coerce").notna().mean() > 0.5:
            read.notes.append(
                f"The column {name!r} of the {what} is no part of a vector, and is passed over."
            )
        elif sample.shape[1] > 2 or (sample.shape[1] == 2 and table.shape[1] == 1):  # 0,5 may be a half
            columns += [numbers.rename(name) for _, numbers in _split(cells).items()]
        else:
            columns.append(cells)
    if not columns:
        raise KgexplainError(f"The {what} hold no numbers beside their ids.")
    return np.column_stack([_numbers(cells, what) for cells in columns])


def _split(cells: pd.Series) -> pd.DataFrame:
    return cells.str.strip('[]() "').str.split(r'[\s,;|"]+', regex=True, expand=True)


def _numbers(cells: pd.Series, what: str) -> np.ndarray:
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float, na_value=np.nan)
    for line, cell in cells[~(np.abs(numbers) < _LARGEST)][:1].items():
        held = "nothing" if pd.isna(cell) else f"{cell!r:.40}"
        raise KgexplainError(
            f"In the {what}, line {line} has {held} under {cells.name!r}, not a usable number."
        )
    return numbers


def _strictly_falling(scores: np.ndarray, user: np.ndarray, place: np.ndarray) -> np.ndarray:
    """As float32, each tie lowered by the least step, so that ranking by score keeps the order."""
    bits = scores.astype(np.float32).view(np.int32).astype(np.int64)
    steps = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # floats in order, a step apart
    steps = pd.Series(steps + place).groupby(user).cummin().to_numpy() - place
    return np.copysign(np.abs(steps).astype(np.int32).view(np.float32), steps).astype(np.float32)
