"""Drive a real dashboard server in Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
PATIENCE = int(os.environ.get("KGEXPLAIN_TEST_PATIENCE", 120))  # seconds; only a failing test waits this long

LATEST = "Math.max(0, ...[...document.querySelectorAll('[data-finished]')].map(e => +e.dataset.finished))"
# True once a page or fragment has finished after the mark `before`, and all that it holds is drawn.
FINISHED = f"""before => document.querySelector('[data-testid=stException]') || {LATEST} > before
    && document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'
    && ![...document.querySelectorAll('[data-stale=true], [data-testid=stSkeleton], [data-drawing]')]
        .some(element => element.checkVisibility())
    && [...document.querySelectorAll('[data-testid=stPlotlyChart]')]
        .every(chart => !chart.checkVisibility() || chart.querySelector('.main-svg'))"""

_KEEP_NEXT_MESSAGE = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    window.sendAgain = send.bind(this, message.slice());
    WebSocket.prototype.send = send;
    send.call(this, message);
  };
}"""

_running = []


@contextmanager
def chromium():
    """A headless browser. Without one the test is skipped, except in CI."""
    if _running:  # Playwright cannot be started twice in one thread
        yield _running[0]
        return
    missing = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    with sync_playwright() as playwright:
        names = "chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path
        if not (program := next(filter(None, map(shutil.which, names)), None)):
            missing("there is no Chromium: install it, or run `playwright install chromium`")
        _running.append(playwright.chromium.launch(executable_path=program))
        try:
            yield _running[0]
        finally:
            _running.pop().close()


