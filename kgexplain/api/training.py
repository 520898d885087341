"""Training a run."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgexplain import audit as auditing
from kgexplain.api.checking import checked
from kgexplain.api.run import Run
from kgexplain.data.dataset import Dataset
from kgexplain.data.store import load_dataset
from kgexplain.ops.jit import one_thread
from kgexplain.runs import store as run_store
from kgexplain.training.checkpoint import Epoch
from kgexplain.training.studies.store import load_study
from kgexplain.training.trainer import fit, refitted


@checked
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
    on_step: Callable[[str], Any] | None = None,
    checkpoint: Path | None = None,
) -> Run:
    """Fit a model, measure it on held-out rows, and fit it again on every row. With a `name`, save it.

    A saved `mkr` or `kgin` run gets its stand-in at once.
    An existing run of that name is kept unless `replace` is set.
    """
    if name is not None:
        run_store.check_free(name, replace)
    data = load_dataset(dataset) if isinstance(dataset, str) else dataset
    result = fit(
        data,
        model,
        settings,
        seed=seed,
        device=device,
        on_epoch=on_epoch,
        on_step=on_step,
        checkpoint=checkpoint,
    )
    run = Run.of_fit(
        refitted(result, device), name or model, auditing.cheap_checks(result.model, result.judged)
    )
    if name is None:
        return run
    saved = run.save(replace)
    if saved.can("stand_in"):
        saved.fit_stand_in(lambda fraction, step: on_step and on_step(step))
    return saved


@checked
def keep_best(study: str, name: str, replace: bool = False) -> Run:
    """Train a study's best trial again, to the same result, and save it. Studies store no weights."""
    result = load_study(study)
    best, data = result.best_to_keep(), load_dataset(result.study.dataset, result.study.fingerprint)
    with one_thread():
        return train(data, best.point.model, name, best.point.settings, seed=best.seed, replace=replace)
