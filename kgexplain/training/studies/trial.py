"""One trial, as a worker runs it. It needs the dataset in memory, and no files."""

import time
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import torch

from kgexplain.data.dataset import TRAIN, Dataset
from kgexplain.data.variants import thin_graph, thin_training
from kgexplain.errors import TrainingError
from kgexplain.models.kgin.independence import distance_loss
from kgexplain.ops.jit import one_thread
from kgexplain.training.checkpoint import Epoch
from kgexplain.training.studies.graph_task import fit_graph_task
from kgexplain.training.studies.study import Outcome, Trial
from kgexplain.training.trainer import Fit, fit


class _OutOfTimeError(Exception):
    pass


def run_trial(data: Dataset, task: tuple[Trial, float]) -> Outcome | None:
    """Train and measure, given the trial and its deadline. None if the deadline came first."""
    trial, deadline = task
    point, started = trial.point, time.perf_counter()

    def check_time(_: Epoch | None = None) -> None:
        if time.time() > deadline:
            raise _OutOfTimeError

    try:
        check_time()
        with one_thread():
            data = _thinned(data, trial)
            if point.task == "graph":
                validation, metrics, epochs = fit_graph_task(data, point.settings, trial.seed)
            else:
                result = fit(data, point.model, point.settings, seed=trial.seed, on_epoch=check_time)
                validation, metrics, epochs = result.history[-1].validation, _metrics(result), result.epochs
    except _OutOfTimeError:
        return None
    except TrainingError as error:
        return Outcome(time.perf_counter() - started, error=str(error))
    return Outcome(time.perf_counter() - started, validation, metrics, epochs)


def _metrics(result: Fit) -> dict[str, float]:
    """The run's metrics; with intents, also the mean distance correlation between two intents."""
    metrics = {
        name: value for name, value in result.metrics.items() if name != "graph_rmse"
    }  # of seen triples
    if result.model.intents:
        intents = torch.tensor(result.model.intents.vectors)
        if pairs := len(intents) * (len(intents) - 1):
            metrics["intent_dcor"] = float(distance_loss(intents)) / pairs
    return metrics


def _thinned(data: Dataset, trial: Trial) -> Dataset:
    point = trial.point
    if point.graph_share < 1:
        data = thin_graph(data, point.graph_share, trial.seed)
    if point.train_share == 1:
        return data
    if point.settings["protocol"] == "ranking":
        return thin_training(data, point.train_share, trial.seed)
    parts = {field.name: getattr(data, field.name) for field in fields(data)}
    return _ThinHistory(**parts, share=point.train_share, seed=trial.seed)


@dataclass(frozen=True, eq=False, repr=False)
class _ThinHistory(Dataset):
    """Shows a model a share of the training rows, however the rows are split later.

    The click protocol draws its own split. Dropping rows before that would change the test pairs too.
    """

    share: float = 1.0
    seed: int = 0

    @cached_property
    def history(self) -> np.ndarray:
        kept = np.random.default_rng(self.seed).random(len(self.user)) < self.share
        return self.standing((self.split == TRAIN) & kept)