class Server:
    """`streamlit run app.py` on a workspace, or `kgexplain app` when read-only or given a `command`."""

    def __init__(self, home, *, read_only=False, command=None, cwd=CHECKOUT, env=None):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.home, self.url = home, f"http://localhost:{self.port}"
        if read_only or command:
            command = [*(command or [sys.executable, "-m", "kgexplain"]), "app", "--port", str(self.port)]
            command += ["--read-only"] * read_only
        else:
            command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.port", str(self.port)]
        env = os.environ | {"KGEXPLAIN_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true"} | (env or {})
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (closed by `stop`)
        self.process = subprocess.Popen(command, cwd=cwd, env=env, stdout=self._log, stderr=subprocess.STDOUT)
        deadline = time.monotonic() + PATIENCE
        while not self._listening():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.process.kill()
                pytest.fail(f"The server did not start:\n{self.log}")
            time.sleep(0.02)

    @property
    def log(self):
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    @property
    def addresses(self):
        """Those on which it listens."""
        sockets = psutil.Process(self.process.pid).net_connections()
        return {one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN}

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._log.close()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Dashboard:
    """Opens views of one server, each a Streamlit session of its own."""

    def __init__(self, browser, server):
        self.server, self.views = server, []
        self._context = browser.new_context()
        self._context.set_default_timeout(PATIENCE * 1000)

    def open(self, path="", *, theme="light", width=1280, height=1600, wait=True, **query):
        page = self._context.new_page()
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=theme)
        self.views.append(view := View(page))
        page.goto(f"{self.server.url}/{path}{'?' * bool(query)}{urlencode(query, True)}")
        return view.wait() if wait else view

    def open_file(self, path):
        """An exported explanation, once its graph is drawn."""
        self.views.append(view := View(self._context.new_page()))
        view.page.goto(path.as_uri())
        view.page.wait_for_selector("[data-drawing]", state="detached")
        requested = [address for address in view.requested if not address.startswith("data:")]
        assert requested == [path.as_uri()], requested
        return view

    def close(self):
        self._context.close()
        problems = [problem for view in self.views for problem in view.problems]
        assert not problems, "\n".join(problems)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class View:
    """One browser tab. `page` is Playwright's; wrap its actions in `with view.rerun():`."""

    def __init__(self, page):
        self.page, self.problems, self.requested = page, [], []
        page.on("pageerror", lambda error: self.problems.append(f"JavaScript error: {error}"))
        page.on("request", self._check_request)

    @property
    def text(self):
        """What the page says. For Streamlit's own tables, which are drawn on a canvas, see `cells`."""
        return self.page.get_by_test_id("stMain").inner_text().replace("\u2060", "")

    @property
    def cells(self):
        """The text of the table cells that are in view."""
        cells = self.page.locator("[role=gridcell], .kg-whole td")
        cells.first.wait_for(state="attached")
        return cells.all_text_contents()

    def table(self, key):
        """A table of `components/tables.py`."""
        return self.page.locator(f".st-key-table-{key} .kg-whole")

    def column(self, key, heading):
        place = self.table(key).locator("th").all_inner_texts().index(heading)
        return self.table(key).locator(f"td:nth-child({place + 1})").all_inner_texts()

    def click_in_table(self, key, name):
        """A heading, a row by its first cell, or a button such as "Next page"."""
        with self.rerun():
            self.table(key).get_by_role("button", name=name).first.click()

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.address).query))

    @property
    def address(self):
        return self.page.evaluate("location.href")

    @property
    def open_tab(self):
        return self.page.get_by_role("tab", selected=True).first.inner_text()

    @property
    def chips(self):
        """What the search boxes for several choices hold."""
        return self.page.locator(".kg-chip bdi").all_inner_texts()

    @property
    def graph_names(self):
        """The full names of the nodes of the first path graph."""
        names = "root => root.network.body.data.nodes.map(node => node.title).filter(Boolean)"
        return self.page.locator(".kg-network").first.evaluate(names)

    def hover_user_node(self):
        """The tooltip that the first path graph then shows."""
        graph = self.page.locator(".kg-network").first
        place = graph.evaluate("root => root.network.canvasToDOM(root.network.getPosition('user'))")
        graph.locator("canvas").hover(position=place)
        graph.locator(".vis-tooltip").wait_for()
        return graph.locator(".vis-tooltip").inner_text()

    def wait(self, before=0):
        self.page.wait_for_function(FINISHED, arg=before)
        tracebacks = self.page.get_by_test_id("stException").all_inner_texts()
        assert not tracebacks, "\n".join(tracebacks)
        return self

    def until(self, *texts):
        """Wait for work in the background, until the finished page says one of these, which must be new."""
        said = self.page.get_by_text(re.compile("|".join(map(re.escape, texts))))
        said.or_(self.page.get_by_test_id("stException")).first.wait_for()
        return self.wait()

    @contextmanager
    def rerun(self):
        """Wait, after the block, for the rerun that it causes."""
        before = self.page.evaluate(LATEST)
        yield
        self.wait(before)

    @contextmanager
    def reported_twice(self):
        """As `rerun`, then report the earlier widgets again, as a click does in a browser that is behind."""
        self.page.evaluate(_KEEP_NEXT_MESSAGE)
        with self.rerun():
            yield
        with self.rerun():
            self.page.evaluate("sendAgain()")

    def click(self, name, role="button"):
        with self.rerun():
            self.page.get_by_role(role, name=name).first.click()

    def click_text(self, text):
        """For an option of a radio group or segmented control, or a toggle."""
        with self.rerun():
            self.page.locator("label, button").filter(has_text=text, visible=True).first.click()

    def download(self, name, folder):
        with self.page.expect_download() as started:
            self.page.get_by_role("button", name=name).first.click()
        started.value.save_as(target := folder / started.value.suggested_filename)
        return target

    def tab(self, name):
        self.click(name, "tab")

    def go(self, title):
        """Open a page from the navigation."""
        with self.rerun():
            self.page.get_by_test_id("stTopNavLink").filter(has_text=title, visible=True).last.click()

    def picker(self, label):
        """The text field of a select box, a multiselect or a search box."""
        box = self.page.locator("[data-testid=stSelectbox], [data-testid=stMultiSelect], .kg-search")
        return (
            box.filter(has=self.page.locator("label").get_by_text(label, exact=True)).locator("input").first
        )

    def choose(self, label, option):
        field = self.picker(label)
        field.click()
        field.fill(option)
        match = self.page.get_by_role("option", name=option, exact=True).first
        match.wait_for()
        with self.wait().rerun():
            match.click()
        self.close_options()

    def back(self):
        with self.rerun():
            self.page.go_back()

    def reload(self):
        self.page.reload()
        return self.wait()

    def close_options(self):
        """A multiselect's list stays open. In a closed select box, Escape would clear the choice."""
        if self.page.get_by_role("listbox").count():
            self.page.keyboard.press("Escape")

    def fill(self, label, text):
        with self.rerun():
            field = self.page.get_by_label(label, exact=True)
            field.fill(text)
            field.press("Enter")

    def _check_request(self, request):
        self.requested.append(request.url)
        address = urlsplit(request.url)
        if address.scheme not in ("data", "blob", "about", "file") and address.hostname != "localhost":
            self.problems.append(f"Request to another host: {request.url}")
