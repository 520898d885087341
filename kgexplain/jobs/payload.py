"""What the executor sends to a worker, local or remote, and the terms on which the worker runs."""

import pickle
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from kgexplain.errors import KgexplainError

Results = Generator[tuple[int, Any], None, None]

RETRIES = 3  # after a worker's death
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS", "NUMBA")} | {
    "VECLIB_MAXIMUM_THREADS": "1"
}


@dataclass(frozen=True)
class Parcel:
    """A function with its shared argument, pickled once and unpacked once a worker.

    Ray would hand over bare arrays read-only, and the compiled kernels refuse those.
    """

    content: bytes

    @classmethod
    def of(cls, function: Callable[[Any, Any], Any], shared: Any) -> "Parcel":
        from joblib.externals.loky.backend.reduction import dumps  # also pickles a notebook's functions

        return cls(bytes(dumps(partial(function, shared))))

    @cached_property
    def call(self) -> Callable[[Any], Any]:
        return pickle.loads(self.content)


def workers_died() -> KgexplainError:
    return KgexplainError(
        f"Workers died {1 + RETRIES} times, most likely for lack of memory. Run fewer at once, "
        "or lower dim or batch_size."
    )
