"""Every user's recommendations with their largest reasons, as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from kgexplain.data.vocab import Vocab
from kgexplain.explain.reasons import NOTHING, labels, reasons_of
from kgexplain.explain.recommending import ranked_table
from kgexplain.jobs.executor import Executor
from kgexplain.models.attribution import Attribution
from kgexplain.models.histories import Histories
from kgexplain.runs.record import TrainedRun

REASONS = 3
_USERS_A_TASK = 1024


def recommendations_with_reasons(
    run: TrainedRun,
    k: int = 10,
    users: Sequence[object] | None = None,
    progress: Callable[[float, str], None] | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """The work runs in this process, unless an `executor` shares it out."""
    report = progress or (lambda fraction, message: None)
    chosen = np.arange(len(run.data.users)) if users is None else run.data.users.indexes(users)
    tasks = np.array_split(chosen, max(-(-len(chosen) // _USERS_A_TASK), 1))
    tables, _ = {}, run.model  # loaded here, since a worker may have no workspace
    report(0.0, "Finding reasons")
    for position, table in (executor or Executor(1)).map(_with_reasons, (run, k), tasks):
        tables[position] = table
        report(len(tables) / len(tasks), "Finding reasons")
    return pd.concat([tables[position] for position in sorted(tables)], ignore_index=True)


def _with_reasons(shared: tuple[TrainedRun, int], chosen: np.ndarray) -> pd.DataFrame:
    run, k = shared
    table = ranked_table(run, run.histories(chosen), k).drop(columns="hit", errors="ignore")
    users, items = _indexes(run.data.users, table["user"]), _indexes(run.data.items, table["item"])
    blocks = map(_leading, Attribution.in_blocks(run.model, Histories.stored(run.data), users, items))
    names, values = map(np.concatenate, zip(*blocks, strict=True))
    for column in range(REASONS):
        table[f"reason_{column + 1}"] = pd.Series(names[:, column], dtype="str")
        table[f"value_{column + 1}"] = values[:, column]
    return table.assign(rest=table["score"] - np.nansum(values, 1), note=table.pop("note"))


def _indexes(vocab: Vocab, ids: pd.Series) -> np.ndarray:
    position, distinct = pd.factorize(ids)
    return vocab.indexes(distinct)[position]


def _leading(found: Attribution) -> tuple[np.ndarray, np.ndarray]:
    """[pairs, REASONS] twice: the labels and values of each pair's largest reasons."""
    candidates = [(np.zeros(0, int), np.zeros(0, object), np.zeros(0))]
    for parts in reasons_of(found):
        top = _largest_of_each(parts.pair, parts.value)
        candidates.append((parts.pair[top], labels(found.model, parts, top), parts.value[top]))
    pair, label, value = map(np.concatenate, zip(*candidates, strict=True))
    order = np.lexsort((-value, pair))
    place = np.arange(len(order)) - np.searchsorted(pair[order], pair[order])
    kept, place = order[place < REASONS], place[place < REASONS]
    names, values = np.full((len(found.pairs), REASONS), None), np.full((len(found.pairs), REASONS), np.nan)
    names[pair[kept], place], values[pair[kept], place] = label[kept], value[kept]
    return names, values


def _largest_of_each(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The positions of each group's REASONS largest positive values, with any ties. `groups` is sorted."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sizes, left, taken = np.diff(starts, append=len(groups)), values.copy(), np.zeros(len(values), bool)
    for _ in range(REASONS if len(values) else 0):
        taken |= left == np.repeat(np.maximum.reduceat(left, starts), sizes)
        left[taken] = -np.inf
    return np.flatnonzero(taken & (values > NOTHING))
