"""Writing a table as CSV, Parquet or DuckDB, whole or not at all."""

import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa

from kgexplain import workspace
from kgexplain.data.sql import Connection, column, connect, first_line, identifier, literal
from kgexplain.errors import KgexplainError

FORMATS = {".csv": "csv", ".parquet": "parquet", ".duckdb": "duckdb", ".db": "duckdb"}
TABLE = "recommendations"

_FORMULA = r"\s*[=+\-@]|[\t\r]"  # how a cell starts that a spreadsheet would run
_NEGATIVE_NUMBER = r"-[0-9]+(?:\.[0-9]+)?"


def write_table(frame: pd.DataFrame, path: Path | str, table: str = TABLE) -> Path:
    """Write `frame` in the format that the suffix names, and return the path.

    In an existing DuckDB file only `table` is replaced. In a CSV file, text that a spreadsheet would
    run as a formula gets a leading apostrophe; the other formats hold all text as it is.
    """
    path = check_target(path)
    kind = FORMATS[path.suffix.lower()]
    try:
        with connect() as con:
            rows = pa.Table.from_pandas(_as_text(frame) if kind == "csv" else frame, preserve_index=False)
            con.execute("SET enable_progress_bar = false")
            con.register("exported", rows)
            if kind == "duckdb" and path.exists() and path.stat().st_size:
                _refuse_dataset(con, path)
                _replace_table(con, path, table)  # one transaction, under DuckDB's own lock
            else:
                with workspace.whole_file(path) as draft:
                    if kind == "duckdb":
                        _replace_table(con, draft, table)
                    else:
                        con.execute(f"COPY exported TO {literal(draft)} (FORMAT {kind})")
    except (duckdb.Error, OSError) as error:
        raise KgexplainError(f"Could not write {path}: {first_line(error)}.") from error
    return path


def check_target(path: Path | str) -> Path:
    """`path` in full, if a table may be written there. Call it before long work, to fail early."""
    path = Path(path).expanduser().absolute()
    if path.suffix.lower() not in FORMATS:
        raise KgexplainError(f"The name {path.name!r} must end in .csv, .parquet or .duckdb.")
    if path.resolve().parent == workspace.folder("datasets").resolve():
        raise KgexplainError(f"{path.parent} holds the stored datasets. Write to another folder.")
    return path


def table_bytes(frame: pd.DataFrame, suffix: str) -> bytes:
    """The file that `write_table` would write, for a download."""
    with tempfile.TemporaryDirectory() as folder:
        return write_table(frame, Path(folder, f"table{suffix}")).read_bytes()


def _replace_table(con: Connection, path: Path, table: str) -> None:
    con.execute(f"ATTACH {literal(path)} AS target (TYPE duckdb)")
    con.execute(f"CREATE OR REPLACE TABLE target.main.{identifier(table)} AS FROM exported; DETACH target")


def _refuse_dataset(con: Connection, path: Path) -> None:
    con.execute(f"ATTACH {literal(path)} AS existing (TYPE duckdb, READ_ONLY)")
    tables = column(con, "SELECT table_name FROM duckdb_tables() WHERE database_name = 'existing'")
    con.execute("DETACH existing")
    if {"meta", "interaction_idx"} <= set(tables):
        raise KgexplainError(f"{path} is a stored dataset, and those are never changed. Choose another file.")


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
