"""What a layout provides."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from kgexplain.data.importing.loading import Input
from kgexplain.data.importing.reading.sources import Opener, Source
from kgexplain.data.importing.stage import Stage
from kgexplain.errors import KgexplainError

Files = dict[str, Source]  # by lower-case name

SPLIT_FILES = {"train": 0, "valid": 1, "validation": 1, "val": 1, "dev": 1, "test": 2}


@dataclass(frozen=True)
class Layout:
    name: str
    needs: str  # what marks a folder as this layout, for messages
    recognises: Callable[[Files], bool]
    inputs: Callable[[Files, Opener], Iterable[Input]]
    finish: Callable[[Stage], None] = lambda stage: None  # rules of its own, applied to the loaded rows


def only(files: Files, what: str, candidates: Iterable[str]) -> Source | None:
    """The one candidate that is among the files, if any."""
    names = [name for name in candidates if name in files]
    if len(names) > 1:
        raise KgexplainError(f"Both {names[0]} and {names[1]} could be the {what}. Keep one of them.")
    return files[names[0]] if names else None
