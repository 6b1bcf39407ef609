"""Making, redeeming and withdrawing codes."""

from datetime import datetime

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from django.utils.translation import gettext as _

from accounts.models import Account
from accounts.throttle import attempts
from accounts.tokens import HINT_LENGTH
from common import db
from common.errors import Invalid
from ledger import events
from ledger.models import Transfer
from ledger.money import format_yuan
from sales.redemption import codes
from sales.redemption.models import Batch, Code
from wallets.topups import top_up

VIA = "code"
MAX_BATCH_CODES = 10_000
MAX_WRONG_GUESSES = 10  # in one window of the throttle


@transaction.atomic
def create_batch(
    amount_micro: int, count: int, actor: str, *, name: str = "", expires_at: datetime | None = None
) -> tuple[Batch, list[str]]:
    """A new batch and its codes, which cannot be had again."""
    if amount_micro <= 0:
        raise Invalid(_("A code must be worth more than zero."), "amount")
    if not 1 <= count <= MAX_BATCH_CODES:
        raise Invalid(_("A batch has from 1 to %d codes.") % MAX_BATCH_CODES, "count")
    if expires_at and expires_at <= db.now():
        raise Invalid(_("The expiry must be in the future."), "expires_at")
    batch = Batch.objects.create(name=name, amount_micro=amount_micro, count=count, expires_at=expires_at, actor=actor)
    made = [codes.new_code() for _number in range(count)]
    Code.objects.bulk_create(Code(batch=batch, digest=codes.digest(code), hint=code[-HINT_LENGTH:]) for code in made)
    detail = {"batch": batch, "count": count, "each": format_yuan(amount_micro), "expires_at": expires_at}
    events.log("codes.created", actor, detail=detail)
    return batch, made


def batches() -> QuerySet[Batch]:
    """Newest first, each with how many of its codes are `redeemed` and `withdrawn`."""
    own = Code.objects.filter(batch=OuterRef("pk")).values("batch")
    counts = {
        state: Coalesce(Subquery(own.annotate(codes=Count(f"{state}_at")).values("codes")), 0)
        for state in ("redeemed", "withdrawn")
    }
    return Batch.objects.annotate(**counts).order_by("-id")


@transaction.atomic
def withdraw(batch: Batch, actor: str) -> int:
    """Void the batch's unused codes, and say how many there were. What was redeemed stays redeemed."""
    withdrawn = batch.codes.filter(redeemed_at=None, withdrawn_at=None).update(withdrawn_at=Now())
    if withdrawn:
        events.log("codes.withdrawn", actor, detail={"batch": batch, "count": withdrawn})
    return withdrawn


def redeem(account: Account, typed: str, actor: str) -> Transfer:
    """Credit a code to the account's personal wallet."""
    code_id = _look_up(account, typed)
    if code_id is None:
        raise Invalid(_("There is no such code. Check it and try again."), "code")
    with transaction.atomic():
        code, now = Code.objects.select_for_update().get(pk=code_id), db.now()
        if code.redeemed_at:
            is_own = code.account_id == account.pk
            raise Invalid(_("You have already redeemed this code.") if is_own else _("This code is used."), "code")
        if code.withdrawn_at:
            raise Invalid(_("This code has been withdrawn."), "code")
        if code.batch.expires_at and code.batch.expires_at <= now:
            raise Invalid(_("This code has expired."), "code")
        code.account, code.redeemed_at = account, now
        code.save()
        return top_up(account, code.batch.amount_micro, f"code-{code.pk}", actor, note=str(code), via=VIA)[0]


@transaction.atomic(durable=True)  # a refusal that follows must not roll the count back
def _look_up(account: Account, typed: str) -> int | None:
    """Only a code that never existed counts as a guess.

    The count stays locked until an honest try is taken back, so many honest tries at once never reach the limit.
    """
    guesses = f"codes {account.pk}"
    attempts.count(guesses, MAX_WRONG_GUESSES)
    code_id = Code.objects.filter(digest=codes.digest(typed)).values_list("pk", flat=True).first()
    if code_id is not None:
        attempts.forgive(guesses)
    return code_id
