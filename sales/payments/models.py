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
    is_mismatched = models.BooleanField(_("mismatched"), default=False)

    class Meta:
        verbose_name, verbose_name_plural = _("payment order"), _("payment orders")
        default_permissions = ["view"]
        permissions = [("query_order", "Can follow up a payment order")]
        indexes = [
            models.Index(name="order_by_account", fields=["account", "created_at"]),
            models.Index(name="order_by_time", fields=["created_at"]),
            models.Index(name="order_mismatched", fields=["created_at"], condition=Q(is_mismatched=True)),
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
    def status(self) -> Status:
        """Expiry only stops us offering the order. A payment that comes later is still credited."""
        if self.paid_at:
            return Status.PAID
        return Status.PENDING if timezone.now() < self.expires_at else Status.EXPIRED
