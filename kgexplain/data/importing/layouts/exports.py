"""Tables under any names, such as a shop's orders, order lines and products. Headers say which is which."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from kgexplain.data.importing.kinds import guess_kinds, kind_of
from kgexplain.data.importing.layouts.layout import Files, Layout
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.header import guess_header
from kgexplain.data.importing.reading.sources import Opener, reading
from kgexplain.errors import Hint, KgexplainError


def layout(replaced: set[str]) -> Layout:
    return Layout("tables", "", lambda files: True, partial(_inputs, replaced))


def _inputs(replaced: set[str], files: Files, opener: Opener) -> Iterator[Input]:
    tables, alone = {}, {}
    for name, source in files.items():
        with suppress(KgexplainError), reading(name):  # the report lists what was not read
            table = opener.table(source)
            alone[name], tables[name] = kind_of(table), table
    kinds = guess_kinds(tables)
    # Months of one export are combined. Orders and wish lists are not, unless the user says so.
    logs = {
        tuple(guess_header(tables[name], kind, {}).names) if alone[name] == kind else (): name
        for name, kind in kinds.items()
        if kind == "interactions"
    }
    if len(logs) > 1 and "interactions" not in replaced:
        raise KgexplainError(
            f"{' and '.join(logs.values())} could each be the interactions, and their columns differ.",
            Hint("name the ones to read", "interactions"),
        )
    for name, kind in kinds.items():
        yield Input(kind, tables[name])
