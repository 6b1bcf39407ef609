"""Who the customers are and how they prove it. Each table keeps the name under which it was first released."""

import secrets
from decimal import Decimal

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator, URLValidator
from django.db import models
from django.db.models import CharField, CheckConstraint, F, Q
from django.db.models.functions import Now, Upper
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.credentials import GATEWAY, METRICS, OPERATOR
from common.limits import MAX_ID_LENGTH, MAX_NOTE_LENGTH
from common.models import IdField, changes_prices, factor_field, live_holds_field, never_deleted, no_control_characters
from ledger.models import Wallet

MAX_GIFT_DAYS = 3650


def customer_actor(account_id: str) -> str:
    """A customer, as the operations log names them."""
    return f"customer:{account_id}"


class Period(models.TextChoices):
    DAILY = "daily", _("Daily")
    MONTHLY = "monthly", _("Monthly")
    LIFETIME = "lifetime", _("Lifetime")


class PayFrom(models.TextChoices):
    TEAM = "team", _("Team wallet")
    PERSONAL = "personal", _("Personal wallet")


class InvoiceBasis(models.TextChoices):
    SPENT = "spent", _("Cash that was paid in and spent")
    PAID_IN = "paid_in", _("Cash that was paid in, spent or not")
    NONE = "none", _("Nothing: the site takes no invoice requests")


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
        db_table = "wallets_team"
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
    closed_at = models.DateTimeField(_("closed at"), null=True, editable=False)

    class Meta:
        db_table = "wallets_account"
        verbose_name, verbose_name_plural = _("account"), _("accounts")
        indexes = [models.Index(Upper("email"), name="account_by_email")]
        constraints = [
            models.CheckConstraint(name="no_self_invitation", condition=~Q(inviter=F("id"))),
            models.CheckConstraint(name="discount_from_0_to_1", condition=Q(discount__range=(0, 1))),
            models.CheckConstraint(name="team_cap_not_negative", condition=Q(team_cap_micro__gte=0)),
            models.CheckConstraint(
                name="closed_is_suspended_and_nameless",
                condition=Q(closed_at=None) | Q(suspended=True, name="", email=""),
            ),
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
        db_table = "wallets_token"
        verbose_name, verbose_name_plural = _("token"), _("tokens")


class ApiKey(Secret):
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("account"), related_name="keys")
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)
    cap_micro = models.BigIntegerField(_("spending cap"), null=True, blank=True)
    cap_period = models.CharField(_("cap period"), choices=Period, default=Period.MONTHLY.value)
    addresses = ArrayField(models.CharField(), verbose_name=_("IP addresses"), blank=True, default=list, db_default=[])
    line = models.ForeignKey(
        "pricing.ServiceLine",
        models.PROTECT,
        "+",
        verbose_name=pgettext_lazy("service", "line"),
        null=True,
        blank=True,
        db_index=False,
    )
    last_used_at = models.DateTimeField(_("last used"), null=True, editable=False)
    may_buy_plans = models.BooleanField(_("may buy plans"), default=True, db_default=True)
    # Last, since from here on its name hides Django's module.
    models = ArrayField(CharField(), verbose_name=_("models"), blank=True, default=list, db_default=[])

    class Meta:
        db_table = "wallets_apikey"
        verbose_name, verbose_name_plural = _("API key"), _("API keys")
        constraints = [CheckConstraint(name="key_cap_not_negative", condition=Q(cap_micro__gte=0))]
        triggers = [never_deleted()]


def new_stamp() -> str:
    return secrets.token_hex(16)


class Login(models.Model):
    """A customer's access to the console. It is no Django user, so no staff right can follow from it."""

    account = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="login")
    password = models.CharField(blank=True)  # a hash in Django's format; blank while there is none
    stamp = models.CharField(default=new_stamp)  # each session holds a copy, so a new one ends them all
    unconfirmed_email = models.EmailField(blank=True, db_default="")  # see accounts.emails
    awaits_gift = models.BooleanField(db_default=False)  # from sign-up until an address is first confirmed
    language = models.CharField(blank=True, db_default="")  # of the last sign-in, for emails that no page asked for

    class Meta:
        db_table = "console_login"


class SignInLink(models.Model):
    digest = IdField(primary_key=True)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "console_signinlink"


class TeamInvitation(models.Model):
    """Joining a team changes who pays, so it waits for the invited customer's consent."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    inviter = models.ForeignKey(Account, models.PROTECT, related_name="+")
    invitee = models.ForeignKey(Account, models.PROTECT, related_name="+")
    cap_micro = models.BigIntegerField(null=True)
    cap_period = models.CharField(choices=Period)
    expires_at = models.DateTimeField()

    class Meta:
        db_table = "console_teaminvitation"
        constraints = [models.UniqueConstraint(name="invited_once", fields=["team", "invitee"])]


class Site(models.Model):
    """The site's settings: one row, or the defaults while there is none."""

    multiplier = factor_field(_("site multiplier"), default=Decimal(1))
    rebate_rate = factor_field(_("rebate rate"), most=1, default=Decimal(0))
    signup_open = models.BooleanField(_("anyone may sign up"), default=False)
    max_live_holds = live_holds_field()
    topup_bonuses = models.JSONField(_("top-up bonuses"), default=list, blank=True)  # wallets.bonuses reads them
    signup_gift_micro = models.BigIntegerField(_("sign-up gift"), default=0)
    signup_gift_days = models.PositiveSmallIntegerField(
        _("days that the gift lasts"),
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(MAX_GIFT_DAYS)],
    )
    invoice_basis = models.CharField(_("what can be invoiced"), choices=InvoiceBasis, default=InvoiceBasis.SPENT.value)
    name = models.CharField(_("site name"), max_length=60, blank=True, validators=[no_control_characters])
    contact = models.CharField(_("contact"), max_length=MAX_ID_LENGTH, blank=True, validators=[no_control_characters])
    notice = models.TextField(_("notice"), max_length=MAX_NOTE_LENGTH, blank=True)
    terms_url = models.CharField(
        _("link to the terms"), max_length=MAX_NOTE_LENGTH, blank=True, validators=[URLValidator(["http", "https"])]
    )

    class Meta:
        db_table = "pricing_site"
        verbose_name = verbose_name_plural = _("site settings")
        constraints = [
            models.CheckConstraint(name="one_site", condition=Q(id=1)),
            models.CheckConstraint(name="site_in_range", condition=Q(multiplier__gte=0, rebate_rate__range=(0, 1))),
            models.CheckConstraint(name="gift_not_negative", condition=Q(signup_gift_micro__gte=0)),
        ]
        triggers = [changes_prices()]

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def current(cls) -> "Site":
        return cls.objects.first() or cls(pk=1)

    @property
    def shown_name(self) -> str:
        return self.name or str(_("Zhangfang"))


class Logo(models.Model):
    """At most one row. It stands apart from the site's settings, which the price book reads."""

    content = models.BinaryField()
    media_type = models.CharField()
    version = models.CharField()  # in its address, so that browsers may keep it for good

    class Meta:
        default_permissions = ()
