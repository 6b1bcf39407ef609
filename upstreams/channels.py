"""Changing channels. A channel's key is never logged."""

from datetime import timedelta
from typing import Any

import httpx
from django.db import IntegrityError, transaction
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from accounts.patterns import checked_patterns
from common import db
from common.errors import Conflict, Invalid
from common.models import PRICE_CHANGES
from ledger import events
from ledger.models import Event
from upstreams import videos
from upstreams.models import Channel

CHANNEL_REFUSED = "channel.refused"
ALERT_INTERVAL = timedelta(minutes=10)


def create_channel(actor: str, **fields: Any) -> Channel:
    channel = Channel()
    _save(channel, fields, "channel.created", actor)
    return channel


def update_channel(channel: Channel, actor: str, **changes: Any) -> None:
    if changes.get("url", channel.url) != channel.url and channel.key and "key" not in changes:
        # Or whoever may edit a channel could have its key sent to a server of their own.
        raise Invalid(_("Give the key again when you change the address."), "key")
    _save(channel, changes, "channel.changed", actor)


@transaction.atomic
def delete_channel(channel: Channel, actor: str) -> None:
    db.advisory_lock(PRICE_CHANGES)
    if videos.being_made().filter(channel=channel).exists():
        raise Conflict(_("This channel is still making videos. Pause it, and delete it when they are done."))
    events.log("channel.deleted", actor, detail={"channel": channel.name})
    channel.delete()


@transaction.atomic
def report_refusal(channel_name: str, status: int, message: str) -> None:
    """Alert the operator that an upstream refuses the site itself: its key is wrong, or its balance is spent."""
    db.advisory_lock(CHANNEL_REFUSED)
    recent = Event.objects.filter(type=CHANNEL_REFUSED, occurred_at__gt=Now() - ALERT_INTERVAL, reviewed_at=None)
    if not recent.filter(detail__channel=channel_name).exists():
        events.log(CHANNEL_REFUSED, "meter", detail={"channel": channel_name, "status": status, "reason": message})


def _save(channel: Channel, fields: dict[str, Any], event: str, actor: str) -> None:
    fields = _checked(fields)
    about = {"channel": fields.get("name", channel.name)}
    key = fields.pop("key", channel.key)
    try:
        with transaction.atomic():
            db.advisory_lock(PRICE_CHANGES)
            if channel.pk and key != channel.key:
                Channel.objects.filter(pk=channel.pk).update(key=key)
                events.log("channel.key_replaced", actor, detail=about)
            channel.key = key
            events.save_changes(channel, fields, event, actor, about)
    except IntegrityError:
        raise Conflict(_("Another channel has this name."), "name") from None


def _checked(fields: dict[str, Any]) -> dict[str, Any]:
    fields = dict(fields)
    if "url" in fields and not _is_base_address(fields["url"]):
        raise Invalid(_("Give an address such as https://api.example.com, with no login and no query."), "url")
    if "key" in fields and not (fields["key"].isascii() and fields["key"].isprintable()):
        raise Invalid(_("A key has only ASCII letters, digits and punctuation."), "key")
    if "models" in fields:
        fields["models"] = checked_patterns(fields["models"])
        if not fields["models"]:
            raise Invalid(_("Name at least one model, or * for all."), "models")
    if "upstream_models" in fields:
        names = [*fields["upstream_models"], *fields["upstream_models"].values()]
        if not all(names) or any("*" in name for name in checked_patterns(names, "upstream_models")):
            raise Invalid(_("Give whole names, with no *."), "upstream_models")
    return fields


def _is_base_address(text: str) -> bool:
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, ValueError):
        return False
    is_whole = url.scheme in ("http", "https") and bool(url.host) and 0 < (url.port or 80) < 2**16
    return is_whole and not url.userinfo and not set(text) & set(" ?#")
