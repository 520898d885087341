"""Accuracy on real data, and how true the explanations are, all with default settings."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Row, isolated

_SEEDS = range(3)
# items, relations as (entities, values per item), entity skew, options. "a" to "d" are motives.
SIMULATORS: dict[str, tuple[int, dict[str, tuple[int, int]], float, dict[str, Any]]] = {
    "even relations": (800, dict.fromkeys(("a", "b", "c", "d", "x", "y"), (50, 1)), 0.6, {}),
    "film-like": (1500, {"a": (200, 1), "b": (500, 3), "c": (18, 2), "x": (6, 1), "y": (400, 2)}, 0.7, {}),
    "many items, all users mixed": (
        4000,
        {"a": (400, 1), "b": (80, 1), "c": (1000, 4), "x": (3, 1), "y": (60, 5)},
        0.7,
        {"mixed_users": 1.0, "mixture": 0.3, "noise": 0.25, "history": (20, 60)},
    ),
    "giant hubs, short histories": (
        1000,
        {"a": (120, 1), "b": (300, 3), "c": (15, 2), "d": (40, 1), "x": (8, 1), "y": (200, 2)},
        1.0,
        {"history": (12, 30)},
    ),
}


def ranking() -> Iterator[Row]:
    floors = {"kgin": "0.32", "mkr": "0.28"}
    for name in map(inputs.dataset, ("movielens-100k", "dbbook")):
        scores = isolated(_ndcg_by_model, name)[0]
        for model, values in scores.items():
            result = f"{np.mean(values):.3f}" + f" ({min(values):.3f} to {max(values):.3f})" * (
                len(values) > 1
            )
            if model == "kgin-grounded":
                gain = np.mean(values) / scores["ease"][0] - 1
                yield Row(f"{name}: `{model}` test NDCG@20", f"{result}, {gain:+.1%} on `ease`", "+2%", "+8%")
            else:
                yield Row(
                    f"{name}: `{model}` test NDCG@20", result, floors.get(model, "") * (name != "dbbook")
                )
    aucs = isolated(_click_aucs, inputs.dataset("lastfm"))[0]
    yield Row("lastfm: `mkr` click AUC, five seeds", ", ".join(f"{auc:.3f}" for auc in aucs), "0.795 each")


def explanations() -> Iterator[Row]:
    found = isolated(_explanation_figures, inputs.run("movielens-100k", "kgin-grounded"))[0]
    yield Row("movielens-100k: largest gap between parts and score", f"{found['error']:.0e}", "1e-4")
    yield Row(
        "movielens-100k: median share of a score outside the three exported reasons", f"{found['rest']:.0%}"
    )
    dropped = f"{found['top']:.0%} against {found['random']:.0%}: {found['top'] / found['random']:.1f} times"
    yield Row("movielens-100k: out of the top 10 without three top, or random, items", dropped, "3 times")
    result = "found for {found:.0%}, median size {size:.0f}, slowest {slowest:.2f} s".format(**found)
    yield Row("movielens-100k: counterfactuals of top-10 items", result, "80%, 5, 1 s")


def motives() -> Iterator[Row]:
    for shape in "demo", *SIMULATORS:
        recovered, real, shuffled = isolated(_simulate, shape)[0]
        result = f"{recovered:.1%}; graph helps, intents matter: {real}; shuffled: {shuffled}"
        yield Row(f"Planted motives found, {shape}", result, "90%; both true; both false", "98%")


def _ndcg_by_model(name: str) -> dict[str, list[float]]:
    from kgexplain import load_dataset
    from kgexplain.training.trainer import fit

    data = load_dataset(name)
    seeds = {"popular": [0], "ease": [0], "mkr": _SEEDS, "kgin": _SEEDS, "kgin-grounded": _SEEDS}
    return {
        model: [fit(data, model, seed=seed).metrics["ndcg@20"] for seed in seeds[model]] for model in seeds
    }


def _click_aucs(name: str) -> list[float]:
    from kgexplain import train

    return [train(name, "mkr", settings={"protocol": "ctr"}, seed=seed).metrics["auc"] for seed in range(5)]


def _explanation_figures(name: str) -> dict[str, float]:
    """On one random top-10 item of each of 300 random users."""
    from kgexplain import load_run
    from kgexplain.audit import cheap_checks

    run, rng = load_run(name), np.random.default_rng(0)
    checks = cheap_checks(run.model, run.model, cases=300)
    deletion = checks["faithfulness"]["evidence"]["deletion"]
    exported = run.recommendations_with_reasons()
    errors, sizes, times = [], [], []
    for user in rng.choice(run.data.users.ids, 300, replace=False):
        item = rng.choice(run.recommend(user)["item"])
        explanation, started = run.explain(user, item), time.perf_counter()
        sizes.append(len(run.counterfactual(user, item) or []))
        times.append(time.perf_counter() - started)
        errors.append(abs(sum(part.value for part in explanation.parts) - explanation.score))
    return {
        "error": max(errors),
        "rest": (exported["rest"] / exported["score"]).abs().median(),
        "top": 1 - deletion["explanation"][2]["mean"],
        "random": 1 - deletion["random"][2]["mean"],
        "found": np.count_nonzero(sizes) / len(sizes),
        "size": float(np.median([size for size in sizes if size])),
        "slowest": max(times),
    }


def _simulate(shape: str) -> tuple[float, str, str]:
    from kgexplain import build_demo, import_dataset, load_dataset, train
    from kgexplain.data.sources.simulate import random_facts, simulate_users
    from kgexplain.data.variants import shuffle_graph

    if shape == "demo":
        name = build_demo().name
    else:
        items, relations, skew, options = SIMULATORS[shape]
        facts = random_facts(items, relations, skew=skew, seed=11)
        followed = [relation for relation in relations if relation in "abcd"]
        interactions, planted = simulate_users(facts, followed, users=600, seed=11, **options)
        name = import_dataset(
            "simulated",
            interactions=interactions[["user", "item"]],
            triples=facts,
            notes={"planted": planted},
        ).name
    data = load_dataset(name)
    real, shuffled = (train(variant).audit() for variant in (data, shuffle_graph(data, seed=11)))
    said = [f"{audit.graph_helps}, {audit.intents_matter}".lower() for audit in (real, shuffled)]
    return real.findings["planted"]["evidence"]["recovered"]["mean"], said[0], said[1]
