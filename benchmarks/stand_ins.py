"""How much of a model's top 10 its stand-in reproduces, and whether its reasons hold."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from benchmarks import inputs
from benchmarks.harness import Row, isolated

_LISTED, _WITHHELD = 100, 0.2


def rows() -> Iterator[Row]:
    for name in map(inputs.dataset, ("movielens-100k", "dbbook")):
        for model in "mkr", "kgin":
            yield from isolated(_trained, name, model, inputs.run(name, model))[0]
        yield from isolated(_imported, name)[0]


def _trained(name: str, model: str, saved: str) -> list[Row]:
    from kgexplain import load_run
    from kgexplain.audit.stand_in import stand_in_holds

    run = load_run(saved)
    run.info.stand_in_file(run.view).unlink(missing_ok=True)
    started = time.process_time()
    share = run.fit_stand_in().share
    result = f"{share:.0%}, fitted in {time.process_time() - started:.1f} CPU s"
    found = [Row(f"{name}: top 10 of `{model}` that its stand-in reproduces", result, "70%", "90%")]
    if deletion := stand_in_holds(run, 400)["evidence"].get("deletion"):
        named, random = (1 - deletion[order][2]["mean"] for order in ("explanation", "random"))
        work = f"{name}: `{model}` drops an item without its stand-in's top three history items"
        found.append(Row(work, f"{named:.0%}, against {random:.0%} for random ones"))
    return found


def _imported(name: str) -> list[Row]:
    """Measured apart from the product's own figure, on users whom the imported files leave out."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    from kgexplain import import_model, load_dataset
    from kgexplain.analysis.drivers import drivers
    from kgexplain.data.variants import shuffle_graph

    data = load_dataset(name)
    liked, users, items = csr_matrix(data.today().train), data.users.ids, data.items.ids
    with threadpool_limits(1, "blas"):
        als = AlternatingLeastSquares(factors=64, random_state=0)
        als.fit(liked, show_progress=False)
        top, scores = als.recommend(np.arange(len(users)), csr_matrix(data.today().seen), N=_LISTED)
    given = np.random.default_rng(1).random(len(users)) >= _WITHHELD
    lists = pd.DataFrame(
        {"user": users.repeat(_LISTED), "item": items[top.ravel()], "score": scores.ravel()}
    ).assign(rank=np.tile(np.arange(1, _LISTED + 1), len(users)))
    wanted, lists = lists[~given.repeat(_LISTED) & (lists["rank"] <= 10)], lists[given.repeat(_LISTED)]
    vectors = {
        "user_vectors": pd.DataFrame(als.user_factors).assign(user=users)[given],
        "item_vectors": pd.DataFrame(als.item_factors).assign(item=items),
    }
    cases: dict[str, tuple[dict[str, Any], str]] = {
        "vectors": (vectors, "85%"),
        "top 100 lists": ({"lists": lists}, "75%"),
    }
    found = []
    for source, (files, floor) in cases.items():
        started, run = time.process_time(), import_model(data, **files)
        seconds = time.process_time() - started
        share = len(wanted.merge(run.stand_in.recommend_all(), on=["user", "item"])) / len(wanted)
        result = f"{share:.0%} (it reports {run.fit_stand_in().share:.0%}), imported in {seconds:.1f} CPU s"
        found.append(Row(f"{name}: the same for implicit's ALS, from {source}", result, floor, "90%"))
    real, shuffled = (
        drivers(import_model(each, **vectors)).kinds.set_index("kind")["share"].get("graph", 0)
        for each in (data.today(), shuffle_graph(data.today(), 0))
    )
    result = f"{real:.1%}, against {shuffled:.1%} on a shuffled graph"
    return [*found, Row(f"{name}: graph paths' share of ALS's top-10 scores, by its stand-in", result)]
