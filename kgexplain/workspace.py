"""Where datasets, runs, jobs and studies live, and how files get there whole."""

import errno
import os
import re
import shutil
import socket
import time
import unicodedata
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock
from platformdirs import user_data_path

from kgexplain.errors import KgexplainError

READ_ONLY, DOWNLOADS = "KGEXPLAIN_READ_ONLY", "KGEXPLAIN_ALLOW_DOWNLOADS"
WINDOWS = os.name == "nt"
STORES = ("datasets", "checkpoints", "studies", "jobs")

_NAME = re.compile(r"\w(?:[\w .+-]{0,78}[\w+-])?")
_DEVICE = re.compile(r"(con|prn|aux|nul|com[1-9]|lpt[1-9]) *(\..*)?", re.IGNORECASE)
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"
_DRAFT = re.compile(r"\.kgexplain-(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}\.draft(\.\w+)?")
_ABANDONED_AFTER = 7 * 24 * 3600  # seconds, for a draft of another machine
_PAUSES = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0]  # seconds before each new try to move a file


def home() -> Path:
    """`$KGEXPLAIN_HOME`, else the checkout, else the user's data folder."""
    if chosen := os.environ.get("KGEXPLAIN_HOME"):
        return Path(chosen).expanduser().resolve()
    checkout = Path(__file__).resolve().parents[1]
    if (checkout / "app.py").is_file() and (checkout / "pyproject.toml").is_file():
        return checkout
    return user_data_path("kgexplain")


def folder(kind: str) -> Path:
    """A folder of the workspace, such as `datasets` or `checkpoints`. Writers create it."""
    return home() / kind


def read_only() -> bool:
    """Whether this process must leave the workspace as it is. Pages then leave out what would change it."""
    return _is_set(READ_ONLY)


def may_download() -> bool:
    """Whether the dashboard offers runs and whole tables as files. They hold every user's data."""
    return not read_only() or _is_set(DOWNLOADS)


def check_writable(kind: str) -> None:
    """Make a folder of the workspace and try it, so that long work fails before it starts."""
    with _writing(folder(kind)):
        folder(kind).mkdir(parents=True, exist_ok=True)
        (probe := draft_in(folder(kind))).touch()
        probe.unlink()


@contextmanager
def lock(kind: str) -> Iterator[None]:
    """Held while a folder of the workspace is changed. A thread may take it again."""
    with _writing(folder(kind)), FileLock(folder(kind) / ".lock", is_singleton=True):
        yield


def check_name(name: str, kind: str) -> str:
    """Return `name` if it is safe as a file name inside the workspace."""
    if WINDOWS and _DEVICE.fullmatch(name):
        raise KgexplainError(f"{name!r} cannot name a {kind}: Windows keeps that name for a device.")
    letters = name[:1] + "".join(
        c for c in name[1:] if unicodedata.category(c)[0] != "M"
    )  # as Thai vowels are
    if not _NAME.fullmatch(letters) or ".." in name or len(name.encode()) > 160:
        raise KgexplainError(
            f"{name!r} cannot name a {kind}. Use up to 80 letters, digits, spaces and . _ + -, "
            "starting with a letter or digit."
        )
    return name


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`; it replaces `target` only if the block succeeds."""
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_in(target.parent, target.suffix)
        try:
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            move(draft, target)
        finally:
            _remove(draft)


def move(source: Path, target: Path) -> Path:
    """Rename in one step. Windows refuses while a reader has either open, so it is tried for a while."""
    for pause in _PAUSES if WINDOWS else ():
        with suppress(PermissionError):
            return source.replace(target)
        time.sleep(pause)
    return source.replace(target)


def draft_in(parent: Path, suffix: str = "") -> Path:
    """A hidden path for unfinished work. It names this process, so that it is swept if that is killed."""
    sweep(parent)
    return parent / f".kgexplain-{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:8]}.draft{suffix}"


def is_draft(name: str) -> bool:
    return bool(_DRAFT.fullmatch(name))


def live_drafts(parent: Path, suffix: str) -> list[Path]:
    return [draft for draft in parent.glob(f".kgexplain-*.draft{suffix}") if not _is_abandoned(draft)]


def sweep(*parents: Path) -> None:
    """Remove what killed processes left in these folders."""
    for draft in [] if read_only() else (d for parent in parents for d in parent.glob(".kgexplain-*")):
        if _is_abandoned(draft):
            _remove(draft)


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def _is_abandoned(draft: Path) -> bool:
    if not (parts := _DRAFT.match(draft.name)):  # DuckDB adds to the name, for its log
        return False
    try:
        if parts["host"] != _HOST:
            return draft.stat().st_mtime < time.time() - _ABANDONED_AFTER
        return psutil.Process(int(parts["pid"])).status() == psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error) as error:
        return isinstance(error, psutil.NoSuchProcess)


def _remove(path: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    inside = path.is_relative_to(home())
    if inside and read_only():
        raise KgexplainError("The workspace is open read-only, so nothing can be changed.")
    try:
        yield
    except OSError as error:
        denied = inside and error.errno in (errno.EACCES, errno.EROFS)
        advice = " Set KGEXPLAIN_HOME to a folder that you can write to." * denied
        raise KgexplainError(f"Could not write {path}: {error.strerror or error}.{advice}") from error
