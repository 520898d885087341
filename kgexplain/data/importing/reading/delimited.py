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


def read_delimited(file: TextFile, start: str) -> Table:
    mark, width = _choose_separator(start)
    open_quote = re.compile(rf'(?:\n|{re.escape(mark)}) *"(?:[^"]|"")*+\Z')

    def blocks() -> Iterator[Block]:
        strays: list[range] = []
        for first_line, text, done in file.chunks(open_quote):
            yield Block(*_split(text, mark, first_line, width, strays), done)
        if strays:
            table.warn(
                f"{file.label}, line {strays[0][0]}: a stray quote would join it with the lines up to "
                f"{strays[0][-1]}, which look like rows. All {sum(map(len, strays)):,} such lines were "
                "read as rows of their own."
            )

    table = Table(file.label, f"{file.encoding} text split at {_SEPARATORS[mark]}", blocks, separator=mark)
    return table


def _choose_separator(text: str) -> tuple[str, int]:
    """The one that gives most rows the same number of cells, and that number.

    Ties go to the one least often found in text.
    """
    sample = (
        "\n".join([line[:100_000] for line in text.split("\n", 5 * SAMPLE_ROWS)[:-1] if line.strip()]) or text
    )
    agreement, usual = {}, {}
    for separator in _SEPARATORS:
        widths = pc.list_value_length(_split(sample[:1_000_000], separator, 1, 0, [])[1]).to_pylist()
        usual[separator], rows = (Counter(n for n in widths if n > 1).most_common(1) or [(1, 0)])[0]
        agreement[separator] = rows / len(widths) * (0.3 if separator == " " else 1)
    best = max(agreement, key=agreement.__getitem__)
    best = best if agreement[best] > 0.1 else ","
    return best, usual[best]


def _split(
    text: str, separator: str, first_line: int, width: int, strays: list[range]
) -> tuple[np.ndarray, pa.ListArray]:
    """The line and the cells of each row. `strays` gains the lines that stray quotes would have joined."""
    if '"' in text:
        text, spans = _unquote(text, separator, width)
        strays += [range(first_line + span.start, first_line + span.stop) for span in spans]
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


def _unquote(text: str, separator: str, width: int) -> tuple[str, list[range]]:
    """Remove the quotes that enclose a whole cell. Any other, as in `"Weird Al" Yankovic`, is text."""
    mark = re.escape(separator)
    if '\\"' in text:  # MySQL's way to write a quote in a quoted cell, unlike a path's last backslash
        escaped = rf'(?:^|(?<={mark}))"(?:[^"\\\n]++|\\.)*+"(?={mark}|$)'
        text = re.sub(escaped, lambda cell: _doubled(cell[0]), text, flags=re.MULTILINE)
    plain = f'[^"\n{separator[0]}]*'
    cell = f'(?:"{plain}"|[^"\n]*?)'
    if pc.match_substring_regex(pa.scalar(text), rf"\A{cell}(?:(?:{mark}|\n){cell})*\z").as_py():
        return text.replace('"', ""), []  # quick for exports that quote every cell
    quoted = rf'(?:^|(?<={mark})) *+"((?:[^"]++|"")*+)" *?(?={mark}|$)'
    strays: list[range] = []
    counted = line = 0

    def unwrap(match: re.Match[str]) -> str:
        nonlocal counted, line
        inside = match[1]
        if "\n" in inside and separator in inside and _swallows_rows(match, separator, width):
            line, counted = line + text.count("\n", counted, match.start()), match.start()
            strays.append(range(line, line + inside.count("\n") + 1))
            return match[0]
        return inside.replace('""', '"').replace(separator, _SEPARATOR).replace("\n", _BREAK)

    return re.sub(quoted, unwrap, text, flags=re.MULTILINE), strays


def _doubled(cell: str) -> str:
    """The cell with each escaped quote doubled, unless it is well-formed as it is."""
    return cell if re.fullmatch('"(?:[^"]|"")*+"', cell) else cell.replace('\\"', '""')


def _swallows_rows(match: re.Match[str], separator: str, width: int) -> bool:
    """Whether a quoted stretch of several lines is really rows, between two stray quotes."""
    text, inside = match.string, match[1]
    if separator in ("\t", "::"):
        return True
    before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()]
    after = text[match.end() : end if (end := text.find("\n", match.end())) >= 0 else None]
    outside = (re.sub('"[^"]*"', "", part) for part in (before, after))
    first, *others = (line.count(separator) + 1 == width for line in inside.join(outside).split("\n"))
    # In an address or a review a space follows each comma; between cells none does.
    spaced = f"{separator} "
    is_prose = inside.count(spaced) > inside.count(separator) / 2 and not match[0].startswith(" ")
    return not is_prose and (sum(others) >= 0.8 * len(others) if len(others) > 1 else first and others[0])
