"""Sending with retries. No transaction is open while the other side is waited for."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from typing import TypeVar

from django.db.models import QuerySet
from django.db.models.functions import Now

from common import db
from common.limits import MAX_NOTE_LENGTH
from notices.models import Delivery, Email, Outgoing, State

T = TypeVar("T", bound=Outgoing)
logger = logging.getLogger(__name__)

RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (0.25, 1, 5, 30, 120, 360, 720, 1440, 1440)]
SECONDS_A_TURN = 5
KEPT_FOR = timedelta(days=30)


class Undeliverable(Exception):
    """The message has nowhere to go, so it is given up at once."""


def send_due(queue: QuerySet[T], send: Callable[[T], None]) -> bool:
    """Give one destination its turn. False if it failed: it then gets no more this round, however much is waiting."""
    due = queue.filter(state=State.PENDING, next_attempt_at__lte=Now()).order_by("next_attempt_at", "id")
    deadline = time.monotonic() + SECONDS_A_TURN
    while time.monotonic() < deadline and (message := due.first()):
        try:
            send(message)
        except Undeliverable as cause:
            _record(queue, message, str(cause), may_retry=False)
        except Exception as error:  # whatever is wrong with one message, it must give way to the next
            _record(queue, message, f"{type(error).__name__}: {error}".removesuffix(": "))
            return False
        else:
            _record(queue, message, "")
    return True


def send_again(messages: QuerySet[T]) -> int:
    """Make messages due now, whatever became of them. One that has used up its retries gets a single attempt."""
    return messages.update(state=State.PENDING, next_attempt_at=Now())


def forget_old() -> None:
    for model in (Email, Delivery):
        model.objects.filter(created_at__lt=db.now() - KEPT_FOR).exclude(state=State.PENDING).delete()


def _record(queue: QuerySet[T], message: T, error: str, may_retry: bool = True) -> None:
    state, next_attempt_at = State.SENT, None
    if error and may_retry and message.attempts < len(RETRY_AFTER):
        state, next_attempt_at = State.PENDING, Now() + RETRY_AFTER[message.attempts]
    elif error:
        state = State.FAILED
        logger.warning("Gave up on %s %s: %s", message._meta.model_name, message, error)
    queue.model._default_manager.filter(pk=message.pk).update(
        state=state,
        attempts=message.attempts + 1,
        last_attempt_at=Now(),
        next_attempt_at=next_attempt_at,
        error=error.replace("\0", "")[:MAX_NOTE_LENGTH],
    )
