from datetime import datetime

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.folding import Folded
from common.models import IdField, immutable, loose_reference, never_deleted


class Wallet(models.Model):
    """Balances in a row of their own, where no form can write a stale copy back. Only ledger.books changes them."""

    balance_micro = models.BigIntegerField(_("balance"), default=0, editable=False)  # cash
    # What remains of its credits. One that has expired counts here until its lapse is posted.
    credit_micro = models.BigIntegerField(_("credit"), db_default=0, editable=False)
    owed_micro = models.BigIntegerField(_("owed"), db_default=0, editable=False)  # for advances

    class Meta:
        verbose_name, verbose_name_plural = _("wallet"), _("wallets")
        constraints = [
            models.CheckConstraint(name="balance_not_negative", condition=Q(balance_micro__gte=0)),
            models.CheckConstraint(
                name="credit_and_owed_not_negative", condition=Q(credit_micro__gte=0, owed_micro__gte=0)
            ),
        ]
        triggers = [never_deleted()]


# Annotates a row that has a wallet with the id of its owner.
WALLET_OWNER = {"account": F("wallet__account"), "team": F("wallet__team")}


class CreditKind(models.TextChoices):
    GIFT = "gift", _("Gift")
    BONUS = "bonus", _("Top-up bonus")
    ALLOWANCE = "allowance", _("Plan allowance")


# When a credit stops being live. The index of live credits is on this very expression.
CREDIT_END = models.Func("expires_at", template="coalesce(%(expressions)s, 'infinity')")


class Credit(models.Model):
    """Money that the site gave. It pays for calls and for nothing else. Its wallet's lock guards it."""

    created_at = models.DateTimeField(_("time"), db_default=Now())
    wallet = loose_reference(Wallet, _("wallet"))
    amount_micro = models.BigIntegerField(_("amount"))
    remaining_micro = models.BigIntegerField(_("remaining"), db_default=0)
    lapsed_micro = models.BigIntegerField(_("lapsed"), db_default=0)
    expires_at = models.DateTimeField(_("expires at"), null=True)
    ended_at = models.DateTimeField(_("ended at"), null=True)  # by an operator or a payout, before it expired
    top_up_id = models.BigIntegerField(null=True)  # the transfer that earned a bonus
    membership_id = models.BigIntegerField(null=True)  # of an allowance
    refills_at = models.DateTimeField(null=True)  # the end of an allowance's span
    # An index on `remaining_micro` itself would have to be written by every call that spends a credit.
    has_money = models.GeneratedField(
        expression=Q(remaining_micro__gt=0), output_field=models.BooleanField(), db_persist=True
    )
    kind = models.CharField(_("kind"), choices=CreditKind)
    via = models.CharField(_("via"), blank=True)  # as for a transfer, each has its own references
    reference = IdField(_("reference"))
    groups = ArrayField(models.CharField(), verbose_name=_("model groups"), null=True)  # null: every model
    note = models.TextField(_("note"), blank=True)
    actor = models.CharField(_("made by"), blank=True)

    wallet_id: int

    class Meta:
        verbose_name, verbose_name_plural = _("credit"), _("credits")
        indexes = [
            models.Index("wallet", CREDIT_END, name="credit_live", condition=Q(has_money=True)),
            models.Index(name="credit_to_lapse", fields=["expires_at"], condition=Q(has_money=True)),
            models.Index(name="credit_by_wallet", fields=["wallet", "id"]),
            models.Index(
                name="credit_of_membership", fields=["membership_id", "expires_at"], condition=Q(kind="allowance")
            ),
        ]
        constraints = [
            models.UniqueConstraint(name="reference_grants_once", fields=["reference", "kind", "via"]),
            models.CheckConstraint(
                name="credit_within_its_amount",
                condition=Q(
                    remaining_micro__gte=0,
                    lapsed_micro__gte=0,
                    amount_micro__gte=F("remaining_micro") + F("lapsed_micro"),
                ),
            ),
        ]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} #{self.pk}"

    @property
    def spent_micro(self) -> int:
        return self.amount_micro - self.remaining_micro - self.lapsed_micro

    def has_ended(self, now: datetime) -> bool:
        return bool(self.ended_at or (self.expires_at and self.expires_at <= now))


