"""MKR judged by its graph task, on triples that it has not seen."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from kgexplain.data.dataset import Dataset
from kgexplain.errors import TrainingError
from kgexplain.evaluation.metrics import auc
from kgexplain.evaluation.protocols import PROTOCOLS
from kgexplain.models.mkr.model import MKR, MKRConfig
from kgexplain.training.checkpoint import Progress
from kgexplain.training.trainer import _run_epochs

_MOST_HELD_OUT = 20_000  # triples, for validation and for the test each


def fit_graph_task(data: Dataset, settings: dict[str, Any], seed: int) -> tuple[float, dict[str, float], int]:
    """Validation AUC, test metrics and epochs. A tenth of the triples validates, and a tenth tests.

    Training stops on the validation triples: without the recommendation task, validation rows say nothing.
    """
    config, rng = MKRConfig(**settings), np.random.default_rng([seed, 3])
    if not (tenth := min(len(data.triples) // 10, _MOST_HELD_OUT)):
        raise TrainingError(f"{len(data.triples)} triples are too few to hold a tenth of them out.")
    valid, test, train = np.split(rng.permutation(data.triples), [tenth, 2 * tenth])
    corrupted = rng.integers(len(data.entities), size=(2, tenth))
    rows = PROTOCOLS[config.protocol](data, seed).data
    model = MKR(replace(rows, triples=train), config, np.random.default_rng([seed, 0]))

    judge: Any = lambda _scorer: tail_auc(model, valid, corrupted[0])  # noqa: E731
    progress = Progress(time.perf_counter(), None, None)
    _run_epochs(model, config, judge, seed, progress)
    metrics = {"tail_auc": tail_auc(model, test, corrupted[1]), "graph_rmse": model.graph_rmse(test)}
    return judge(None), metrics, len(progress.history)


@torch.no_grad()
def tail_auc(model: MKR, triples: np.ndarray, corrupted: np.ndarray) -> float:
    """The chance that a true tail outscores a random entity. Unlike the RMSE, it is free of scale."""
    predicted = model.predicted_tails(triples[:, 0], triples[:, 1])
    tails = model.entities[torch.from_numpy(np.stack([triples[:, 2], corrupted]))]
    return auc((tails * predicted).sum(2).numpy().ravel(), np.repeat([True, False], len(triples)))
