"""Find the sheet that holds the table, in an Excel or OpenDocument workbook."""

import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import python_calamine

from vtecore.data.files.layout import HEAD_ROWS, Row, StoredNumber, read_rows
from vtecore.data.files.request import Request, check_bytes, reading_as
from vtecore.inputs.refusal import Option, Refusal
from vtecore.inputs.wording import folded, listing, quoted


def read_workbook(content: bytes, request: Request) -> pd.DataFrame:
    """The sheet that was asked for, or the only one that can be meant."""
    with reading_as("a workbook"):
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                check_bytes(sum(member.file_size for member in archive.infolist()))
        book = python_calamine.load_workbook(io.BytesIO(content))
        kind = python_calamine.SheetTypeEnum.WorkSheet
        names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == kind]
        chosen = names if request.sheet is None else [_find_sheet(str(request.sheet), names)]
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in chosen}
    name = chosen[0] if len(chosen) == 1 else _choose_sheet(sheets, request)
    return read_rows(_rows(sheets[name]), request)


def _find_sheet(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    for name in names:
        if folded(name) == folded(sheet):
            return name
    raise Refusal(f"There is no sheet {quoted(sheet)}.", f"Choose among {listing(names, most=20)}.")


def _choose_sheet(sheets: dict[str, Any], request: Request) -> str:
    def merit(sheet: Any) -> tuple[int, bool]:
        head = [cells for _, cells in islice(_rows(sheet), HEAD_ROWS)]
        is_table = sheet.height > 2 and sheet.width > 1
        return max(map(request.count_known, head), default=0), is_table

    merits = {name: merit(sheet) for name, sheet in sheets.items()}
    best = [name for name in sheets if merits[name] == max(merits.values())]
    if len(best) != 1:
        raise Refusal(
            f"The table could be on any of the sheets {listing(best, most=20)}.",
            t"Choose one with {Option('sheet')}.",
        )
    request.reading.note(
        t"Of {len(sheets)} sheets, {quoted(best[0])} was read; {Option('sheet')} names another."
    )
    return best[0]


def _rows(sheet: Any) -> Iterator[Row]:
    if sheet.height:
        for line, row in enumerate(sheet.iter_rows(), start=1):
            yield line, [StoredNumber(c) if type(c) in (int, float) else str(c) for c in row]
