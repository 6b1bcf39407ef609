"""Recent calls that were served with no price for some part. First the price is wanted, and then a correction."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext as _

from backoffice.base import url_of
from backoffice.calls.corrections import AddCorrection, correction_url
from backoffice.home.mispricing import MOST_SHOWN, Finding, flagged
from billing.models import Call, Correction
from common.days import start_of
from pricing.models import Deal, PricedModel
from pricing.services import version_at
from pricing.tariff import Tariff

SEARCH = "web_search"
_COLUMNS = ("model", "deal_id", "id", "occurred_at", "settled_at", "account", "channel", "unpriced")


class Gap(NamedTuple):
    """A price that a model, or a deal's own prices for it, lacked."""

    model: PricedModel
    deal: Deal | None
    cause: str

    def is_open(self, at: datetime) -> bool:
        if self.deal and self.deal.ends_at and self.deal.ends_at <= at:
            return False
        tariff = Tariff((self.deal and self.deal.definition) or version_at(self.model, at).definition)
        option, is_option, value = self.cause.partition("=")
        return bool(tariff.unpriced({option: value})) if is_option else self.cause not in tariff.priced


class Served(NamedTuple):
    id: int
    occurred_at: datetime
    settled_at: datetime
    account: str
    channel: str

    def is_covered_by(self, correction: Correction) -> bool:
        return (
            correction.start <= self.occurred_at < correction.end
            and self.settled_at <= correction.created_at
            and correction.account_id in (None, self.account)
            and correction.channel in ("", self.channel)
        )


def unpriced(request: HttpRequest, since: date) -> Iterator[Finding]:
    """The largest gaps, and then a count of all their calls. Calls that have been corrected are in neither."""
    titles = {
        "unpriced": _("Calls with unpriced options or tools"),
        "unpriced_web_search": _("Calls with unpriced searches"),
    }
    corrections = cache(lambda: list(Correction.objects.filter(end__gt=start_of(since), finished_at__isnull=False)))
    gaps, counts = [], []
    for flag, title in titles.items():
        found, more = _gaps(flag, since, corrections)
        gaps += [(gap, calls, more) for gap, calls in found.items()]
        if ids := {call.id for calls in found.values() for call in calls}:
            counts.append(Finding(title, f"{len(ids)}{more}", url_of(Call, flag=flag, since=since)))
    for gap, calls, more in sorted(gaps, key=lambda each: -len(each[1]))[:MOST_SHOWN]:
        if gap.is_open(timezone.now()):
            title, url = _asking_for_a_price(request, gap, since)
            yield Finding(title, f"{len(calls)}{more}", url)
        elif not gap.deal and AddCorrection.allows(request):
            title = _("Correct the calls that %(model)s served before %(cause)s had a price") % gap._asdict()
            # With more than were read, the earliest is not known.
            start = start_of(since) if more else min(call.occurred_at for call in calls)
            url = correction_url(gap.model, start, max(call.occurred_at for call in calls), collect="on")
            yield Finding(title, f"{len(calls)}{more}", url)
    yield from counts


def _gaps(flag: str, since: date, corrections: Callable[[], list[Correction]]) -> tuple[dict[Gap, list[Served]], str]:
    rows, more = flagged(flag, since, *_COLUMNS)
    models = PricedModel.objects.prefetch_related("versions").in_bulk({row[0] for row in rows})
    own_prices = Deal.objects.filter(fields__isnull=False).in_bulk({row[1] for row in rows})
    by_gap: defaultdict[Gap, list[Served]] = defaultdict(list)
    for model_id, deal_id, *call, causes in rows:
        for cause in causes if flag == "unpriced" else [SEARCH]:
            by_gap[Gap(models[model_id], own_prices.get(deal_id), cause)].append(Served(*call))
    standing = {}
    for gap, calls in by_gap.items():
        mending = [each for each in corrections() if _could_mend(each, gap)]
        if left := [call for call in calls if not any(map(call.is_covered_by, mending))]:
            standing[gap] = left
    return standing, more if standing else ""


def _could_mend(correction: Correction, gap: Gap) -> bool:
    """Only a correction that names a model takes its new prices, but any correction follows the deals."""
    takes_new_prices = correction.model_id == gap.model.pk or (gap.deal and correction.model_id is None)
    return bool(takes_new_prices) and not gap.is_open(correction.created_at)


def _asking_for_a_price(request: HttpRequest, gap: Gap, since: date) -> tuple[str, str]:
    model, deal, cause = gap
    if deal:
        url = url_of(Deal, deal.pk)
    elif request.user.has_perm("pricing.change_pricedmodel"):
        url = url_of(PricedModel, model.name, "prices", add=cause)
    else:
        url = url_of(Call, flag="unpriced_web_search" if cause == SEARCH else "unpriced", model=model.name, since=since)
    subject = _("The deal %(deal)s on %(model)s") % {"deal": deal, "model": model} if deal else model.name
    return _("%(model)s has no price for %(cause)s") % {"model": subject, "cause": cause}, url
