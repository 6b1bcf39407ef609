"""Video tasks, from when an upstream accepts one until it is settled or has failed."""

from datetime import timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from upstreams import admission, stored, unfinished
from upstreams.models import Channel, VideoTask
from upstreams.routing import Upstream

FIRST_POLL = timedelta(seconds=2)
LONGEST_BETWEEN_POLLS = timedelta(minutes=1)
# After this its hold ends, and it is listed for review. A customer's poll that shows success still settles it.
GIVEN_UP_AFTER = timedelta(days=1)
KEPT_FOR = timedelta(days=31)
MAX_POLLS_AT_ONCE = 100


class Task(msgspec.Struct):
    request_id: str
    task_id: str
    upstream: Upstream
    path: str
    asked: dict[str, Any]
    payer: dict[str, Any]
    is_open: bool

    @classmethod
    def of(cls, row: VideoTask) -> "Task":
        upstream = Upstream.of(row.channel)
        return cls(row.request_id, row.task_id, upstream, row.path, row.asked, row.payer, row.next_poll_at is not None)


@transaction.atomic
def remember(fields: dict[str, Any]) -> None:
    if Channel.objects.filter(pk=fields["channel_id"]).exists():  # or else its hold runs out, and it is reviewed
        task = VideoTask(**fields, account=fields["payer"]["account"], next_poll_at=timezone.now() + FIRST_POLL)
        VideoTask.objects.bulk_create([task], ignore_conflicts=True)
        unfinished.renew([task.request_id], GIVEN_UP_AFTER.total_seconds())


def find(api_key: str, address: str, task_id: str) -> Task | None:
    account = admission.caller_of(api_key, address).customer.id
    if not stored.is_storable(task_id):
        return None
    owned = VideoTask.objects.filter(task_id=task_id, account=account).select_related("channel")
    row = owned.order_by("created_at").last()
    return Task.of(row) if row else None


def being_made() -> QuerySet[VideoTask]:
    return VideoTask.objects.filter(next_poll_at__isnull=False, created_at__gt=Now() - GIVEN_UP_AFTER)


@transaction.atomic
def take_due() -> list[Task]:
    """The tasks that this worker is to poll now. The older one is, the longer until its next turn."""
    now = timezone.now()
    due = being_made().filter(next_poll_at__lte=now).select_related("channel").order_by("next_poll_at")
    rows = list(due.select_for_update(skip_locked=True, of=["self"])[:MAX_POLLS_AT_ONCE])
    for row in rows:
        row.next_poll_at = now + min(FIRST_POLL + (now - row.created_at) / 10, LONGEST_BETWEEN_POLLS)
    VideoTask.objects.bulk_update(rows, ["next_poll_at"])
    return [Task.of(row) for row in rows]


@transaction.atomic
def close(request_id: str, has_failed: bool) -> None:
    VideoTask.objects.filter(pk=request_id).update(next_poll_at=None)
    if has_failed:
        unfinished.release([request_id])


def forget_old() -> None:
    VideoTask.objects.filter(created_at__lt=Now() - KEPT_FOR).delete()
