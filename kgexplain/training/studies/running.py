"""Runs a study's missing trials, and stores each as it finishes."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from kgexplain.data.store import load_dataset
from kgexplain.errors import KgexplainError
from kgexplain.jobs.executor import Executor
from kgexplain.training.studies import store
from kgexplain.training.studies.results import StudyResult
from kgexplain.training.studies.study import Study


def run_study(
    study: Study | str, executor: Executor | None = None, progress: Callable[[float, str], None] | None = None
) -> StudyResult:
    """Run a planned study, or carry on with a stored one by name. No finished trial is repeated."""
    from kgexplain.training.studies.trial import run_trial

    name = study if isinstance(study, str) else study.name
    report = progress or (lambda fraction, message: None)
    if isinstance(study, str):
        store.load_study(name)  # an unknown name is refused before anything is written
    with store.only_writer(name):
        result = _with_others_trials(store.load_study(name) if isinstance(study, str) else _so_far(study))
        study = result.study
        store.save_study(result)
        report(result.fraction, result.status)
        if result.complete:
            return result
        data, started = load_dataset(study.dataset, study.fingerprint), time.time() - result.seconds
        deadline = started + (study.budget or math.inf)
        missing = list(
            {trial.key: trial for trial in study.trials if trial.key not in result.outcomes}.values()
        )
        # The first trial always finishes, so that even a short budget gives a result.
        tasks = [(trial, math.inf if trial == study.trials[0] else deadline) for trial in missing]
        with closing((executor or Executor()).map(run_trial, data, tasks)) as finishing:
            for position, outcome in finishing:
                new = {missing[position].key: outcome} if outcome else {}
                result = StudyResult(study, result.outcomes | new, time.time() - started)
                if new or result.complete:
                    store.save_study(result)
                    report(result.fraction, result.status)
                if result.complete and study.trials[0].key in result.outcomes:
                    break
        return result


def register_study(study: Study) -> None:
    """Store the plan without running it, so that a job can run it by name."""
    with store.only_writer(study.name):
        store.save_study(_so_far(study))


def _so_far(study: Study) -> StudyResult:
    """What is stored under the study's name. A study may grow, but never loses a finished trial."""
    if not store.study_path(study.name).exists():
        return StudyResult(study, {})
    stored = store.load_study(study.name)
    result, other_kind = replace(stored, study=study), bool(stored.study.budget) != bool(study.budget)
    if other_kind or result.outcomes.keys() - {trial.key for trial in study.trials}:
        raise KgexplainError(
            f"There is a study {study.name!r} already, with other settings or data. "
            "Choose another name, or delete it."
        )
    if study.budget and result.complete:
        more = (
            "It has no setting left to try"
            if len(result.finished) == len(study.trials)
            else "A longer budget would carry it on"
        )
        raise KgexplainError(
            f"The tuning {study.name!r} has run already: {stored.status}. {more}. "
            "To start afresh, choose another name, or delete it."
        )
    return result


def _with_others_trials(result: StudyResult) -> StudyResult:
    """Studies overlap, at least in the default settings."""
    missing = {trial.key for trial in result.study.trials} - result.outcomes.keys()
    others = (pair for other in store.list_studies() for pair in other.outcomes.items())
    taken = {key: outcome for key, outcome in others if key in missing and not outcome.error}
    return replace(result, outcomes=result.outcomes | taken)
