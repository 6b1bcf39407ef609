"""Recent calls that were served with no price for some part, or with a count in their usage that nothing reads."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from backoffice.base import url_of
from billing import call_log
from billing.models import Call
from common.days import start_of
from pricing.models import Deal, PricedModel
from pricing.services import version_at
from pricing.tariff import Tariff

MOST_READ = 2000
MOST_SHOWN = 5


class Finding(NamedTuple):
    title: str
    calls: str
    url: str


def unpriced(since: date, *, may_edit_prices: bool) -> Iterator[Finding]:
    """By model and cause, for as long as the price is missing."""
    rows, more = _flagged("unpriced", since, "model", "deal_id", "unpriced")
    searches, more_searches = _flagged("unpriced_web_search", since, "model", "deal_id")
    rows += [(model_id, deal_id, ["web_search"]) for model_id, deal_id in searches]
    models = PricedModel.objects.prefetch_related("versions").in_bulk({row[0] for row in rows})
    own_prices = Deal.objects.filter(fields__isnull=False).in_bulk({row[1] for row in rows})
    counts = Counter(
        (models[model_id], own_prices.get(deal_id), cause) for model_id, deal_id, causes in rows for cause in causes
    )
    missing = [(key, calls) for key, calls in counts.most_common() if _is_still_missing(*key)]
    for (model, deal, cause), calls in missing[:MOST_SHOWN]:
        is_search = cause == "web_search"
        if deal:
            url = url_of(Deal, deal.pk)
        elif may_edit_prices:
            url = url_of(PricedModel, model.name, "prices", add=cause)
        else:
            url = url_of(Call, flag="unpriced_web_search" if is_search else "unpriced", model=model.name, since=since)
        subject = _("The deal %(deal)s on %(model)s") % {"deal": deal, "model": model} if deal else model.name
        title = _("%(model)s has no price for %(cause)s") % {"model": subject, "cause": cause}
        yield Finding(title, f"{calls}{more_searches if is_search else more}", url)


def unread(since: date) -> Iterator[Finding]:
    rows, more = _flagged("unread_usage", since, "model", "unread_fields")
    counts = Counter((model_id, field) for model_id, fields in rows for field in fields).most_common(MOST_SHOWN)
    models = PricedModel.objects.in_bulk({model_id for (model_id, _field), _calls in counts})
    for (model_id, field), calls in counts:
        title = _("%(model)s reports %(field)s, which is not billed") % {"model": models[model_id], "field": field}
        yield Finding(
            title, f"{calls}{more}", url_of(Call, flag="unread_usage", model=models[model_id].name, since=since)
        )


def _flagged(flag: str, since: date, *columns: str) -> tuple[list[Any], str]:
    """The newest such calls, and "+" if there are more."""
    calls = Call.objects.filter(call_log.flagged(flag), occurred_at__gte=start_of(since))
    # In the order of the index, so that reading stops at the limit however many are flagged.
    rows = list(calls.order_by("-flags", "-occurred_at").values_list(*columns)[:MOST_READ])
    return rows, "+" if len(rows) == MOST_READ else ""


def _is_still_missing(model: PricedModel, deal: Deal | None, cause: str) -> bool:
    now = timezone.now()
    if deal and deal.ends_at and deal.ends_at <= now:
        return False
    tariff = Tariff((deal and deal.definition) or version_at(model, now).definition)
    option, is_option, value = cause.partition("=")
    return bool(tariff.unpriced({option: value})) if is_option else cause not in tariff.priced
