import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.models import IdField, immutable, loose_reference, never_deleted


class Wallet(models.Model):
    """A balance in a row of its own, where no form can write a stale copy back. Only ledger.books changes it."""

    balance_micro = models.BigIntegerField(_("balance"), default=0, editable=False)

    class Meta:
        verbose_name, verbose_name_plural = _("wallet"), _("wallets")
        constraints = [models.CheckConstraint(name="balance_not_negative", condition=Q(balance_micro__gte=0))]
        triggers = [never_deleted()]


class Kind(models.TextChoices):
    TOPUP = "topup", _("Top-up")
    OPENING = "opening", _("Opening balance")
    ADJUSTMENT = "adjustment", _("Adjustment")
    CHARGE = "charge", _("Charge")
    REFUND = "refund", _("Refund")
    REBATE = "rebate", _("Rebate")
    PURCHASE = "purchase", _("Plan purchase")


# The system account on the other side of each kind. These are codes, so no settlement waits for a shared row.
SYSTEM_ACCOUNTS: dict[str, str] = {
    Kind.TOPUP.value: "cash",
    Kind.OPENING.value: "opening_balances",
    Kind.ADJUSTMENT.value: "adjustments",
    Kind.CHARGE.value: "revenue",
    Kind.REFUND.value: "revenue",
    Kind.REBATE.value: "rebate_expense",
    Kind.PURCHASE.value: "plan_revenue",
}


class Transfer(models.Model):
    """Money moved from a system account into a wallet (a positive amount) or back (a negative one).

    There is no column for a second wallet, so money cannot pass from one wallet to another.
    """

    created_at = models.DateTimeField(_("time"), db_default=Now())
    wallet = loose_reference(Wallet, _("wallet"))
    amount_micro = models.BigIntegerField(_("amount"))
    balance_micro = models.BigIntegerField(_("balance after"))
    call_id = models.BigIntegerField(_("call"), null=True)
    kind = models.CharField(_("kind"), choices=Kind)
    system_account = models.CharField(_("system account"))
    via = models.CharField(_("via"), blank=True)  # a payment provider, say: each has its own references
    reference = IdField(_("reference"), blank=True)
    note = models.TextField(_("note"), blank=True)
    actor = models.CharField(_("made by"), blank=True)

    wallet_id: int

    class Meta:
        verbose_name, verbose_name_plural = _("transfer"), _("transfers")
        indexes = [
            models.Index(name="transfer_statement", fields=["wallet", "created_at"]),
            models.Index(name="transfer_not_a_charge", fields=["kind", "id"], condition=~Q(kind="charge")),
        ]
        constraints = [
            models.UniqueConstraint(
                name="reference_used_once", fields=["reference", "kind", "via"], condition=~Q(reference="")
            ),
            models.CheckConstraint(name="balance_after_not_negative", condition=Q(balance_micro__gte=0)),
            models.CheckConstraint(
                name="direction_fits_kind",
                condition=Q(amount_micro__lt=0, kind__in=["charge", "purchase", "adjustment"])
                | Q(amount_micro__gt=0, kind__in=["topup", "opening", "refund", "rebate", "adjustment"]),
            ),
        ]
        triggers = [immutable()]


OVERDRAW = "billing.overdraw"


class Event(models.Model):
    """A line of the operations log. Only its review can change."""

    created_at = models.DateTimeField(_("time"), db_default=Now())
    type = models.CharField(_("type"))
    actor = models.CharField(_("made by"), blank=True)
    account = IdField(_("account"), blank=True)
    team = IdField(_("team"), blank=True)
    model = IdField(_("model"), blank=True)
    request_id = IdField(_("request id"), blank=True)
    amount_micro = models.BigIntegerField(_("amount"), null=True)
    due_micro = models.BigIntegerField(_("due"), null=True)
    charged_micro = models.BigIntegerField(_("charged"), null=True)
    detail = models.JSONField(_("detail"), null=True)
    # An overdraw is dated as its call is, so that its totals by day agree with the daily totals.
    occurred_at = models.DateTimeField(_("occurred at"))
    reviewed_at = models.DateTimeField(_("reviewed at"), null=True)
    reviewed_by = models.CharField(_("reviewed by"), blank=True, db_default="")
    review_note = models.TextField(_("review note"), blank=True, db_default="")

    class Meta:
        verbose_name, verbose_name_plural = _("event"), _("operations log")
        indexes = [
            models.Index(name="event_by_type", fields=["type", "id"]),
            models.Index(name="event_by_time", fields=["occurred_at"]),
            models.Index(name="event_by_account", fields=["account", "id"]),
            models.Index(name="event_by_team", fields=["team", "id"], condition=~Q(team="")),
            models.Index(name="event_by_request", fields=["request_id"], condition=~Q(request_id="")),
            models.Index(name="overdraw_to_review", fields=["id"], condition=Q(type=OVERDRAW, reviewed_at=None)),
        ]
        constraints = [
            models.CheckConstraint(
                name="overdraw_is_the_shortfall",
                condition=~Q(type=OVERDRAW) | Q(amount_micro=F("due_micro") - F("charged_micro")),
            )
        ]
        triggers = [
            never_deleted(),
            pgtrigger.Protect(
                name="only_the_review_changes",
                operation=pgtrigger.Update,
                condition=pgtrigger.AnyChange(exclude=["reviewed_at", "reviewed_by", "review_note"]),
            ),
        ]