class Kind(models.TextChoices):
    TOPUP = "topup", _("Top-up")
    OPENING = "opening", _("Opening balance")
    ADJUSTMENT = "adjustment", _("Adjustment")
    CHARGE = "charge", _("Charge")
    REFUND = "refund", _("Refund")
    REBATE = "rebate", _("Rebate")
    PURCHASE = "purchase", _("Plan purchase")
    PAYOUT = "payout", _("Payout")
    REPAYMENT = "repayment", _("Repayment")
    GRANT = "grant", _("Credit granted")
    LAPSE = "lapse", _("Credit lapsed")


# The system account on the other side of each kind. These are codes, so no settlement waits for a shared row.
SYSTEM_ACCOUNTS: dict[str, str] = {
    Kind.TOPUP.value: "cash",
    Kind.OPENING.value: "opening_balances",
    Kind.ADJUSTMENT.value: "adjustments",
    Kind.CHARGE.value: "revenue",
    Kind.REFUND.value: "revenue",
    Kind.REBATE.value: "rebate_expense",
    Kind.PURCHASE.value: "plan_revenue",
    Kind.PAYOUT.value: "cash",
    Kind.REPAYMENT.value: "cash",
}
# In place of those: for any movement of a credit, and for the two top-ups that bring no money in.
CREDITS, ADVANCES, CODES = "credits", "advances", "codes"
VIA_CODE = "code"
# An advance is stored as a top-up that raises what is owed. People see it under a name of its own.
ADVANCE_LABEL = _("Advance")
IS_ADVANCE = Q(kind=Kind.TOPUP, system_account=ADVANCES)


class Transfer(models.Model):
    """Money moved from a system account into a wallet (a positive amount) or back (a negative one).

    There is no column for a second wallet, so money cannot pass from one wallet to another.
    A transfer moves cash or one credit, never both.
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
    # Each of these is null in place of zero, which takes no space.
    credit_id = models.BigIntegerField(null=True)
    credit_micro = models.BigIntegerField(_("credit"), null=True)
    credit_balance_micro = models.BigIntegerField(_("credit after"), null=True)  # of the whole wallet
    owed_micro = models.BigIntegerField(_("owed"), null=True)  # the change: an advance raises it, a repayment lowers it

    wallet_id: int

    class Meta:
        verbose_name, verbose_name_plural = _("transfer"), _("transfers")
        indexes = [
            models.Index(name="transfer_statement", fields=["wallet", "created_at"]),
            BrinIndex(name="transfer_by_posting", fields=["created_at"], autosummarize=True),
            models.Index(name="transfer_not_a_charge", fields=["kind", "id"], condition=~Q(kind="charge")),
            models.Index(
                name="transfer_paid_in_or_out",
                fields=["wallet", "id"],
                condition=Q(kind__in=["topup", "repayment", "payout"]),
            ),
            models.Index(Folded("reference"), name="transfer_by_folded_reference", condition=~Q(reference="")),
        ]
        constraints = [
            models.UniqueConstraint(
                name="reference_used_once", fields=["reference", "kind", "via"], condition=~Q(reference="")
            ),
            models.CheckConstraint(name="balance_after_not_negative", condition=Q(balance_micro__gte=0)),
            models.CheckConstraint(
                name="direction_fits_kind",
                condition=Q(amount_micro__lt=0, kind__in=["charge", "purchase", "adjustment", "payout"])
                | Q(amount_micro__gt=0, kind__in=["topup", "opening", "refund", "rebate", "adjustment", "purchase"])
                | Q(amount_micro=0, owed_micro__isnull=False, owed_micro__lt=0, kind="repayment")
                | Q(amount_micro=0, credit_micro__isnull=False, credit_micro__lt=0, kind__in=["charge", "lapse"])
                | Q(amount_micro=0, credit_micro__isnull=False, credit_micro__gt=0, kind__in=["grant", "refund"]),
            ),
            models.CheckConstraint(
                name="cash_or_credit",
                condition=Q(credit_id=None, credit_micro=None)
                | Q(credit_id__isnull=False, credit_micro__isnull=False, amount_micro=0),
            ),
        ]
        triggers = [immutable()]

    @property
    def is_advance(self) -> bool:
        return self.system_account == ADVANCES

    @property
    def label(self) -> str:
        return str(ADVANCE_LABEL) if self.is_advance else self.get_kind_display()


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
            models.Index(name="event_by_actor", fields=["actor", "id"], condition=~Q(actor="")),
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
