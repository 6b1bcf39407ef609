"""A supplier's export as charges in yuan, a row at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple
from zoneinfo import ZoneInfo

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Invalid, Refusal
from common.limits import MAX_YUAN
from finance.reconciliation import reading
from finance.reconciliation.archives import Source
from finance.reconciliation.suppliers import log_pages
from finance.reconciliation.suppliers.formats import Format, formats_for
from finance.reconciliation.suppliers.names import model_namer
from finance.reconciliation.suppliers.terms import BillTerms
from imports import cells, files
from imports.new_api import exports
from imports.new_api.logs import LoggedCharge, Unread, read_log
from imports.new_api.old_site import OldSite
from imports.tables import NoHeader, Row, Table, read_table
from ledger.money import MICRO, round_half_up
from pricing.pricebook import current_pricebook

NEW_API = "new-api"
ROWS_SAMPLED = 1000  # to learn whether a comma marks decimals
_PLAIN_NUMBER = re.compile(r"-?\d{1,12}(\.\d{1,30})?([eE]-\d\d?)?", re.ASCII)
_DOLLARS = re.compile(r"us\$|usd|\$|美元|美金", re.IGNORECASE)


class Charge(NamedTuple):
    """A row of the export. One that cannot be read has only its place and its `problem`."""

    part: str
    row: int
    problem: str = ""
    day: date | None = None
    model: str = ""
    upstream_id: str = ""
    served_by: str = ""
    calls: int | None = None  # None if the export does not count them, and 0 for a correction of an earlier row
    micro: int = 0
    rounding_micro: float = 0  # how far its rounding may have moved it


class Export:
    """`format`, `zone` and `passed_over` are known once the charges have been read, which asks the database nothing."""

    def __init__(self, name: str, parts: Sequence[Source], terms: BillTerms) -> None:
        self._name, self._parts, self._terms = name, parts, terms
        self._our_name, self._book = model_namer(terms), current_pricebook()
        self.format, self.zone = "", ZoneInfo("UTC")
        self.passed_over: list[str] = []

    def charges(self) -> Iterator[Charge]:
        for part in self._parts:
            with TemporaryDirectory(prefix="zhangfang-") as folder:
                table = log_pages.as_table(part, Path(folder) / "log.csv") if log_pages.is_json(part) else part
                yield from self._charges_in(table, part.name if len(self._parts) > 1 else "")
        if self.format:
            return
        if self._terms.is_own:
            raise Invalid(_("%s is not an export of new-api's logs table.") % self._name)
        wanted = ", ".join(({"time": "time", "cost": "cost"} | self._terms.columns).values())
        message = _("%(name)s is in no known format, and lacks one of the columns %(wanted)s. Name its own columns.")
        raise Invalid(message % {"name": self._name, "wanted": wanted}, "columns")

    def _charges_in(self, part: Source, part_name: str) -> Iterator[Charge]:
        if not self._terms.columns:
            with part.open() as stream, suppress(NoHeader):
                return (yield from self._logged(part.name, stream, part_name))
        for format in () if self._terms.is_own else formats_for(self._terms.columns):
            with part.open() as stream, suppress(NoHeader):
                table = read_table(part.name, stream, format.layout, self._terms.encoding)
                return (yield from self._listed(table, format, part_name))
        self.passed_over.append(part.name)

    def _take_as(self, format: str, zone: str) -> None:
        chosen = ZoneInfo(self._terms.zone or zone or settings.TIME_ZONE)
        if self.format and (self.format, self.zone) != (format, chosen):
            raise Invalid(_("The files in %s are in different formats. Take each kind apart.") % self._name)
        self.format, self.zone = format, chosen

    def _logged(self, name: str, stream: IO[bytes], part: str) -> Iterator[Charge]:
        terms = self._terms
        with timezone.override(terms.zone or settings.TIME_ZONE):  # of a time that is written with none
            log = read_log(name, stream, terms.encoding)
            first = list(islice(log, 1))  # which finds the header
            self._take_as(NEW_API, "")
            if not (terms.rate or terms.is_own):
                raise Invalid(_("Say what you pay in yuan for one of this new-api's dollars."), "rate")
            relay = OldSite(terms.rate or Decimal(0), terms.quota_per_unit)
            for logged in chain(first, log):
                if isinstance(logged, Unread):
                    yield Charge(part, logged.row, logged.cause)
                elif not (terms.is_own and logged.is_correction):
                    try:
                        yield self._of_log(logged, relay, part)
                    except Invalid as refusal:
                        yield Charge(part, logged.row, refusal.message)

    def _of_log(self, logged: LoggedCharge, relay: OldSite, part: str) -> Charge:
        row = Row(logged.row, logged.fields, [], False)
        upstream_id, served_by = reading.identifier(row, "request_id", "request_id"), ""
        if self._terms.is_own:
            supplier = exports.integer(row, "channel", 0)
            if not (upstream_id and supplier):
                raise Invalid(_("It needs both a request_id and a channel to say who served a call."))
            unnamed = f"{self._terms.channel}/{supplier}"
            served_by = self._terms.suppliers.get(str(supplier)) or files.identifier(unnamed, "channel")
        micro, day = _within_bounds(relay.micro(logged.quota)), logged.at.astimezone(self.zone).date()
        calls, one_quota = int(not logged.is_correction), float(relay.rate) * MICRO / relay.quota_per_unit
        return Charge(
            part, logged.row, "", day, self._our_name(logged.model), upstream_id, served_by, calls, micro, one_quota
        )

    def _listed(self, table: Table, format: Format, part: str) -> Iterator[Charge]:
        self._take_as(format.name, format.zone)
        currency = self._terms.currency or format.currency or _currency_above(table)
        sample = list(islice(table.rows, ROWS_SAMPLED))
        mark = cells.decimal_mark([_DOLLARS.sub("", row.fields["cost"]) for row in sample])
        for row in chain(sample, table.rows):
            try:
                table.check_width(row)
                if format.name != "OpenAI" or reading.text(row, "cost"):  # whose idle days are rows too
                    yield self._of_row(row, format, currency, mark, part)
            except Refusal as refusal:
                if not reading.is_total(row):
                    yield Charge(part, row.number, refusal.message)

    def _of_row(self, row: Row, format: Format, currency: str, mark: str, part: str) -> Charge:
        moment = _moment(reading.text(row, "time"), self.zone)
        cost, is_in_dollars = _cost(row.fields["cost"], mark)
        currency = reading.text(row, "currency") or ("USD" if is_in_dollars else currency)
        rate, closing_rate = (self._rate(currency, day) for day in _our_days(moment))
        decimals = max(format.decimals, -int(cost.as_tuple().exponent))
        upstream_id = reading.identifier(row, "id", _("The request id"))
        calls = exports.integer(row, "calls", 0) if "calls" in row.fields else 1 if "id" in row.fields else None
        model = self._our_name(reading.text(row, "model") or reading.text(row, "item").partition(",")[0])
        micro = _within_bounds(round_half_up(cost * rate * MICRO))
        rounding = (float(rate) * MICRO / 10**decimals + 1) / 2
        rounding += float(abs(cost * (closing_rate - rate)) * MICRO)  # the row does not say how much fell under each
        return Charge(part, row.number, "", moment.date(), model, upstream_id, "", calls, micro, rounding)

    def _rate(self, currency: str, day: date) -> Decimal:
        if _DOLLARS.fullmatch(currency):
            return self._terms.rate or self._book.usd_cny(day)
        if currency == "CNY" or cells.is_yuan(currency):
            return Decimal(1)
        raise Invalid(_("It is in %r, neither yuan nor US dollars.") % currency[:40])


def _currency_above(table: Table) -> str:
    """As the cost's heading or the title has it."""
    words = " ".join([table.header[table.columns["cost"]], *table.title]).replace("_", " ")
    if cells.names_another_unit(_DOLLARS.sub("", words)):
        raise Invalid(_("Its title or heading names a unit other than yuan or US dollars."), "currency")
    return "USD" if _DOLLARS.search(words) else "CNY"


