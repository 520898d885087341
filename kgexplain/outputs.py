"""Files that a user asks for. None replaces a file that kgexplain did not write, unless told to.

The workspace notes each output's digest under its path, so a file that was edited since counts as the user's.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kgexplain import workspace
from kgexplain.errors import Hint, KgexplainError

REPLACE = Hint("replace it", "replace", (True,))


def check_output(path: Path | str, replace: bool = False) -> Path:
    """`path` in full, if it may be written. Call it before long work, to fail early."""
    path = Path(os.path.realpath(Path(path).expanduser()))
    for kind in workspace.STORES:
        if path.is_relative_to(workspace.folder(kind).resolve()):
            raise KgexplainError(
                f"{workspace.folder(kind)} holds the stored {kind}. Write to another folder."
            )
    if not replace and path.is_file() and path.stat().st_size and not _is_ours(path):
        raise KgexplainError(
            f"{path} exists, and is not as kgexplain wrote it. Choose another file.", REPLACE
        )
    return path


@contextmanager
def output_file(path: Path | str, replace: bool = False) -> Iterator[Path]:
    """`workspace.whole_file`, for a path that a user chose."""
    with workspace.whole_file(path := check_output(path, replace)) as draft:
        yield draft
        digest = _digest(draft)
    with (
        suppress(KgexplainError),
        workspace.whole_file(_note(path)) as note,
    ):  # the workspace may be read-only
        note.write_bytes(digest)


def _is_ours(path: Path) -> bool:
    with suppress(OSError):
        return _note(path).read_bytes() == _digest(path)
    return False


def _note(path: Path) -> Path:
    return workspace.folder(".written") / hashlib.sha256(os.fsencode(path)).hexdigest()[:32]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
