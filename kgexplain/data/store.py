"""Datasets on disk: `NAME-FINGERPRINT.duckdb` for each version, and `NAME.current` to choose one.

Listing must be quick, so numpy, pandas and scipy are imported only where arrays are loaded.
"""

import json
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from kgexplain import workspace
from kgexplain.data import schema
from kgexplain.data.report import ImportReport
from kgexplain.data.sql import Connection, column, connect, first_line, literal, scalar
from kgexplain.errors import KgexplainError, NotFoundError

if TYPE_CHECKING:
    from kgexplain.data.dataset import Dataset

_FILE_STEM = re.compile(r"(?P<name>.+?)(?:-(?P<fingerprint>[0-9a-f]{16}))?", re.DOTALL)
_HEADER_BYTES = 3 * 4096  # what precedes the blocks of a DuckDB file


@dataclass(frozen=True)
class DatasetInfo:
    """What is known of a stored dataset without loading its rows."""

    name: str
    fingerprint: str
    path: Path
    counts: dict[str, int]  # users, items, interactions, entities, relations, triples
    splits: dict[str, int]  # rows in train, valid and test
    notes: dict[str, Any]
    created: str  # ISO 8601, UTC
    report: ImportReport
    format: int = schema.FORMAT


def dataset_info(name: str, fingerprint: str | None = None) -> DatasetInfo:
    """The name's current version, or the version with this fingerprint."""
    path = _locate(name, fingerprint)
    info = _read_info(path, name)
    if path != _version_path(name, info.fingerprint):
        raise _unreadable(name, path, f"its content belongs in {_version_path(name, info.fingerprint).name}")
    return info


def load_dataset(name: str, fingerprint: str | None = None) -> "Dataset":
    """The name's current version, or the version with this fingerprint, as arrays."""
    import numpy as np
    import pandas as pd

    from kgexplain.data.dataset import Dataset
    from kgexplain.data.vocab import Vocab

    info = dataset_info(name, fingerprint)
    with _checked_meanwhile(info), open_file(info.path, name) as con:

        def array(table: str, cell: str) -> np.ndarray:
            cells = con.execute(f"SELECT {cell} AS x FROM {table}").fetchnumpy()["x"]
            return np.require(cells, requirements=("C", "W"))

        def matrix(table: str) -> np.ndarray:
            return np.column_stack([array(table, cell) for cell in schema.TABLES[table]])

        def vocab(kind: str, table: str) -> Vocab:
            return Vocab(kind, array(table, "id"), array(table, "name"))

        def optional(cell: str, unknown: str = "'nan'::DOUBLE") -> np.ndarray | None:
            known = scalar(con, f"SELECT true FROM {events} AND {cell} IS NOT NULL LIMIT 1")
            return array(events, f"coalesce({cell}, {unknown})") if known else None

        events, users = "event_idx WHERE weight <> 0", Vocab("user", array("users", "id"))
        repeats, lowest, highest = con.execute("FROM traits").fetchall()[0]
        rating = f"CASE WHEN rating BETWEEN {lowest} AND {highest} THEN rating END"
        cells = con.execute("FROM attribute_idx").df()
        attributes = cells.pivot(index="user", columns="attribute", values="value")
        return Dataset(
            name=name,
            fingerprint=info.fingerprint,
            users=users,
            items=vocab("item", "items"),
            entities=vocab("entity", "entities"),
            relations=vocab("relation", "relations"),
            user=array(events, "user"),
            item=array(events, "item"),
            split=array(events, "split"),
            timestamp=optional("timestamp"),
            weight=array(events, "weight"),
            rating=None if highest is None else optional(rating),
            quantity=optional("quantity"),
            kind=optional("kind", "-1::SMALLINT"),
            kinds=tuple(column(con, "SELECT id FROM event_types")),
            repeats=repeats,
            attributes=attributes.reindex(pd.RangeIndex(len(users))).rename_axis(columns=None),
            triples=matrix("triple_idx"),
            links=matrix("link_idx"),
            notes=info.notes,
        )


