"""The address holds all that is on screen. Pages read it with `get`, and every change goes through `put`.

The keys in `KEYS` follow the visitor from page to page. Any other key belongs to the page that set it, and
is there again when the menu leads back to that page.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlencode

import streamlit as st

from kgexplain.ui.runtime import internals

Value = str | Sequence[str] | None  # None removes a key; an empty list keeps it, with nothing chosen
State = dict[str, list[str]]

RULES = ("rules", "only", "exclude", "where", "new", "mute")
KEYS = ("dataset", "run", "view", "reasons", "user", "likes", "item", *RULES)
PAGE = ".page"  # ends the key of a table's page, which only a change of tab, or of a table, keeps
_EDITS = ("without", "adding", "beta")
# A change to one of these keys removes those that only had a meaning under its old value.
_DEPENDENTS = (
    {
        "dataset": (
            "run",
            "user",
            "likes",
            "item",
            "rival",
            *_EDITS,
            "entity",
            "compare",
            "group",
            "among",
            "search",
            "match",
            *RULES,
        ),
        "run": ("beta", "cause", "segment", "intent", "rules"),
        "user": ("likes", "item", "rival", "cause", *_EDITS),
        "likes": ("item", "rival", "cause", *_EDITS),
        "compare": ("first", "second", "old", "new_run"),
        "view": (
            "without",
            "cause",
            "segment",
            "intent",
        ),  # today's history and groups are not the backtest's
        "reasons": ("beta", "segment", "intent"),
        "rules": ("cause", *RULES[1:]),
        "group": ("segment",),
        "search": ("match",),
    }
    | dict.fromkeys(("item", "k", *_EDITS, *RULES[1:]), ("cause",))
)

# Streamlit adds an entry to the browser's history for every change to the address, and a step can make
# several. Here only the first after a click or a key adds one, so that one press of Back undoes one step.
# A tab's first page, which brings this script, completes its address in place.
_ONE_ENTRY_A_STEP = """
if (!window.kgSteps) {
  const push = history.pushState.bind(history), steps = (window.kgSteps = { begun: false });
  for (const event of ["pointerdown", "keydown", "input", "click", "popstate"])
    addEventListener(event, ({ target }) => {
      const isSearching = target.type === "search" && ["keydown", "input"].includes(event);
      if (!isSearching) steps.begun = event !== "popstate";
    }, true);
  history.pushState = (...entry) => {
    steps.begun ? push(...entry) : history.replaceState(...entry);
    steps.begun = false;
  };
  history.replaceState({}, "", %s);
}"""


@dataclass
class _Address:
    """The session's copy. The browser's lags when a second click comes before the first is drawn."""

    page: str | None = None
    by_page: dict[str | None, State] = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)
    arrivals: int = 0
    has_been_drawn: bool = False

    @property
    def state(self) -> State:
        return self.by_page.setdefault(self.page, {})

    def following(self) -> dict[str, Value]:
        return {key: None if key in self.refused else self.state.get(key) for key in KEYS}


def get(key: str) -> str | None:
    return next(iter(get_all(key) or ()), None)


def get_all(key: str) -> list[str] | None:
    """The values of a key that holds a list; None if the address lacks the key."""
    values = _address().state.get(key)
    return None if values is None else [value for value in values if value]


@internals.uninterrupted()
def put(**values: Value) -> None:
    """Take a step: change these keys, and remove those that depended on them. Safe in widget callbacks."""
    address = _address()
    address.by_page[address.page] = _changed(address.state, values)
    address.refused -= set(values)
    write()


def pin(**values: str) -> None:
    """Name a default that the page chose, so that a copied link shows the same."""
    _address().state.update({key: [value] for key, value in values.items()})


def forget(key: str) -> None:
    """Leave the address as it is, but do not carry this key, whose value is unknown, to the next page."""
    _address().refused.add(key)


def query_for(**values: Value) -> State:
    """The query of a link that changes these keys, and keeps what follows the visitor and still applies."""
    following = _changed({}, _address().following())
    if "run" in values and [values["run"]] != following.get("run"):  # it may be of another dataset
        values = {"dataset": None} | values
    return _changed(following, values)


def arrivals() -> int:
    """How often the session has come to a page: by a link, the menu, Back or Forward."""
    return _address().arrivals


def read(page: str) -> None:
    """On arrival, adopt the browser's address. The menu leaves it empty, and then the last choices stand."""
    address, state = _address(), {key: st.query_params.get_all(key) for key in st.query_params}
    went_back = internals.went_back(otherwise=page == address.page and bool(state) and state != address.state)
    if page == address.page and not went_back:
        return
    if not (state or went_back):
        state = _changed(address.by_page.get(page, {}), address.following())
    address.page, address.by_page[page], address.refused = page, state, set()
    address.arrivals += 1


def write() -> None:
    """Bring the browser's address up to date."""
    address = _address()
    if address.has_been_drawn and address.state != {k: st.query_params.get_all(k) for k in st.query_params}:
        st.query_params.from_dict(address.state)


def finish_page() -> None:
    """Send the address even if it seems up to date: a change of page can leave an old one behind."""
    address = _address()
    if address.has_been_drawn:
        st.query_params.from_dict(address.state)
    script = _ONE_ENTRY_A_STEP % json.dumps("?" + urlencode(address.state, True) if address.state else None)
    st.html(f"<span data-unseen></span><script>{script}</script>", unsafe_allow_javascript=True)
    address.has_been_drawn = True


def _address() -> _Address:
    return st.session_state.setdefault("url.address", _Address())


def _changed(state: State, values: Mapping[str, Value]) -> State:
    given = {key: _as_list(value) for key, value in values.items()}
    changed = [key for key in given if given[key] != state.get(key)]
    outdated = {old for key in changed for old in _dependents(key, state)}
    if any(key != "tab" and "." not in key for key in changed):
        outdated |= {key for key in state if key.endswith(PAGE)}
    merged = {key: None if key in outdated else value for key, value in state.items()} | given
    return {key: value for key, value in merged.items() if value is not None}


def _as_list(value: Value) -> list[str] | None:
    return None if value is None else [value] if isinstance(value, str) else list(value) or [""]


def _dependents(key: str, state: State) -> Iterator[str]:
    for dependent in _DEPENDENTS.get(key, ()):
        yield dependent
        if dependent in state:
            yield from _dependents(dependent, state)