def _moment(cell: str, zone: ZoneInfo) -> datetime:
    """On the supplier's clock, as a time that is written with no zone is already. A day is its midnight."""
    with suppress(ValueError, OverflowError):
        if len(cell) in (10, 13) and cell.isdecimal():  # Unix seconds, or milliseconds
            return datetime.fromtimestamp(int(cell[:10]), zone)
        moment = datetime.fromisoformat(cell.replace(" UTC", "Z"))
        if 1970 < moment.year < 9999:
            return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)
    return datetime.combine(reading.day(cell), time.min, zone)


def _our_days(moment: datetime) -> tuple[date, date]:
    """The site's days on which a row starts and ends, whose rates priced its calls. Midnight stands for a whole day."""
    end = datetime.combine(moment, time.max, moment.tzinfo) if moment.time() == time.min else moment
    zone = timezone.get_default_timezone()
    return moment.astimezone(zone).date(), end.astimezone(zone).date()


def _cost(cell: str, mark: str) -> tuple[Decimal, bool]:
    """The number, and whether it is written as dollars. `mark` is the file's decimal mark, if it is known."""
    if isinstance(cell, cells.Number):
        if cells.is_yuan(_DOLLARS.sub("", cell.unit)):
            return Decimal(cell), bool(_DOLLARS.search(cell.unit))
        raise Invalid(_("Its cost, %r, is not an amount of yuan or US dollars.") % f"{cell} {cell.unit[:40]}")
    if mark != "," and _PLAIN_NUMBER.fullmatch(cell):
        return Decimal(cell), False
    number, signs = _DOLLARS.subn("", cell)
    readings = cells.readings_of(number.strip())
    if not readings:
        raise Invalid(_("Its cost, %r, is not an amount of yuan or US dollars.") % cell[:40])
    if len(set(readings.values())) == 1:
        return next(iter(readings.values())), bool(signs)
    if mark in readings:
        return readings[mark], bool(signs)
    raise Invalid(_("%r could be thousands or decimals. Write it with two decimals.") % cell)


def _within_bounds(micro: int) -> int:
    if abs(micro) > MAX_YUAN * MICRO:
        raise Invalid(_("An amount must be a number of at most 1,000,000,000 yuan."))
    return micro
