"""A run's models as tensors: the one that was measured, and the one that serves from every row."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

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


@dataclass(frozen=True, eq=False)
class View:
    model: Model
    lists: np.ndarray | None  # [users, 20] everyone's top items, if they were stored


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
    with ThreadPoolExecutor(1) as pool:
        weights = pool.submit(run_store.checked_weights, info)  # checked while the model is built
        try:
            trained = data
            if info.config["protocol"] == "ctr":
                trained = replace(
                    click_pairs(data), split=load_file(weights.result())["split"].numpy().copy()
                )
            data = data.today() if view == TODAY else trained
            kind = stored_type(info.model)
            model = kind(data, kind.config_type(**info.config), None)
            stored = load_file(weights.result())  # mapped, so all that is kept of it is copied
            state = {key: value for key, value in stored.items() if "/" not in key and key != "split"}
            if view == TODAY:
                del state["lists"]
                state |= {key.removeprefix(_PREFIX): stored[key] for key in stored if key.startswith(_PREFIX)}
            elif f"{_PREFIX}lists" not in stored:  # format 1 was measured without this
                model.serves_newcomers = False
            lists = state.pop("lists", None)
            model.restore(migrate(state, model, trained))
        except (KgexplainError, KeyError, OSError, RuntimeError, SafetensorError, ValidationError) as error:
            weights.result()  # a damaged file is the likelier cause
            raise run_store.unreadable(info.name, "its weights do not match its description") from error
    model.freeze()
    return View(model, None if lists is None else lists.numpy().copy())
