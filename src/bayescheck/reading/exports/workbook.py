"""Spreadsheets: xlsx, and the other kinds that calamine opens."""

from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from bayescheck.models.errors import Caveat, InputError, unknown
from bayescheck.reading.exports.grid import Grid
from bayescheck.reading.exports.header import HEADER_SEARCH_ROWS, Row, count_named, find_header
from bayescheck.reading.ledger import Ledger
from bayescheck.reading.records import Request
from bayescheck.reading.table import Table, fold, label_text, number_text

LARGEST_WORKBOOK = 200_000_000
"""In bytes. Unlike other files, a sheet is held in memory whole."""


def read_workbook(stream: IO[bytes], request: Request, ledger: Ledger) -> Table:
    if stream.seek(0, 2) > LARGEST_WORKBOOK:
        raise InputError(
            f"{ledger.source} is over the limit of {LARGEST_WORKBOOK // 10**6} MB for a workbook. "
            "Save the sheet as CSV."
        )
    stream.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheet = _choose_sheet(book, request, ledger)
        contents = _load(book, sheet)
        values = contents.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise InputError(
            f"{ledger.source} cannot be opened as a workbook ({error}). "
            "If it is an archive, unpack it; otherwise save it again, with no password."
        ) from None
    if not values:
        raise InputError(f"{ledger.source}: sheet {sheet!r} is empty. Choose another with --sheet.")

    head = [
        Row(line, list(map(label_text, row)))
        for line, row in enumerate(values[:HEADER_SEARCH_ROWS], 1)
    ]
    unit = f"sheet {sheet!r}, row"
    header = find_header(head, request, f"{ledger.source}, {unit}")
    grid = Grid(header, request, unit, ledger)
    # A label merged down several rows belongs to each. A number merged so counts once.
    for (first, column), (last, _) in contents.merged_cell_ranges or []:
        if first >= header.body and column < grid.width and column not in grid.value_columns:
            for row in values[first + 1 : last + 1]:
                row[column] = values[first][column]
    writers = [number_text if i in grid.value_columns else label_text for i in range(grid.width)]
    rows = [
        Row(line, [write(value) for write, value in zip(writers, row, strict=True)])
        for line, row in enumerate(values[header.body :], header.body + 1)
    ]
    return grid.table([grid.batch(rows, is_last=True)])


def _load(book: CalamineWorkbook, sheet: str) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(sheet, load_merged_cells=True)
    except MergedCellsNotSupported:  # OpenDocument.
        return book.get_sheet_by_name(sheet, load_merged_cells=False)


def _choose_sheet(book: CalamineWorkbook, request: Request, ledger: Ledger) -> str:
    """The sheet that was asked for, or else the first visible one with the user's columns."""
    if (asked := request.options.sheet) is not None:
        for name in book.sheet_names:
            if fold(name) == fold(asked):
                return name
        raise unknown("sheet", asked, book.sheet_names)

    def merit(name: str) -> int:
        head = _load(book, name).to_python(nrows=HEADER_SEARCH_ROWS)
        return max((count_named(map(label_text, row), request.wanted) for row in head), default=-1)

    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    if not visible:
        raise InputError(f"{ledger.source} has no visible sheet. Name one with --sheet.")
    merits = {name: merit(name) if len(visible) > 1 else 0 for name in visible}
    chosen, *others = (name for name in visible if merits[name] == max(merits.values()))
    if others:
        message = (
            f"Read only sheet {chosen!r}. The same columns are in "
            f"{', '.join(map(repr, others))}; choose with --sheet."
        )
        ledger.remarks.append(Caveat("sheet", message))
    return chosen
