"""Excel workbooks."""

import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from dialrl.domains.domain import MAX_MEGABYTES, refuse_over
from dialrl.domains.tables.formats import Grid, choose, gather
from dialrl.domains.tables.settings import TableSettings
from dialrl.errors import UserError
from dialrl.text import fold, some, tidy

MOST_CELLS = 30_000_000  # of the sheets' used areas, which are held in memory with the empty cells

_BAD_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)
_DAMAGE = (*_BAD_ZIP, CalamineError, LookupError, ValueError, TypeError, SyntaxError)
_PERCENT_FORMATS = {"9": "0%", "10": "0.00%"}  # these are built in, and so not in the file
_SHOWN_OTHERWISE = re.compile(r'00[0\\" -]{0,20}|0(\.0+)?%')


def read_workbook(settings: TableSettings) -> Grid:
    path = settings.file
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist()) / 1e6
            refuse_over(MAX_MEGABYTES, unpacked, "MB once unpacked", path, "Save it as CSV.")
            sheets = _sheets(archive)
            area = sum(map(_area, sheets.values()))
            refuse_over(MOST_CELLS, area, "cells in use", path, "Save the sheet as CSV.")
            with CalamineWorkbook.from_path(path) as workbook:
                name, problems = _choose_sheet(workbook, settings)
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
                values: list[list[Any]] = sheet.to_python(skip_empty_area=False)
            formats = _formats(archive, sheets[name])
    except _DAMAGE as error:
        raise UserError(
            f"Cannot read {path} as a workbook ({tidy(str(error)):.100}). Save it again as XLSX or "
            "CSV."
        ) from error

    merged = sheet.merged_cell_ranges or ()
    spanned = sum(min(bottom, len(values)) - top for (top, _), (bottom, _) in merged)
    refuse_over(MOST_CELLS // 10, spanned, "merged cells", path, "Save the sheet as CSV.")
    for (top, left), (bottom, _) in merged:
        for row in values[top + 1 : bottom + 1]:  # a merged cell belongs to each of its rows
            row[left : left + 1] = values[top][left : left + 1]
    for row in values:
        for column, shown in formats.items():
            if column < len(row) and type(row[column]) in (int, float):
                row[column] = _as_shown(row[column], shown)
    rows = gather(enumerate(values, start=1), settings)
    return Grid(rows, f"the sheet {tidy(name)}", problems=problems)


def _choose_sheet(
    workbook: CalamineWorkbook, settings: TableSettings
) -> tuple[str, tuple[str, ...]]:
    """The sheet that holds the table. Notes have one column, and a look-up list is far smaller."""
    sizes = {}
    for each in workbook.sheets_metadata:
        shown = settings.sheet or each.visible == SheetVisibleEnum.Visible
        if each.typ == SheetTypeEnum.WorkSheet and shown:
            sheet = workbook.get_sheet_by_name(each.name, load_merged_cells=False)
            top = [len(row) - row.count("") for row in sheet.to_python(nrows=500)]
            if any(top) or fold(each.name) == fold(settings.sheet or ""):
                wide = [filled for filled in top if filled > 1]
                sizes[each.name] = (len(wide) > 2) * sum(wide) * sheet.height / max(len(top), 1)
    present = sorted(sizes, key=lambda name: -sizes[name])
    tables = [name for name in present if sizes[name]]
    if settings.sheet or not tables:
        return choose("sheet", settings.sheet, present, settings), ()
    if len(tables) > 1 and sizes[tables[0]] >= 10 * sizes[tables[1]]:
        others = some([tidy(name) for name in tables[1:]])
        return tables[0], (f"Only the largest sheet is read, and not {others}. `sheet` sets this.",)
    return choose("sheet", None, tables, settings), ()


# Calamine reads the values. It does not say how large a sheet is before it takes the memory, or
# how its numbers are shown, so the rest of this file looks that up.


def _sheets(archive: zipfile.ZipFile) -> dict[str, bytes]:
    """Each sheet's XML, by its name."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
    listed = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    paths = {
        sheet.get("name", ""): str(parts[link]).lstrip("/")
        for sheet in listed
        for key, link in sheet.items()
        if key.endswith("}id")
    }
    if len(set(paths.values())) < len(paths):
        raise ValueError("two sheets share one part")
    return {name: archive.read(path) for name, path in paths.items()}


def _column_index(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters.upper()))) - 1


def _area(xml: bytes) -> int:
    """Rows times columns, up to the furthest cell that holds anything."""
    cells = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]{1,9})(\d{1,12})["'][^<>]{0,99}(?<!/)>""")
    columns, rows = {b"A"}, 0
    for found in cells.finditer(xml):
        columns.add(found[1])
        rows = max(rows, int(found[2]))
    width = max(map(_column_index, columns)) + 1
    if re.search(rb"<(?:\w+:)?c(?![^<>]{0,99}\sr=)[\s>]", xml):  # a cell may leave out its place
        lines = re.split(rb"<(?:\w+:)?row\b", xml)
        rows = max([rows, *map(int, re.findall(rb"\sr=.(\d{1,12})", xml))]) + len(lines)
        width += max(line.count(b"<") for line in lines) // 2
    return rows * width


def _formats(archive: zipfile.ZipFile, xml: bytes) -> dict[int, str]:
    """The columns whose format changes what their numbers say, going by the first cells."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = styles.iterfind("{*}numFmts/{*}numFmt")
    codes = _PERCENT_FORMATS | {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in own
    }
    shown = [codes.get(style.get("numFmtId", ""), "") for style in styles.iterfind("{*}cellXfs/*")]
    votes: dict[int, list[str]] = {}
    for letters, style in re.findall(
        rb'<c r="([A-Z]{1,3})\d+"(?: s="(\d{1,6})")?(?: t="n")?>', xml[:1_000_000]
    ):
        votes.setdefault(_column_index(letters), []).append(shown[int(style)] if style else "")
    usual = {column: max(sorted(set(each)), key=each.count) for column, each in votes.items()}
    return {column: code for column, code in usual.items() if _SHOWN_OTHERWISE.fullmatch(code)}


def _as_shown(number: float, shown: str) -> float | str:
    """A postcode is often a number whose leading zero is only in its format."""
    if shown.endswith("%"):
        return f"{number * 100:.12g}%"
    return f"{number:0{shown.count('0')}.0f}" if number % 1 == 0 else number
