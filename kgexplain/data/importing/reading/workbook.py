"""Sheets of an xlsx workbook."""

import re
import zipfile
from pathlib import Path

from python_calamine import CalamineWorkbook

from kgexplain.data import limits
from kgexplain.data.importing.reading.table import Block, Table, cell_text


def sheet_names(path: Path, label: str) -> list[str]:
    """The sheets that hold anything."""
    _check_size(path, label)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        return [
            name for name in book.sheet_names if book.get_sheet_by_name(name, load_merged_cells=False).height
        ]


def read_sheet(path: Path, name: str, label: str) -> Table:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        rows = sheet.to_python(skip_empty_area=False)
        # A cell merged down several rows, such as a customer beside their orders, holds for each of them.
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
    block = Block.of(list(range(1, len(rows) + 1)), [list(map(cell_text, row)) for row in rows])
    return Table(label, "xlsx", lambda: iter([block]))


def _check_size(path: Path, label: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far out could exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(label, "bytes unpacked", unpacked, limits.WORKBOOK_BYTES)
        limits.check_unpacked(label, path.stat().st_size, unpacked)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            rows = columns = 0
            with archive.open(name) as sheet:
                while xml := sheet.read(2**24):
                    # Cells that are only formatted close their tag at once, and take no room.
                    cells = re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', xml)
                    rows = max([rows, *(int(row) for _, row in cells)])
                    columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
                    limits.check(label, "cells a sheet", rows * columns, limits.WORKBOOK_CELLS)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
