"""Workbooks as different programs save them."""

import io
import zipfile

import openpyxl
import xlsxwriter

SHEET = "xl/worksheets/sheet1.xml"


def workbook(*rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    edit(book.active)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_excel_saves(*rows):
    """With each text kept once, in a table apart from the sheet."""
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return file.getvalue()


def repacked(file, change, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(io.BytesIO(file)) as old, zipfile.ZipFile(new := io.BytesIO(), "w") as out:
        for name in old.namelist():
            out.writestr(name, change(name, old.read(name)), method)
    return new.getvalue()


def in_sheet(file, old, new):
    return repacked(file, lambda name, xml: xml.replace(old, new) if name == SHEET else xml)
