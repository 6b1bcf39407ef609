from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime

import msgspec
import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Account, Team
from common.models import IdField, changes_prices, factor_field, immutable, live_holds_field, never_deleted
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


def place_in_force(starts: Sequence[datetime], at: datetime, now: datetime | None = None) -> int:
    """Which of a model's versions, given by their sorted starts, prices a call that ended `at`.

    A call from before the first takes the version in force `now`, so that a mistyped first price can be put right.
    """
    if at < starts[0]:
        at = now or timezone.now()
    return max(bisect_right(starts, at) - 1, 0)


class Plan(models.Model):
    id = models.AutoField(primary_key=True)
    name = IdField(_("name"), unique=True)
    multiplier = factor_field(_("default multiplier"), null=True, blank=True)
    groups = models.JSONField(_("multipliers by model group"), default=dict, blank=True)
    price_micro = models.BigIntegerField(_("price"), null=True, blank=True)  # unset: customers cannot buy it
    days = models.PositiveSmallIntegerField(_("days that a purchase lasts"), default=30)
    # A fresh credit for each span of this length from a membership's start.
    allowance_micro = models.BigIntegerField(_("allowance"), null=True, blank=True)
    allowance_seconds = models.PositiveIntegerField(_("seconds until the allowance refills"), null=True, blank=True)
    allowance_groups = ArrayField(
        models.CharField(), verbose_name=_("model groups of the allowance"), null=True, blank=True
    )
    max_live_holds = live_holds_field()

    class Meta:
        verbose_name, verbose_name_plural = _("VIP plan"), _("VIP plans")
        constraints = [
            models.CheckConstraint(name="plan_in_range", condition=Q(multiplier__gte=0, price_micro__gt=0, days__gt=0)),
            models.CheckConstraint(
                name="allowance_has_a_span",
                condition=Q(allowance_micro=None)
                | Q(allowance_micro__gt=0, allowance_seconds__isnull=False, allowance_seconds__gt=0),
            ),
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
        triggers = [
            pgtrigger.Trigger(
                name="allowance_ends_with_it",
                when=pgtrigger.After,
                operation=pgtrigger.UpdateOf("ends_at"),
                func="""
                    UPDATE ledger_credit SET expires_at = least(refills_at, NEW.ends_at)
                    WHERE kind = 'allowance' AND membership_id = NEW.id AND expires_at > statement_timestamp();
                    RETURN NULL;
                """,
            )
        ]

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


class Holiday(models.Model):
    """A date that the operator has added to the public holidays, or taken out of them."""

    date = models.DateField(_("date"), primary_key=True)
    name = IdField(_("name"), blank=True)
    is_holiday = models.BooleanField(_("is a holiday"), default=True)

    class Meta:
        verbose_name, verbose_name_plural = _("holiday"), _("holidays")
        triggers = [changes_prices()]

    def __str__(self) -> str:
        return str(self.date)


class ServiceLine(models.Model):
    """A class of service that a customer picks for a key."""

    name = IdField(_("name"), primary_key=True)
    description = models.TextField(_("description"), blank=True)
    factor = factor_field(_("factor"), default=1)

    class Meta:
        verbose_name, verbose_name_plural = pgettext_lazy("service", "line"), pgettext_lazy("service", "lines")
        ordering = ["name"]
        constraints = [models.CheckConstraint(name="line_factor_not_negative", condition=Q(factor__gte=0))]
        triggers = [never_deleted(), changes_prices()]

    def __str__(self) -> str:
        return self.name


def _only(field: str, *others: str) -> Q:
    return Q((f"{field}__isnull", False), *((f"{other}__isnull", True) for other in others))


class Deal(models.Model):
    """Other terms than the list prices, with one party and for a time. A channel's sets cost, a customer's due."""

    id = models.AutoField(primary_key=True)
    channel = IdField(_("channel"), null=True, blank=True, db_index=True)
    account = models.ForeignKey(Account, models.PROTECT, "deals", verbose_name=_("account"), null=True, blank=True)
    team = models.ForeignKey(Team, models.PROTECT, "deals", verbose_name=_("team"), null=True, blank=True)
    model = models.ForeignKey(PricedModel, models.PROTECT, "deals", verbose_name=_("model"), null=True, blank=True)
    group = IdField(_("model group"), null=True, blank=True)
    line = models.ForeignKey(
        ServiceLine, models.PROTECT, "deals", verbose_name=pgettext_lazy("service", "line"), null=True, blank=True
    )
    factor = factor_field(_("factor"), null=True, blank=True)
    fields = models.JSONField(_("definition"), null=True, blank=True)
    usd_cny = factor_field(_("yuan for one US dollar"), null=True, blank=True)
    starts_at = models.DateTimeField(_("starts at"))
    ends_at = models.DateTimeField(_("ends at"), null=True, blank=True)
    actor = models.CharField(_("made by"))
    created_at = models.DateTimeField(_("created at"), db_default=Now())

    class Meta:
        verbose_name, verbose_name_plural = _("deal"), _("deals")
        constraints = [
            models.CheckConstraint(
                name="deal_has_one_party",
                condition=_only("channel", "account", "team", "line")
                | _only("account", "channel", "team")
                | _only("team", "channel", "account"),
            ),
            models.CheckConstraint(name="deal_has_one_scope", condition=Q(model__isnull=True) | Q(group__isnull=True)),
            models.CheckConstraint(
                name="deal_has_factor_or_prices",
                condition=_only("factor", "fields") | (_only("fields", "factor") & Q(model__isnull=False)),
            ),
            models.CheckConstraint(
                name="deal_in_range", condition=Q(factor__gte=0, usd_cny__gt=0, ends_at__gte=F("starts_at"))
            ),
        ]
        triggers = [
            never_deleted(),
            changes_prices(),
            pgtrigger.ReadOnly(name="only_its_end_changes", exclude=["ends_at"]),
        ]

    def __str__(self) -> str:
        return f"#{self.pk} {self.channel or self.account_id or self.team_id}"

    @property
    def definition(self) -> Definition | None:
        return None if self.fields is None else msgspec.convert(self.fields, Definition)
