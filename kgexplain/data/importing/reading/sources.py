"""Finding the table in whatever the user points at. Formats are told by content, not by extension."""

import lzma
import re
import sqlite3
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias
from xml.parsers.expat import ExpatError

import duckdb
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from kgexplain.data import limits
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.reading import archives, typed, workbook
from kgexplain.data.importing.reading.delimited import read_delimited
from kgexplain.data.importing.reading.header import guess_kind
from kgexplain.data.importing.reading.neo4j import read_neo4j
from kgexplain.data.importing.reading.rdf import read_rdf
from kgexplain.data.importing.reading.records import looks_like_json, read_json
from kgexplain.data.importing.reading.shapes import with_labels
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.reading.text import NAME_ENCODING, TextFile
from kgexplain.data.sql import first_line
from kgexplain.errors import KgexplainError

_PARTS_TO_TRY = 20
_SIGNATURES = {
    rb"PAR1": "parquet",
    rb"PK(\x03\x04|\x05\x06)": "zip",
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY": "bzip2",
    rb"\xfd7zXZ": "xz",
    rb"SQLite format 3\0": "sqlite",
    rb"(?s).{8}DUCK.{0,3}\0": "duckdb",
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"%PDF": "pdf",
}
_WORKBOOKS = {"xl/workbook.xml": "xlsx", "content.xml": "ODS"}  # by a file in their zip archive
_SHEETS = ("xlsx", "xls", "ODS")


@dataclass(frozen=True)
class TableIn:
    """A table of a database, a sheet of a workbook or a file of a zip archive; also `path#name`."""

    path: str | PathLike[str]
    name: str


Source: TypeAlias = str | PathLike[str] | TableIn | pd.DataFrame | Table


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Report what a library says of a damaged file under the file's name."""
    try:
        yield
    except (
        pa.ArrowException,
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        ExpatError,
        UnicodeError,
    ) as error:
        raise KgexplainError(f"{label} is damaged or cut short: {first_line(error)}.") from error
    except (OSError, duckdb.Error, sqlite3.Error) as error:
        raise KgexplainError(f"Could not read {label}: {first_line(error)}.") from error


@dataclass(frozen=True)
class Opener:
    scratch: Path  # where archives are unpacked
    encoding: str | None = None

    def table(self, source: Source, kind: str = "") -> Table:
        """The table that `source` is or holds. Among several, the only one of this `kind` is taken."""
        if isinstance(source, Table):
            return source
        if isinstance(source, pd.DataFrame):
            return typed.read_frame(source, f"the {kind} frame" if kind else "the frame")
        path, part, label = self._resolve(source, kind)
        with reading(label):
            form = _format(path, label)
            if part is not None and form in _SHEETS:
                return workbook.read_sheet(path, part, label, form)
            if part is not None:
                read = typed.read_database_table if form == "duckdb" else typed.read_sqlite_table
                return read(path, part, label)
            if form == "parquet":
                return typed.read_parquet(path, label)
            file = TextFile.at(path, label, self.encoding)
            start = file.start()
            if (table := read_rdf(file, start, kind == "triples")) is None:
                if re.match(r"(?i)\s*<(\?xml|!doctype|html)", start):
                    raise KgexplainError(f"{label} is XML or HTML, and not RDF. Save the table as CSV.")
                table = read_json(file) if looks_like_json(start) else read_delimited(file, start)
            if file.encoding == "cp1252" and not self.encoding:
                table.warn(
                    f"{label} is not UTF-8 and was read as Western European Windows text. "
                    "If its letters look wrong, it has another encoding.",
                    NAME_ENCODING,
                )
            if kind not in ("", "triples", "entities"):
                return table
            return read_neo4j(table) or with_labels(table)

    def text(self, source: Source) -> TextFile:
        """A file whose lines a layout reads by itself."""
        path, _, label = self._resolve(source, "")
        with reading(label):
            return TextFile.at(path, label, self.encoding)

    def parts(self, path: Path) -> dict[str, Source]:
        """What a folder, archive, workbook or database holds, by name. Empty for a single table."""
        with reading(path.name):
            if path.is_dir():
                if _is_one_table(path):
                    return {path.name: path}
                found = [each for each in sorted(path.iterdir()) if archives.is_visible(each.name)]
                return {each.name: each for each in found if each.is_file() or _is_partitioned(each)}
            form = _format(path, path.name)
            if form == "zip":
                return dict(archives.unzip(path, self.scratch))
            if form in _SHEETS:
                return {name: TableIn(path, name) for name in workbook.sheet_names(path, path.name)}
            if form in ("duckdb", "sqlite"):
                names = typed.database_tables(path) if form == "duckdb" else typed.sqlite_tables(path)
                return {name: TableIn(path, name) for name in names}
        return {}

    def _resolve(self, source: Source, kind: str) -> tuple[Path, str | None, str]:
        """An unpacked file, the sheet or table in it, and a label."""
        path, wanted = _address(source)
        label = path.name
        for _ in range(4):  # such as a workbook in a gzip file in a zip archive
            with reading(label):
                if (form := _format(path, label)) in archives.STREAMS:
                    path = archives.decompress(path, form, label, self.scratch)
                    continue
                # A hidden sheet is read only when it is asked for by name.
                if form in _SHEETS and wanted and wanted in workbook.sheet_names(path, label, hidden=True):
                    return path, wanted, f"{label}#{wanted}"
            if form in ("text", "parquet") and wanted is None:
                return path, None, label
            parts = self.parts(path)
            name = _choose(label, list(parts), wanted or self._likeliest(parts, kind))
            label = f"{label}#{name}"
            if form != "zip":
                return path, name, label
            path, wanted = _address(parts[name])
        raise KgexplainError(f"{label} is packed too many times over. Unpack it first.")

    def _likeliest(self, parts: dict[str, Source], kind: str) -> str | None:
        """The only part, else the only one named after `kind`, else the only one with its columns."""

        def has_columns(name: str) -> bool:
            with suppress(KgexplainError), reading(name):
                return guess_kind(self.table(parts[name])) == kind
            return False

        tests = [lambda name: stem(name) not in ("readme", "license"), lambda name: stem(name) == kind]
        for fits in [*tests, has_columns] if kind and len(parts) <= _PARTS_TO_TRY else tests:
            if len(fitting := list(filter(fits, parts))) == 1:
                return fitting[0]
        return None


