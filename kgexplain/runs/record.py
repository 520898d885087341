"""A trained model with its record, saved and loaded again with identical scores."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from kgexplain.data.dataset import Dataset
from kgexplain.data.store import load_dataset
from kgexplain.errors import KgexplainError, NotFoundError
from kgexplain.evaluation.protocols import PROTOCOLS, click_pairs
from kgexplain.models import configure, model_type
from kgexplain.models.base import Model
from kgexplain.runs import store as run_store
from kgexplain.runs.migrations import migrate
from kgexplain.runs.store import RunInfo
from kgexplain.training.trainer import Fit, top_lists


@dataclass(frozen=True, eq=False, repr=False)
class TrainedRun:
    info: RunInfo
    model: Model
    lists: np.ndarray  # [users, 20] everyone's top items; -1 pads a short list

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {self.info.model} on {self.info.dataset!r})"

    @property
    def name(self) -> str:
        return self.info.name

    @property
    def data(self) -> Dataset:
        """The data that the run was trained on; under the click protocol, with that protocol's split."""
        return self.model.data

    @property
    def metrics(self) -> dict[str, float]:
        return self.info.metrics

    def can(self, ability: str) -> bool:
        """Whether the model declares one of `models.base.ABILITIES`, such as "intents" or "what_if"."""
        return ability in self.model.abilities

    @classmethod
    def of_fit(cls, fit: Fit, name: str, checks: dict[str, Any]) -> Self:
        data = fit.model.data
        info = RunInfo(
            name=name,
            model=fit.model.name,
            config=fit.model.config.model_dump(),
            seed=fit.seed,
            dataset=data.name,
            fingerprint=data.fingerprint,
            metrics=fit.metrics,
            measured_on="test" if data.test.nnz else "valid",
            history=[point._asdict() for point in fit.history],
            seconds=fit.seconds,
            epochs=fit.epochs,
            checks=checks,
            created=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        return cls(info, fit.model, fit.lists)

    @classmethod
    def load(cls, name: str, data: Dataset | None = None) -> Self:
        """Open a saved run against the exact data it was trained on. Pass `data` to share a loaded copy."""
        info = run_store.run_info(name)
        with ThreadPoolExecutor(1) as pool:
            weights = pool.submit(run_store.checked_weights, info)  # checked while the model is built
            if data is None or data.fingerprint != info.fingerprint:
                try:
                    data = load_dataset(info.dataset, info.fingerprint)
                except NotFoundError as error:
                    raise run_store.unreadable(name, f"its dataset {info.dataset!r} is gone") from error
            try:
                if info.config["protocol"] == "ctr":
                    data = replace(
                        click_pairs(data), split=load_file(weights.result())["split"].numpy().copy()
                    )
                model = model_type(info.model)(data, configure(info.model, info.config), None)
                state = load_file(weights.result())  # mapped, so all that is kept of it is copied
                lists = state.pop("lists").numpy().copy()
                state.pop("split", None)
                model.restore(migrate(state))
            except (KgexplainError, KeyError, OSError, RuntimeError, SafetensorError) as error:
                weights.result()  # a damaged file is the likelier cause
                raise run_store.unreadable(name, "its weights do not match its description") from error
            model.freeze()
        return cls(info, model, lists)

    def save(self, overwrite: bool = False) -> Self:
        """Store the run under its name, and return it as stored."""
        tensors = {key: value.contiguous() for key, value in self.model.state_dict().items()}
        tensors["lists"] = torch.from_numpy(self.lists)
        if self.model.config.protocol == "ctr":
            tensors["split"] = torch.from_numpy(self.data.split)
        return replace(
            self,
            info=run_store.write_run(replace(self.info, format=run_store.FORMAT), save(tensors), overwrite),
        )

    def evaluate(self) -> dict[str, float]:
        """Measure the run again on its held-out rows.

        A dataset with no held-out rows lent some during training; the figures from then are returned.
        """
        if not (self.data.test.nnz or self.data.valid.nnz):
            return self.metrics
        protocol = PROTOCOLS[self.model.config.protocol](self.data, self.info.seed)
        return protocol.report(self.model, top_lists(self.model)) | self.model.extra_metrics()
