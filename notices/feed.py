"""Turning the operations log into webhook deliveries, each event exactly once.

An event gets its id before it commits, so a lower id can appear after a higher one was read. Each webhook therefore
keeps the ranges of ids that it has not seen, and looks into them again every round.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db import transaction

from common import db
from common.limits import MAX_ROW_ID
from notices.models import Delivery, Unread, Webhook

EVENTS_A_DELIVERY = 200
EVENTS_A_STEP = 20_000
MAX_STEPS_A_ROUND = 20
# A gap this old was left by a rollback: no transaction lasts so long.
GAP_KEPT_FOR = timedelta(days=1)

_FOUND = """
    SELECT unread.id, array_agg(event.id ORDER BY event.id), array_agg(event.type ORDER BY event.id)
    FROM notices_unread unread, LATERAL (
        SELECT id, type FROM ledger_event WHERE id BETWEEN first_id AND last_id ORDER BY id LIMIT %s
    ) event WHERE webhook_id = %s GROUP BY unread.id
"""


def collect() -> None:
    for webhook_id in Webhook.objects.filter(paused=False).values_list("pk", flat=True):
        for _ in range(MAX_STEPS_A_ROUND):
            if not _read_on(webhook_id):
                break


@transaction.atomic
def _read_on(webhook_id: int) -> bool:
    """True if more may be waiting."""
    webhook = Webhook.objects.select_for_update(no_key=True, skip_locked=True).filter(pk=webhook_id).first()
    if webhook is None:
        return False
    now, found = db.now(), db.run(_FOUND, [EVENTS_A_STEP, webhook_id])
    read = webhook.unread.in_bulk([unread_id for unread_id, _, _ in found])
    Unread.objects.filter(pk__in=read).delete()
    webhook.unread.filter(since__lt=now - GAP_KEPT_FOR).exclude(last_id=MAX_ROW_ID).delete()
    Unread.objects.bulk_create(rest for unread_id, ids, _ in found for rest in _without(read[unread_id], ids, now))

    events = sorted(event for _, ids, types in found for event in zip(ids, types, strict=True))
    for wanted in webhook.types:
        ids = [event_id for event_id, type in events if type == wanted]
        Delivery.objects.bulk_create(
            Delivery(webhook=webhook, type=wanted, event_ids=ids[start : start + EVENTS_A_DELIVERY])
            for start in range(0, len(ids), EVENTS_A_DELIVERY)
        )
    return len(events) >= EVENTS_A_STEP


def _without(unread: Unread, ids: Sequence[int], now: datetime) -> Iterator[Unread]:
    for before, after in zip([unread.first_id - 1, *ids], [*ids, unread.last_id + 1], strict=True):
        if after - before > 1:
            yield Unread(webhook_id=unread.webhook_id, first_id=before + 1, last_id=after - 1, since=now)
