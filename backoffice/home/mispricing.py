"""Recent calls that are flagged, such as those with a count in their usage that nothing reads."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from backoffice.base import url_of
from billing import call_log
from billing.models import Call
from common.days import start_of
from pricing.models import PricedModel

MOST_READ = 2000
MOST_SHOWN = 5


class Finding(NamedTuple):
    title: str
    calls: str
    url: str


def unread(since: date) -> Iterator[Finding]:
    rows, more = flagged("unread_usage", since, "model", "unread_fields")
    counts = Counter((model_id, field) for model_id, fields in rows for field in fields).most_common(MOST_SHOWN)
    models = PricedModel.objects.in_bulk({model_id for (model_id, _field), _calls in counts})
    for (model_id, field), calls in counts:
        title = _("%(model)s reports %(field)s, which is not billed") % {"model": models[model_id], "field": field}
        yield Finding(
            title, f"{calls}{more}", url_of(Call, flag="unread_usage", model=models[model_id].name, since=since)
        )


def flagged(flag: str, since: date, *columns: str) -> tuple[list[Any], str]:
    """The newest such calls, and "+" if there are more."""
    calls = Call.objects.filter(call_log.flagged(flag), occurred_at__gte=start_of(since))
    # In the order of the index, so that reading stops at the limit however many are flagged.
    rows = list(calls.order_by("-flags", "-occurred_at").values_list(*columns)[:MOST_READ])
    return rows, "+" if len(rows) == MOST_READ else ""
