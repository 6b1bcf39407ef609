"""What a webhook receives, signed as the Standard Webhooks specification lays down."""

import asyncio
import base64
import hmac
import time
from typing import Any

import httpx
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from common import json
from ledger.models import OVERDRAW, Event
from ledger.money import format_yuan
from notices import outbox
from notices.models import TEST, Delivery, State, Webhook
from notices.webhooks import SECRET_PREFIX

TIMEOUT_SECONDS = 10
MAX_ANSWER_BYTES = 64 * 1024


class NotAccepted(Exception):
    pass


def body(delivery: Delivery) -> bytes:
    """The same on every attempt, since events never change."""
    zone = timezone.get_default_timezone()
    columns = "id", "occurred_at", "account", "team", "model", "request_id", "detail"
    amounts = "amount_micro", "due_micro", "charged_micro"

    def described(event: dict[str, Any]) -> dict[str, Any]:
        return {
            "id": event["id"],
            "occurred_at": event["occurred_at"].astimezone(zone),
            "account": event["account"] or None,
            "team": event["team"] or None,
            **{name: event[name] for name in ("model", "request_id") if event[name]},
            **{name.removesuffix("_micro"): format_yuan(event[name]) for name in amounts if event[name] is not None},
            **(event["detail"] or {}),
        }

    events = Event.objects.filter(pk__in=delivery.event_ids).order_by("id").values(*columns, *amounts)
    return json.encode({"type": delivery.type, "events": [described(dict(event)) for event in events]})


def signed_headers(delivery: Delivery, content: bytes) -> dict[str, str]:
    key, timestamp = base64.b64decode(delivery.webhook.secret.removeprefix(SECRET_PREFIX)), int(time.time())
    signature = hmac.digest(key, f"{delivery.message_id}.{timestamp}.".encode() + content, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": str(delivery.message_id),
        "webhook-timestamp": str(timestamp),
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def send_due() -> None:
    for webhook in Webhook.objects.all():
        # A test goes out during a pause too, so that a receiver can be tried before it is resumed.
        queue = webhook.deliveries.filter(type=TEST) if webhook.paused else webhook.deliveries.all()
        if queue.filter(state=State.PENDING, next_attempt_at__lte=Now()).exists():
            _send_to(webhook, queue)


def _send_to(webhook: Webhook, queue: QuerySet[Delivery]) -> None:
    # The client is asynchronous for the sake of one deadline for a whole request. httpx's own timeouts are for each
    # read, and would wait for ever on a receiver that answers a byte at a time.
    with asyncio.Runner() as runner:
        client = httpx.AsyncClient(timeout=None, headers={"user-agent": "Zhangfang"})

        def send(delivery: Delivery) -> None:
            content = body(delivery)
            runner.run(_post(client, webhook.url, content, signed_headers(delivery, content)))

        try:
            # Overdraws can come in floods, and must not keep the others waiting.
            if outbox.send_due(queue.exclude(type=OVERDRAW), send):
                outbox.send_due(queue.filter(type=OVERDRAW), send)
        finally:
            runner.run(client.aclose())


async def _post(client: httpx.AsyncClient, url: str, content: bytes, headers: dict[str, str]) -> None:
    async with asyncio.timeout(TIMEOUT_SECONDS), client.stream("POST", url, content=content, headers=headers) as answer:
        if not answer.is_success:
            raise NotAccepted(f"HTTP {answer.status_code}")
        async for _ in answer.aiter_raw():  # read to the end, so that the connection can be used again
            if answer.num_bytes_downloaded > MAX_ANSWER_BYTES:
                break
