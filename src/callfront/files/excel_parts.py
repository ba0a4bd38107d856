"""What only the XML inside a workbook shows: how large its sheets are, and whether its formulas were calculated."""

import io
import re
import zipfile
from xml.etree import ElementTree

from callfront.core import memory
from callfront.core.errors import InputError, quoted

LARGEST_WORKBOOK, MOST_SHEET_CELLS = 2**30, 30_000_000
_BYTES_A_CELL, _COPIES_OF_XML = 200, 6  # A sheet is decoded three times: as text, numbers and truth values.
# A cell or row with content beyond column Z, or row 999.
_FAR_CELL = re.compile(rb""" r=["']([A-Za-z]{2,}+[0-9]++|[A-Za-z]?[0-9]{4,}+)["'][^>]*+(?<!/)>""")
_DECLARED_STRINGS = re.compile(rb"""uniqueCount=["']([0-9]{1,30})""")
# A formula's cell: its attributes, and the value that was saved with it.
_FORMULA = re.compile(
    rb"<(?:\w+:)?c\b([^<>]*+)>\s*+<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+<[^<>]*+>)\s*+(?:<(?:\w+:)?v>([^<]*+))?"
)
_HAS_FORMULA = re.compile(rb"f(?<=[<:]f)[ />]")
_TEXT_RESULT = re.compile(rb""" t=["']str""")
_TO_RECALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


def check_size(content: bytes) -> None:
    """Refuse a workbook that would not fit in memory, since the library aborts the process if it cannot allocate.

    It allocates for the whole rectangle around a sheet's cells, and for as many strings as the file declares.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > LARGEST_WORKBOOK:
            raise InputError("the workbook is past the limit of 1 GiB, unpacked; save the table as CSV")
        for member in archive.infolist():
            with archive.open(member) as stream:
                part = stream.read(member.file_size)
            if any(int(count) > len(part) for count in _DECLARED_STRINGS.findall(part[:4096])):
                raise ValueError("the part declares more strings than it has bytes")
            height, width = 999, 26
            far = b" ".join(_FAR_CELL.findall(part)).upper()
            for digits in set(re.findall(rb"[0-9]+", far)):
                height = max(height, int(digits))
            for letters in set(re.findall(rb"[A-Z]+", far)):  # A number in base 26, with A as 1. Eight letters suffice.
                width = max(width, sum((letter - 64) * 26**at for at, letter in enumerate(letters[:-9:-1])))
            if height * width > MOST_SHEET_CELLS:
                raise InputError(
                    f"a sheet spans more than {MOST_SHEET_CELLS:,} cells, the limit; "
                    "remove stray cells far from the table, or save it as CSV"
                )
            needed = max(_BYTES_A_CELL * height * width, _COPIES_OF_XML * len(part))
            memory.require(needed, "the workbook", "save the table as CSV")


def check_formulas(content: bytes, sheet: str) -> None:
    """Refuse formulas that were never calculated. A library that writes them saves no value, or a misleading 0."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        book = archive.read("xl/workbook.xml")
        part = archive.read(_part_of(archive, book, sheet))
    formulas = _FORMULA.findall(part) if _HAS_FORMULA.search(part) else []
    zeros = bool(_TO_RECALCULATE.search(book)) and all(value == b"0" for _, value in formulas)
    for attributes, value in formulas:
        if zeros or not (value or _TEXT_RESULT.search(attributes)):
            cell = re.search(rb""" r=["'](\w{1,12})""", attributes)
            where = f"sheet {quoted(sheet)}" + (f", cell {cell[1].decode()}" if cell else "")
            raise InputError(
                f"{where}: the formula was never calculated; open the workbook in a spreadsheet and save it, "
                "or write values"
            )


def _part_of(archive: zipfile.ZipFile, book: bytes, sheet: str) -> str:
    """The name in the archive of a sheet's XML."""
    entry = {one.get("name"): one for one in ElementTree.fromstring(book).iterfind("{*}sheets/{*}sheet")}[sheet]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    link = {key.rpartition("}")[2]: value for key, value in entry.items()}["id"]
    target = {one.get("Id"): one.get("Target", "") for one in links}[link]
    return "xl/" + target.removeprefix("/").removeprefix("xl/")
