"""Training on a GPU beside the same machine's processor. Without a GPU there are no rows."""

from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from benchmarks import inputs
from benchmarks.harness import Row, isolated
from benchmarks.scale import MODELS

_FITS: dict[str, dict[str, Any]] = {"movielens-100k": {}, "ml1m": {}, "amazon-size": {"epochs": 6}}


def rows() -> Iterator[Row]:
    if not isolated(_has_gpu)[0]:
        return
    for name, settings in _FITS.items():
        for model in MODELS:
            results = (isolated(_fit, inputs.dataset(name), model, settings, on)[0] for on in ("cuda", "cpu"))
            yield Row(f"{name}: `{model}`", "; ".join(results))


def _has_gpu() -> bool:
    import torch

    return torch.cuda.is_available()


def _fit(name: str, model: str, settings: dict[str, Any], device: str) -> str:
    import torch

    from kgexplain import load_dataset
    from kgexplain.training.trainer import fit

    result = fit(load_dataset(name), model, settings, device=device)
    epoch = median(np.diff([point.seconds for point in result.history[:-1]]))
    held = f", {torch.cuda.max_memory_allocated() / 1e9:.1f} GB" * (device == "cuda")
    accuracy = f"NDCG@20 {result.metrics['ndcg@20']:.3f}"
    return f"{device}: epoch {epoch:.2g} s, fit {result.seconds:.1f} s, {accuracy}{held}"