def stem(name: str) -> str:
    """`Interactions.csv.gz` -> `interactions`."""
    return name.partition(".")[0].strip().lower()


def _address(source: Source) -> tuple[Path, str | None]:
    if isinstance(source, TableIn):
        return Path(source.path).expanduser(), source.name
    if not isinstance(source, str | PathLike):
        raise KgexplainError(
            f"A table must be a path, a TableIn or a pandas frame, not {type(source).__name__}."
        )
    path = Path(source).expanduser()
    container, _, name = str(path).rpartition("#")
    return (Path(container), name) if container and not path.exists() else (path, None)


def _choose(label: str, names: list[str], wanted: str | None) -> str:
    if wanted in names:
        return str(wanted)
    if not names:
        raise KgexplainError(f"{label} holds no tables or sheets.")
    problem = "holds several tables" if wanted is None else f"has no {wanted!r}"
    message = f"{label} {problem}. Choose among {', '.join(names)}, as in {label}#{names[0]}."
    raise AmbiguousError(message, option="part", choices=names)


def _format(path: Path, label: str) -> str:
    if path.is_dir():
        if not typed.parquet_parts(path):
            raise KgexplainError(f"{path} is a folder without Parquet files, where one table is expected.")
        return "parquet"
    if not path.is_file():
        raise KgexplainError(f"There is no file or folder {path}.")
    limits.check(label, "bytes", path.stat().st_size, limits.FILE_BYTES)
    with path.open("rb") as file:
        start = file.read(16)
    form = next((form for signature, form in _SIGNATURES.items() if re.match(signature, start)), "text")
    if form == "pdf":
        raise KgexplainError(f"{label} is a PDF. Save the table as CSV or xlsx.")
    if form == "zip":
        with zipfile.ZipFile(path) as archive:
            return next((book for member, book in _WORKBOOKS.items() if member in archive.namelist()), form)
    return form


def _is_one_table(folder: Path) -> bool:
    """Whether all that a folder holds is partitions, or the parts that Spark and Dask number."""
    names = filter(archives.is_visible, (path.name for path in folder.iterdir()))
    return all(re.match(r"\w+=|part[-._]?\d", name) for name in names) and _is_partitioned(folder)


def _is_partitioned(path: Path) -> bool:
    return path.is_dir() and bool(typed.parquet_parts(path))
