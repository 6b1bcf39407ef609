import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from celery import shared_task

from common import db
from notices import alerts, deliveries, feed, leaks, mail, outbox, renewals


@shared_task
def find_notices() -> None:
    with _alone("find notices") as is_alone:
        if is_alone:
            alerts.find_crossings()
            renewals.queue_emails()
            feed.collect()


@shared_task
def find_leaks() -> None:
    with _alone("find leaks") as is_alone:
        if is_alone:
            leaks.find()


@shared_task
def send_notices() -> None:
    """One run at a time on the whole site, so servers that do not answer can hold one worker thread and no more."""
    with _alone("send notices") as is_alone:
        if is_alone:
            mail.send_due()
            deliveries.send_due()


@shared_task
def forget_old_notices() -> None:
    outbox.forget_old()


@contextmanager
def _alone(job: str) -> Iterator[bool]:
    """Whether nobody else is doing this job. The lock is the connection's, so it dies with a killed worker."""
    key = [zlib.crc32(job.encode())]
    [(is_alone,)] = db.run("SELECT pg_try_advisory_lock(%s::bigint)", key)
    try:
        yield is_alone
    finally:
        if is_alone:
            db.run("SELECT pg_advisory_unlock(%s::bigint)", key)
