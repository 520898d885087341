"""JSON: an object a line, or one array of objects. Objects as Python prints them are read too."""

import ast
import json
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from kgexplain.data import limits
from kgexplain.data.importing.reading.names import candidates
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.data.importing.reading.text import TextFile
from kgexplain.errors import KgexplainError

Record = dict[str, Any]
Batches = Callable[[], Iterator[tuple[list[tuple[int, Any]], float]]]  # numbered records, and the share read

_START = re.compile(r"""\s*(?:[^\n{\[]*\n)?[\s\[]*\{\s*u?(["'])[^\n]*?\1\s*:""")
_MOST_FIELDS = 30  # a nested object with more keys is a bag of attributes, and stays one cell
_BATCH = 20_000


def looks_like_json(start: str) -> bool:
    return bool(_START.match(start[:1000]))


def parse(text: str) -> Any:
    """The value that JSON or a Python literal spells, or None."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # of stray backslashes
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def read_json(file: TextFile) -> Table:
    def lines() -> Iterator[tuple[list[tuple[int, Any]], float]]:
        for chunk, done in file.lines():
            yield [(n, parse(line.removesuffix(","))) for n, line in chunk if line not in ("[", "]")], done

    first = [line for _, line in next(file.lines())[0][:5]]
    whole_objects = sum(isinstance(parse(line.removesuffix(",")), dict) for line in first)
    if whole_objects > len(first) / 2 and len(first) > 1 and not first[0].startswith("["):
        return _table(file.label, "JSON Lines", lines)
    limits.check(file.label, "bytes of one JSON document", file.path.stat().st_size, limits.JSON_BYTES)
    text = "".join(text for _, text, _ in file.chunks())
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        if whole_objects and not first[0].startswith("["):
            return _table(file.label, "JSON Lines", lines)
        if (document := parse(text) if len(text) < limits.LINE_CHARACTERS else None) is None:
            raise KgexplainError(f"{file.label} is not valid JSON: {error}.") from error
    records = list(enumerate(_records(document), 1))

    def batches() -> Iterator[tuple[list[tuple[int, Any]], float]]:
        for start in range(0, len(records), _BATCH):
            yield records[start : start + _BATCH], min((start + _BATCH) / len(records), 1)

    return _table(file.label, "JSON", batches)


def _records(document: Any) -> list[Any]:
    """The array itself, the one inside a wrapper such as `{"orders": […]}`, or objects keyed by their ids."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    values = list(document.values())
    if {"columns", "data"} <= document.keys():  # as pandas writes with orient="split"
        with suppress(TypeError):
            return [dict(zip(document["columns"], row, strict=False)) for row in document["data"]]
    if candidates("items", "item", list(map(str, document))) and _are_columns(values):
        columns = (column.values() if isinstance(column, dict) else column for column in values)
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    if arrays := [
        value for value in values if value and isinstance(value, list) and isinstance(value[0], dict)
    ]:
        return max(arrays, key=len)
    if values and all(isinstance(value, dict) for value in values):
        return _records(values[0]) if len(values) == 1 else [{"id": id_} | document[id_] for id_ in document]
    return [document]


def _are_columns(values: list[Any]) -> bool:
    """Lists of one length, or objects with the same keys, as pandas writes by default."""
    if all(isinstance(value, dict) for value in values):
        return all(list(value) == list(values[0]) for value in values) and all(
            map(str.isdecimal, map(str, values[0]))
        )
    return len(values) > 1 and all(
        isinstance(value, list) and len(value) == len(values[0]) for value in values
    )


def _table(label: str, form: str, batches: Batches) -> Table:
    """The columns are the keys of the first batch; a key that first comes later is reported."""
    first = [record for _, record in next(batches(), ([], 1))[0] if isinstance(record, dict)]
    fields: dict[str, set[str]] = defaultdict(set)
    for record in first:
        for key, value in record.items():
            fields[key].update(value if isinstance(value, dict) else ())
    bags = {key for key, keys in fields.items() if len(keys) > _MOST_FIELDS}
    names = list(dict.fromkeys(name for record in first for name in flatten(record, bags)))
    if not names:
        raise KgexplainError(f"{label} holds no JSON objects, so it has no columns.")
    limits.check(label, "columns", len(names), limits.COLUMNS)

    def blocks() -> Iterator[Block]:
        late: set[str] = set()
        for records, done in batches():
            rows = []
            for _, record in records:
                if isinstance(record, dict):
                    cells = flatten(record, bags)
                    rows.append([cell_text(cells.pop(name, None)) for name in names])
                    late.update(cells)
                else:
                    rows.append(table.unreadable_row)
            yield Block.of([number for number, _ in records], rows, done)
        if late:
            table.warn(
                f"{label}: keys that its first rows lack were not read: {', '.join(sorted(late)[:10])}."
            )

    table = Table(label, form, blocks, names, unreadable="is not a JSON object")
    return table


def flatten(record: Record, bags: set[str], prefix: str = "") -> Record:
    """`{"user": {"id": 1}}` -> `{"user.id": 1}`. The keys in `bags` keep their objects."""
    flat: Record = {}
    for key, value in record.items():
        if isinstance(value, dict) and key not in bags and prefix.count(".") < 3:
            flat |= flatten(value, set(), f"{prefix}{key}.")
        else:
            flat[cell_text(f"{prefix}{key}")] = value
    return flat
