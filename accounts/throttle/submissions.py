"""Remembering the answer to a form, so that the same form sent again need not be acted on again.

An answer may hold a new API key or a session cookie, so it is encrypted. The key is derived from the form as it was
sent, which includes its page's random token and is stored nowhere.
"""

import time
from base64 import urlsafe_b64encode
from datetime import timedelta

from cryptography.fernet import Fernet
from django.db.models.functions import Now
from django.utils.crypto import salted_hmac

from accounts.throttle.models import Submission
from common import db

REMEMBERED_FOR = timedelta(minutes=1)
MAX_WAIT_SECONDS = 30  # longer than a payment provider is waited for
POLL_SECONDS = 0.05

_SWEEP = """
    DELETE FROM throttle_submission
    WHERE digest IN (SELECT digest FROM throttle_submission WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)
"""
_CLAIM = """
    INSERT INTO throttle_submission (digest, expires_at) VALUES (%s, now() + %s) ON CONFLICT DO NOTHING RETURNING true
"""


class StillActing(Exception):
    """The first sending has no answer yet, and may never have: its server may have died."""


class SentForm:
    def __init__(self, content: str) -> None:
        self._digest = salted_hmac("submission digest", content, algorithm="sha256").hexdigest()
        self._cipher = Fernet(urlsafe_b64encode(salted_hmac("submission key", content, algorithm="sha256").digest()))
        self._row = Submission.objects.filter(pk=self._digest)

    def earlier_answer(self) -> bytes | None:
        """None for the first sending, whose caller must then `remember` or `forget`. A later one waits for it."""
        db.run(_SWEEP)
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while not db.run(_CLAIM, [self._digest, REMEMBERED_FOR]):
            if sealed := self._row.values_list("sealed_answer", flat=True).first():
                return self._cipher.decrypt(bytes(sealed))
            if time.monotonic() > deadline:
                raise StillActing
            time.sleep(POLL_SECONDS)
        return None

    def remember(self, answer: bytes) -> None:
        self._row.update(sealed_answer=self._cipher.encrypt(answer), expires_at=Now() + REMEMBERED_FOR)

    def forget(self) -> None:
        self._row.delete()
