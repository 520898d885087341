"""The one trainer: seeded, stopped early on validation, and resumable."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from kgexplain.data.dataset import Dataset
from kgexplain.data.variants import borrow_validation
from kgexplain.errors import KgexplainError, TrainingError
from kgexplain.evaluation.metrics import K
from kgexplain.evaluation.protocols import PROTOCOLS, Protocol
from kgexplain.models import configure, model_type
from kgexplain.models.base import CPU, Config, GradientConfig, Model
from kgexplain.models.histories import Histories
from kgexplain.models.ranking import rank
from kgexplain.ops.adam import Adam
from kgexplain.ops.jit import quiet_numpy
from kgexplain.ops.sampling import batch_count
from kgexplain.training.checkpoint import Epoch, Progress

_MORE_EPOCHS = 0.25  # on every row, as a share of the epochs up to the best one
_MOST_GROWTH = 50  # a loss this many times the first step's has diverged


@dataclass(frozen=True)
class Fit:
    """A trained model, frozen and on the CPU."""

    source: Dataset
    model: Model
    judged: Model  # the model that the metrics describe: `model`, unless that has no held-out rows left
    protocol: Protocol
    seed: int
    history: list[Epoch]
    seconds: float  # the whole fit, validation included
    today: Model | None = None  # see `refitted`

    @property
    def epochs(self) -> int:
        return sum(point.loss is not None for point in self.history)

    @cached_property
    def lists(self) -> np.ndarray:
        """[users, 20] everyone's top items."""
        return top_lists(self.model)

    @cached_property
    def metrics(self) -> dict[str, float]:
        return self.protocol.measured(self.judged, self.lists) | self.model.extra_metrics()


@quiet_numpy()
def fit(
    data: Dataset,
    model: str,
    settings: dict[str, Any] | None = None,
    *,
    seed: int = 0,
    device: str = "cpu",
    on_epoch: Callable[[Epoch], None] | None = None,
    on_step: Callable[[str], None] | None = None,
    checkpoint: Path | None = None,
) -> Fit:
    """Train `model` on `data`. Test rows are never read.

    A dataset without validation rows lends a tenth of its training rows, and gets them back afterwards.
    With `checkpoint`, progress is saved there and a later call carries on from it, to the same result.
    """
    started = time.perf_counter()
    kind, config = model_type(model), configure(model, settings or {})
    if seed < 0:
        raise KgexplainError(f"The seed must be 0 or more, not {seed}.")
    borrowed = config.protocol == "ranking" and not data.valid.nnz
    protocol = PROTOCOLS[config.protocol](borrow_validation(data) if borrowed else data, seed)
    protocol.on_step = on_step
    if not protocol.data.train.nnz:
        raise TrainingError(f"Dataset {data.name!r} has no training rows.")
    where = _device(device)
    _check_memory(kind, protocol.data, config, where)

    trained = kind(protocol.data, config, np.random.default_rng([seed, 0]))
    trained.use(where)
    progress = Progress(started, on_epoch, checkpoint)
    if isinstance(config, GradientConfig) and config.by_epochs:
        _run_epochs(trained, config, protocol, seed, progress)
    else:
        trained.prepare(protocol, np.random.default_rng([seed, 1]))
    trained.use(CPU)
    trained.freeze()
    trained.finish(protocol)
    progress.record(None, protocol(trained.scores))
    _check_alive(trained, protocol, progress.history[-1].validation)

    final = _reread(trained, data) if borrowed else trained
    judged = final if data.test.nnz else trained
    return Fit(data, final, judged, protocol, seed, progress.history, progress.seconds)


