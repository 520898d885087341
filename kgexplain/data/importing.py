"""Import tables into the store."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from kgexplain import workspace
from kgexplain.data import store
from kgexplain.data.interactions import filter_interactions, store_interactions
from kgexplain.data.knowledge import store_graph
from kgexplain.data.linking import link_items
from kgexplain.data.options import Options, Progress
from kgexplain.data.report import FileRead, ImportReport
from kgexplain.data.sql import connect
from kgexplain.data.stage import Stage
from kgexplain.data.writing import write_file


def import_dataset(
    name: str,
    folder: Any = None,
    *,
    interactions: Any = None,
    triples: Any = None,
    items: Any = None,
    entities: Any = None,
    links: Any = None,
    notes: dict[str, Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ImportReport:
    """Import clean tables: CSV or Parquet files, or pandas frames."""
    workspace.check_name(name, "dataset")
    tables = {
        "interactions": interactions,
        "triples": triples,
        "items": items,
        "entities": entities,
        "links": links,
    }
    if folder:
        tables |= {path.stem: path for path in Path(folder).iterdir() if path.stem in tables}
    with tempfile.TemporaryDirectory() as scratch, connect() as con:
        stage = Stage(
            con, Path(scratch), Options(**options), progress or (lambda *_: None), ImportReport(name)
        )
        for kind, table in tables.items():
            if table is not None:
                _read(stage, kind, table)
        filter_interactions(stage)
        store_interactions(stage)
        link_items(stage)
        store_graph(stage)
        store.publish(write_file(stage, notes or {}), name, stage.report.fingerprint)
        return stage.report


def _read(stage: Stage, kind: str, table: Any) -> None:
    if not isinstance(table, pd.DataFrame):
        parquet = Path(table).suffix == ".parquet"
        table = pd.read_parquet(table) if parquet else pd.read_csv(table, dtype=str, keep_default_na=False)
    frame = table[[role for role in table if role in stage.con.table(f"in_{kind}").columns]].astype(str)
    roles = {role: role for role in frame}
    if "split" in frame:
        frame["split"] = frame["split"].map({"train": 0, "valid": 1, "test": 2})
    stage.con.register("frame", frame.assign(file=len(stage.report.files), line=range(2, len(frame) + 2)))
    stage.con.execute(f"INSERT INTO in_{kind} BY NAME FROM frame")
    stage.report.files.append(FileRead(kind, kind, "table", len(frame), roles, []))
