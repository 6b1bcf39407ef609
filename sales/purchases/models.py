from datetime import datetime, timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.models import IdField, immutable
from pricing.models import Membership, Plan


class Purchase(models.Model):
    """A plan as it was sold. The membership's dates can move afterwards; these terms cannot."""

    created_at = models.DateTimeField(_("time"), db_default=Now())
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("account"), related_name="purchases")
    reference = IdField(_("reference"))
    plan = models.ForeignKey(Plan, models.PROTECT, verbose_name=_("VIP plan"), related_name="+")
    price_micro = models.BigIntegerField(_("price"))
    days = models.PositiveSmallIntegerField(_("days"))
    membership = models.OneToOneField(Membership, models.PROTECT, verbose_name=_("VIP membership"), related_name="+")
    postponed = models.ManyToManyField(Membership, related_name="+")  # by its days, so that it could start at once

    class Meta:
        verbose_name, verbose_name_plural = _("plan purchase"), _("plan purchases")
        constraints = [models.UniqueConstraint(name="reference_buys_once", fields=["account", "reference"])]
        triggers = [immutable()]

    def __str__(self) -> str:
        return f"{self.account_id}: {self.plan}"

    @property
    def length(self) -> timedelta:
        return timedelta(days=self.days)

    @property
    def undone_at(self) -> datetime | None:
        return self.undoing.created_at if hasattr(self, "undoing") else None


class Undoing(models.Model):
    """An operator took a purchase back, and returned its price."""

    purchase = models.OneToOneField(Purchase, models.PROTECT, primary_key=True)
    created_at = models.DateTimeField(_("time"), db_default=Now())
    reason = models.TextField(_("reason"))
    actor = models.CharField(_("made by"))

    class Meta:
        verbose_name = _("undoing of a purchase")
        default_permissions = ["add"]
        triggers = [immutable()]

    def __str__(self) -> str:
        return str(self.purchase)
