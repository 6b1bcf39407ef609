"""Showing what a form will do, and then doing that once."""

import hashlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core import signing
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from django.utils.translation import gettext as _

from backoffice.models import ConfirmedForm

FIELD = "confirmation"
VALID_FOR = timedelta(days=1)


@dataclass
class Preview:
    """The operator is asked again if the form, the `warnings` or the `terms` are no longer as they were shown.

    `blocks` may differ, as a busy wallet's balance does from one second to the next.
    """

    blocks: Sequence[Any] = ()
    warnings: Sequence[Any] = ()
    terms: Any = None  # compared by its repr
    pinned: Any = None  # JSON that `perform` gets back as it was shown, such as the id of the newest row counted


def new_reference() -> str:
    """It is made with the form, so a form that is sent twice moves money once."""
    return f"admin-{secrets.token_hex(8)}"


@contextmanager
def rehearsal() -> Iterator[None]:
    """What is written inside is undone, so a preview can call a quick service to learn its result or its refusal."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Confirmation:
    """The signed token that a previewed form carries. One made for other values of the form counts as none."""

    def __init__(self, request: HttpRequest) -> None:
        typed = sorted(item for item in request.POST.lists() if item[0] not in (FIELD, "csrfmiddlewaretoken"))
        self._signer = signing.TimestampSigner(salt=_digest(request.user.pk, request.get_full_path(), typed))
        try:
            given = self._signer.unsign_object(request.POST.get(FIELD, ""), max_age=VALID_FOR)
        except signing.BadSignature:
            given = None, None, None
        self._nonce, self._agreed, self.pinned = given

    def token_for(self, preview: Preview) -> str:
        return self._signer.sign_object([secrets.token_hex(16), _essence(preview), preview.pinned], compress=True)

    def covers(self, preview: Preview) -> bool:
        return self._agreed == _essence(preview)

    def earlier_outcome(self) -> str | None:
        earlier = self._nonce and ConfirmedForm.objects.filter(pk=self._nonce).first()
        return _outcome_of(earlier) if earlier else None

    def once(self, perform: Callable[[], str | HttpResponseBase]) -> str | HttpResponseBase:
        """No transaction spans `perform`, which may work through many wallets and must not hold them all."""
        if not self._nonce:
            return perform()
        ConfirmedForm.objects.filter(created_at__lt=timezone.now() - VALID_FOR).delete()
        claim, is_first = ConfirmedForm.objects.get_or_create(pk=self._nonce)
        if not is_first:
            return _outcome_of(claim)
        try:
            outcome = perform()
        except Exception:
            claim.delete()
            raise
        if not isinstance(outcome, HttpResponseBase):
            ConfirmedForm.objects.filter(pk=self._nonce).update(outcome=str(outcome))
        return outcome


def _outcome_of(form: ConfirmedForm) -> str:
    remark = _("This form was sent twice, and acted on once.")
    return f"{form.outcome} {remark}".strip()


def _essence(preview: Preview) -> str:
    return _digest([str(warning) for warning in preview.warnings], preview.terms)


def _digest(*values: Any) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()
