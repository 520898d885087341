"""Writing a table as CSV, Parquet or DuckDB, whole or not at all."""

import codecs
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from kgexplain import outputs
from kgexplain.data.sql import PORTABLE, connect, first_line, identifier, literal
from kgexplain.errors import KgexplainError

FORMATS = {".csv": "csv", ".parquet": "parquet", ".duckdb": "duckdb", ".db": "duckdb"}
TABLE = "recommendations"

_COMMENT = "Written by kgexplain"
_FORMULA = r"\s*[=+\-@]|[\t\r]"  # how a cell starts that a spreadsheet would run
_NEGATIVE_NUMBER = r"-[0-9]+(?:\.[0-9]+)?"


def write_table(frame: pd.DataFrame, path: Path | str, table: str = TABLE, *, replace: bool = False) -> Path:
    """Write `frame` in the format that the suffix names, and return the path.

    In an existing DuckDB file only `table` is written. A file or table that kgexplain did not write is kept
    unless `replace` is set. In a CSV file, text that a spreadsheet would run as a formula gets a leading
    apostrophe; the other formats hold all text as it is.
    """
    path = check_target(path, table, replace=replace)
    with _reporting(path):
        if _is_database(path):
            _write(frame, path, table)  # one transaction, under DuckDB's own lock
        else:
            with outputs.output_file(path, replace) as draft:
                _write(frame, draft, table)
    return path


def check_target(path: Path | str, table: str = TABLE, *, replace: bool = False) -> Path:
    """`path` in full, if a table may be written there. Call it before long work, to fail early."""
    path = Path(path).expanduser()
    path = outputs.check_output(path, replace or path.suffix.lower() not in FORMATS or _is_database(path))
    if path.suffix.lower() not in FORMATS:
        raise KgexplainError(f"The name {path.name!r} must end in .csv, .parquet or .duckdb.")
    if _is_database(path):
        with _reporting(path), connect() as con:
            con.execute(f"ATTACH {literal(path)} AS existing (TYPE duckdb, READ_ONLY)")
            listed = "SELECT lower(table_name), comment FROM duckdb_tables() WHERE schema_name = 'main'"
            comments = dict(con.execute(listed).fetchall())
        if {"meta", "triple_idx"} <= set(comments):
            raise KgexplainError(
                f"{path} is a stored dataset, and those are never changed. Choose another file."
            )
        if not replace and comments.get(table.lower(), _COMMENT) != _COMMENT:
            raise KgexplainError(
                f"{path} has a table {table!r} that kgexplain did not write.", outputs.REPLACE
            )
    return path


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        _write(frame, path := Path(folder, f"table{suffix}"), TABLE)
        return path.read_bytes()


def _write(frame: pd.DataFrame, path: Path, table: str) -> None:
    kind = FORMATS[path.suffix.lower()]
    with connect() as con:
        con.execute("SET enable_progress_bar = false")
        rows = pa.Table.from_pandas(_as_text(frame) if kind == "csv" else frame, preserve_index=False)
        con.register("exported", rows)
        if kind == "duckdb":
            target = f"target.main.{identifier(table)}"
            con.execute(f"ATTACH {literal(path)} AS target ({'TYPE duckdb' if path.exists() else PORTABLE})")
            con.execute(f"BEGIN; CREATE OR REPLACE TABLE {target} AS FROM exported")
            con.execute(f"COMMENT ON TABLE {target} IS {literal(_COMMENT)}; COMMIT; DETACH target")
        else:
            con.execute(f"COPY exported TO {literal(path)} (FORMAT {kind})")
    if kind == "csv":  # Excel reads UTF-8 only after this mark
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes())


def _is_database(path: Path) -> bool:
    return FORMATS.get(path.suffix.lower()) == "duckdb" and path.is_file() and path.stat().st_size > 0


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, OSError) as error:
        raise KgexplainError(f"Could not write {path}: {first_line(error)}.") from error


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    def guarded(values: pd.Series) -> pd.Series:
        if pd.api.types.is_numeric_dtype(values):
            return values
        text = values.astype("str")
        return text.mask(text.str.match(_FORMULA) & ~text.str.fullmatch(_NEGATIVE_NUMBER), "'" + text)

    names = guarded(pd.Series(frame.columns, dtype="str"))
    return pd.DataFrame(
        {name: guarded(values) for name, (_, values) in zip(names, frame.items(), strict=True)}
    )
