"""Sources that know their columns and types: Parquet, DuckDB and SQLite tables, and pandas frames."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kgexplain.data import limits
from kgexplain.data.importing.reading.archives import is_visible
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.data.sql import Connection, connect, first_line, identifier, literal, scalar
from kgexplain.errors import KgexplainError

_BATCH_CELLS = 1_000_000


def parquet_parts(folder: Path) -> list[Path]:
    """The files of a partitioned table: in folders such as `year=2024`, or in the folder itself."""
    found = []
    for path in sorted(folder.iterdir()):
        if path.is_dir() and "=" in path.name and not path.is_symlink():
            found += parquet_parts(path)
        elif path.is_file() and is_visible(path.name):
            with path.open("rb") as file:
                found += [path] if file.read(4) == b"PAR1" else []
    return found


def read_parquet(path: Path, label: str) -> Table:
    """A file, or a folder of parts. The keys in the names of its folders are columns of text."""
    parts = parquet_parts(path) if path.is_dir() else [path]
    rows = unpacked = 0
    names: dict[str, None] = {}
    for part in parts:
        with pq.ParquetFile(part) as file:
            rows += file.metadata.num_rows
            unpacked += sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            names |= dict.fromkeys([*_flat(file.schema_arrow.empty_table()), *_partition(part, path)])
    limits.check(label, "bytes unpacked", unpacked, limits.FILE_BYTES)

    def batches(size: int) -> Iterator[list[pa.Array]]:
        for part in parts:
            keys = _partition(part, path)
            with pq.ParquetFile(part) as file:
                for batch in file.iter_batches(size):
                    columns = _flat(pa.table(batch))
                    yield [
                        columns[name] if name in columns else pa.repeat(keys.get(name, ""), len(batch))
                        for name in names
                    ]

    form = "Parquet" if len(parts) == 1 else f"Parquet in {len(parts):,} parts"
    return _table(label, form, list(names), rows, batches)


def _partition(part: Path, root: Path) -> dict[str, str]:
    pairs = (folder.partition("=") for folder in part.relative_to(root).parts[:-1])
    return {key: "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text) for key, _, text in pairs}


def _flat(table: pa.Table) -> dict[str, pa.Array]:
    """The columns by name, with each field of a struct as a column of its own."""
    table = table.flatten()
    return {
        name: cells.combine_chunks() for name, cells in zip(table.column_names, table.columns, strict=True)
    }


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


def sqlite_tables(path: Path) -> list[str]:
    with _sqlite(path) as con:
        listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        return sorted(name for (name,) in con.execute(listed))


def read_sqlite_table(path: Path, name: str, label: str) -> Table:
    everything = f"SELECT * FROM {identifier(name)} LIMIT {limits.ROWS + 1}"

    def batches(size: int) -> Iterator[list[pa.Array]]:
        with _sqlite(path) as con:
            cursor = con.execute(everything)
            while rows := cursor.fetchmany(size // 4):  # any cell may have any type
                yield [pa.array(map(cell_text, cells), pa.string()) for cells in zip(*rows, strict=True)]

    with _sqlite(path) as con:
        names = [column[0] for column in con.execute(everything).description]
        rows = con.execute(f"SELECT count(*) FROM ({everything})").fetchone()[0]
        return _table(label, "SQLite table", names, rows, batches)


def _sqlite(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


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
            size, text = len(columns[0]) if columns else 0, [_as_text(cells) for cells in columns]
            unpacked += sum(cells.nbytes for cells in text)
            limits.check(label, "bytes unpacked", unpacked, 2 * limits.FILE_BYTES)
            lines = np.arange(read + 1, read + size + 1, dtype=np.int32)
            yield Block.of_columns(lines, text, (read + size) / max(rows, 1))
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
    if pa.types.is_decimal(kind):  # Arrow would write 0E-9; few of an id column's values are distinct
        coded = cells.cast(pa.decimal256(76, kind.scale)).dictionary_encode()
        return pa.array(map(cell_text, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
    if pa.types.is_timestamp(kind):
        return cells.cast(pa.timestamp(kind.unit)).cast(pa.string())  # in UTC
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or not _castable(kind):
        return pa.array(map(cell_text, cells.to_pylist(maps_as_pydicts="lossy")), pa.string())
    return cells.cast(pa.string())


def _castable(kind: pa.DataType) -> bool:
    tests = pa.types.is_primitive, pa.types.is_string, pa.types.is_large_string
    return any(test(kind) for test in tests) and not pa.types.is_interval(kind)
