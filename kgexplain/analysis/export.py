"""Every user's recommendations with their largest reasons, as one table."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from kgexplain.data.vocab import Vocab
from kgexplain.explain.reasons import Reason, reasons_of
from kgexplain.explain.recommending import ranked_table
from kgexplain.explain.wording import Wording
from kgexplain.jobs.executor import Executor
from kgexplain.models.attribution import Attribution
from kgexplain.models.stand_in.fidelity import Fidelity
from kgexplain.runs.record import TrainedRun

REASONS = 3
_COLUMNS = {"reason": "str", "value": "float64", "kind": "str", "source": "str", "entity": "str"}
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
    words, rows, ranks = Wording(run.model), list[list[object]](), table["rank"].tolist()
    by_user = (
        dict(zip(chosen, run.explainer.fidelities(run.histories(chosen)), strict=True))
        if run.explainer
        else {}
    )
    fidelities = [by_user.get(user) for user in users]
    for found in Attribution.in_blocks(run.model, run.histories(), users, items):
        for reasons in reasons_of(found, REASONS):
            rows.append(_row(words, reasons, ranks[len(rows)], fidelities[len(rows)]))
    types = {f"{column}_{n + 1}": kind for n in range(REASONS) for column, kind in _COLUMNS.items()} | {
        "sentence": "str"
    }
    said = pd.DataFrame(rows, columns=list(types)).astype(types)
    leading = [f"{column}_{n + 1}" for n in range(REASONS) for column in ("reason", "value")]
    rest = table["score"] - said[leading[1::2]].sum(axis=1)
    note = table.pop("note")
    table = pd.concat([table, said[leading], rest.rename("rest"), said.drop(columns=leading), note], axis=1)
    if not run.fidelity:
        return table
    return table.assign(
        reasons_from=pd.array(["stand-in"] * len(table), "str"),
        fidelity=np.full(len(table), run.fidelity.share, float),
        user_fidelity=np.array([by_user[user].user for user in users], float),
        user_in_fit=np.array([by_user[user].user_in_fit for user in users], bool),
    )


def _indexes(vocab: Vocab, ids: pd.Series) -> np.ndarray:
    position, distinct = pd.factorize(ids)
    return vocab.indexes(distinct)[position]


def _row(words: Wording, reasons: list[Reason], rank: int, fidelity: Fidelity | None) -> list[object]:
    model, cells = words.model, list[object]()
    for reason in reasons:
        source = model.data.items.ids[reason.sources[0]] if reason.sources else None
        entity = None if reason.fact is None else model.graph.node_ids[model.graph.target[reason.fact]]
        cells += words.label(reason), reason.value, reason.kind, source, entity
    return [*cells, *[None] * (REASONS * len(_COLUMNS) - len(cells)), words.sentence(reasons, rank, fidelity)]
