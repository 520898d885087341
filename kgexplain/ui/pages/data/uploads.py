"""One visitor's uploaded files, in a temporary folder that goes after the import or with the session."""

import re
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from kgexplain import workspace
from kgexplain.data.importing.preview import Preview, contents, preview
from kgexplain.data.importing.reading.sources import Opener, Source
from kgexplain.data.importing.reading.table import SAMPLE_ROWS
from kgexplain.errors import KgexplainError

_LONGEST_NAME = 200  # bytes


@dataclass(eq=False)
class UploadedTable:
    """A file, a sheet of a workbook or a table of a DuckDB file."""

    file: Path
    source: Source
    label: str
    size: int  # of the file, in bytes
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    _previews: dict[tuple[str | None, str | None], Preview | str] = field(default_factory=dict)

    def preview(self, kind: str | None, encoding: str | None) -> Preview | str:
        """Its first rows and guessed columns, or why it cannot be read."""
        if (kind, encoding) not in self._previews:
            try:
                self._previews[kind, encoding] = found = preview(self.source, kind, SAMPLE_ROWS, encoding)
                self._previews.setdefault((found.kind, encoding), found)
            except KgexplainError as error:
                self._previews[kind, encoding] = str(error).replace(str(self.file), self.file.name)
        return self._previews[kind, encoding]


class Uploads:
    def __init__(self) -> None:
        self.key = uuid.uuid4().hex
        self.tables: list[UploadedTable] = []
        self.layout: str | None = None  # if set, `whole` can be imported as it is
        self._temporary: tempfile.TemporaryDirectory[str] | None = None

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(table.file for table in self.tables))

    @property
    def whole(self) -> Path:
        """The only workbook or database, or else the folder."""
        alone = len(self.files) == 1 and self.tables[0].source != self.tables[0].file
        return self.files[0] if alone else self._folder()

    def add(self, name: str, content: bytes) -> None:
        """Keep a file, or the files of a zip archive. A file of the same name is replaced."""
        with _storing(name), tempfile.TemporaryDirectory(dir=self._folder().parent) as scratch:
            path = Path(tempfile.mkdtemp(dir=scratch)) / safe_name(name)
            path.write_bytes(content)
            opener = Opener(Path(scratch))
            unpacked = [part for part in opener.parts(path).values() if isinstance(part, Path)]
            for file in unpacked or [path]:
                self._keep(file, opener)

    def remove(self, file: Path) -> None:
        self.tables = [table for table in self.tables if table.file != file]
        file.unlink(missing_ok=True)
        self.layout = contents(self.whole).layout

    def clear(self) -> None:
        if self._temporary:
            self._temporary.cleanup()
        self.key, self.tables, self.layout, self._temporary = uuid.uuid4().hex, [], None, None

    def _keep(self, file: Path, opener: Opener) -> None:
        self.remove(target := self._folder() / safe_name(file.name))
        size = file.replace(target).stat().st_size
        parts = opener.parts(target)
        if len(parts) < 2 or any(isinstance(part, Path) for part in parts.values()):
            self.tables.append(UploadedTable(target, target, target.name, size))
        else:
            self.tables += [UploadedTable(target, s, f"{target.name}: {n}", size) for n, s in parts.items()]
        self.layout = contents(self.whole).layout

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
