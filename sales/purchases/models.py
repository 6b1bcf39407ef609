from datetime import datetime, timedelta

from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.models import IdField, immutable
from ledger.models import Event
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


class Obstacle(models.TextChoices):
    BALANCE = "balance", _("The personal wallet does not have enough cash.")
    TERMS = "terms", _("The plan is no longer sold on the terms that were agreed to.")
    SUSPENDED = "suspended", _("This account is suspended.")
    MEMBERSHIP = "membership", _("The operator has changed this account's plan.")


class Renewal(models.Model):
    """A customer's consent that a plan is bought again and again, on these terms."""

    account = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="+")
    plan = models.ForeignKey(Plan, models.PROTECT, related_name="+")
    price_micro = models.BigIntegerField()
    days = models.PositiveSmallIntegerField()
    language = models.CharField()  # of the email that says it failed
    starts_at = models.DateTimeField()  # of the next purchase
    next_try_at = models.DateTimeField(null=True, db_index=True)  # null once it has been given up
    obstacle = models.CharField(choices=Obstacle, blank=True)
    # A failure that the customer has yet to be emailed about.
    untold = models.ForeignKey(Event, models.DO_NOTHING, null=True, related_name="+", db_constraint=False)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.account_id}: {self.plan}"

    @property
    def length(self) -> timedelta:
        return timedelta(days=self.days)

    @property
    def is_on(self) -> bool:
        return self.next_try_at is not None
