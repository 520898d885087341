"""Where datasets, runs, jobs and studies live, and how files get there whole."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_data_path

from kgexplain.errors import KgexplainError

_NAME = re.compile(r"\w(?:[\w .+-]{0,78}[\w+-])?")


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


def check_name(name: str, kind: str) -> str:
    """Return `name` if it is safe as a file name inside the workspace."""
    if not _NAME.fullmatch(name) or ".." in name or len(name.encode()) > 160:
        raise KgexplainError(
            f"{name!r} cannot name a {kind}. Use up to 80 letters, digits, spaces and . _ + -, "
            "starting with a letter or digit."
        )
    return name


@contextmanager
def whole_file(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`; it replaces `target` only if the block succeeds."""
    draft = target.with_name(f".{uuid.uuid4().hex}.draft{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        raise KgexplainError(f"Could not write {target}: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            draft.unlink()
