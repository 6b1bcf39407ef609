"""Making and withdrawing codes."""

from datetime import datetime

from django.db import transaction
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Now
from django.utils.translation import gettext as _

from accounts.tokens import HINT_LENGTH
from common import db
from common.errors import Invalid
from ledger import events
from ledger.money import format_yuan
from pricing.models import Plan
from sales.redemption import codes
from sales.redemption.models import Batch, BatchKind, Code

MAX_BATCH_CODES = 10_000


@transaction.atomic
def create_batch(
    count: int,
    actor: str,
    *,
    kind: str = BatchKind.SOLD,
    amount_micro: int | None = None,
    plan: Plan | None = None,
    valid_days: int | None = None,
    name: str = "",
    expires_at: datetime | None = None,
) -> tuple[Batch, list[str]]:
    """A new batch and its codes, which cannot be had again."""
    batch = Batch(
        name=name, kind=kind, amount_micro=amount_micro, plan=plan, count=count, expires_at=expires_at, actor=actor
    )
    batch.valid_days = valid_days or (plan.days if plan else None)
    _check_fits_its_kind(batch)
    if not 1 <= count <= MAX_BATCH_CODES:
        raise Invalid(_("A batch has from 1 to %d codes.") % MAX_BATCH_CODES, "count")
    if expires_at and expires_at <= db.now():
        raise Invalid(_("The expiry must be in the future."), "expires_at")
    batch.save()
    made = [codes.new_code() for _number in range(count)]
    Code.objects.bulk_create(Code(batch=batch, digest=codes.digest(code), hint=code[-HINT_LENGTH:]) for code in made)
    each = {"plan": plan} if amount_micro is None else {"each": format_yuan(amount_micro)}
    detail = {"batch": batch, "count": count, **each, "gift": batch.is_gift, "days": batch.valid_days}
    events.log("codes.created", actor, detail=detail | {"expires_at": expires_at})
    return batch, made


def _check_fits_its_kind(batch: Batch) -> None:
    if batch.kind == BatchKind.PLAN:
        if not batch.plan:
            raise Invalid(_("Choose the plan that these codes give."), "plan")
        if batch.amount_micro is not None:
            raise Invalid(_("A code for a plan has no amount."), "amount")
        return
    if batch.plan:
        raise Invalid(_("A code gives either money or a plan."), "plan")
    if not batch.amount_micro or batch.amount_micro < 0:
        raise Invalid(_("A code must be worth more than zero."), "amount")
    if batch.kind == BatchKind.SOLD and batch.valid_days:
        raise Invalid(_("Cash does not expire. Only a gift or a plan lasts a number of days."), "valid_days")


def batches() -> QuerySet[Batch]:
    """Newest first, each with how many of its codes are `redeemed` and `withdrawn`."""
    own = Code.objects.filter(batch=OuterRef("pk")).values("batch")
    counts = {
        state: Coalesce(Subquery(own.annotate(codes=Count(f"{state}_at")).values("codes")), 0)
        for state in ("redeemed", "withdrawn")
    }
    return Batch.objects.select_related("plan").annotate(**counts).order_by("-id")


@transaction.atomic
def withdraw(batch: Batch, actor: str) -> int:
    """Void the batch's unused codes, and say how many there were. What was redeemed stays redeemed."""
    withdrawn = batch.codes.filter(redeemed_at=None, withdrawn_at=None).update(withdrawn_at=Now())
    if withdrawn:
        events.log("codes.withdrawn", actor, detail={"batch": batch, "count": withdrawn})
    return withdrawn
