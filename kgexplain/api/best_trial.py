"""Keeps a study's best trial as a run."""

from kgexplain.api.run import Run, train
from kgexplain.data.store import load_dataset
from kgexplain.ops.jit import one_thread
from kgexplain.training.studies.store import load_study


def keep_best(study: str, name: str, replace: bool = False) -> Run:
    """Train the best trial by validation again, to the same result, and save it. Studies store no weights."""
    result = load_study(study)
    best = result.best_to_keep()
    data = load_dataset(result.study.dataset, result.study.fingerprint)
    with one_thread():
        return train(data, best.point.model, name, best.point.settings, seed=best.seed, replace=replace)
