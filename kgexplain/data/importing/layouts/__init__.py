"""Folder layouts. A new one is a module with a `LAYOUT`, and a line in `LAYOUTS`."""

import re
from collections.abc import Mapping

from kgexplain.data.importing.layouts import exports, kgat, mkr, movielens, recbole, tables
from kgexplain.data.importing.layouts.layout import Files, Layout
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener, Source
from kgexplain.errors import Hint, KgexplainError

LAYOUTS = (
    recbole.LAYOUT,
    mkr.LAYOUT,
    kgat.LAYOUT,
    tables.LAYOUT,
    movielens.LAYOUT,
)


def by_name(parts: Mapping[str, Source]) -> Files:
    """In lower case. `kg_final.txt.zip` stands for `kg_final.txt`, unless that is there too."""
    files = {name.lower(): source for name, source in parts.items()}
    bare = {name: re.sub(r"(\.\w+)\.(zip|gz|bz2|xz)$", r"\1", name) for name in files}
    return {name if bare[name] in files else bare[name]: source for name, source in files.items()}


def recognise(files: Files) -> Layout | None:
    """The layout that the names show."""
    return next((layout for layout in LAYOUTS if layout.recognises(files)), None)


def inputs_of(label: str, files: Files, opener: Opener, given: list[Input]) -> tuple[Layout, list[Input]]:
    """The folder's tables and the given ones, which replace those of their kind."""
    replaced = {table.kind for table in given}
    layout = recognise(files) or exports.layout(replaced)
    found = [table for table in layout.inputs(files, opener) if table.kind not in replaced] + given
    if not any(table.kind == "interactions" for table in found):
        expected = "; ".join(f"{layout.name} ({layout.needs})" for layout in LAYOUTS)
        raise KgexplainError(
            f"{label} is in no known layout, and no header there names a user and an item: it holds "
            f"{', '.join(list(files)[:20]) or 'no files'}. The layouts are {expected}.",
            Hint("name the table of who chose what", "interactions"),
        )
    return layout, found
