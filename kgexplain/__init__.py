"""Exact explanations of knowledge-graph recommenders.

Names are imported on first use, so that the command line starts without PyTorch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kgexplain.api import Run as Run
    from kgexplain.api import load_run as load_run
    from kgexplain.api import train as train
    from kgexplain.best_trial import keep_best as keep_best
    from kgexplain.data.demo import build_demo as build_demo
    from kgexplain.data.fetch import fetch as fetch
    from kgexplain.data.importing import import_dataset as import_dataset
    from kgexplain.data.store import dataset_info as dataset_info
    from kgexplain.data.store import list_datasets as list_datasets
    from kgexplain.data.store import load_dataset as load_dataset
    from kgexplain.errors import KgexplainError as KgexplainError
    from kgexplain.explain.comparison import compare as compare
    from kgexplain.training.bundle import import_run as import_run
    from kgexplain.training.executor import Executor as Executor
    from kgexplain.training.run_store import list_runs as list_runs
    from kgexplain.training.studies.planning import plan_study as plan_study
    from kgexplain.training.studies.planning import plan_tuning as plan_tuning
    from kgexplain.training.studies.running import run_study as run_study
    from kgexplain.training.studies.store import load_study as load_study

_MODULE_OF = {
    "Executor": "training.executor",
    "KgexplainError": "errors",
    "Run": "api",
    "build_demo": "data.demo",
    "compare": "explain.comparison",
    "dataset_info": "data.store",
    "fetch": "data.fetch",
    "import_dataset": "data.importing",
    "import_run": "training.bundle",
    "keep_best": "best_trial",
    "list_datasets": "data.store",
    "list_runs": "training.run_store",
    "load_dataset": "data.store",
    "load_run": "api",
    "load_study": "training.studies.store",
    "plan_study": "training.studies.planning",
    "plan_tuning": "training.studies.planning",
    "run_study": "training.studies.running",
    "train": "api",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'kgexplain' has no attribute {name!r}")
    return getattr(import_module(f"kgexplain.{_MODULE_OF[name]}"), name)
