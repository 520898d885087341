"""Nine tasks through the public library with default import and training, beside a baseline and ALS."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from benchmarks import inputs
from benchmarks.harness import Row, isolated

if TYPE_CHECKING:
    import numpy as np

    from benchmarks.task_data import Task
    from kgexplain import Run
    from kgexplain.models.histories import Histories


class _Plan(NamedTuple):
    dataset: str
    hold_out: str  # a function of `task_data`
    floor: str  # times the baseline
    aim: str


class _Result(NamedTuple):
    k: int
    ndcg: float
    seconds: float
    baseline: str
    baseline_ndcg: float
    als_ndcg: float
    als_seconds: float
    reasons: list[Row]


TASKS = {
    "films": _Plan("movielens-100k", "random_pairs", "1.02", "1.08"),
    "books": _Plan("dbbook", "random_pairs", "1.10", "1.15"),
    "products": _Plan("grocery", "random_pairs", "1.05", "1.12"),
    "next-film": _Plan("movielens-100k", "last_event", "1.4", ""),
    "next-film-1m": _Plan("ml1m", "last_event", "2.9", "NDCG@10 0.19"),
    "next-weeks": _Plan("grocery", "last_weeks", "1.02", "1.10"),
    "new-films": _Plan("movielens-100k", "new_items", "3.0", "4.5"),
    "new-books": _Plan("dbbook", "new_items", "1.08", "1.2"),
    "new-products": _Plan("grocery", "new_items", "1.3", "1.5"),
}
_BASELINES = {"ease": "EASE", "most_bought": "most bought", "tf_idf": "TF-IDF"}
_NO_PUBLIC_COPY = ("ml1m", "grocery")


def rows() -> Iterator[Row]:
    for name, plan in TASKS.items():
        if plan.dataset in _NO_PUBLIC_COPY and plan.dataset not in inputs.folders:
            yield Row(f"`{name}`", f"not run: it needs `--{plan.dataset} FOLDER`")
            continue
        found: _Result = isolated(measure, name, inputs.dataset(plan.dataset))[0]
        ratio = f"{found.ndcg / found.baseline_ndcg:.2f} times {found.baseline}'s {found.baseline_ndcg:.3f}"
        als = f"; ALS {found.als_ndcg:.3f}" * (plan.hold_out != "new_items")
        yield Row(f"`{name}`: NDCG@{found.k}", f"{found.ndcg:.3f}, {ratio}{als}", plan.floor, plan.aim)
        yield from found.reasons
        pace = f"{found.seconds / found.als_seconds:.1f} times ALS's {found.als_seconds:.2f} s"
        yield Row(f"`{name}`: training", f"{found.seconds:.1f} s, {pace}")


def measure(name: str, dataset: str) -> _Result:
    import numpy as np

    import kgexplain
    from benchmarks import task_data

    data = kgexplain.load_dataset(dataset)
    task: Task = getattr(task_data, TASKS[name].hold_out)(data, np.random.default_rng(0))
    kgexplain.import_dataset(f"task-{name}", **task.tables())
    given = kgexplain.load_dataset(f"task-{name}")
    kgexplain.train(given.select(given.user < 100))  # loads the compiled kernels, as ALS's are
    started = time.perf_counter()
    run = kgexplain.train(given)
    seconds = time.perf_counter() - started
    if task.candidates is not None:
        run = run.with_rules(only=list(data.items.ids[task.candidates]))
    table, lists = run.recommend_all(task.k), np.full((len(data.users), task.k), -1)
    lists[data.users.indexes(table["user"]), table["rank"] - 1] = data.items.indexes(table["item"])
    plain = _BASELINES[task.baseline.__name__], task.ndcg_of_scores(task.baseline(task))
    return _Result(task.k, task.ndcg(lists), seconds, *plain, *_als(task), _reasons(name, task, run))


def _reasons(name: str, task: "Task", run: "Run") -> list[Row]:
    """What the top 10 scores are made of, beside a shuffled graph; and what users' own β is worth."""
    import numpy as np

    import kgexplain
    from kgexplain.data.variants import shuffle_graph
    from kgexplain.models.ranking import overlap, rank

    if task.candidates is not None:
        return []
    shares, control = _shares(run), _shares(kgexplain.train(shuffle_graph(run.source)))
    made = ", ".join(f"{kind} {share:.0%}" for kind, share in shares.items() if share >= 0.005)
    targets = ("25%, and 3 times shuffled", "50%") * (TASKS[name].hold_out == "random_pairs")

    def judged(histories: "Histories") -> "tuple[np.ndarray, float]":
        top, lists = rank(run.model.scores, histories, task.k)[0], np.full((len(task.data.users), task.k), -1)
        lists[task.data.users.indexes(run.data.users.ids)] = task.data.items.indexes(run.data.items.ids)[top]
        return top[:, :10], task.ndcg(lists)

    histories = run.histories()
    beta = run.model.require_intents().beta(histories)
    others = beta, np.random.default_rng(0).permutation(beta), np.tile(beta.mean(0), (len(beta), 1))
    (own_top, own), (top, swapped), (_, mean) = (judged(replace(histories, beta=each)) for each in others)
    changed = f"{swapped / own - 1:+.1%} NDCG, {1 - overlap(own_top, top).mean():.0%} of the top 10"
    return [
        Row(f"`{name}`: top-10 scores", f"{made}; graph if shuffled {control['graph']:.0%}", *targets),
        Row(
            f"`{name}`: another user's β", f"{changed}; the mean β {mean / own - 1:+.1%}", "−1.5%, 8%", "−5%"
        ),
    ]


def _shares(run: "Run") -> dict[str, float]:
    """Each kind's absolute totals, and all negative totals, over the sum of the former. For 300 users."""
    import numpy as np

    from kgexplain.models.attribution import Attribution

    users = np.random.default_rng(0).permutation(len(run.data.users))[:300]
    items = run.lists[users, :10]
    found = Attribution.in_blocks(
        run.model, run.histories(users), np.nonzero(items >= 0)[0], items[items >= 0]
    )
    blocks = [[block.totals[kind] for kind in run.model.kinds] for block in found]
    totals = np.concatenate(blocks, 1) / np.abs(np.concatenate(blocks, 1)).sum()
    return dict(zip(run.model.kinds, np.abs(totals).sum(1), strict=True)) | {
        "negative": -totals.clip(max=0).sum()
    }


def _als(task: "Task") -> tuple[float, float]:
    """NDCG and seconds of implicit's ALS with 64 factors and 15 passes."""
    import numpy as np
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix
    from threadpoolctl import threadpool_limits

    from benchmarks.task_data import most_bought

    pairs = csr_matrix(task.data.matrix(task.given))
    with threadpool_limits(1, "blas"):  # as implicit asks: it runs threads of its own
        model = AlternatingLeastSquares(factors=64, iterations=15, random_state=0)
        started = time.perf_counter()
        model.fit(pairs, show_progress=False)
        seconds = time.perf_counter() - started
    scores = model.user_factors @ model.item_factors.T
    if task.baseline is not most_bought:
        scores[pairs.nonzero()] = -np.inf
    return task.ndcg_of_scores(scores), seconds
