"""Another system's lists or vectors, as a run."""

import time
from dataclasses import replace as changed
from typing import Any

from kgexplain.api.checking import checked
from kgexplain.api.run import Progress, Run
from kgexplain.audit.stand_in import imported_checks
from kgexplain.data.dataset import Dataset
from kgexplain.data.store import load_dataset
from kgexplain.errors import KgexplainError
from kgexplain.evaluation.protocols import RankingProtocol
from kgexplain.models import stored_type
from kgexplain.models.base import Model
from kgexplain.runs import store as run_store
from kgexplain.runs.outside import read_lists, read_vectors
from kgexplain.training.trainer import Fit


@checked
def import_model(
    dataset: str | Dataset,
    name: str | None = None,
    *,
    lists: Any = None,
    user_vectors: Any = None,
    item_vectors: Any = None,
    replace: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Make a run of another system's output, and fit the stand-in that explains it. With a `name`, save it.

    Give `lists` (user, item, and rank or score), or both tables of vectors (an id, then numbers), as files
    or DataFrames. What was passed over, such as unknown ids, is in `run.info.checks["import"]`.
    """
    if (user_vectors is None) != (item_vectors is None) or (lists is None) == (user_vectors is None):
        raise KgexplainError("Give either lists, or both user vectors and item vectors.")
    if name is not None:
        run_store.check_free(name, replace)
    started, report = time.perf_counter(), progress or (lambda fraction, message: None)
    data = load_dataset(dataset) if isinstance(dataset, str) else dataset
    report(0.0, "Reading the files")
    read = read_vectors(data, user_vectors, item_vectors) if lists is None else read_lists(data, lists)
    kind, state = stored_type(read.model), read.state

    def model_on(view: Dataset) -> Model:
        model = kind(view, kind.config_type.model_validate(read.settings), None)
        model.restore(state)
        return model

    measured = model_on(data)
    today = measured if data.today() is data else model_on(data.today())
    fit = Fit(data, measured, measured, RankingProtocol(data, 0), 0, [], 0.0, today)
    run = Run.of_fit(fit, name or kind.name, {})
    run.fit_stand_in(lambda done, step: report(0.1 + 0.45 * done, step))
    run.backtest.fit_stand_in(lambda done, step: report(0.55 + 0.45 * done, f"{step}, for the backtest"))
    checks, seconds = imported_checks(run, read), time.perf_counter() - started
    run = changed(run, info=changed(run.info, checks=checks, seconds=seconds))
    return run if name is None else run.save(replace)
