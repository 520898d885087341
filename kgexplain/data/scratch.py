"""Room for an import's temporary files, inside the workspace rather than in a memory-backed /tmp."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from kgexplain import workspace
from kgexplain.data.sql import Connection, connect, first_line
from kgexplain.errors import KgexplainError

_MEMORY = "1450MB"  # DuckDB spills to the scratch folder past this


@contextmanager
def scratch_database() -> Iterator[tuple[Connection, Path]]:
    """A database and a folder, both gone afterwards. A full disk or memory becomes a message."""
    datasets = workspace.folder("datasets")
    workspace.check_writable("datasets")
    try:
        with (
            tempfile.TemporaryDirectory(
                prefix=workspace.draft_in(datasets).name, dir=datasets, ignore_cleanup_errors=True
            ) as folder,
            connect(memory_limit=_MEMORY, temp_directory=f"{folder}/spill") as con,
        ):
            con.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            con.execute("SET checkpoint_threshold = '1TB'")  # or it compresses tables that are soon dropped
            yield con, Path(folder)
    except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
        raise KgexplainError(
            f"Could not write to {datasets}: {first_line(error)}. Nothing was changed."
        ) from error
    except (MemoryError, duckdb.OutOfMemoryException) as error:
        raise KgexplainError("The import ran out of memory or disk space. Nothing was changed.") from error
