import io
import json
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

import openpyxl
from django.core.management import CommandError, call_command

from pricing.buyers import Buyer
from pricing.pricebook import current_pricebook
from pricing.usage import Usage

CHAT = {"litellm_provider": "acme", "mode": "chat", "input_cost_per_token": 2e-6, "output_cost_per_token": 8e-6}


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


def quoted(model, at=None, options=None, **counters):
    usage = Usage(counters, options=options or {})
    return current_pricebook().price(model, usage, at or datetime.now(UTC), Buyer()).quote


def dollars(model, at=None, options=None, **counters):
    """At 7 yuan each."""
    return Decimal(quoted(model, at, options, **counters).cost_micro) / 7_000_000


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
