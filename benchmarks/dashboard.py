"""The dashboard in Chromium: clicks, starts and simultaneous sessions."""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil

from benchmarks import inputs
from benchmarks.harness import Row
from benchmarks.scale import MODELS
from tests.driving import FINISHED, LATEST, Dashboard, Server, chromium

_TOURS = 4
_READING = 3  # seconds on the first page, before the first click
_MARK_INPUT = """for (const type of ['pointerdown', 'input'])
    addEventListener(type, event => { window.lastInput = event.timeStamp }, true)"""
_ELAPSED = f"before => ({FINISHED})(before) && performance.now() - window.lastInput"


class Visitor:
    """Times each action in the browser, from the input event until the page is drawn."""

    def __init__(self, view: Any, rng: np.random.Generator) -> None:
        self.view, self.page, self.rng = view, view.page, rng
        self.times: list[tuple[str, str, float]] = []  # page, action, milliseconds
        self.where = "Explain"
        self.page.evaluate(_MARK_INPUT)
        time.sleep(_READING)

    def act(self, name: str, action: Callable[[], None]) -> None:
        before = self.page.evaluate(LATEST)
        action()
        self.times.append((self.where, name, self.page.wait_for_function(_ELAPSED, arg=before).json_value()))
        self.view.wait(before)

    def go(self, title: str) -> None:
        self.where = title
        link = self.page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).last
        self.act("open", link.click)

    def press(self, text: str, role: str = "tab") -> None:
        self.act(text, self.page.get_by_role(role, name=text, exact=True).first.click)

    def other_tabs(self) -> None:
        """Last first, so that tabs within the open tab come before those that would hide them."""
        for name in self.page.locator("[role=tab][aria-selected=false]").all_inner_texts()[::-1]:
            self.press(name)

    def pick(self, label: str) -> None:
        """Any option but the first, which may be the current one."""
        self.view.picker(label).click()
        options = self.page.get_by_role("option")
        options.first.wait_for()
        self.view.wait()
        self.act(label, options.nth(int(self.rng.integers(1, min(options.count(), 8)))).click)
        self.view.close_options()

    def search(self, text: str) -> None:
        box = self.view.picker("User")
        self.act("search", lambda: box.fill(text))


def clicks() -> Iterator[Row]:
    for name in "movielens-100k", "grocery", "amazon-size":
        if name == "grocery" and name not in inputs.folders:
            yield Row("grocery: click to finished page", "not run: it needs `--grocery FOLDER`")
            continue
        times = tour_times(name)
        by_page = defaultdict(list)
        for page, _, taken in times:
            by_page[page].append(taken)
        every = [taken for _, _, taken in times]
        result = f"{np.quantile(every, 0.95):.0f} ms (median {median(every):.0f}, slowest {max(every):.0f})"
        yield Row(f"{name}: click to finished page, p95 of {len(every)}", result, "500 ms", "200 ms")
        pages = ", ".join(f"{page} {np.quantile(taken, 0.95):.0f}" for page, taken in by_page.items())
        yield Row(f"{name}: the same by page, ms", pages, "500", "200")

    run = inputs.run("million-users", "kgin-grounded")
    with _dashboard() as dashboard:
        visitor = Visitor(dashboard.open("explain", run=run), np.random.default_rng(0))
        for number in range(101, 111):
            visitor.search(f"u{number}")
            visitor.pick("User")
    result = ", ".join(
        f"{what} {np.quantile([taken for _, action, taken in visitor.times if action == key], 0.95):.0f} ms"
        for what, key in {"search": "search", "choose": "User"}.items()
    )
    yield Row("A million users: the user picker, p95", result, "500 ms", "200 ms")


def tour_times(dataset: str) -> list[tuple[str, str, float]]:
    """Tours of every page and tab on a new server, each in a new session with another user."""
    runs = {model: _run(dataset, model) for model in MODELS}
    times = []
    with _dashboard() as dashboard:
        for tour in range(_TOURS):
            view = dashboard.open("explain", run=runs["kgin-grounded"], width=1920, height=1080)
            _tour(visitor := Visitor(view, np.random.default_rng(tour)), runs["kgin"])
            times += visitor.times
            view.page.close()
    return times