def list_datasets() -> list[DatasetInfo]:
    """The current version of each dataset that can be read, by name."""
    return survey()[0]


def survey() -> tuple[list[DatasetInfo], dict[str, str]]:
    """The datasets that can be read, and why each of the others cannot."""
    with ThreadPoolExecutor(4) as pool:  # each file takes tens of milliseconds to open
        opened = {name: pool.submit(dataset_info, name) for name in dataset_names()}
    readable, broken = [], {}
    for name, found in opened.items():
        try:
            readable.append(found.result())
        except KgexplainError as error:
            broken[name] = str(error)
    return readable, broken


def dataset_names() -> list[str]:
    """Broken datasets' names too. It opens no file."""
    return list(_versions())


def delete_dataset(name: str) -> None:
    """Remove every version. Runs that were trained on one no longer open."""
    current = _locate(name, None)
    # The current version goes last, so an interruption never brings an older one back.
    versions = sorted(_versions()[name].values(), key=lambda path: path == current)
    try:
        for path in [*versions, _pointer(name)]:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise KgexplainError(f"Could not delete the dataset {name!r}: {error.strerror}.") from error


def adopt_dataset_file(path: Path | str, name: str) -> DatasetInfo:
    """Check a dataset file from elsewhere and copy it in. It becomes current only if `name` is free."""
    path = Path(path)
    info = _read_info(path, workspace.check_name(name, "dataset"))
    check_unchanged(info)
    current = _current(name, versions) if (versions := _versions().get(name)) else info.fingerprint
    if versions and not _pointer(name).exists():
        _point(name, current)
    _copy_in(path, name, info.fingerprint)
    if not versions:
        _point(name, current)
    return dataset_info(name, info.fingerprint)


def check_unchanged(info: DatasetInfo) -> None:
    """Refuse a file that was edited, as its runs would then answer otherwise without a word."""
    with open_file(info.path, info.name) as con:
        whole = schema.is_consistent(con, info.format)
        if not whole or schema.fingerprint(con, info.notes, info.format) != info.fingerprint:
            raise _unreadable(info.name, info.path, "its tables were changed after it was written")


def publish(path: Path, name: str, fingerprint: str) -> None:
    """Make the finished dataset file at `path` the current version of `name`."""
    _copy_in(path, name, fingerprint)
    _point(name, fingerprint)


@contextmanager
def open_file(path: Path, name: str) -> Iterator[Connection]:
    """A read-only connection to a dataset file, with the tables of the current format."""
    with _attached(path, name) as con:
        schema.migrate(con, scalar(con, "SELECT value::INTEGER FROM meta WHERE key = 'format'"))
        yield con


@contextmanager
def _checked_meanwhile(info: DatasetInfo) -> Iterator[None]:
    with ThreadPoolExecutor(1) as pool:
        checking = pool.submit(check_unchanged, info)
        try:
            yield
        finally:  # an edit is also the likeliest cause of a failure
            checking.result()


@contextmanager
def _attached(path: Path, name: str) -> Iterator[Connection]:
    """Damage met while reading is reported under `name`."""
    try:
        with connect() as con:
            con.execute(f"ATTACH {literal(path)} AS dataset (TYPE duckdb, READ_ONLY)")
            con.execute("USE dataset; SET enable_external_access = false")
            yield con
    except duckdb.Error as error:
        raise _unreadable(name, path, f"it is damaged or not a dataset ({first_line(error)})") from error


