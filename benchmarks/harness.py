"""A row of the results table, and measurements in a fresh process."""

import multiprocessing
import resource
import subprocess
import sys
import time
import venv
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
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


def peer_python(name: str, *installs: str) -> Path:
    """The interpreter of a peer's own environment, made once by a `pip install` with each of `installs`."""
    folder = Path(__file__).with_name(".peer") / name
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        venv.create(folder, with_pip=True)
        for words in installs:
            subprocess.run(
                [python, "-m", "pip", "install", "-q", *words.split()], stdout=sys.stderr, check=True
            )
        ready.touch()
    return python


def timed(function: Callable[..., Any], *arguments: Any) -> float:
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def _with_peak(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return function(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
