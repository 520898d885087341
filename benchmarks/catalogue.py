"""Work whose cost must not run away with the number of items or relations. Times are CPU seconds."""

import os
from collections.abc import Iterator
from dataclasses import replace

from benchmarks import inputs
from benchmarks.harness import Row, isolated

_MANY_RELATIONS = 2000


def rows() -> Iterator[Row]:
    seconds = isolated(_audit, inputs.run("movielens-100k", "kgin-grounded"))[0]
    yield Row("movielens-100k: the full audit", f"{seconds:.0f} CPU s", "15 s", "5 s")
    name = inputs.dataset("ml1m")
    (own, own_peak), (many, many_peak) = (
        isolated(_relabelled, name, count) for count in (0, _MANY_RELATIONS)
    )
    result = f"{many / own:.1f} times the time, {many_peak / own_peak:.1f} times the memory"
    yield Row(
        f"{name}: training with its facts relabelled to {_MANY_RELATIONS:,} relations", result, "1.5 times"
    )
    if "whole-grocery" not in inputs.folders:
        yield Row("The whole grocery log", "not run: it needs `--whole-grocery FOLDER`")
        return
    (training, comparing), peak = isolated(_train_and_compare, inputs.dataset("whole-grocery"))
    yield Row("The whole grocery log: training", f"{training:.0f} CPU s", "60 s", "20 s")
    yield Row(
        "The whole grocery log: first `compare`",
        f"{comparing:.0f} CPU s; {peak:.1f} GB in all",
        "20 s",
        "5 s",
    )


def _cpu() -> float:
    return sum(os.times()[:4])  # finished workers included


def _audit(name: str) -> float:
    from kgexplain import load_run

    run, started = load_run(name), _cpu()
    run.audit()
    return _cpu() - started


def _relabelled(name: str, count: int) -> float:
    import numpy as np

    from kgexplain import load_dataset, train
    from kgexplain.data.vocab import Vocab

    data = load_dataset(name)
    if count:
        triples = data.triples.copy()
        triples[:, 1] = np.random.default_rng(0).integers(count, size=len(triples))
        data = replace(data, triples=triples, relations=Vocab("relation", map(str, range(count))))
    started = _cpu()
    train(data)
    return _cpu() - started


def _train_and_compare(name: str) -> tuple[float, float]:
    from kgexplain import compare, load_dataset, train

    data, started = load_dataset(name), _cpu()
    run, trained = train(data), _cpu()
    other, ready = train(data, "popular"), _cpu()
    compare(run, other).to_dict()
    return trained - started, _cpu() - ready