@quiet_numpy()
def refitted(result: Fit, device: str = "cpu") -> Fit:
    """With the model that serves: the measured one, fitted again on every row with the settings it chose.

    A model that learns by epochs carries on from its best weights.
    """
    started, data = time.perf_counter(), result.source.today()
    result.protocol.report("Fitting again on every row")
    model = result.model if data is result.model.data else _reread(result.model, data)
    if model is not result.model and result.epochs:
        best = max(result.history[:-1], key=lambda point: (point.validation, point.epoch)).epoch
        model.use(_device(device))
        optimiser = Adam(dict(model.named_parameters()), model.config.learning_rate)
        for epoch in range(math.ceil(_MORE_EPOCHS * best)):
            for loss in model.losses(epoch, np.random.default_rng([result.seed, 3, epoch])):
                optimiser.step(loss)
        model.use(CPU)
        model.freeze()
    return replace(result, today=model, seconds=result.seconds + time.perf_counter() - started)


def _reread(trained: Model, data: Dataset) -> Model:
    model = type(trained)(data, trained.config, None)
    model.restore(trained.state_dict())
    model.reread_history()
    model.freeze()
    return model


def top_lists(model: Model) -> np.ndarray:
    return rank(model.scores, model.histories(), K)[0]


def _run_epochs(
    model: Model, config: GradientConfig, protocol: Protocol, seed: int, progress: Progress
) -> None:
    """Train until validation stops improving, and leave the model at its best epoch."""
    optimiser = Adam(dict(model.named_parameters()), config.learning_rate)
    if not progress.resume(model, optimiser):
        model.prepare(protocol, np.random.default_rng([seed, 1]))
    while (epoch := len(progress.history)) < config.epochs and not progress.has_stalled(config.patience):
        losses = []
        for loss in model.losses(epoch, np.random.default_rng([seed, 2, epoch])):
            losses.append(loss.item())
            progress.first_loss = progress.first_loss or losses[0]
            if not math.isfinite(losses[-1]) or losses[-1] > _MOST_GROWTH * max(progress.first_loss, 1):
                raise TrainingError(
                    f"Training diverged in epoch {epoch + 1}: the loss reached {losses[-1]:.3g}. "
                    f"Lower learning_rate, which is {config.learning_rate:g}."
                )
            optimiser.step(loss)
        model.freeze()
        progress.record(model.epoch_loss(losses), protocol(model.scores))
        progress.keep(model, optimiser)
    model.load_state_dict(progress.best, strict=False)


def _device(name: str) -> torch.device:
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise KgexplainError("PyTorch finds no CUDA device here. Train with device cpu.")
    known = ["cpu", "cuda", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if name not in known:
        raise KgexplainError(f"There is no device {name!r}. Choose from {', '.join(known)}.")
    return torch.device(name)


def _check_memory(kind: type[Model], data: Dataset, config: Config, device: torch.device) -> None:
    needed = kind.memory_needed(data, config)
    _refuse_beyond(needed, psutil.virtual_memory().available, "")
    if device != CPU and isinstance(config, GradientConfig) and config.by_epochs:
        pairs = data.train.nnz // batch_count(data.train.nnz, config.batch_size) * (1 + config.negatives)
        gathered = needed.get("batch_size", 0) + 16 * pairs * config.dim  # a GPU holds each pair's vectors
        _refuse_beyond(needed | {"batch_size": gathered}, torch.cuda.mem_get_info(device)[0], " of the GPU")


def _refuse_beyond(needed: dict[str, int], free: int, where: str) -> None:
    if (total := sum(needed.values())) > free:
        raise TrainingError(
            f"Training would take about {total / 1e9:.1f} GB{where}, and {free / 1e9:.1f} GB are free. "
            f"Lower the setting {max(needed, key=lambda setting: needed[setting])}."
        )


def _check_alive(model: Model, protocol: Protocol, validation: float) -> None:
    """Refuse a model that gives every item the same score, or clicks no better than a coin."""
    if not model.config.by_epochs or not getattr(model.config, "recommend", True):
        return
    users = np.flatnonzero(np.diff(model.data.train.indptr))[:64]
    scores = model.scores(Histories.stored(model.data, users))
    flat = scores.shape[1] > 2 and not np.ptp(scores, axis=1).max() > 1e-7
    if flat or (protocol.measure == "auc" and validation < 0.505):
        raise TrainingError(
            f"The model learned nothing: validation {protocol.measure} is {validation:.3f}. "
            "Try a lower learning_rate or l2, or another seed."
        )
