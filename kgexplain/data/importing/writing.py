"""From the scratch database to a finished dataset file."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kgexplain.data import schema
from kgexplain.data.importing.stage import Stage
from kgexplain.data.sql import PORTABLE, literal

# Every column takes at least a block, so small datasets get DuckDB's smallest.
_SMALL_BLOCK, _LARGE_BLOCK = 2**14, 2**18
_LARGE_FROM = 1_000_000  # rows


def write_file(stage: Stage, notes: dict[str, Any]) -> Path:
    """Complete the report, and write it with the content to a new file in the scratch folder."""
    con, report = stage.con, stage.report
    stage.close_ledger()
    report.counts = schema.count_rows(con, report.counts["interactions"])
    report.fingerprint = schema.fingerprint(con, notes)
    meta = {
        "format": schema.FORMAT,
        "fingerprint": report.fingerprint,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "notes": json.dumps(notes),
        "report": json.dumps(report.to_dict()),
    }
    path = stage.scratch / "dataset.draft"
    block = _LARGE_BLOCK if sum(report.counts.values()) + report.events > _LARGE_FROM else _SMALL_BLOCK
    con.execute(f"ATTACH {literal(path)} AS dataset ({PORTABLE}, BLOCK_SIZE {block}); USE dataset")
    schema.create_tables(con)
    for table in schema.TABLES | schema.KEPT_INPUT:
        con.execute(f"INSERT INTO dataset.{table} FROM memory.{table}")
    files = ", ".join(
        f"({n}, {literal(file.table)}, {literal(file.file)})" for n, file in enumerate(report.files)
    )
    entries = ", ".join(f"({literal(key)}, {literal(value)})" for key, value in meta.items())
    con.execute(f"""
        CREATE TABLE dataset.meta AS FROM (VALUES {entries}) entries(key, value);
        CREATE TABLE dataset.split_overlaps AS FROM memory.split_overlaps;
        CREATE TABLE dataset.set_aside AS SELECT kind, files.name AS file, line, reason
        FROM memory.aside JOIN (VALUES {files}) files(number, kind, name) ON number = aside.file
        ORDER BY number, line;
        CREATE TABLE dataset.unread_cells AS SELECT kind, files.name AS file, line, reason, value
        FROM memory.unread JOIN (VALUES {files}) files(number, kind, name) ON number = unread.file
        ORDER BY number, line;
        CHECKPOINT dataset; USE memory; DETACH dataset""")
    return path
