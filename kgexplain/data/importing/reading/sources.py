"""Finding the table in whatever the user points at. Formats are told by content, not by extension."""

import gzip
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import duckdb
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from kgexplain.data import limits
from kgexplain.data.importing.options import AmbiguousError
from kgexplain.data.importing.reading import typed, workbook
from kgexplain.data.importing.reading.delimited import read_delimited
from kgexplain.data.importing.reading.header import guess_kind
from kgexplain.data.importing.reading.jsonlines import read_json_lines
from kgexplain.data.importing.reading.table import Table
from kgexplain.data.importing.reading.text import TextFile
from kgexplain.data.sql import first_line
from kgexplain.errors import KgexplainError

_PARTS_TO_TRY = 20
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "zip", b"PK\x05\x06": "zip", b"\x1f\x8b": "gzip"}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or encrypted Excel file",
    b"SQLite f": "a SQLite file",
    b"%PDF": "a PDF",
}


@dataclass(frozen=True)
class TableIn:
    """A table of a DuckDB file, a sheet of a workbook or a file of a zip archive; also `path#name`."""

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
        EOFError,
        UnicodeError,
    ) as error:
        raise KgexplainError(f"{label} is damaged or cut short: {first_line(error)}.") from error
    except (OSError, duckdb.Error) as error:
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
            if part is not None:
                read = typed.read_database_table if form == "duckdb" else workbook.read_sheet
                return read(path, part, label)
            if form == "parquet":
                return typed.read_parquet(path, label)
            file = TextFile.at(path, label, self.encoding)
            start = file.start()[:1000]
            if re.match(r"\s*\[\s*\{", start):
                raise KgexplainError(f"{label} is one JSON array. Save it as JSON Lines, one object a line.")
            is_json = re.match(r'\s*(.*\n)?\s*\{\s*"[^"]*"\s*:', start)
            table = read_json_lines(file) if is_json else read_delimited(file)
            if file.encoding == "cp1252" and not self.encoding:
                table.warnings.append(
                    f"{label} is not UTF-8 and was read as Western European Windows text. "
                    "If its letters look wrong, name its encoding with --encoding."
                )
            return table

    def text(self, source: Source) -> TextFile:
        """A file whose lines a layout reads by itself."""
        path, _, label = self._resolve(source, "")
        with reading(label):
            return TextFile.at(path, label, self.encoding)

    def parts(self, path: Path) -> dict[str, Source]:
        """What a folder, archive, workbook or database holds, by name. Empty for a single table."""
        with reading(path.name):
            if path.is_dir():
                return {
                    file.name: file
                    for file in sorted(path.iterdir())
                    if file.is_file() and _visible(file.name)
                }
            form = _format(path, path.name)
            if form == "zip":
                return self._unzip(path)
            if form in ("duckdb", "xlsx"):
                names = (
                    typed.database_tables(path) if form == "duckdb" else workbook.sheet_names(path, path.name)
                )
                return {name: TableIn(path, name) for name in names}
        return {}

    def _resolve(self, source: Source, kind: str) -> tuple[Path, str | None, str]:
        """An unpacked file, the sheet or table in it, and a label."""
        path, wanted = _address(source)
        label = path.name
        for _ in range(4):  # such as a workbook in a gzip file in a zip archive
            if path.is_dir():
                raise KgexplainError(f"{path} is a folder, where one table is expected.")
            with reading(label):
                if (form := _format(path, label)) == "gzip":
                    path = self._gunzip(path, label)
                    continue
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

    def _gunzip(self, path: Path, label: str) -> Path:
        target = Path(tempfile.mkdtemp(dir=self.scratch)) / path.stem
        with gzip.open(path) as packed, target.open("wb") as unpacked:
            while chunk := packed.read(2**22):
                unpacked.write(chunk)
                limits.check_unpacked(label, packed.fileobj.tell(), unpacked.tell())  # type: ignore[union-attr]
        return target

    def _unzip(self, path: Path) -> dict[str, Source]:
        """Unpack by bare file name, so that no member can point outside the scratch folder."""
        folder, files = Path(tempfile.mkdtemp(dir=self.scratch)), dict[str, Source]()
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            limits.check(path.name, "files", len(members), limits.ARCHIVE_FILES)
            limits.check_unpacked(path.name, path.stat().st_size, sum(member.file_size for member in members))
            for member in members:
                name = PurePosixPath(member.filename.replace("\\", "/").replace(":", "_")).name
                if member.is_dir() or not _visible(name):
                    continue
                if name in files:
                    raise KgexplainError(
                        f"{path.name} holds two files named {name}. Unpack it and choose one."
                    )
                try:
                    with archive.open(member) as packed, (folder / name).open("wb") as unpacked:
                        shutil.copyfileobj(packed, unpacked)
                except RuntimeError as error:  # a password, or an unusual compression
                    raise KgexplainError(f"{path.name} must be unpacked first: {error}.") from error
                files[name] = folder / name
        return files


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
    raise AmbiguousError(message, "part", names)


def _format(path: Path, label: str) -> str:
    if not path.is_file():
        raise KgexplainError(f"There is no file or folder {path}.")
    limits.check(label, "bytes", path.stat().st_size, limits.FILE_BYTES)
    with path.open("rb") as file:
        start = file.read(16)
    for signature, what in _REFUSED.items():
        if start.startswith(signature):
            raise KgexplainError(f"{label} is {what}. Save the table as CSV or xlsx.")
    if start[8:12] == b"DUCK" and b"\0" in start[12:]:
        return "duckdb"
    form = next((form for signature, form in _SIGNATURES.items() if start.startswith(signature)), "text")
    if form == "zip":
        with zipfile.ZipFile(path) as archive:
            return "xlsx" if "xl/workbook.xml" in archive.namelist() else form
    return form


def _visible(name: str) -> bool:
    return bool(name) and not name.startswith((".", "~$"))
