"""Every user's recommendations with their largest reasons, as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from kgexplain.analysis.table_files import write_table as write_table
from kgexplain.data.vocab import Vocab
from kgexplain.explain.bulk import BulkSplit, fact_labels, facts_of, is_shared
from kgexplain.explain.recommending import ranked_table
from kgexplain.explain.result import KINDS
from kgexplain.jobs.executor import Executor
from kgexplain.models.histories import Histories
from kgexplain.runs.record import TrainedRun

REASONS = 3
UNSHARED = " (shared with no history item)"
_USERS_A_TASK = 1024
_PAIRS_AT_ONCE = 1280
_NOTHING = 1e-9  # smaller contributions are rounding


def recommendations_with_reasons(
    run: TrainedRun,
    k: int = 10,
    users: Sequence[object] | None = None,
    progress: Callable[[float, str], None] | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """The top k of these users, or of all, each with the three reasons that raised it most.

    Columns: user, item, rank, score, name, reason_1, value_1, … value_3, and rest, which makes the
    values add up to the score. A reason is one of the item's facts, with all that passes through it
    (`by_fact` of an explanation), or a history item liked together with it. For MKR it is one of the
    score's three parts. A reason is missing where fewer than three raised the score.

    KGIN's vectors let a fact count although no history item has it. Its label then says so.

    The work runs in this process, unless an `executor` shares it out.
    """
    report = progress or (lambda fraction, message: None)
    chosen = np.arange(len(run.data.users)) if users is None else run.data.users.indexes(users)
    tasks = np.array_split(chosen, max(-(-len(chosen) // _USERS_A_TASK), 1))
    tables = {}
    report(0.0, "Finding reasons")
    for position, table in (executor or Executor(1)).map(
        _with_reasons, (run, BulkSplit(run.model), k), tasks
    ):
        tables[position] = table
        report(len(tables) / len(tasks), "Finding reasons")
    return pd.concat([tables[position] for position in sorted(tables)], ignore_index=True)


def _with_reasons(shared: tuple[TrainedRun, BulkSplit, int], chosen: np.ndarray) -> pd.DataFrame:
    run, split, k = shared
    table = ranked_table(run, Histories.stored(run.data, chosen), k).drop(columns="hit")
    users, items = _indexes(run.data.users, table["user"]), _indexes(run.data.items, table["item"])
    labels, values = np.full((len(table), REASONS), None), np.full((len(table), REASONS), np.nan)
    for start in range(0, len(table), _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        pair, label, value = _candidates(split, users[block], items[block])
        order = np.lexsort((-value, pair))
        place = np.arange(len(order)) - np.searchsorted(pair[order], pair[order])
        kept, place = order[place < REASONS], place[place < REASONS]
        labels[start + pair[kept], place], values[start + pair[kept], place] = label[kept], value[kept]
    for column in range(REASONS):
        table[f"reason_{column + 1}"] = pd.Series(labels[:, column], dtype="str")
        table[f"value_{column + 1}"] = values[:, column]
    return table.assign(rest=table["score"] - np.nansum(values, 1))


def _indexes(vocab: Vocab, ids: pd.Series) -> np.ndarray:
    position, distinct = pd.factorize(ids)
    return vocab.indexes(distinct)[position]


def _candidates(split: BulkSplit, users: np.ndarray, items: np.ndarray) -> list[np.ndarray]:
    """The pair, label and value of each pair's largest reasons of every kind."""
    data = split.model.data
    distinct, rows = np.unique(users, return_inverse=True)
    profiles = Histories.stored(data, distinct)
    found = [(np.zeros(0, int), np.zeros(0, object), np.zeros(0))]
    if split.has_facts:
        graph = split.model.graph
        pair, edges = facts_of(graph, items)
        values = split.by_fact(profiles, rows[pair], edges)
        top = _largest_of_each(pair, values)
        labels = fact_labels(graph, edges[top])
        labels[~is_shared(graph, profiles.history, rows[pair[top]], edges[top])] += UNSHARED
        found.append((pair[top], labels, values[top]))
    if split.has_together:
        liked = split.together(profiles, rows, items).tocoo()
        top = _largest_of_each(liked.row, liked.data)
        found.append(
            (liked.row[top], "liked together with " + data.items.names[liked.col[top]], liked.data[top])
        )
    for kind, values in split.pathless(profiles, rows, items).items():
        top = np.flatnonzero(values > _NOTHING)
        found.append((top, np.full(len(top), KINDS[kind], object), values[top]))
    return [np.concatenate(column) for column in zip(*found, strict=True)]


def _largest_of_each(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The positions of each group's REASONS largest positive values, with any ties. `groups` is sorted."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sizes, left, taken = np.diff(starts, append=len(groups)), values.copy(), np.zeros(len(values), bool)
    for _ in range(REASONS if len(values) else 0):
        taken |= left == np.repeat(np.maximum.reduceat(left, starts), sizes)
        left[taken] = -np.inf
    return np.flatnonzero(taken & (values > _NOTHING))
