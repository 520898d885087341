"""Where a fit stands: its curve, its best weights, and the file that lets it carry on after a crash."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from kgexplain.models.base import Model
from kgexplain.ops.adam import Adam
from kgexplain.workspace import whole_file

SAVE_EVERY = 3.0  # seconds, and never more than a tenth of the time


class Epoch(NamedTuple):
    """A point of the learning curve. The last has no loss: it is the finished model."""

    epoch: int
    seconds: float
    loss: float | None
    validation: float


class Progress:
    def __init__(self, started: float, on_epoch: Callable[[Epoch], None] | None, file: Path | None) -> None:
        self.history: list[Epoch] = []
        self.best: dict[str, Tensor] = {}
        self.first_loss = 0.0
        self._started, self._on_epoch, self._file = started, on_epoch, file
        self._next_save = SAVE_EVERY

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def stale(self) -> int:
        """Epochs since the best one. Of equal scores the latest counts, as tiny datasets tie often."""
        scores = [point.validation for point in reversed(self.history)]
        return scores.index(max(scores)) if scores else 0

    def has_stalled(self, patience: int) -> bool:
        """Slow learners get longer: a quarter of all epochs must also have passed since the best one."""
        return self.stale >= max(patience, len(self.history) / 4)

    def record(self, loss: float | None, validation: float) -> None:
        self.history.append(Epoch(len(self.history) + (loss is not None), self.seconds, loss, validation))
        if self._on_epoch:
            self._on_epoch(self.history[-1])

    def keep(self, model: Model, optimiser: Adam) -> None:
        """Remember the weights if they are the best so far, and save everything now and then."""
        if not self.stale:
            self.best = {name: weights.detach().clone() for name, weights in model.named_parameters()}
        if self._file is None or (began := self.seconds) < self._next_save:
            return
        groups = {"model": model.state_dict(), "best": self.best, "adam": optimiser.state}
        tensors = {
            f"{group}/{key}": value.cpu() for group, part in groups.items() for key, value in part.items()
        }
        with whole_file(self._file) as draft:
            draft.write_bytes(save(tensors, {"progress": json.dumps([self.first_loss, self.history])}))
        self._next_save = self.seconds + max(SAVE_EVERY, 10 * (self.seconds - began))

    def resume(self, model: Model, optimiser: Adam) -> bool:
        """Load the saved state, if there is one."""
        if self._file is None or not self._file.exists():
            return False
        groups: dict[str, dict[str, Tensor]] = {"model": {}, "best": self.best, "adam": optimiser.state}
        with safe_open(self._file, "pt", str(model.device)) as saved:
            self.first_loss, history = json.loads(saved.metadata()["progress"])
            for name in saved.keys():  # noqa: SIM118  (not a dict)
                group, key = name.split("/")
                groups[group][key] = saved.get_tensor(name).clone()
        model.restore(groups["model"])
        self.history = [Epoch(*point) for point in history]
        self._started -= self.history[-1].seconds
        return True
