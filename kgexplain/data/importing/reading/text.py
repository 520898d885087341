"""Text files as chunks of whole lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import TextIOWrapper
from pathlib import Path

from charset_normalizer import from_bytes

from kgexplain.data import limits
from kgexplain.errors import Hint, KgexplainError

_CHUNK = 2**22  # characters
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # other code pages cannot be told from cp1252
NAME_ENCODING = Hint("name the file's encoding", "encoding")


@dataclass(frozen=True)
class TextFile:
    path: Path
    label: str
    encoding: str

    @classmethod
    def at(cls, path: Path, label: str, encoding: str | None = None) -> "TextFile":
        return cls(path, label, encoding or _encoding(path, label))

    def chunks(self, unfinished: re.Pattern[str] | None = None) -> Iterator[tuple[int, str, float]]:
        """Yield (first line, text, share read). A chunk grows while its end matches `unfinished`."""
        line, size = 1, max(self.path.stat().st_size, 1)
        try:
            with self.path.open("rb") as raw, TextIOWrapper(raw, self.encoding) as file:
                while text := file.read(_CHUNK):
                    for _ in range(1000):
                        text += (rest := file.readline(limits.LINE_CHARACTERS + 1))
                        limits.check(self.label, "characters a line", len(rest), limits.LINE_CHARACTERS)
                        if not (rest and unfinished and unfinished.search(text, max(len(text) - 2**16, 0))):
                            break
                    # Joined files have byte-order marks in the middle; fixed-width exports leave NULs.
                    yield line, text.replace("\ufeff", "").replace("\0", ""), raw.tell() / size
                    line += text.count("\n")
                    limits.check(self.label, "rows", line, limits.ROWS)
        except (UnicodeError, LookupError) as error:
            raise KgexplainError(
                f"{self.label} cannot be read as {self.encoding} text ({error}). Save it as UTF-8.",
                NAME_ENCODING,
            ) from error

    def start(self) -> str:
        return next((text for _, text, _ in self.chunks()), "")

    def lines(self) -> Iterator[tuple[list[tuple[int, str]], float]]:
        """Yield chunks of numbered lines that hold something, with the share read."""
        for first, text, done in self.chunks():
            yield [(n, line.strip()) for n, line in enumerate(text.split("\n"), first) if line.strip()], done


def _encoding(path: Path, label: str) -> str:
    """Judged on the first stretch that is not ASCII, since all the candidates agree on the rest."""
    with path.open("rb") as file:
        while (sample := file.read(2**20) + file.readline(2**20)).isascii():
            if not sample:
                return "utf-8"
    sample += bytes(-len(sample) % 4)  # completes a UTF-16 or UTF-32 line end
    # Strict decoding alone decides: a table of codes and names looks like noise to the language models.
    found = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    for name in _ENCODINGS:
        if any(name in match.could_be_from_charset for match in found):
            return name.replace("_", "-")
    raise KgexplainError(
        f"{label} is not a table that can be read, or not UTF-8, UTF-16 or Windows-1252 text. "
        "Save it as UTF-8 CSV.",
        NAME_ENCODING,
    )
