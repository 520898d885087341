"""One visitor's uploaded files, in a temporary folder that goes after the import or with the session."""

import filecmp
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from kgexplain import workspace
from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.preview import Guess, Preview, guess_columns, guess_kinds, layout_of, preview
from kgexplain.data.importing.reading.sources import Opener, Source, TableIn
from kgexplain.errors import KgexplainError

_LONGEST_NAME = 200  # bytes


@dataclass(eq=False)
class UploadedTable:
    """A file, a sheet of a workbook or a table of a database."""

    file: Path
    source: Source
    label: str
    kind: str | None = None  # as the user corrected it
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    _previews: dict[tuple[str | None, str | None], Preview | KgexplainError] = field(default_factory=dict)

    def preview(self, kind: str | None, encoding: str | None) -> Preview | KgexplainError:
        """Its first rows, or why it cannot be read."""
        if (kind, encoding) not in self._previews:
            try:
                self._previews[kind, encoding] = found = preview(self.source, kind, encoding=encoding)
                self._previews.setdefault((found.kind, encoding), found)
            except KgexplainError as error:
                message = error.message.replace(str(self.file), self.file.name)
                self._previews[kind, encoding] = KgexplainError(message, *error.hints)
        return self._previews[kind, encoding]


class Part(NamedTuple):
    """A table in one use. An export of orders may be both the interactions and the items."""

    table: UploadedTable
    kind: str


class Uploads:
    def __init__(self) -> None:
        self.key = uuid.uuid4().hex
        self.tables: list[UploadedTable] = []
        self.layout: str | None = None  # if set, `whole` can be imported as it is
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._choices: dict[Part, dict[str, str]] = {}
        self._kinds: dict[object, dict[UploadedTable, str]] = {}
        self._guesses: dict[object, dict[Part, Guess] | KgexplainError] = {}

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(table.file for table in self.tables))

    @property
    def whole(self) -> Path:
        """The only workbook or database, or else the folder."""
        alone = len(self.files) == 1 and self.tables[0].source != self.tables[0].file
        return self.files[0] if alone else self._folder()

    def choices(self, part: Part) -> dict[str, str]:
        """The user's corrections, as role -> column."""
        return self._choices.setdefault(part, {})

    def guess_kinds(self, encoding: str | None) -> dict[UploadedTable, str]:
        if (key := (*self.tables, encoding)) not in self._kinds:
            self._kinds[key] = guess_kinds({table: table.source for table in self.tables}, encoding)
        return {table: kind for table, kind in self._kinds[key].items() if kind != "relations"}

    def guess_columns(self, parts: list[Part], encoding: str | None) -> dict[Part, Guess] | KgexplainError:
        if (key := (*((part, *self.choices(part).items()) for part in parts), encoding)) not in self._guesses:
            inputs = [Input(part.kind, part.table.source, self.choices(part) or None) for part in parts]
            try:
                with st.spinner("Reading the columns"):
                    self._guesses[key] = dict(zip(parts, guess_columns(inputs, encoding), strict=True))
            except KgexplainError as error:
                self._guesses[key] = error
        return self._guesses[key]

    def add(self, name: str, content: bytes) -> None:
        """Keep a file, or the files of a zip archive. One whose name is taken gets a number."""
        with _storing(name), tempfile.TemporaryDirectory(dir=self._folder().parent) as scratch:
            path = Path(tempfile.mkdtemp(dir=scratch)) / safe_name(name)
            path.write_bytes(content)
            opener = Opener(Path(scratch))
            unpacked = [part for part in opener.parts(path).values() if isinstance(part, Path)]
            for file in unpacked or [path]:
                self._keep(file, opener)

    def remove(self, file: Path) -> None:
        self.tables = [table for table in self.tables if table.file != file]
        shutil.rmtree(file) if file.is_dir() else file.unlink(missing_ok=True)
        self.layout = layout_of(self.whole)

    def clear(self) -> None:
        if self._temporary:
            self._temporary.cleanup()
        self.key, self.tables, self.layout, self._temporary = uuid.uuid4().hex, [], None, None

    def _keep(self, file: Path, opener: Opener) -> None:
        stem, dot, suffixes = (name := safe_name(file.name)).partition(".")
        names = chain([name], (f"{stem} ({number}){dot}{suffixes}" for number in count(2)))
        for target in (self._folder() / each for each in names):
            if not target.exists():
                break
            if filecmp.cmp(file, target, shallow=False):
                return
        parts = {} if file.is_dir() else opener.parts(file)
        file.replace(target)
        if len(parts) < 2 or any(isinstance(part, Path) for part in parts.values()):
            self.tables.append(UploadedTable(target, target, target.name))
        else:
            self.tables += [UploadedTable(target, TableIn(target, n), f"{target.name}: {n}") for n in parts]
        self.layout = layout_of(self.whole)

    def _folder(self) -> Path:
        if self._temporary is None:
            (datasets := workspace.folder("datasets")).mkdir(parents=True, exist_ok=True)
            self._temporary = tempfile.TemporaryDirectory(
                prefix=workspace.draft_in(datasets).name, dir=datasets, ignore_cleanup_errors=True
            )
        (folder := Path(self._temporary.name) / "the upload").mkdir(parents=True, exist_ok=True)
        return folder


def safe_name(name: str) -> str:
    """A bare, visible file name. The browser's is not checked by Streamlit, and may hold a path."""
    bare = re.sub(r'[\x00-\x1f<>:"|?*]', "_", re.split(r"[/\\]", name)[-1])
    return bare.encode(errors="replace")[-_LONGEST_NAME:].decode(errors="ignore").strip(". ") or "upload"


@contextmanager
def _storing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise KgexplainError(f"Could not store {name}: {error.strerror}.") from error
