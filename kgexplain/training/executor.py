"""Runs independent tasks in local processes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Executor:
    workers: int | None = None
    ray: str | None = None

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        """Yield (position, function(shared, task)) as the tasks finish."""
        for position, task in enumerate(tasks):
            yield position, function(shared, task)
