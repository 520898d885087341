"""Sheets of a workbook: xlsx, xls or ODS."""

import re
import zipfile
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import ParseError, iterparse

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from kgexplain.data import limits
from kgexplain.data.importing.reading.table import Block, Table, cell_text
from kgexplain.errors import KgexplainError

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_VALUE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def sheet_names(path: Path, label: str, hidden: bool = False) -> list[str]:
    """The sheets that hold anything: the visible ones, or the hidden ones."""
    if zipfile.is_zipfile(path):
        _check_size(path, label)
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        names = [s.name for s in book.sheets_metadata if (s.visible != SheetVisibleEnum.Visible) == hidden]
        return [name for name in names if book.get_sheet_by_name(name, load_merged_cells=False).height]


def read_sheet(path: Path, name: str, label: str, form: str) -> Table:
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=form != "ODS")
        rows = sheet.to_python(skip_empty_area=False)
        # A cell merged down several rows, such as a customer beside their orders, holds for each of them.
        for (top, column), (bottom, _) in () if form == "ODS" else sheet.merged_cell_ranges or ():
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
    block = Block.of(list(range(1, len(rows) + 1)), [list(map(cell_text, row)) for row in rows])
    return Table(label, form, lambda: iter([block]))


def _check_size(path: Path, label: str) -> None:
    """A sheet is read as a full rectangle, so one stray cell far out could exhaust the memory."""
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check(label, "bytes unpacked", unpacked, limits.WORKBOOK_BYTES)
        limits.check_unpacked(label, path.stat().st_size, unpacked)
        if "content.xml" in archive.namelist():
            with archive.open("content.xml") as content:
                _check_ods(content, label)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            rows = columns = 0
            with archive.open(name) as sheet:
                while xml := sheet.read(2**24):
                    # Cells that are only formatted close their tag at once, and take no room.
                    cells = re.findall(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', xml)
                    rows = max([rows, *(int(row) for _, row in cells)])
                    columns = max([columns, *map(_column_number, {letters for letters, _ in cells})])
                    limits.check(label, "cells a sheet", rows * columns, limits.WORKBOOK_CELLS)


def _check_ods(content: IO[bytes], label: str) -> None:
    """ODS writes a run of like rows or cells once, with a count."""
    rows = columns = widest = 0
    try:
        for _, element in iterparse(content):
            tag = element.tag.removeprefix(_ODS)
            if tag.endswith("table-cell"):
                columns += int(element.get(f"{_ODS}number-columns-repeated", 1))
                widest = max(widest, columns) if len(element) or element.get(_ODS_VALUE) else widest
            elif tag == "table-row":
                rows, columns = rows + int(element.get(f"{_ODS}number-rows-repeated", 1)), 0
                if any(len(cell) or cell.get(_ODS_VALUE) for cell in element):
                    limits.check(label, "cells a sheet", rows * widest, limits.WORKBOOK_CELLS)
                element.clear()
            elif tag == "table":
                rows = widest = 0
    except (ParseError, ValueError) as error:
        raise KgexplainError(f"{label} is damaged: {error}.") from error


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))
