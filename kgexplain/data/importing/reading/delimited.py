"""CSV and its relatives. Unlike a general CSV reader, this keeps ragged rows and true line numbers."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kgexplain.data.importing.reading.table import SAMPLE_ROWS, Block, Table
from kgexplain.data.importing.reading.text import TextFile

_SEPARATORS = {"\t": "tabs", "::": "'::'", ";": "semicolons", ",": "commas", "|": "'|'", " ": "spaces"}
# Stand-ins for a separator and a line break inside quotes while rows are split: Unicode noncharacters.
_SEPARATOR, _BREAK = "\ufdd0", "\ufdd1"


def read_delimited(file: TextFile) -> Table:
    mark = _choose_separator(file.start())
    open_quote = re.compile(rf'(?:\n|{re.escape(mark)}) *"(?:[^"]|"")*+\Z')

    def blocks() -> Iterator[Block]:
        for first_line, text, done in file.chunks(open_quote):
            block = Block(*_split(text, mark, first_line), done)
            if len(block.lines) < text.count("\n") and (line := _swallowing_line(block, mark)):
                warning = (
                    f"{file.label}, line {line}: a quoted cell runs on over lines that look like rows. "
                    "If they are rows, remove the stray quote and import again."
                )
                table.warnings += [] if warning in table.warnings else [warning]
            yield block

    table = Table(file.label, f"{file.encoding} text split at {_SEPARATORS[mark]}", blocks, separator=mark)
    return table


def _swallowing_line(block: Block, separator: str) -> int | None:
    """The first row with a cell whose last line holds just the separators that a row would have up to it."""
    values, offsets = block.cells.values, block.cells.offsets.to_numpy()
    for index in np.flatnonzero(pc.match_substring(values, "\n")):
        row, text = np.searchsorted(offsets, index, "right") - 1, values[index].as_py()
        first, *_, last = text.split("\n")
        before, after = index - offsets[row], offsets[row + 1] - index - 1
        if separator in text and (first.count(separator), last.count(separator)) == (after, before):
            return int(block.lines[row])
    return None


def _choose_separator(text: str) -> str:
    """The one that gives most rows the same number of cells; ties go to the one least often found in text."""
    sample = (
        "\n".join([line[:100_000] for line in text.split("\n", 5 * SAMPLE_ROWS)[:-1] if line.strip()]) or text
    )

    def agreement(separator: str) -> float:
        widths = pc.list_value_length(_split(sample[:1_000_000], separator, 1)[1]).to_pylist()
        usual = max(Counter(width for width in widths if width > 1).values(), default=0)
        return usual / len(widths) * (0.3 if separator == " " else 1)

    best = max(_SEPARATORS, key=agreement)
    return best if agreement(best) > 0.1 else ","


def _split(text: str, separator: str, first_line: int) -> tuple[np.ndarray, pa.ListArray]:
    text = _unquote(text, separator) if '"' in text else text
    rows = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").values
    lines = np.arange(first_line, first_line + len(rows), dtype=np.int32)
    if separator == " ":
        rows = pc.replace_substring_regex(pc.utf8_trim(rows, " "), "  +", " ")
    cells = pc.split_pattern(rows, separator)
    if _BREAK in text or _SEPARATOR in text:
        breaks = pc.count_substring(rows, _BREAK).to_numpy()
        lines += np.cumsum(breaks, dtype=np.int32) - breaks
        values = pc.replace_substring(pc.replace_substring(cells.values, _BREAK, "\n"), _SEPARATOR, separator)
        cells = pa.ListArray.from_arrays(cells.offsets, values)
    return lines, cells


def _unquote(text: str, separator: str) -> str:
    """Remove the quotes that enclose a whole cell. Any other, as in `"Weird Al" Yankovic`, is text."""
    mark = re.escape(separator)
    plain = f'[^"\n{separator[0]}]*'
    cell = f'(?:"{plain}"|[^"\n]*?)'
    if pc.match_substring_regex(pa.scalar(text), rf"\A{cell}(?:(?:{mark}|\n){cell})*\z").as_py():
        return text.replace('"', "")  # quick for exports that quote every cell

    def unwrap(match: re.Match[str]) -> str:
        inside = match[1]
        if separator in ("\t", "::") and separator in inside and "\n" in inside:
            return match[0]  # two titles with a stray quote each, and whole rows between them
        return inside.replace('""', '"').replace(separator, _SEPARATOR).replace("\n", _BREAK)

    return re.sub(
        rf'(?:^|(?<={mark})) *+"((?:[^"]++|"")*+)" *?(?={mark}|$)', unwrap, text, flags=re.MULTILINE
    )
