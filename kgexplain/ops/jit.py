"""How numba kernels are compiled and called."""

import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch  # loaded before any kernel, so that numba shares its OpenMP threads
from threadpoolctl import ThreadpoolController

# Work is cut into a fixed number of parts, so that sums do not depend on the number of threads.
PARTS = 16

# Numba's fallback thread pool aborts when two dashboard sessions enter it at once.
_ONE_AT_A_TIME = threading.Lock()
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}  # infinities and NaN keep their meaning
# Numba notices a change only in a kernel's own file. These are compiled into every kernel.
_SHARED = zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("jit.py", "simd.py")))


def kernel(signature: str, parallel: bool = True) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile at import, from the disk cache after the first time.

    In `signature`, `f1` and `f2` are contiguous float32 arrays of one and two axes, `n1` and `n2`
    int32 ones, and `i8`, `f4`, `b1` numba's scalars.
    """
    for short, full in {"f1": "f4[::1]", "f2": "f4[:,::1]", "n1": "i4[::1]", "n2": "i4[:,::1]"}.items():
        signature = signature.replace(short, full)

    def compile_(function: Callable[..., Any]) -> Callable[..., Any]:
        function.__qualname__ += f"_{_SHARED:08x}"  # which names its cache files
        compiled = numba.njit(  # type: ignore[call-overload]
            nogil=True,
            fastmath=_FAST_MATH,
            error_model="numpy",
            parallel={"prange": True, "numpy": False, "setitem": False, "reduction": False, "fusion": False}
            if parallel
            else False,
        )(function)
        with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
            compiled.enable_caching()
        compiled.compile(f"({signature},)")
        compiled.disable_compile()

        @wraps(function)
        def call(*arguments: Any) -> Any:
            with _ONE_AT_A_TIME:
                return compiled(*arguments)

        return call

    return compile_


@contextmanager
def one_thread() -> Iterator[None]:
    """PyTorch's sums depend on the number of threads in their last digits; within this they do not."""
    before = torch.get_num_threads(), numba.get_num_threads()
    torch.set_num_threads(1)
    numba.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before[0])
        numba.set_num_threads(before[1])


@contextmanager
def quiet_numpy() -> Iterator[None]:
    """NumPy's own BLAS threads spin after each small product, and take the cores from PyTorch and numba."""
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        yield


@numba.njit
def _first_row(starts: np.ndarray, rows: int, part: int) -> int:
    work, low, high = (starts[rows] + 2 * rows) * np.int64(part) // PARTS, 0, rows
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if starts[middle] + 2 * middle < work else (low, middle)
    return low


@numba.njit(inline="always")
def rows_of_part(starts: np.ndarray, rows: int, part: int) -> range:
    """One of PARTS stretches of a CSR matrix's first `rows` rows, each with about the same work."""
    return range(_first_row(starts, rows, part), _first_row(starts, rows, part + 1))


@numba.njit(inline="always")
def scramble(state: int | np.int64) -> np.uint64:
    """SplitMix64's output function: 64 well-mixed bits from a counter."""
    bits = np.uint64(state) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
