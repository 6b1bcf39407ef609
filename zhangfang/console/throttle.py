"""Limits on how often something may be tried. Tries are counted before they are made, so a burst gains nothing."""

import math
from datetime import timedelta

from django.db.models import F
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from common import db
from common.errors import Throttled
from wallets.tokens import digest
from zhangfang.console.models import Attempts

WINDOW = timedelta(minutes=15)

_COUNT = """
    INSERT INTO console_attempts AS old (digest, count, expires_at) VALUES (%s, 1, now() + %s)
    ON CONFLICT (digest) DO UPDATE SET count = old.count + 1 RETURNING count, expires_at - now()
"""


def count(name: str, limit: int) -> None:
    """Call it outside any transaction that the try may roll back."""
    Attempts.objects.filter(expires_at__lte=Now()).delete()
    tries, left = db.run(_COUNT, [digest(name), WINDOW])[0]
    if tries > limit:
        raise Throttled(_("Too many tries. Try again in %d min.") % math.ceil(left / timedelta(minutes=1)))


def forgive(name: str) -> None:
    """Take back one try that turned out to be honest."""
    Attempts.objects.filter(digest=digest(name)).update(count=F("count") - 1)
