"""A row of the results table, and measurements in a fresh process."""

import multiprocessing
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Row(NamedTuple):
    work: str
    result: str
    floor: str = ""
    aim: str = ""

    def __str__(self) -> str:
        return f"| {' | '.join(self)} |"


def isolated(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The function's result, and the peak memory in GB of the new process that ran it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, function, *arguments).result()


def timed(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
