"""What an operator should look at today. Every query here is bounded or reads the site's totals."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import F, QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext as _

from backoffice.base import count_up_to, url_of
from backoffice.calls.overdraws import overdraws
from backoffice.calls.reports import first_day
from backoffice.home import mispricing
from backoffice.home.unpriced import unpriced
from billing import call_log, parked
from billing.audit import AUDIT_FAILED
from billing.models import Call, DailyTotal, ParkedCall, Pending
from billing.reports import report
from common.days import start_of
from finance.invoices.models import InvoiceRequest, State
from ledger.models import Event
from notices.models import CAP_REACHED, SURGE
from pricing.models import ExchangeRate, PriceVersion
from sales.payments.models import Cause, Mismatch, Order, Outcome
from upstreams.channels import CHANNEL_REFUSED
from upstreams.models import UnfinishedCall
from upstreams.unfinished import awaiting_review

RECENT_DAYS = 7
MOST_COUNTED = 1000
NAMES_SHOWN = 3
RATE_GOES_STALE = timedelta(days=7)
REACHED_CAP_IS_NEWS = timedelta(days=1)
TOTALS_ARE_LATE = timedelta(minutes=1)


class Concern(NamedTuple):
    title: str
    value: str
    url: str


def concerns(request: HttpRequest) -> Iterator[Concern]:
    since, now = first_day(RECENT_DAYS), timezone.now()
    recent = Call.objects.filter(occurred_at__gte=start_of(since))
    failed_audits = Event.objects.filter(type=AUDIT_FAILED, reviewed_at=None)
    reported = Mismatch.objects.filter(outcome=Outcome.OPEN)
    mismatched, refunded = reported.exclude(cause=Cause.REFUND), reported.filter(cause=Cause.REFUND)
    yield from _counted(_("Failed audits"), failed_audits, url_of(Event, type=AUDIT_FAILED))
    refusals = Event.objects.filter(type=CHANNEL_REFUSED, reviewed_at=None)
    yield from _counted(
        _("An upstream refuses the site's key or balance"), refusals, url_of(Event, type=CHANNEL_REFUSED)
    )
    unreviewed = Event.objects.filter(reviewed_at=None)
    surges = unreviewed.filter(type=SURGE)
    capped = unreviewed.filter(type=CAP_REACHED, occurred_at__gte=now - REACHED_CAP_IS_NEWS)
    yield from _counted(_("Keys that may have leaked"), surges, url_of(Event, type=SURGE))
    yield from _counted(_("Keys that reached their cap in the last day"), capped, url_of(Event, type=CAP_REACHED))
    yield from _counted(_("Overdraws to review"), overdraws().filter(reviewed_at=None), url_of(Event, page="overdraws"))
    yield from _counted(_("Parked calls"), parked.waiting(), url_of(ParkedCall))
    yield from _counted(_("Unfinished calls"), awaiting_review(), url_of(UnfinishedCall))
    yield from _counted(_("Payments that do not match their order"), mismatched, url_of(Order, state="mismatched"))
    yield from _counted(_("Refunds to review"), refunded, url_of(Order, state="refund_to_review"))
    to_invoice = InvoiceRequest.objects.filter(state=State.WAITING)
    yield from _counted(_("Invoice requests waiting"), to_invoice, url_of(InvoiceRequest, state=State.WAITING))
    for finding in (*unpriced(request, since), *mispricing.unread(since)):
        yield Concern(*finding)
    no_usage = recent.filter(call_log.flagged("no_usage"))
    yield from _counted(_("Calls with no usage"), no_usage, url_of(Call, flag="no_usage", since=since))

    losing = report(["model", "channel"], {"date__gte": since}).filter(total_due__lt=F("total_cost"))
    if sales := losing.values_list("model__name", "channel")[: NAMES_SHOWN + 1]:
        names = [f"{model} ({channel})" if channel else model for model, channel in sales]
        listed = ", ".join(names[:NAMES_SHOWN]) + ("…" if names[NAMES_SHOWN:] else "")
        yield Concern(
            _("Models sold below cost"), listed, url_of(DailyTotal, group_by=["model", "channel"], since=since)
        )

    rate = ExchangeRate.objects.filter(date__lte=timezone.localdate()).order_by("date").last()
    is_stale = not rate or timezone.localdate() - rate.date > RATE_GOES_STALE
    if is_stale and PriceVersion.objects.filter(fields__currency="USD").exists():
        yield Concern(_("The exchange rate is stale"), str(rate or _("None set")), url_of(ExchangeRate))

    oldest = Pending.objects.order_by("id").values_list("created_at", flat=True).first()
    if oldest and now - oldest > TOTALS_ARE_LATE:
        yield Concern(_("Daily totals are late: is the worker running?"), timesince(oldest), url_of(DailyTotal))


def _counted(title: str, rows: QuerySet[Any], url: str) -> Iterator[Concern]:
    if count := count_up_to(rows, MOST_COUNTED):
        yield Concern(title, f"{count}{'+' if count == MOST_COUNTED else ''}", url)
