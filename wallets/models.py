from decimal import Decimal

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.credentials import GATEWAY, METRICS, OPERATOR
from common.limits import MAX_ID_LENGTH
from common.models import IdField, factor_field, never_deleted
from ledger.models import Wallet


class Period(models.TextChoices):
    DAILY = "daily", _("Daily")
    MONTHLY = "monthly", _("Monthly")
    LIFETIME = "lifetime", _("Lifetime")


class PayFrom(models.TextChoices):
    TEAM = "team", _("Team wallet")
    PERSONAL = "personal", _("Personal wallet")


class Owner(models.Model):
    """Something that has a wallet."""

    id = IdField(_("id"), primary_key=True)
    name = models.CharField(_("name"), max_length=MAX_ID_LENGTH, blank=True)
    wallet = models.OneToOneField(Wallet, models.PROTECT, verbose_name=_("wallet"), editable=False)
    created_at = models.DateTimeField(_("created at"), db_default=Now(), editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.id

    @property
    def kind(self) -> str:
        """ "account" or "team": the field that names this owner in the API and in the operations log."""
        return str(self._meta.concrete_model and self._meta.concrete_model._meta.model_name)


class Team(Owner):
    owner = models.ForeignKey(
        "Account", models.PROTECT, verbose_name=_("owner"), null=True, blank=True, related_name="owned_teams"
    )

    class Meta:
        verbose_name, verbose_name_plural = _("team"), _("teams")
        triggers = [never_deleted()]


class Account(Owner):
    email = models.EmailField(_("email"), blank=True)
    team = models.ForeignKey(
        Team, models.PROTECT, verbose_name=_("team"), null=True, blank=True, related_name="members"
    )
    pay_from = models.CharField(_("pays first"), choices=PayFrom, default=PayFrom.TEAM.value)
    team_cap_micro = models.BigIntegerField(_("cap on the team wallet"), null=True, blank=True)
    team_cap_period = models.CharField(_("cap period"), choices=Period, default=Period.MONTHLY.value)
    discount = factor_field(_("discount"), most=1, default=Decimal(1))
    inviter = models.ForeignKey(
        "self", models.PROTECT, verbose_name=_("inviter"), null=True, blank=True, related_name="invitees"
    )
    suspended = models.BooleanField(_("suspended"), default=False)

    class Meta:
        verbose_name, verbose_name_plural = _("account"), _("accounts")
        constraints = [
            models.CheckConstraint(name="no_self_invitation", condition=~Q(inviter=F("id"))),
            models.CheckConstraint(name="discount_from_0_to_1", condition=Q(discount__range=(0, 1))),
            models.CheckConstraint(name="team_cap_not_negative", condition=Q(team_cap_micro__gte=0)),
        ]
        triggers = [
            never_deleted(),
            pgtrigger.Protect(
                name="inviter_set_once",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__inviter__isnull=False)
                & pgtrigger.Q(old__inviter__df=pgtrigger.F("new__inviter")),
            ),
        ]

    @property
    def owned_team(self) -> Team | None:
        """The account's team, if it is also that team's owner."""
        return self.team if self.team and self.team.owner_id == self.pk else None


class Secret(models.Model):
    """A bearer credential. Only its hash is kept."""

    name = models.CharField(_("name"), max_length=MAX_ID_LENGTH)
    digest = IdField(unique=True, editable=False)
    hint = models.CharField(_("ends with"), editable=False)
    created_at = models.DateTimeField(_("created at"), db_default=Now(), editable=False)
    revoked_at = models.DateTimeField(_("revoked at"), null=True, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.name} (…{self.hint})"


class Token(Secret):
    role = models.CharField(
        _("role"), choices=[(OPERATOR, _("Operator")), (GATEWAY, _("Gateway")), (METRICS, _("Metrics"))]
    )

    class Meta:
        verbose_name, verbose_name_plural = _("token"), _("tokens")


class ApiKey(Secret):
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("account"), related_name="keys")
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)
    cap_micro = models.BigIntegerField(_("spending cap"), null=True, blank=True)
    cap_period = models.CharField(_("cap period"), choices=Period, default=Period.MONTHLY.value)

    class Meta:
        verbose_name, verbose_name_plural = _("API key"), _("API keys")
        constraints = [models.CheckConstraint(name="key_cap_not_negative", condition=Q(cap_micro__gte=0))]
        triggers = [never_deleted()]


class Hold(models.Model):
    """Money set aside for a call in flight. It counts while `expires_at` is ahead of the database's clock."""

    request_id = IdField(_("request id"), primary_key=True)
    wallet_id = models.BigIntegerField(db_index=True)
    team_wallet_id = models.BigIntegerField(null=True)
    key_id = models.BigIntegerField(null=True)
    personal_micro = models.BigIntegerField()
    team_micro = models.BigIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(name="hold_on_team", fields=["team_wallet_id"], condition=Q(team_micro__gt=0))]
        constraints = [
            models.CheckConstraint(name="hold_not_negative", condition=Q(personal_micro__gte=0, team_micro__gte=0))
        ]


class Meter(models.Model):
    """What a key, or a member from the team's wallet, has spent net of refunds. wallets.meters keeps it."""

    name = IdField(primary_key=True)
    day = models.DateField()
    day_micro = models.BigIntegerField()
    month_micro = models.BigIntegerField()
    lifetime_micro = models.BigIntegerField()
