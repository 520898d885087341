"""The executor's tasks as Ray tasks. Ray schedules them, and runs one again if its worker dies."""

import logging
import os
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from kgexplain.errors import KgexplainError
from kgexplain.jobs.payload import ONE_THREAD, RETRIES, Parcel, Results, workers_died

_CONNECT_SECONDS = 5
_received: dict[Any, Parcel] = {}  # in a worker: the latest parcel, by its reference


def run(address: str, parcel: Parcel, tasks: Sequence[Any]) -> Results:
    with _connection(address) as ray:
        remote = ray.remote(num_cpus=1, max_retries=RETRIES, runtime_env={"env_vars": ONE_THREAD})(_call)
        # Inside a list, a reference is not fetched until the worker asks for it.
        reference = [ray.put(parcel)]
        waiting = {remote.remote(reference, task): position for position, task in enumerate(tasks)}
        try:
            while waiting:
                (finished,), _ = ray.wait(list(waiting))
                yield waiting.pop(finished), ray.get(finished)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        except (ray.exceptions.WorkerCrashedError, ray.exceptions.OutOfMemoryError) as error:
            raise workers_died() from error
        except ray.exceptions.RayError as error:
            raise KgexplainError(
                f"The Ray cluster at {address} could not run a task. Every node needs the same Python, "
                f"Ray and kgexplain as this one. Ray says: {str(error).strip().splitlines()[-1]}"
            ) from error
        finally:
            for unfinished in waiting:
                ray.cancel(unfinished, force=True)


def _call(reference: list[Any], task: Any) -> Any:
    import ray

    if (key := reference[0].hex()) not in _received:
        _received.clear()
        _received[key] = ray.get(reference[0])
    return _received[key].call(task)


@contextmanager
def _connection(address: str) -> Iterator[Any]:
    """The `ray` module, connected. A connection that the caller made earlier is used and left open."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise KgexplainError("Ray is not installed. Install it with: pip install 'kgexplain[ray]'") from None
    if ray.is_initialized():
        yield ray
        return
    if address != "auto":
        _check_answers(address)
    try:
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            why = str(error).strip().partition("\n")[0]
            raise KgexplainError(f"Could not join the Ray cluster at {address}. Ray says: {why}") from error
        yield ray
    finally:
        ray.shutdown()


def _check_answers(address: str) -> None:
    """Ray itself keeps trying a dead address for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()
    except ValueError:
        raise KgexplainError(f"{address!r} is no Ray address. Give HOST:PORT, or auto.") from None
    except OSError as error:
        raise KgexplainError(
            f"No Ray cluster answers at {address} ({error.strerror or 'no answer'}). Start one with "
            "`ray get-auth-token --generate` and `ray start --head`, and run this on one of its nodes."
        ) from error
