"""Runs independent tasks: in this process, in local processes, or on a Ray cluster.

Nothing heavy is imported here, so that a worker starts quickly.
"""

import os
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import psutil

from kgexplain.errors import KgexplainError
from kgexplain.jobs import ray_cluster
from kgexplain.jobs.payload import ONE_THREAD, RETRIES, Parcel, Results, workers_died
from kgexplain.jobs.queue import is_alive


@dataclass(frozen=True)
class Executor:
    """Where tasks run. By default, in a local process per core, with one thread each.

    `workers=1` runs them in this process. `ray` is the address of a Ray cluster, whose CPUs then
    decide how many run at once.
    """

    workers: int | None = None
    ray: str | None = None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise KgexplainError(f"The number of workers must be 1 or more, not {self.workers}.")
        if self.workers is not None and self.ray is not None:
            raise KgexplainError("Give a number of workers or a Ray address, not both.")

    def map(self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]) -> Results:
        """Yield (position, function(shared, task)) as the tasks finish.

        A worker receives `shared` once. A task's error is raised as itself. A task whose worker dies
        is run again, and closing the generator drops the unfinished ones.
        """
        if not len(tasks):
            return
        if self.ray is not None:
            yield from ray_cluster.run(self.ray, Parcel.of(function, shared), tasks)
            return
        from joblib import cpu_count

        workers = min(self.workers or cpu_count(), len(tasks))
        if workers == 1:
            yield from ((position, function(shared, task)) for position, task in enumerate(tasks))
        else:
            yield from _in_processes(workers, Parcel.of(function, shared), tasks)


def _in_processes(workers: int, parcel: Parcel, tasks: Sequence[Any]) -> Results:
    from joblib.externals.loky import ProcessPoolExecutor

    # loky renews a worker whose memory has grown, as importing PyTorch makes it, and no task is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)
    waiting = dict(enumerate(tasks))
    for _ in range(1 + RETRIES):  # one dead worker breaks a whole pool, so each attempt gets a new one
        pool = ProcessPoolExecutor(
            workers, initializer=_start, initargs=(parcel, os.getpid()), env=ONE_THREAD
        )
        try:
            futures = {pool.submit(_call, task): position for position, task in waiting.items()}
            for future in as_completed(futures):
                position, result = futures.pop(future), future.result()
                del waiting[position]
                yield position, result
            return
        except BrokenExecutor as error:
            cause = error
        finally:
            pool.shutdown(kill_workers=True)
    raise workers_died() from cause


_parcel: Parcel  # in a local worker


def _start(parcel: Parcel, driver: int) -> None:
    global _parcel
    _parcel = parcel
    threading.Thread(target=_end_with, args=(driver,), daemon=True).start()


def _end_with(driver: int) -> None:
    """A worker whose driver was killed would otherwise wait for tasks for ever."""
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(driver)
        while is_alive(process):
            time.sleep(0.5)
    os._exit(1)


def _call(task: Any) -> Any:
    return _parcel.call(task)
