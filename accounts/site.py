from typing import Any

from django.db import transaction

from accounts.models import Site
from common import db
from common.models import PRICE_CHANGES
from ledger import events


@transaction.atomic
def update_site(actor: str, **changes: Any) -> Site:
    db.advisory_lock(PRICE_CHANGES)
    site, _created = Site.objects.get_or_create(pk=1)
    events.save_changes(site, changes, "site.changed", actor)
    return site
