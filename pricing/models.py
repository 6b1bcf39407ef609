import msgspec
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.models import IdField, changes_prices, factor_field, immutable, never_deleted
from pricing.definition import Definition


class Revision(models.Model):
    """One row, replaced by every change to prices. A server that sees a new value drops its cached price book."""

    value = models.UUIDField()


class PricedModel(models.Model):
    id = models.AutoField(primary_key=True)
    name = IdField(_("name"), unique=True)
    description = models.TextField(_("description"), blank=True)
    listed = models.BooleanField(_("shown in the catalogue"), default=True)

    class Meta:
        verbose_name, verbose_name_plural = _("model"), _("models")
        triggers = [never_deleted(), changes_prices()]

    def __str__(self) -> str:
        return self.name


class Alias(models.Model):
    name = IdField(_("name"), primary_key=True)
    model = models.ForeignKey(PricedModel, models.PROTECT, related_name="aliases")

    class Meta:
        ordering = ["name"]
        triggers = [changes_prices()]

    def __str__(self) -> str:
        return self.name


class PriceVersion(models.Model):
    id = models.AutoField(primary_key=True)
    model = models.ForeignKey(PricedModel, models.PROTECT, verbose_name=_("model"), related_name="versions")
    effective_from = models.DateTimeField(_("in force from"))
    fields = models.JSONField(_("definition"))
    source = models.TextField(_("source"), blank=True)
    actor = models.CharField(_("made by"))
    created_at = models.DateTimeField(_("created at"), db_default=Now())

    class Meta:
        verbose_name, verbose_name_plural = _("price version"), _("price versions")
        ordering = ["effective_from", "id"]
        triggers = [immutable(), changes_prices()]

    @property
    def definition(self) -> Definition:
        return msgspec.convert(self.fields, Definition)


class Plan(models.Model):
    id = models.AutoField(primary_key=True)
    name = IdField(_("name"), unique=True)
    multiplier = factor_field(_("default multiplier"), null=True, blank=True)
    groups = models.JSONField(_("multipliers by model group"), default=dict, blank=True)
    price_micro = models.BigIntegerField(_("price"), null=True, blank=True)  # unset: customers cannot buy it
    days = models.PositiveSmallIntegerField(_("days that a purchase lasts"), default=30)

    class Meta:
        verbose_name, verbose_name_plural = _("VIP plan"), _("VIP plans")
        constraints = [
            models.CheckConstraint(name="plan_in_range", condition=Q(multiplier__gte=0, price_micro__gt=0, days__gt=0))
        ]
        triggers = [never_deleted(), changes_prices()]

    def __str__(self) -> str:
        return self.name


class Membership(models.Model):
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("account"), related_name="memberships")
    plan = models.ForeignKey(Plan, models.PROTECT, verbose_name=_("VIP plan"), related_name="memberships")
    starts_at = models.DateTimeField(_("starts at"))
    ends_at = models.DateTimeField(_("ends at"), null=True, blank=True)

    class Meta:
        verbose_name, verbose_name_plural = _("VIP membership"), _("VIP memberships")
        constraints = [models.CheckConstraint(name="ends_after_start", condition=Q(ends_at__gte=F("starts_at")))]

    def __str__(self) -> str:
        return f"{self.account_id}: {self.plan}"


class ExchangeRate(models.Model):
    date = models.DateField(_("date"), primary_key=True)
    usd_cny = factor_field(_("yuan for one US dollar"))

    class Meta:
        verbose_name, verbose_name_plural = _("exchange rate"), _("exchange rates")
        constraints = [models.CheckConstraint(name="rate_above_zero", condition=Q(usd_cny__gt=0))]
        triggers = [changes_prices()]

    def __str__(self) -> str:
        return str(self.date)
