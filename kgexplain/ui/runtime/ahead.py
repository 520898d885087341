"""Work that a visitor would soon wait for, done while they wait for something else or read.

A page module may have `ahead(run)`, which yields the cached calls that its first view makes.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from kgexplain.errors import KgexplainError
from kgexplain.ui.runtime import frame, navigation, url, warm_up

Step = Callable[[], object]

_PAUSE = 0.6  # seconds without a click before each step
_FIRST = "explain", "compare"  # the next click, and the longest wait
_one_at_a_time = threading.Lock()
_latest: list[str] = []  # the digest of the run that is being prepared for, or was last


@contextmanager
def library() -> Iterator[None]:
    """Wait for the library. Meanwhile, load the data and graph that the page is likely to need."""
    graph = None
    if not warm_up.has_reached(warm_up.MODELS):
        warm_up.wait(warm_up.DATA)
        from kgexplain.ui.runtime import cache

        with suppress(KgexplainError):
            graph = cache.likely_graph(url.get("run"), url.get("dataset"))
        warm_up.wait()
    yield
    del graph  # held until now, so that the run's model shares it


def other_pages() -> None:
    """Prepare the first views of the chosen run's other pages, in the pauses between clicks."""
    from kgexplain.ui.components import selection

    if (info := selection.likely_run()) and _latest != [info.digest]:
        _latest[:] = [info.digest]
        threading.Thread(target=_prepare, args=(info.name, info.digest), daemon=True).start()


def _prepare(name: str, digest: str) -> None:
    from kgexplain.ui.runtime import cache

    with _one_at_a_time:
        for step in _steps(name):
            while _latest == [digest] and (left := _PAUSE - frame.seconds_idle()) > 0:
                time.sleep(left)
            if _latest != [digest]:
                return
            with suppress(KgexplainError):  # its page will say so
                cache.quietly(step)


def _steps(name: str) -> Iterator[Step]:
    from kgexplain.ui.runtime import cache

    yield cache.datasets
    for path in dict.fromkeys([*_FIRST, *navigation.PAGES]):
        if steps := getattr(warm_up.page_module(path), "ahead", None):
            with suppress(KgexplainError):
                yield from steps(cache.run(name))
