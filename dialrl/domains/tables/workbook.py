"""Excel workbooks. Calamine reads the values quickly; openpyxl knows how they are shown."""

import re
import warnings
import zipfile
from contextlib import closing
from typing import Any

import openpyxl
from python_calamine import CalamineError, CalamineWorkbook

from dialrl.domains.domain import MAX_MEGABYTES, refuse_over
from dialrl.domains.tables.grid import TOP_ROWS, Grid, choose, gather
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError

MOST_CELLS = 50_000_000  # of a sheet's used area, which is held in memory with its empty cells

_DAMAGE = (zipfile.BadZipFile, CalamineError, KeyError, ValueError, TypeError, SyntaxError)


def read_workbook(choices: TableSettings) -> Grid:
    try:
        with zipfile.ZipFile(choices.file) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist()) / 1e6
        refuse_over(MAX_MEGABYTES, unpacked, "MB once unpacked", choices.file, "Save it as CSV.")
        name, formats = _sheet_and_formats(choices)
        with CalamineWorkbook.from_path(choices.file) as workbook:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            values: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    except _DAMAGE as error:
        raise UserError(
            f"Cannot read {choices.file} as a workbook ({error}). Save it again as XLSX or CSV."
        ) from error

    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1]:  # a merged cell belongs to each of its rows
            row[left : left + 1] = values[top][left : left + 1]
    for row in values:
        for column, shown in formats.items():
            if column < len(row) and type(row[column]) in (int, float):
                row[column] = _as_shown(row[column], shown)
    return Grid(gather(enumerate(values, start=1), choices), f"the sheet {name}")


def _sheet_and_formats(choices: TableSettings) -> tuple[str, dict[int, str]]:
    """The sheet to read, and the columns whose format changes what their numbers say."""
    with warnings.catch_warnings(action="ignore"), closing(_open(choices)) as workbook:
        present = [
            sheet.title
            for sheet in workbook.worksheets
            if (choices.sheet or sheet.sheet_state == "visible")
            and any(cell.value is not None for row in _top(sheet, choices) for cell in row)
        ]
        sheet = workbook[choose("sheet", choices.sheet, present, choices)]
        area = (sheet.max_row or 0) * (sheet.max_column or 0)
        refuse_over(MOST_CELLS, area, "cells in use", choices.file, "Save the sheet as CSV.")
        formats = {
            column: cell.number_format
            for row in _top(sheet, choices)
            for column, cell in enumerate(row)
            if re.fullmatch(r'00[0\\" -]*|0(\.0+)?%', cell.number_format or "")
        }
        return sheet.title, formats


def _open(choices: TableSettings) -> openpyxl.Workbook:
    return openpyxl.load_workbook(choices.file, read_only=True, data_only=True)


def _top(sheet: Any, choices: TableSettings) -> Any:
    return sheet.iter_rows(max_row=(choices.header_row or 0) + 10 * TOP_ROWS, max_col=200)


def _as_shown(number: float, shown: str) -> float | str:
    """A postcode is often a number whose leading zero is only in its format."""
    if shown.endswith("%"):
        return f"{number * 100:.12g}%"
    return f"{number:0{shown.count('0')}.0f}" if number == int(number) else number
