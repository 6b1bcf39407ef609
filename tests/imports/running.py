import io
import json
from typing import NamedTuple

import openpyxl
from django.core.management import CommandError, call_command


class Run(NamedTuple):
    status: int
    text: str


def run(command, *arguments):
    out = io.StringIO()
    try:
        call_command(command, *map(str, arguments), stdout=out)
    except CommandError as error:
        return Run(error.returncode, out.getvalue() + str(error))
    return Run(0, out.getvalue())


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def workbook(*sheets, finish=lambda page: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        page = book.create_sheet()
        for row in rows:
            page.append(row)
        finish(page)
    book.save(content := io.BytesIO())
    return content.getvalue()
