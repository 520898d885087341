"""JSON Lines: one object a line."""

import json
from collections.abc import Iterator
from typing import Any

from kgexplain.data import limits
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.data.importing.reading.text import TextFile
from kgexplain.errors import KgexplainError


def read_json_lines(file: TextFile) -> Table:
    """The columns are the keys of the first few megabytes; a key that first comes later is reported."""
    first = [record for _, line in next(file.lines())[0] if (record := _record(line))]
    names = list(dict.fromkeys(key for record in first for key in record))
    if not names:
        raise KgexplainError(f"{file.label} is not JSON Lines: each line must hold one whole object.")
    limits.check(file.label, "columns", len(names), limits.COLUMNS)

    def blocks() -> Iterator[Block]:
        late: set[str] = set()
        for lines, done in file.lines():
            rows = []
            for _, line in lines:
                if (record := _record(line)) is None:
                    rows.append([line] * (len(names) + 1))  # too wide, so it is set aside with its line
                else:
                    rows.append([cell_text(record.pop(name, None)) for name in names])
                    late.update(record)
            yield Block.of([number for number, _ in lines], rows, done)
        if late:
            keys = ", ".join(sorted(late)[:10])
            table.warnings.append(f"{file.label}: keys that its first rows lack were not read: {keys}.")

    table = Table(file.label, "JSON Lines", blocks, names)
    return table


def _record(line: str) -> dict[str, Any] | None:
    try:
        record = json.loads(line.removesuffix(","))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
