"""A run's models as tensors: the one that was measured, and the one that serves from every row."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from pydantic import ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from kgexplain.data.dataset import Dataset
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.protocols import click_pairs
from kgexplain.models import stored_type
from kgexplain.models.base import Model
from kgexplain.runs import store as run_store
from kgexplain.runs.migrations import migrate
from kgexplain.runs.store import RunInfo

TODAY, BACKTEST = "today", "backtest"
_PREFIX = f"{TODAY}/"  # of today's tensors; one that is not stored is the backtest's


@dataclass(eq=False)
class View:
    """Its model is built when first needed: a comparison reads only the lists."""

    data: Dataset
    lists: np.ndarray | None  # [users, 20] everyone's top items, if they are known
    build: Callable[[], Model]

    @cached_property
    def model(self) -> Model:
        return self.build()

    @classmethod
    def of(cls, model: Model, lists: np.ndarray | None = None) -> "View":
        return cls(model.data, lists, lambda: model)


def pack(backtest: View, today: View) -> bytes:
    tensors, later = (
        {key: value.contiguous() for key, value in view.model.state_dict().items()}
        for view in (backtest, today)
    )
    tensors |= {
        _PREFIX + key: value.clone()
        for key, value in later.items()
        if key not in tensors or not torch.equal(value, tensors[key])
    }
    tensors |= {"lists": torch.tensor(backtest.lists), f"{_PREFIX}lists": torch.tensor(today.lists)}
    if backtest.model.config.protocol == "ctr":
        tensors["split"] = torch.from_numpy(backtest.model.data.split)
    return save(tensors)


def read_view(info: RunInfo, data: Dataset, view: str) -> View:
    with _reading(info) as stored:
        trained, key = data, _PREFIX * (view == TODAY) + "lists"
        if info.config["protocol"] == "ctr":
            trained = replace(click_pairs(data), split=stored["split"].numpy().copy())
        lists = stored[key].numpy().copy() if key in stored else None
    data = data.today() if view == TODAY else trained
    return View(data, lists, partial(_read_model, info, data, trained, view))


def _read_model(info: RunInfo, data: Dataset, trained: Dataset, view: str) -> Model:
    with _reading(info) as stored:
        kind = stored_type(info.model)
        model = kind(data, kind.config_type(**info.config), None)
        state = {key: value for key, value in stored.items() if "/" not in key and key != "split"}
        if view == TODAY:
            state |= {key.removeprefix(_PREFIX): stored[key] for key in stored if key.startswith(_PREFIX)}
        elif f"{_PREFIX}lists" not in stored:  # format 1 was measured without this
            model.serves_newcomers = False
        state.pop("lists", None)
        model.restore(migrate(state, model, trained))
    model.freeze()
    return model


@contextmanager
def _reading(info: RunInfo) -> Iterator[dict[str, torch.Tensor]]:
    """The tensors are mapped from the file, so all that is kept of them must be copied."""
    weights = run_store.checked_weights(info)
    try:
        yield load_file(weights)
    except (KgexplainError, KeyError, OSError, RuntimeError, SafetensorError, ValidationError) as error:
        raise run_store.unreadable(info.name, "its weights do not match its description") from error