def _read_info(path: Path, name: str) -> DatasetInfo:
    with _attached(path, name) as con:
        size = "SELECT block_size * total_blocks FROM pragma_database_size() WHERE database_name = 'dataset'"
        if path.stat().st_size < _HEADER_BYTES + scalar(con, size):
            raise _unreadable(name, path, "it is cut short")
        if "meta" not in column(con, "SELECT table_name FROM duckdb_tables()"):
            raise _unreadable(name, path, "kgexplain did not write it")
        stored = dict(con.execute("SELECT key, value FROM meta").fetchall())
    try:
        if (version := int(stored["format"])) > schema.FORMAT:
            raise KgexplainError(
                f"The dataset {name!r} has format {version}, and this kgexplain reads up to format "
                f"{schema.FORMAT}. Upgrade kgexplain to open it."
            )
        if version < 1 or not re.fullmatch("[0-9a-f]{16}", stored["fingerprint"]):
            raise ValueError("not a fingerprint")
        report = replace(ImportReport.from_dict(json.loads(stored["report"])), name=name)
        notes, created = json.loads(stored["notes"]), stored["created"]
    except (KeyError, TypeError, ValueError) as error:
        raise _unreadable(name, path, "its description is damaged") from error
    return DatasetInfo(
        name, stored["fingerprint"], path, report.counts, report.splits, notes, created, report, version
    )


def _unreadable(name: str, path: Path, why: str) -> KgexplainError:
    return KgexplainError(
        f"The dataset {name!r} cannot be read from {path}: {why}. Import it again, or delete it."
    )


def _versions() -> dict[str, dict[str, Path]]:
    """name -> fingerprint -> file. Hidden files are drafts that a writer has not finished."""
    versions: dict[str, dict[str, Path]] = {}
    for path in sorted(workspace.folder("datasets").glob("[!.]*.duckdb")):
        if parts := _FILE_STEM.fullmatch(path.stem):
            versions.setdefault(parts["name"], {})[parts["fingerprint"] or ""] = path
    return dict(sorted(versions.items()))


def _locate(name: str, fingerprint: str | None) -> Path:
    known = _versions()
    if name not in known:
        workspace.check_name(name, "dataset")
        others = f"Datasets here: {', '.join(known)}." if known else "None has been imported yet."
        raise NotFoundError(f"There is no dataset {name!r}. {others}")
    if fingerprint is None:
        return _version_path(name, _current(name, known[name]))
    if fingerprint not in known[name]:
        raise NotFoundError(f"Version {fingerprint} of the dataset {name!r} is no longer in the workspace.")
    return known[name][fingerprint]


def _current(name: str, versions: dict[str, Path]) -> str:
    """The fingerprint that the name points at; for files that were copied in by hand, the newest."""
    try:
        chosen = _pointer(name).read_text("ascii", "replace").strip()
    except OSError:
        chosen = None
    # `versions` may predate the pointer: another process can finish an import between the two reads.
    if chosen and chosen.isalnum() and _version_path(name, chosen).exists():
        return chosen
    return max(versions, key=lambda fingerprint: versions[fingerprint].stat().st_mtime_ns)


def _version_path(name: str, fingerprint: str) -> Path:
    return workspace.folder("datasets") / (
        f"{name}-{fingerprint}.duckdb" if fingerprint else f"{name}.duckdb"
    )


def _pointer(name: str) -> Path:
    return workspace.folder("datasets") / f"{name}.current"


def _point(name: str, fingerprint: str) -> None:
    with workspace.whole_file(_pointer(name)) as draft:
        draft.write_text(f"{fingerprint}\n", "ascii")


def _copy_in(path: Path, name: str, fingerprint: str) -> None:
    twins = [other for other in _versions() if other != name and other.casefold() == name.casefold()]
    if twins and name not in _versions() and _pointer(name).exists():  # as on macOS and Windows
        raise KgexplainError(
            f"This disk cannot tell {name!r} from the dataset {twins[0]!r}. Choose another name."
        )
    with workspace.whole_file(target := _version_path(name, fingerprint)) as draft:
        shutil.copyfile(path, draft)
        Path(f"{target}.wal").unlink(missing_ok=True)  # a client's edits to the file that is replaced
