"""The file formats of a table, and the reader of each."""

from typing import Any

from callfront.core.errors import InputError
from callfront.files.arff import is_arff, read_arff
from callfront.files.delimited import read_delimited
from callfront.files.excel import is_workbook, read_sheet, read_workbook
from callfront.files.frames import is_parquet, read_parquet
from callfront.files.records import holds_records, read_records
from callfront.files.table import Known, Table

__all__ = ["as_csv", "holds_records", "is_parquet", "is_workbook", "read_table", "sheet_as_csv"]


def read_table(content: bytes, suffix: str, known: Known, sheet: Any = None, option: str = "--sheet") -> Table:
    """The columns of a table. `known` tells its header from a title."""
    if is_workbook(content, suffix):
        return read_workbook(content, sheet, known, option)
    if sheet is not None:
        raise InputError(f"this is no Excel workbook, so it has no sheets; leave {option} out")
    if is_parquet(content):
        return read_parquet(content)
    if is_arff(content, suffix):
        return read_arff(content, declared=True)
    return read_records(content) if holds_records(content, suffix) else read_delimited(content, known)


def as_csv(table: Table, header: bool) -> bytes:
    """A typed table as text, for the readers of matrices and examples. A data frame's index is left out."""
    import polars as pl

    columns = [column for column in table if column.name]
    if not columns:
        raise InputError("the table has no named column; give it one")
    if nested := [column for column in columns if column.nested]:
        raise nested[0].header_fault("the column holds lists or objects; give each entry a column of its own")
    frame = pl.DataFrame({str(at): column.cells for at, column in enumerate(columns)})
    names = pl.DataFrame([[column.name for column in columns]], frame.schema, orient="row")
    return (pl.concat([names, frame]) if header else frame).write_csv(include_header=False).encode()


def sheet_as_csv(content: bytes, sheet: Any, known: Known) -> bytes:
    """A sheet as a spreadsheet would save it, titles and all, with a line for each row."""
    import polars as pl

    cells = read_sheet(content, sheet, known)[0].select(pl.all().str.replace_all(r"\s*[\r\n]\s*", " "))
    return cells.write_csv(include_header=False).encode()
