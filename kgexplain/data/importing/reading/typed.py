"""Sources that know their columns and types: Parquet, DuckDB tables and pandas frames."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgexplain.data import limits
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.data.sql import Connection, connect, first_line, identifier, literal, scalar
from kgexplain.errors import KgexplainError

_BATCH_CELLS = 1_000_000


def read_parquet(path: Path, label: str) -> Table:
    def batches(size: int) -> Iterator[list[pa.Array]]:
        with pq.ParquetFile(path) as file:
            yield from (batch.columns for batch in file.iter_batches(size))

    with pq.ParquetFile(path) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check(
            label, "bytes unpacked", sum(group.total_byte_size for group in groups), limits.FILE_BYTES
        )
        return _table(label, "Parquet", file.schema_arrow.names, file.metadata.num_rows, batches)


def read_frame(frame: pd.DataFrame, label: str) -> Table:
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)  # ids often stand in a named index

    def convert(cells: pd.Series) -> pa.Array:
        if isinstance(cells.dtype, pd.CategoricalDtype):
            codes = cells.cat.codes.to_numpy()
            return convert(cells.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
        if cells.dtype.kind not in "biufM" and not isinstance(cells.dtype, pd.StringDtype):
            mixed = cells.astype(object).where(cells.notna(), None)  # numbers, text, lists or anything else
            return pa.array(map(cell_text, mixed), pa.string())
        array = pa.array(cells)
        return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array

    def batches(size: int) -> Iterator[list[pa.Array]]:
        for start in range(0, len(frame), size):
            yield [convert(cells) for _, cells in frame.iloc[start : start + size].items()]

    return _table(label, "frame", [str(name) for name in frame.columns], len(frame), batches)


def database_tables(path: Path) -> dict[str, str]:
    """The tables and views of a DuckDB file: the name a user gives -> its name in SQL."""
    with _database(path) as con:
        found = con.execute(
            "SELECT table_schema, table_name FROM information_schema.tables WHERE table_catalog = 'source'"
        ).fetchall()
    return {
        name if schema == "main" else f"{schema}.{name}": f"{identifier(schema)}.{identifier(name)}"
        for schema, name in sorted(found)
    }


def read_database_table(path: Path, name: str, label: str) -> Table:
    table = database_tables(path)[name]

    def batches(size: int) -> Iterator[list[pa.Array]]:
        with _database(path) as con:
            yield from (batch.columns for batch in con.sql(f"FROM {table}").to_arrow_reader(size))

    with _database(path) as con:
        rows = scalar(con, f"SELECT count(*) FROM (FROM {table} LIMIT {limits.ROWS + 1})")
        return _table(label, "DuckDB table", con.sql(f"FROM {table}").columns, rows, batches)


@contextmanager
def _database(path: Path) -> Iterator[Connection]:
    """Read-only, and without file access: a view in an uploaded file must not read the server's files."""
    with connect() as con:
        try:
            con.execute(f"ATTACH {literal(path)} AS source (TYPE duckdb, READ_ONLY)")
        except duckdb.Error as error:
            advice = "If a program or notebook has it open for writing, close that connection."
            raise KgexplainError(f"Could not open {path.name}: {first_line(error)}. {advice}") from error
        con.execute("USE source; SET enable_external_access = false")
        yield con


def _table(
    label: str, form: str, names: list[str], rows: int, batches: Callable[[int], Iterable[list[pa.Array]]]
) -> Table:
    limits.check(label, "rows", rows, limits.ROWS)
    limits.check(label, "columns", len(names), limits.COLUMNS)

    def blocks() -> Iterator[Block]:
        read = unpacked = 0
        for columns in batches(_BATCH_CELLS // max(len(names), 1)):
            size, width = len(columns[0]) if columns else 0, len(columns)
            by_row = np.arange(size * width).reshape(width, size).T.ravel()
            text = pa.concat_arrays([_as_text(cells) for cells in columns] or [pa.array([], pa.string())])
            limits.check(label, "bytes unpacked", unpacked := unpacked + text.nbytes, 2 * limits.FILE_BYTES)
            cells = pa.ListArray.from_arrays(np.arange(size + 1, dtype=np.int32) * width, text.take(by_row))
            yield Block(
                np.arange(read + 1, read + size + 1, dtype=np.int32), cells, (read + size) / max(rows, 1)
            )
            read += size

    return Table(label, form, blocks, names)


def _as_text(cells: pa.Array) -> pa.Array:
    """`cell_text` for a whole column."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _as_text(cells.dictionary_decode())
    if pa.types.is_floating(kind):
        wide = cells.cast(pa.float64())
        whole = pc.and_(pc.equal(wide, pc.trunc(wide)), pc.less(pc.abs(wide), float(2**53)))
        text = pc.if_else(whole, wide.cast(pa.int64(), safe=False).cast(pa.string()), cells.cast(pa.string()))
        return pc.if_else(pc.is_nan(wide), "", text)
    if pa.types.is_timestamp(kind):
        return cells.cast(pa.timestamp(kind.unit)).cast(pa.string())  # in UTC
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or not _castable(kind):
        return pa.array(map(cell_text, cells.to_pylist()), pa.string())
    return cells.cast(pa.string())


def _castable(kind: pa.DataType) -> bool:
    tests = pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string, pa.types.is_decimal
    return any(test(kind) for test in tests) and not pa.types.is_interval(kind)
