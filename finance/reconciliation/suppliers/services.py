"""Comparing a supplier's export with a channel's calls."""

import hashlib
from datetime import date

from django.db import DataError, transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from billing.models import Amendment, AmendmentKind, Call
from common.errors import Invalid
from finance.reconciliation import reading
from finance.reconciliation.archives import Source, unpacked
from finance.reconciliation.models import DayTotal, Finding, SupplierBill
from finance.reconciliation.suppliers import joining, restating, results
from finance.reconciliation.suppliers.charges import Export
from finance.reconciliation.suppliers.terms import BillTerms
from imports.files import MEGABYTE
from upstreams.models import Channel

MAX_UNPACKED_BYTES = 4096 * MEGABYTE


def reconcile(source: Source, terms: BillTerms, actor: str, most_bytes: int = MAX_UNPACKED_BYTES) -> SupplierBill:
    """It changes no call. The result takes the place of an earlier one of the same file, channel and period."""
    _check_channel(terms.channel)
    digest = _digest(source, terms)
    with unpacked(source, most_bytes) as parts, transaction.atomic():
        export = Export(source.name, parts, terms)
        joining.load(export.charges())
        first, last = _period(terms)
        facts = {"name": source.name, "actor": actor, "created_at": Now(), "first": first, "last": last}
        facts |= {"channel": terms.channel, "is_own": terms.is_own, "restating_for": ""}
        facts |= {"format": export.format, "zone": export.zone.key, "passed_over": export.passed_over}
        restating.lock(digest)
        bill, _is_new = SupplierBill.objects.update_or_create(digest=digest, defaults=facts)
        Finding.objects.filter(bill=bill).delete()
        DayTotal.objects.filter(bill=bill).delete()
        try:
            joining.compare(bill)
        except DataError:
            raise Invalid(_("Its figures are too large to add up. Check which column holds the cost.")) from None
        bill.save()
        if bill.is_own:
            restating.estimate(bill)
        results.recount(bill)
    return bill


def _check_channel(name: str) -> None:
    """A misspelt channel would make the whole bill look like calls that we never saw."""
    restated = Amendment.objects.filter(kind=AmendmentKind.RESTATEMENT, channel=name)
    known = (Channel.objects.filter(name=name), Call.objects.filter(channel=name).exclude(channel=""), restated)
    if not any(rows.exists() for rows in known):
        raise Invalid(_("No call has the channel %r.") % name, "channel")


def _digest(source: Source, terms: BillTerms) -> str:
    with source.open() as stream:
        digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
    digest.update(repr((terms.channel, terms.is_own, terms.first, terms.last)).encode())
    return digest.hexdigest()


def _period(terms: BillTerms) -> tuple[date, date]:
    earliest, latest = joining.days_loaded()
    if not (earliest and latest):
        if unread := joining.first_problem():
            part, row, problem = unread
            raise reading.nothing_read(reading.place(part, row), problem)
        raise Invalid(_("The file lists no charge."))
    first, last = terms.first or earliest, terms.last or latest
    reading.check_period(first, last)
    return first, last
