"""Exact explanations of knowledge-graph recommenders.

Names are imported on first use, so that the command line starts without PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgexplain.analysis.comparison import compare as compare
    from kgexplain.api.deleting import delete_dataset as delete_dataset
    from kgexplain.api.deleting import delete_run as delete_run
    from kgexplain.api.deleting import delete_study as delete_study
    from kgexplain.api.importing import import_model as import_model
    from kgexplain.api.run import Run as Run
    from kgexplain.api.run import changes as changes
    from kgexplain.api.run import load_run as load_run
    from kgexplain.api.training import keep_best as keep_best
    from kgexplain.api.training import train as train
    from kgexplain.data.importing.pipeline import import_dataset as import_dataset
    from kgexplain.data.sources.demo import build_demo as build_demo
    from kgexplain.data.sources.fetch import fetch as fetch
    from kgexplain.data.store import dataset_info as dataset_info
    from kgexplain.data.store import list_datasets as list_datasets
    from kgexplain.data.store import load_dataset as load_dataset
    from kgexplain.errors import KgexplainError as KgexplainError
    from kgexplain.jobs.executor import Executor as Executor
    from kgexplain.runs.bundle import import_run as import_run
    from kgexplain.runs.rules import Rules as Rules
    from kgexplain.runs.store import list_runs as list_runs
    from kgexplain.training.studies.planning import plan_study as plan_study
    from kgexplain.training.studies.planning import plan_tuning as plan_tuning
    from kgexplain.training.studies.running import run_study as run_study
    from kgexplain.training.studies.store import load_study as load_study

_MODULE_OF = {
    "Executor": "jobs.executor",
    "KgexplainError": "errors",
    "Run": "api.run",
    "Rules": "runs.rules",
    "build_demo": "data.sources.demo",
    "changes": "api.run",
    "compare": "analysis.comparison",
    "dataset_info": "data.store",
    "delete_dataset": "api.deleting",
    "delete_run": "api.deleting",
    "delete_study": "api.deleting",
    "fetch": "data.sources.fetch",
    "import_dataset": "data.importing.pipeline",
    "import_model": "api.importing",
    "import_run": "runs.bundle",
    "keep_best": "api.training",
    "list_datasets": "data.store",
    "list_runs": "runs.store",
    "load_dataset": "data.store",
    "load_run": "api.run",
    "load_study": "training.studies.store",
    "plan_study": "training.studies.planning",
    "plan_tuning": "training.studies.planning",
    "run_study": "training.studies.running",
    "train": "api.training",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'kgexplain' has no attribute {name!r}")
    return getattr(import_module(f"kgexplain.{_MODULE_OF[name]}"), name)
