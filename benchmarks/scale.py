"""Training, ranking and explaining on large data, and the kernel against the memory's limit."""

import time
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Row, isolated, timed

MODELS = ("kgin-grounded", "kgin", "mkr")


def ml1m() -> Iterator[Row]:
    name = inputs.dataset("ml1m")
    for model in MODELS:
        info, peak = isolated(inputs.train, name, model, {})
        result = f"{info.seconds:.0f} s, {peak:.1f} GB"
        result += f" ({f'{info.epochs} epochs, ' * bool(info.epochs)}NDCG@20 {info.metrics['ndcg@20']:.3f})"
        yield Row(f"{name}: `{model}` training", result, "3 min, 2 GB", "1 min")
    times = ", ".join(f"`{model}` {isolated(_export, f'{name}-{model}')[0]:.1f} s" for model in MODELS)
    yield Row(f"{name}: top 10 with reasons for all users, to Parquet", times, "30 s", "10 s")


def amazon() -> Iterator[Row]:
    name = inputs.dataset("amazon-size")
    for model in MODELS[:2]:
        by_epochs = model != "kgin-grounded"
        info, peak = isolated(inputs.train, name, model, {"epochs": 2} if by_epochs else {})
        if by_epochs:
            result = f"{info.history[1]['seconds'] - info.history[0]['seconds']:.1f} s, {peak:.1f} GB"
            yield Row(f"Amazon-Book size: `{model}` epoch with validation", result, "30 s, 4 GB", "10 s")
        else:
            yield Row(f"Amazon-Book size: `{model}` training", f"{info.seconds:.0f} s, {peak:.1f} GB", "4 GB")
        ranking, explaining = isolated(_rank_and_explain, info.name)[0]
        yield Row(f"Amazon-Book size: `{model}` full ranking", f"{ranking:.1f} s", "15 s", "6 s")
        work = f"Amazon-Book size: `{model}` explanation, heaviest user, items beside hubs, p95"
        yield Row(work, f"{1000 * explaining:.0f} ms", "100 ms", "20 ms")
    forward, backward, copy = isolated(_traffic, name)[0]
    result = f"forward {forward:.0f} GB/s, backward {backward:.0f} GB/s, copy {copy:.0f} GB/s"
    yield Row("Amazon-Book size: bytes that the kernel moves, against a streaming copy", result)


def growth() -> Iterator[Row]:
    names = [inputs.dataset(name) for name in ("ml1m-size", "ml1m-size-x10")]
    for model in MODELS:
        (small, small_peak), (large, large_peak) = (isolated(_three_epochs, name, model) for name in names)
        result = f"{small:.1f} to {large:.1f} s ({large / small:.0f} times)"
        result += f"; {small_peak:.1f} to {large_peak:.1f} GB"
        yield Row(
            f"From ml1m size to ten times that: `{model}`, a fit (of three epochs, if it has any)",
            result,
            "about linear",
        )


def _three_epochs(name: str, model: str) -> float:
    from kgexplain import load_dataset
    from kgexplain.training.trainer import fit

    return fit(load_dataset(name), model, {} if model == "kgin-grounded" else {"epochs": 3}).seconds


def _export(name: str) -> float:
    from kgexplain import load_run, workspace
    from kgexplain.analysis.table_files import write_table

    started = time.perf_counter()
    write_table(load_run(name).recommendations_with_reasons(), workspace.home() / "export.parquet")
    return time.perf_counter() - started


def _rank_and_explain(name: str) -> tuple[float, float]:
    from kgexplain import load_run
    from kgexplain.training.trainer import top_lists

    run = load_run(name)
    data, graph = run.data, run.model.graph
    user = data.users.ids[np.diff(data.train.indptr).argmax()]
    crowding = np.bincount(graph.source, graph.degree[graph.target])[: len(data.items)]
    items = [*data.items.ids[np.argsort(-crowding)[:30]], *run.recommend(user, 30)["item"]]
    times = [timed(run.explain, user, item) for item in items]
    return timed(top_lists, run.model), float(np.quantile(times, 0.95))


def _traffic(name: str) -> tuple[float, ...]:
    """GB/s. An edge costs its two indexes and one vector, and a row its output (and input, backward)."""
    import torch

    from kgexplain import load_dataset
    from kgexplain.data.graph import Graph
    from kgexplain.models.base import CPU
    from kgexplain.ops.fused import Edges

    graph = Graph.of(load_dataset(name))
    edges, rows = Edges.of_graph(graph, CPU), graph.n_nodes
    vectors, relations = torch.randn(rows, 64), torch.randn(2 * graph.n_relations, 64)
    moved = len(graph.target) * (8 + 256) + vectors.nbytes
    source, target = torch.ones(2, 100_000_000)
    work: list[tuple[int, Any]] = [
        (moved, lambda: edges.rows.sum(vectors, relations, rows)),
        (moved + vectors.nbytes, lambda: edges.transposed.sum(vectors, relations, rows, vectors)),
        (2 * source.nbytes, lambda: target.copy_(source)),
    ]
    return tuple(size / 1e9 / median(timed(function) for _ in range(7)) for size, function in work)