def _run(dataset: str, model: str) -> str:
    """Pages take as long with any weights, so on larger data the models with epochs get two."""
    is_brief = dataset != "movielens-100k" and model != "kgin-grounded"
    return inputs.run(dataset, model, **({"epochs": 2} if is_brief else {}))


def _tour(visitor: Visitor, kgin: str) -> None:
    visitor.pick("User")
    for place in range(1, 4):
        visitor.act("item", visitor.page.locator(".st-key-ranking [role=radiogroup] label").nth(place).click)
    visitor.press("By history item", "radio")
    visitor.press("Whole list")
    visitor.press("What if")
    visitor.press("Find a counterfactual", "button")
    visitor.pick("Remove from the history")
    visitor.press("Why not")
    visitor.pick("Why, or why not")
    visitor.press("Why this item")
    visitor.press("Backtest", "radio")
    visitor.press("Today", "radio")
    visitor.act("Rules", visitor.page.get_by_role("button", name="Rules").first.click)
    visitor.pick("Only items with a fact")
    visitor.press("Clear the rules", "button")
    for title in "Audiences", "Intents", "Trust", "Compare", "Train", "Studies", "Data", "Home", "Explain":
        visitor.go(title)
        if title == "Audiences":
            visitor.press("History", "button")  # sorts the audience
            visitor.pick("Item")
        if title != "Explain":
            visitor.other_tabs()
    visitor.view.choose("Run", kgin)
    visitor.press("A stand-in's reasons", "radio")


def starts() -> Iterator[Row]:
    with chromium() as browser:
        for name in "movielens-100k", "amazon-size":
            run = _run(name, "kgin-grounded")
            seconds = median(_start(browser, os.environ["KGEXPLAIN_HOME"], run=run) for _ in range(3))
            yield Row(f"{name}: server start to first explanation", f"{seconds:.1f} s", "5 s", "3 s")
        with tempfile.TemporaryDirectory() as home:
            seconds = _start(browser, Path(home, "workspace"), {"NUMBA_CACHE_DIR": str(Path(home, "numba"))})
    yield Row("First start: compile, build the demo, train three models", f"{seconds:.0f} s", "30 s")


def _start(browser: Any, home: str | Path, env: dict[str, str] | None = None, **query: str) -> float:
    started = time.perf_counter()
    with Server(home, env=env) as server, Dashboard(browser, server) as dashboard:
        dashboard.open("explain", **query)
        return time.perf_counter() - started


def sessions() -> Iterator[Row]:
    from kgexplain import load_run

    run = load_run(inputs.run("movielens-100k", "kgin-grounded"))
    users = run.data.users.ids[:11]
    with _dashboard() as dashboard:
        server = psutil.Process(dashboard.server.process.pid)
        dashboard.open("explain", run=run.name, user=users[0])
        one = server.memory_info().rss
        views = [dashboard.open("explain", run=run.name, user=user, wait=False) for user in users[1:]]
        right = sum(
            run.explain(user, run.recommend(user)["item"][0]).sentence in view.wait().text
            for user, view in zip(users[1:], views, strict=True)
        )
        added = (server.memory_info().rss - one) / 1e6
    result = f"{right} of 10 right, no error; {added:.0f} MB more than one session"
    yield Row("Ten sessions opened at once, each on its own user", result, "no error, no mix-up")


@contextmanager
def _dashboard() -> Iterator[Any]:
    with (
        chromium() as browser,
        Server(os.environ["KGEXPLAIN_HOME"]) as server,
        Dashboard(browser, server) as dashboard,
    ):
        yield dashboard
        # A baseline's fit would slow what follows.
        for child in psutil.Process(server.process.pid).children():
            child.kill()
