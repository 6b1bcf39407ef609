"""Setting webhooks up."""

import base64
import secrets
from typing import Any

import httpx
from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from common import db
from common.errors import Invalid
from common.limits import MAX_ROW_ID
from ledger import events
from ledger.models import Event
from notices.models import EVENT_TYPES, TEST, Delivery, Webhook

SECRET_PREFIX = "whsec_"


@transaction.atomic
def create_webhook(actor: str, **fields: Any) -> Webhook:
    """It gets the events from now on."""
    webhook = Webhook.objects.create(**_checked({"types": list(EVENT_TYPES)} | fields), secret=_new_secret())
    newest = Event.objects.aggregate(id=Max("id"))["id"] or 0
    webhook.unread.create(first_id=newest + 1, last_id=MAX_ROW_ID, since=db.now())
    events.log("webhook.created", actor, detail={"webhook": webhook, "types": webhook.types})
    return webhook


def update_webhook(webhook: Webhook, actor: str, **changes: Any) -> None:
    _save(webhook, _checked(changes), actor)


def replace_secret(webhook: Webhook, actor: str) -> None:
    _save(webhook, {"secret": _new_secret()}, actor)


@transaction.atomic
def delete_webhook(webhook: Webhook, actor: str) -> None:
    events.log("webhook.deleted", actor, detail={"webhook": webhook})
    Webhook.objects.select_for_update().filter(pk=webhook.pk).first()  # wait out a round that is adding deliveries
    webhook.delete()


def send_test(webhook: Webhook) -> Delivery:
    return webhook.deliveries.create(type=TEST, event_ids=[])


@transaction.atomic
def _save(webhook: Webhook, changes: dict[str, Any], actor: str) -> None:
    # The log names the fields but not their values: all staff read it, and an address often holds a token.
    if differing := {name: value for name, value in changes.items() if getattr(webhook, name) != value}:
        Webhook.objects.filter(pk=webhook.pk).update(**differing)
        vars(webhook).update(differing)
        events.log("webhook.changed", actor, detail={"webhook": webhook, "changed": list(differing)})


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    if "url" in fields and not _is_web_address(fields["url"]):
        raise Invalid(_("Give a whole address that starts with https:// or http://."), "url")
    if "types" in fields and not fields["types"]:
        raise Invalid(_("Choose at least one type of event."), "types")
    return fields | {"types": sorted(set(fields["types"]))} if "types" in fields else fields


def _is_web_address(text: str) -> bool:
    # Django's URLValidator would refuse a host without a dot, such as a service's name on a private network.
    try:
        url = httpx.URL(text)
        return url.scheme in ("http", "https") and bool(url.host) and " " not in text and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, ValueError):
        return False


def _new_secret() -> str:
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
