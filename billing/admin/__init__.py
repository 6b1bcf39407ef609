from django.utils.translation import gettext_lazy as _

from billing.admin import calls, overdraws, parked, reports, statements  # noqa: F401
from billing.exports import events_csv
from ledger.admin.events import EventAdmin
from ledger.admin.wording import DETAIL_NAMES, EVENT_TYPES
from wallets.admin import AccountAdmin, TeamAdmin
from wallets.admin.owners import latest_events

EventAdmin.export = staticmethod(events_csv)
for _admin in (AccountAdmin, TeamAdmin):
    _admin.panel(calls.latest_calls)
    _admin.panel(latest_events)

DETAIL_NAMES.update(calls=_("calls"))
EVENT_TYPES.update({"billing.refund": _("Refund"), "billing.parked_settled": _("Parked calls settled")})
