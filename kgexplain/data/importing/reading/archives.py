"""Unpacking into a scratch folder, within the limits."""

import bz2
import gzip
import lzma
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kgexplain.data import limits
from kgexplain.errors import KgexplainError

STREAMS: dict[str, Callable[..., Any]] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}


def is_visible(name: str) -> bool:
    """Not a hidden file, an editor's lock, or a marker that Spark leaves beside its parts."""
    return bool(name) and not name.startswith(
        (".", "~$", "_SUCCESS", "_committed", "_started", "_metadata", "_common_metadata", "__MACOSX")
    )


def decompress(path: Path, form: str, label: str, scratch: Path) -> Path:
    target = Path(tempfile.mkdtemp(dir=scratch)) / path.stem
    with path.open("rb") as raw, STREAMS[form](raw) as packed, target.open("wb") as unpacked:
        while chunk := packed.read(2**22):
            unpacked.write(chunk)
            limits.check_unpacked(label, raw.tell(), unpacked.tell())
    return target


def unzip(path: Path, scratch: Path) -> dict[str, Path]:
    """The files by bare name, so that none can point outside `scratch`. A partitioned table is one folder."""
    folder, files = Path(tempfile.mkdtemp(dir=scratch)), dict[str, Path]()
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        limits.check(path.name, "files", len(members), limits.ARCHIVE_FILES)
        limits.check_unpacked(path.name, path.stat().st_size, sum(member.file_size for member in members))
        for member in members:
            *folders, name = member.filename.replace("\\", "/").replace(":", "_").split("/")
            if not is_visible(name):
                continue
            steps = [*_partition_folders(list(filter(is_visible, folders)), name, path.stem), name]
            if (target := folder.joinpath(*steps)).exists():
                raise KgexplainError(f"{path.name} holds two files named {name}. Unpack it and choose one.")
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with archive.open(member) as packed, target.open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
            except RuntimeError as error:  # a password, or an unusual compression
                raise KgexplainError(f"{path.name} must be unpacked first: {error}.") from error
            files[steps[0]] = folder / steps[0]
    return files


def _partition_folders(folders: list[str], name: str, default: str) -> list[str]:
    """`export/orders/year=2024` -> `orders/year=2024`; nothing for a file that is a table by itself."""
    keyed = [folder for folder in folders if "=" in folder]
    if not (keyed or (name.startswith("part") and name.endswith(".parquet"))):
        return []
    return [
        next((each for each in reversed(folders) if "=" not in each), default.strip(".") or "table"),
        *keyed,
    ]
