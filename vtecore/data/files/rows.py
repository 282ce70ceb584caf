"""From bytes to numbered rows of text, for delimited files and workbooks alike."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import PurePath
from typing import Any

import charset_normalizer
import python_calamine

from vtecore.data.files import request as limits
from vtecore.data.files.bulk import Row, Text
from vtecore.data.files.cells import StoredNumber
from vtecore.data.files.request import Request, check_bytes
from vtecore.inputs.columns import match_name

HEAD_ROWS = 200  # the rows from which the layout is worked out
MAX_FIELD = 2**24
DELIMITERS = "\t;|,"  # on a tie the first wins, as commas may be decimal marks
# Left to choose among every code page, the detector takes "Größe" and "año" for other languages.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def reading_as(kind: str) -> Iterator[None]:
    """Refuse a damaged file. Each library has exceptions of its own for that, of many types."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"The file cannot be read as {kind} ({error}); save it again.") from error


def unpack(content: bytes, name: str) -> tuple[bytes, str]:
    """The bytes inside a compressed file, and the suffix of the file that they make."""
    path = PurePath(name.lower())
    if path.suffix in OPENERS:
        with reading_as(path.suffix), OPENERS[path.suffix](io.BytesIO(content)) as packed:
            content = packed.read(limits.MAX_BYTES + 1)
        path = PurePath(path.stem)
    elif path.suffix == ".zip":
        with reading_as("a zip archive"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX/" not in n]
            if len(names) == 1:
                content = archive.open(names[0]).read(limits.MAX_BYTES + 1)
        if len(names) != 1:
            raise ValueError(f"The archive holds {len(names)} files; unpack the one that you want.")
        path = PurePath(names[0].lower())
    check_bytes(len(content))
    return content, path.suffix


def text_rows(content: bytes, request: Request) -> tuple[Iterator[Row], Text | None]:
    """The rows of delimited text, and the text if Arrow can try it. Sets `request.delimiter`."""
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=[request.encoding] if request.encoding else ENCODINGS,
        threshold=1.0,
    ).best()
    if match is None:
        raise ValueError(
            f"The file is not text in {request.encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save "
            'it as UTF-8, or name its encoding, as in encoding="cp1251".'
        )
    if match.encoding == "cp1252" and not request.encoding and not content.isascii():
        request.notes.append("The text was read as Windows-1252; encoding= names another.")
    lines = io.TextIOWrapper(io.BytesIO(content), match.encoding, newline="")
    head = list(islice(lines, HEAD_ROWS)) or [""]
    head[0] = head[0].lstrip("\ufeff")
    hint = head[0].strip('"\r\n')
    if hint[:4].lower() == "sep=" and len(hint) > 4:
        request.delimiter, head[0] = request.delimiter or hint[4], "\n"
    csv.field_size_limit(max(MAX_FIELD, csv.field_size_limit()))
    with reading_as("a table"):
        request.delimiter = request.delimiter or _find_delimiter(head, request)
    rows = _numbered(_split(chain(head, lines), request.delimiter, strict=True))
    is_plain = match.encoding in ("utf_8", "cp1252") and request.delimiter in DELIMITERS
    return rows, Text(content, match.encoding, request.delimiter) if is_plain else None


def _split(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_delimiter(head: list[str], request: Request) -> str:
    """The delimiter that shows the wanted columns, or else splits the most lines evenly."""

    def merit(delimiter: str) -> tuple[int, int]:
        rows = [row for row in _split(head, delimiter) if len(row) > 1]
        known = max(map(request.count_known, rows), default=0)
        return known, max(Counter(map(len, rows)).values(), default=0)

    best = max(DELIMITERS, key=merit)
    known, even = merit(best)
    return " " if not known and (merit(" ")[0] > 1 or even < 2 <= merit(" ")[1]) else best


def _numbered(reader: Any) -> Iterator[Row]:
    line = 1
    try:
        for row in reader:
            yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"The quotation marks from line {line} on do not pair up ({error}), so its fields "
            "cannot be told apart. Mend that line, or export the file again."
        ) from error


def workbook_rows(content: bytes, request: Request) -> Iterator[Row]:
    """The rows of the sheet that was asked for, or of the only one that can be meant."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with reading_as("a workbook"), zipfile.ZipFile(io.BytesIO(content)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_bytes(size)
    with reading_as("a workbook"):
        book = python_calamine.load_workbook(io.BytesIO(content))
    names = [
        s.name for s in book.sheets_metadata if s.typ == python_calamine.SheetTypeEnum.WorkSheet
    ]
    chosen = names if request.sheet is None else [_find_sheet(str(request.sheet), names)]
    sheets = {}
    for name in chosen:
        with reading_as("a workbook"):
            sheets[name] = book.get_sheet_by_name(name, load_merged_cells=False)
    name = chosen[0] if len(chosen) == 1 else _choose_sheet(sheets, request)
    if len(chosen) > 1:
        request.notes.append(f"Of {len(names)} sheets, {name!r} was read; sheet= names another.")
    return _sheet_rows(sheets[name])


def _find_sheet(sheet: str, names: list[str]) -> str:
    if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    try:
        return str(match_name(sheet, names))
    except ValueError:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"There is no sheet {sheet!r}; the workbook has {listed}.") from None


def _choose_sheet(sheets: dict[str, Any], request: Request) -> str:
    def merit(sheet: Any) -> tuple[int, bool]:
        head = [cells for _, cells in islice(_sheet_rows(sheet), HEAD_ROWS)]
        is_table = sheet.height > 2 and sheet.width > 1
        return max(map(request.count_known, head), default=0), is_table

    merits = {name: merit(sheet) for name, sheet in sheets.items()}
    best = [name for name in sheets if merits[name] == max(merits.values())]
    if len(best) != 1:
        raise ValueError(
            f"The table could be on any of the sheets {', '.join(map(repr, best))}; choose one "
            "with sheet=."
        )
    return best[0]


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    if sheet.height:
        for line, row in enumerate(sheet.iter_rows(), start=1):
            yield line, [StoredNumber(c) if type(c) in (int, float) else str(c) for c in row]
