"""Limits on how often something may be tried. Tries are counted before they are made, so a burst gains nothing."""

import math
from datetime import timedelta

from django.db.models import F
from django.utils.translation import gettext as _

from accounts.throttle.models import Attempts
from accounts.tokens import hashed
from common import db
from common.errors import Throttled

WINDOW = timedelta(minutes=15)

_SWEEP = """
    DELETE FROM throttle_attempts
    WHERE digest IN (SELECT digest FROM throttle_attempts WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)
"""
_COUNT = """
    INSERT INTO throttle_attempts AS old (digest, count, expires_at) VALUES (%s, 1, now() + %s)
    ON CONFLICT (digest) DO UPDATE SET count = old.count + 1 RETURNING count, expires_at - statement_timestamp()
"""


class TooManyTries(Throttled):
    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(math.ceil(wait.total_seconds()), 1)
        super().__init__(_("Too many tries. Try again in %d min.") % math.ceil(self.seconds / 60))

    @property
    def headers(self) -> dict[str, str]:
        return {"Retry-After": str(self.seconds)}


def count(name: str, limit: int) -> None:
    """Call it outside any transaction that the try may roll back."""
    db.run(_SWEEP)
    [(tries, left)] = db.run(_COUNT, [hashed(name), WINDOW])
    if tries > limit:
        raise TooManyTries(left)


def forgive(name: str) -> None:
    """Take back one try that turned out to be honest."""
    Attempts.objects.filter(digest=hashed(name)).update(count=F("count") - 1)
