"""Reading a payment provider's bill, or a ZIP of several."""

import re
from contextlib import suppress
from datetime import date, timedelta

import msgspec
from django.utils.translation import gettext as _
from msgspec.structs import replace

from common.errors import Invalid, TooLarge
from finance.reconciliation import reading
from finance.reconciliation.archives import Source, unpacked
from finance.reconciliation.payments.formats import FORMATS, Entry, EntryKind, Fields, Format
from imports import cells, files
from imports.preview import Remark
from imports.tables import NoHeader, Row, Table, read_table
from sales.payments.models import Via

MAX_ROWS = 200_000

_ALIPAY_ACCOUNT = re.compile(r"账号\W*(\d{16})")
_ALIPAY_PERIOD = re.compile(r"起始日期\W*([\d年月日]+).*?终止日期\W*([\d年月日]+)\s*(00:00:00)?")
_ALIPAY_COUNT = re.compile(r"#(?:交易|退款|收入|支出)合计\W*(\d{1,9})笔")
_WECHAT_SUMMARY = "总交易单数"


class Bill(msgspec.Struct):
    provider: str = ""
    first: date = date.max
    last: date = date.min
    # WeChat Pay has bills of payments alone and of refunds alone, and a list of orders need not tell of refunds.
    lists_payments: bool = False
    lists_refunds: bool = False
    entries: list[Entry] = []
    refunded_trades: set[str] = set()  # also those whose refund is outside the period that was asked for
    unread: list[Remark] = []
    notes: list[Remark] = []

    def sum_micro(self, kind: EntryKind) -> int:
        return sum(entry.amount_micro for entry in self.entries if entry.kind == kind)

    @property
    def paid_micro(self) -> int:
        return self.sum_micro(EntryKind.PAYMENT)

    @property
    def refunded_micro(self) -> int:
        return self.sum_micro(EntryKind.REFUND)

    @property
    def fees_micro(self) -> int:
        return sum(entry.fee_micro for entry in self.entries)

    def cover(self, *days: date) -> None:
        self.first, self.last = min(self.first, *days), max(self.last, *days)


def read_bill(source: Source, *, first: date | None = None, last: date | None = None, encoding: str = "") -> Bill:
    """Its period is the one that is given, or that it states, or else that of its rows."""
    reader = _Reader(encoding)
    with unpacked(source, files.MAX_FILE_BYTES) as parts:
        for part in parts:
            reader.read(part, part.name if len(parts) > 1 else "")
    bill = reader.bill
    if not bill.provider:
        raise Invalid(
            _(
                "%s is no bill of Alipay's or WeChat Pay's. A table for EPay needs the columns trade_no, out_trade_no,"
                " money and endtime."
            )
            % source.name
        )
    bill.first, bill.last = first or bill.first, last or bill.last
    if bill.first == date.max or bill.last == date.min:
        if bill.unread:
            raise reading.nothing_read(*bill.unread[0])
        raise Invalid(_("The bill is empty. State its first and last day."))
    reading.check_period(bill.first, bill.last)
    bill.refunded_trades = {entry.trade_number for entry in bill.entries if entry.kind == EntryKind.REFUND}
    bill.entries = [entry for entry in bill.entries if (first or date.min) <= entry.day <= (last or date.max)]
    return bill


class _Reader:
    def __init__(self, encoding: str) -> None:
        self.bill, self._encoding = Bill(), encoding
        self._rows = 0
        self._places: dict[Entry, str] = {}  # each entry, and where it was first

    def read(self, part: Source, part_name: str) -> None:
        for format in FORMATS:
            with part.open() as stream, suppress(NoHeader):
                return self._read_table(read_table(part.name, stream, format.layout, self._encoding), format, part_name)
        if "汇总" not in part.name:  # Alipay's summary only repeats its bill
            self.bill.notes.append(Remark(part.name, _("This file is no bill, and was passed over.")))

    def _read_table(self, table: Table, format: Format, part_name: str) -> None:
        bill, columns = self.bill, table.columns
        if bill.provider not in ("", format.provider):
            raise Invalid(_("These bills are of different providers. Take each provider's apart."))
        bill.provider = format.provider.value
        bill.lists_payments |= "refunded_at" not in columns
        bill.lists_refunds |= format.provider == Via.ALIPAY or "refunded" in columns
        rows, stated = _without_summary(table.all_rows(MAX_ROWS))
        self._rows += len(rows)
        if self._rows > MAX_ROWS:
            raise TooLarge(_("The table has more than %s rows. Split it.") % f"{MAX_ROWS:,}")
        if stated is not None and stated != len(rows):
            counts = {"stated": stated, "found": len(rows)}
            warning = _("Its summary counts %(stated)d rows, but it has %(found)d.") % counts
            bill.notes.append(Remark(part_name or _("The bill"), warning))
        merchant = self._read_title(" ".join(table.title))
        mark = cells.decimal_mark([row.fields["amount"] for row in rows])
        for row in rows:
            place = reading.place(part_name, row.number)
            try:
                table.check_width(row)
                entries = list(format.read(Fields(row, mark)))
            except Invalid as refusal:
                bill.unread.append(Remark(place, refusal.message))
                continue
            for entry in entries:
                self._add(replace(entry, merchant=entry.merchant or merchant), place)

    def _read_title(self, title: str) -> str:
        """Alipay states its period and the merchant above the table. Answers the merchant."""
        if period := _ALIPAY_PERIOD.search(title):
            first, end = reading.day(period[1]), reading.day(period[2])
            self.bill.cover(first, max(first, end - timedelta(days=1)) if period[3] else end)
        account = _ALIPAY_ACCOUNT.search(title)
        return account[1] if account else ""

    def _add(self, entry: Entry, place: str) -> None:
        if entry in self._places:
            self.bill.notes.append(Remark(place, _("It repeats %s, and is counted once.") % self._places[entry]))
            return
        self._places[entry] = place
        self.bill.entries.append(replace(entry, place=place))
        self.bill.cover(entry.day)


def _without_summary(rows: list[Row]) -> tuple[list[Row], int | None]:
    """The rows that are no comment or sum, and how many the bill says that there are."""
    kept, counts = [], []
    count_column = None  # of WeChat Pay's summary, whose header was the row before
    for row in rows:
        start = next(filter(None, row.cells))
        if counted := _ALIPAY_COUNT.match(start):
            counts.append(int(counted[1]))
        elif count_column is not None:
            counts += map(int, re.findall(r"^`?(\d{1,9})", "".join(row.cells[count_column : count_column + 1])))
        elif not (start.startswith("#") or _WECHAT_SUMMARY in row.cells or reading.is_total(row)):
            kept.append(row)
        count_column = row.cells.index(_WECHAT_SUMMARY) if _WECHAT_SUMMARY in row.cells else None
    return kept, sum(counts) if counts else None
