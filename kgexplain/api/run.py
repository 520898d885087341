"""Training and loading runs, and the questions that a run answers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgexplain import audit as auditing
from kgexplain.analysis.audience import audience
from kgexplain.analysis.entity_share import entity_share
from kgexplain.analysis.export import recommendations_with_reasons
from kgexplain.analysis.influence import influence
from kgexplain.analysis.segments import segments
from kgexplain.data.dataset import Dataset
from kgexplain.data.store import load_dataset
from kgexplain.explain import contrast, explaining, recommending, split_mkr
from kgexplain.explain.counterfactual import counterfactual
from kgexplain.explain.intents import intents
from kgexplain.runs import store as run_store
from kgexplain.runs.bundle import export_run
from kgexplain.runs.record import TrainedRun
from kgexplain.training.checkpoint import Epoch
from kgexplain.training.trainer import fit


class Run(TrainedRun):
    """A trained recommender. Its methods take and return the user's own ids."""

    history = recommending.history
    recommend = recommending.recommend
    recommend_all = recommending.recommend_all
    explain = explaining.explain
    intents = intents
    beta = recommending.beta
    what_if = recommending.what_if
    counterfactual = counterfactual
    why_not = contrast.why_not
    predicted_tails = split_mkr.predicted_tails
    audit = auditing.audit
    last_audit = auditing.last_audit
    audience = audience
    influence = influence
    segments = segments
    entity_share = entity_share
    recommendations_with_reasons = recommendations_with_reasons
    export = export_run


def train(
    dataset: str | Dataset,
    model: str = "kgin-grounded",
    name: str | None = None,
    settings: dict[str, Any] | None = None,
    *,
    seed: int = 0,
    device: str = "cpu",
    replace: bool = False,
    on_epoch: Callable[[Epoch], None] | None = None,
    checkpoint: Path | None = None,
) -> Run:
    """Fit a model, measure it and run the audit's cheap checks. With a `name`, save it.

    An existing run of that name is kept unless `replace` is set.
    """
    if name is not None:
        run_store.check_free(name, replace)
    data = load_dataset(dataset) if isinstance(dataset, str) else dataset
    result = fit(data, model, settings, seed=seed, device=device, on_epoch=on_epoch, checkpoint=checkpoint)
    run = Run.of_fit(result, name or model, auditing.cheap_checks(result.model, result.judged))
    return run if name is None else run.save(replace)


def load_run(name: str) -> Run:
    """Open a saved run, against the exact data that it was trained on."""
    return Run.load(name)
