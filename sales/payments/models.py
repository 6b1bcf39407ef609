import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.db.models.lookups import Exact
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Account, Owner, Team
from common.models import IdField, never_deleted
from sales.payments.amounts import FEN


class Via(models.TextChoices):
    ALIPAY = "alipay", _("Alipay")
    WECHATPAY = "wechatpay", _("WeChat Pay")
    EPAY = "epay", _("EPay")


def method_name(method: str) -> str:
    names = {"alipay": Via.ALIPAY.label, "wxpay": Via.WECHATPAY.label, "qqpay": _("QQ Wallet"), "bank": _("Bank card")}
    return str(names.get(method, method))


class Status(models.TextChoices):
    PENDING = "pending", _("Awaiting payment")
    PAID = "paid", pgettext_lazy("order", "Paid")
    EXPIRED = "expired", _("Expired")
    MISMATCHED = "mismatched", _("Mismatched")
    CLOSED = "closed", pgettext_lazy("order", "Closed")
    REFUNDED = "refunded", _("Refund reported")


class Order(models.Model):
    """A customer's wish to pay. Its number is the reference of the top-up that it ends in."""

    number = IdField(_("order number"), primary_key=True)
    account = models.ForeignKey(Account, models.PROTECT, "orders", verbose_name=_("account"), db_index=False)
    team = models.ForeignKey(Team, models.PROTECT, "orders", verbose_name=_("team"), null=True)
    amount_micro = models.BigIntegerField(_("amount"))
    provider = models.CharField(_("payment provider"), choices=Via)
    method = models.CharField(_("payment method"))
    merchant = models.CharField(_("merchant"))
    created_at = models.DateTimeField(_("created at"), db_default=Now())
    expires_at = models.DateTimeField(_("expires at"))
    checkout = models.TextField(blank=True)  # the address to send the payer to, or to show as a QR code
    paid_at = models.DateTimeField(_("credited at"), null=True)
    trade_number = IdField(_("provider's trade number"), blank=True)
    next_query_at = models.DateTimeField(_("next query at"), null=True)
    problem = models.TextField(_("last problem"), blank=True)

    class Meta:
        verbose_name, verbose_name_plural = _("payment order"), _("payment orders")
        default_permissions = ["view"]
        permissions = [("query_order", "Can follow up a payment order")]
        indexes = [
            models.Index(name="order_by_account", fields=["account", "created_at"]),
            models.Index(name="order_by_time", fields=["created_at"]),
            models.Index(name="order_to_query", fields=["next_query_at"], condition=Q(next_query_at__isnull=False)),
        ]
        constraints = [
            models.UniqueConstraint(
                name="trade_pays_one_order",
                fields=["trade_number", "provider", "merchant"],
                condition=~Q(trade_number=""),
            ),
            models.CheckConstraint(
                name="order_in_whole_fen", condition=Q(Exact(F("amount_micro") % FEN, 0), amount_micro__gt=0)
            ),
            models.CheckConstraint(
                name="paid_order_names_its_trade",
                condition=Q(paid_at=None, trade_number="") | Q(paid_at__isnull=False) & ~Q(trade_number=""),
            ),
        ]
        triggers = [
            never_deleted(),
            pgtrigger.ReadOnly(
                name="terms_are_fixed", fields=["number", "account", "team", "amount_micro", "provider", "merchant"]
            ),
            pgtrigger.Protect(
                name="paid_is_final",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__paid_at__isnull=False)
                & pgtrigger.Q(old__trade_number__df=pgtrigger.F("new__trade_number")),
            ),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def owner(self) -> Owner:
        """Whose wallet the money goes to."""
        return self.team or self.account

    @property
    def method_name(self) -> str:
        return method_name(self.method)

    @property
    def shows_qr_code(self) -> bool:
        return not self.checkout.startswith("http")

    @property
    def credited_micro(self) -> int:
        by_hand = [found.amount_micro or 0 for found in self.mismatches.all() if found.outcome == Outcome.CREDITED]
        return sum(by_hand) + (self.amount_micro if self.paid_at else 0)

    @property
    def standing_mismatches(self) -> list["Mismatch"]:
        return [found for found in self.mismatches.all() if found.outcome != Outcome.SUPERSEDED]

    @property
    def status(self) -> Status:
        """Expiry only stops us offering the order. A payment that comes later is still credited."""
        mismatches = self.standing_mismatches
        if any(found.outcome == Outcome.OPEN and found.cause != Cause.REFUND for found in mismatches):
            return Status.MISMATCHED
        if any(found.cause == Cause.REFUND for found in mismatches):
            return Status.REFUNDED
        if self.credited_micro:
            return Status.PAID
        if mismatches:
            return Status.CLOSED
        return Status.PENDING if timezone.now() < self.expires_at else Status.EXPIRED


class Cause(models.TextChoices):
    AMOUNT = "amount", _("Another amount was paid")
    MERCHANT = "merchant", _("Paid to another merchant")
    PAID_TWICE = "paid_twice", _("Paid a second time")
    UNCONFIRMED = "unconfirmed", _("Reported as paid, but not confirmed")
    REFUSED = "refused", _("The wallet could not take it")
    OTHER_ORDER = "other_order", _("The trade belongs to another order")
    LATER_NEWS = "later_news", _("Reported differently after it was settled")
    REFUND = "refund", _("Refunded at the provider")


class Outcome(models.TextChoices):
    OPEN = "open", _("Under review")
    CREDITED = "credited", _("Credited as paid")
    CLOSED = "closed", _("Closed with no credit")
    SUPERSEDED = "superseded", _("Replaced by a later report")


class Mismatch(models.Model):
    """A provider's report that does not fit its order: a payment that was not credited, or a refund."""

    order = models.ForeignKey(Order, models.PROTECT, "mismatches")
    created_at = models.DateTimeField(_("time"), db_default=Now())
    cause = models.CharField(_("cause"), choices=Cause)
    problem = models.TextField(_("detail"))
    trade_number = IdField(_("provider's trade number"), blank=True, db_index=True)
    amount_micro = models.BigIntegerField(_("amount"), null=True)  # as reported, if it was
    outcome = models.CharField(_("state"), choices=Outcome, default=Outcome.OPEN.value)
    settled_at = models.DateTimeField(_("reviewed at"), null=True)
    settled_by = models.CharField(_("reviewed by"), blank=True)
    note = models.TextField(_("note"), blank=True)

    class Meta:
        default_permissions = ()
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                name="trade_credited_by_hand_once", fields=["order", "trade_number"], condition=Q(outcome="credited")
            )
        ]
        triggers = [
            never_deleted(),
            pgtrigger.ReadOnly(name="report_is_fixed", fields=["order", "cause", "trade_number", "amount_micro"]),
            pgtrigger.Protect(
                name="settled_once",
                operation=pgtrigger.Update,
                condition=~pgtrigger.Q(old__outcome="open") & pgtrigger.Q(old__outcome__df=pgtrigger.F("new__outcome")),
            ),
        ]

    def __str__(self) -> str:
        return self.problem

    @property
    def reference(self) -> str:
        """Of its top-up. The order's own number stays free for a payment that does match."""
        return f"{self.order_id}-{self.pk}"

    @property
    def can_be_credited(self) -> bool:
        is_a_payment = self.cause not in (Cause.OTHER_ORDER, Cause.LATER_NEWS, Cause.REFUND)
        return is_a_payment and bool(self.trade_number and self.amount_micro)
