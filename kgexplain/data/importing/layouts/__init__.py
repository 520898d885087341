"""Folder layouts. A new one is a module with a `LAYOUT`, and a line in `LAYOUTS`."""

from kgexplain.data.importing.layouts import kgat, mkr, recbole, tables
from kgexplain.data.importing.layouts.layout import Files, Layout
from kgexplain.errors import KgexplainError

LAYOUTS = (
    recbole.LAYOUT,
    mkr.LAYOUT,
    kgat.LAYOUT,
    tables.LAYOUT,
)


def recognise(label: str, files: Files) -> Layout:
    for layout in LAYOUTS:
        if layout.recognises(files):
            return layout
    expected = "; ".join(f"{layout.name} ({layout.needs})" for layout in LAYOUTS)
    raise KgexplainError(
        f"{label} is in no known layout: it holds {', '.join(list(files)[:20]) or 'no files'}. "
        f"The layouts are {expected}. Or name the files with --interactions, --items and --triples."
    )
