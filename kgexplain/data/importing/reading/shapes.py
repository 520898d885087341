"""Tables whose rows hold several things: a matrix, orders with their lines, or triples with their labels."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.data.importing.reading.names import PLACEHOLDERS, candidates, is_id, is_index, plain
from kgexplain.data.importing.reading.records import flatten, parse
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.errors import Hint

_EMPTY = sorted({"", "NA", "?", *PLACEHOLDERS})
_MARKS, _UNSET = ("x", "yes", "true"), ("0", "0.0", "no", "false")
_SCORE = re.compile(r"-?\d+([.,]\d+)?")
_SCALE = 21  # the most values of a rating scale


def reshaped(table: Table, kind: str, item_column: object = None) -> Table:
    """The table with one interaction a row, or as it is. Whoever names an item column has no matrix."""
    if kind == "interactions" and item_column in (None, "item", "user") and (melted := _melt_matrix(table)):
        return melted
    return (kind in ("interactions", "items") and _unfold_lines(table, kind)) or table


def with_labels(table: Table) -> Table:
    """A query's `item, itemLabel, property, propertyLabel, value, valueLabel` also names what it states."""
    header_line, names = (0, table.names) if table.names else next(iter(table.sample), (0, []))
    ends = {role: candidates("triples", role, names)[:1] for role in ("head", "relation", "tail")}
    spelled = [plain(name) for name in names]

    def labels(role: str, roles: list[str]) -> Table | None:
        pairs = [
            (position, spelled.index(label))
            for position in (ends[each][0] for each in roles)
            for label in (spelled[position].removesuffix("id") + word for word in ("label", "name"))
            if label in spelled
        ]

        def blocks() -> Iterator[Block]:
            for block in table.blocks():
                below = block.lines > header_line
                for pair in pairs:
                    yield Block.of_columns(
                        block.lines[below], [block.column(n).filter(below) for n in pair], block.done
                    )

        return Table(table.label, "the labels beside its triples", blocks, [role, "name"]) if pairs else None

    if all(ends.values()):
        found = {
            "entities": labels("entity", ["head", "tail"]),
            "relations": labels("relation", ["relation"]),
        }
        table.companions |= {kind: names for kind, names in found.items() if names}
    return table


def _names_a_field(name: str) -> bool:
    """Unlike the titles or ids above a matrix."""
    roles = ("rating", "timestamp", "quantity")
    return (
        is_id(name)
        or plain(name) in ("user", "item", "price", "stock", "age", "year")
        or any(candidates("interactions", role, [name]) for role in roles)
    )


def _melt_matrix(table: Table) -> Table | None:
    """A row for each filled cell of a matrix of users by items, or items by users; None for other tables."""
    rows = ([(0, table.names)] if table.names else []) + table.sample
    width = max((len(cells) for _, cells in rows), default=0)
    rows = [(line, cells) for line, cells in rows if len(cells) > width / 2 and any(cells[1:])]
    if width < 4 or len(rows) < 3:
        return None
    (header_line, (corner, *across)), body = rows[0], [cells for _, cells in rows[1:]]
    by_item = bool(candidates("interactions", "item", [corner]))
    known = by_item or is_index(corner) or candidates("interactions", "user", [corner])
    cells = [cell.lower() if cell not in _EMPTY else "" for row in body for cell in row[1:]]
    values = set(cells) - {""}
    gaps = sum(not cell or cell in _UNSET for cell in cells) / len(cells)
    other_role = candidates("interactions", "user" if by_item else "item", across)
    if (
        len({row[0] for row in body}) < len(body)
        or not all(_SCORE.fullmatch(value) or value in _MARKS + _UNSET for value in values)
        or (len(values) > _SCALE and gaps < 0.2)
        or (width <= 20 and ((other_role and known) or any(map(_names_a_field, across))))
        or not all(across)
        or (not known and all(map(_SCORE.fullmatch, across)))  # the first row of a log without a header
    ):
        return None
    # Beside empty cells a zero is a rating. Where no cell is empty, it stands for one.
    rated = not values <= {"1", "1.0", *_MARKS, *_UNSET}
    unset = pa.array([text.lower() for text in _EMPTY] + list(() if rated and "" in cells else _UNSET))
    names = ["item", "user", "rating"] if by_item else ["user", "item", "rating"]
    names = names if rated else names[:2]

    def blocks() -> Iterator[Block]:
        for block in map(Block.trimmed, table.blocks()):
            values = block.cells.flatten()
            row = pc.list_parent_indices(block.cells).to_numpy()
            place = np.arange(len(values)) - np.searchsorted(row, row)
            filled = pc.invert(pc.is_in(pc.utf8_lower(values), unset)).to_numpy(zero_copy_only=False)
            at = np.flatnonzero(filled & (place > 0) & (block.lines[row] > header_line))
            heading = pa.array([*across, ""]).take(np.minimum(place[at] - 1, len(across)))
            columns = [block.column(0).take(row[at]), heading, values.take(at)][: len(names)]
            yield Block.of_columns(block.lines[row[at]], columns, block.done)

    form = f"{table.format}; a matrix with a row for each {names[0]} and a column for each {names[1]}"
    melted = replace(table, format=form, blocks=blocks, names=names)
    if rated:
        melted.warn(
            f"{table.label}: the numbers in the matrix were read as ratings.",
            Hint("leave them out", "columns", ({"rating": ""},)),
        )
    return melted


def _unfold_lines(table: Table, kind: str) -> Table | None:
    """A row for each object in a column such as an order's `line_items`; None if no column is like that."""
    if not table.sample:
        return None
    header_line, names = (0, table.names) if table.names else table.sample[0]

    def objects(cells: list[str], position: int) -> list[dict[str, object]]:
        listed = parse(cells[position]) if cells[position:] and cells[position].startswith("[{") else None
        found = listed if isinstance(listed, list) else []
        return [flatten(each, set()) for each in found if isinstance(each, dict)]

    # An item table is unfolded only if it is the same export of orders.
    if kind == "items" and not candidates("interactions", "user", names):
        return None
    named = candidates("interactions", "item", names)
    if any(not any(objects(cells, n) for _, cells in table.sample) for n in named):
        return None
    for position, column in enumerate(names):
        keys = list(
            {key: 0 for _, cells in table.sample for each in objects(cells, position) for key in each}
        )
        inner = [f"{column}.{key}" for key in keys]
        if candidates("interactions", "item", inner):
            break
    else:
        return None
    outer = [name for n, name in enumerate(names) if n != position]

    def blocks() -> Iterator[Block]:
        for block in map(Block.trimmed, table.blocks()):
            lines, rows = [], []
            for line, cells in zip(block.lines.tolist(), block.cells.to_pylist(), strict=True):
                shared = (cells[:position] + cells[position + 1 :] + [""] * len(outer))[: len(outer)]
                for each in (objects(cells, position) or [{}]) if line > header_line else ():
                    lines.append(line)
                    rows.append(shared + [cell_text(each.get(key)) for key in keys])
            yield Block.of(lines, rows, block.done)

    form = f"{table.format}; a row for each of {column}"
    return replace(table, format=form, blocks=blocks, names=outer + inner)
