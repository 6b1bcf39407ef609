from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from accounts.models import Site
from common import db
from common.errors import Invalid
from common.models import PRICE_CHANGES
from ledger import events


@transaction.atomic
def update_site(actor: str, **changes: Any) -> Site:
    if changes.get("signup_gift_micro", 0) < 0:
        raise Invalid(_("A gift cannot be negative."), "signup_gift")
    db.advisory_lock(PRICE_CHANGES)
    site, _created = Site.objects.get_or_create(pk=1)
    events.save_changes(site, changes, "site.changed", actor)
    return site
