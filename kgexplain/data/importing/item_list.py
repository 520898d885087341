"""The item ids of any table."""

import tempfile
from pathlib import Path

from kgexplain.data.importing.reading.header import read_header
from kgexplain.data.importing.reading.sources import Opener, Source, reading


def item_ids(source: Source) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        table = Opener(Path(scratch)).table(source, "items")
        with reading(table.label):
            header, ids = read_header(table, "items", {}), []
            for block in (block.trimmed() for block in table.blocks()):
                ids += block.column(header.roles["item"]).filter(block.lines > header.line).to_pylist()
    return list(filter(None, ids))
