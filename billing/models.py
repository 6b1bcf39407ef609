from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.functional import cached_property
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, ApiKey, Team
from billing import columns
from common.json import ExactDecoder
from common.models import IdField, factor_field, immutable, loose_reference, never_deleted
from pricing.models import Plan, PricedModel, PriceVersion
from pricing.units import Counters


class Charge(models.Model):
    """A bill and its payment. A call has the first, and each amendment restates it whole.

    Whatever is rare is null while it is absent, which takes no space. billing.columns has the packed formats.
    """

    cost_micro = models.BigIntegerField(_("cost"))
    due_micro = models.BigIntegerField(_("due"))
    # What stands paid, cash and credit together.
    paid_personal_micro = models.BigIntegerField(_("paid by the personal wallet"))
    paid_team_micro = models.BigIntegerField(_("paid by the team wallet"))
    paid_credit_micro = models.BigIntegerField(_("paid from credit"), null=True)
    legs = models.TextField(null=True)  # noqa: DJ001
    rebate_micro = models.BigIntegerField(_("rebate"), null=True)
    channel = IdField(_("channel"), blank=True)
    lines = models.TextField(blank=True)
    cost_lines = models.TextField(null=True)  # noqa: DJ001 - where a deal makes the cost other than that of the lines
    flags = models.CharField(_("flags"), blank=True)  # separated by spaces
    unpriced = ArrayField(models.CharField(), null=True)
    usd_cny = factor_field(_("exchange rate"), null=True)
    multiplier = factor_field(_("multiplier"))
    multiplier_source = models.CharField(_("source of the multiplier"))
    discount = factor_field(_("discount"))
    line_factor = factor_field(_("factor of the line"), null=True)
    price_version = loose_reference(PriceVersion, _("price version"))
    plan = loose_reference(Plan, _("VIP plan"), null=True)
    deal_id = models.BigIntegerField(null=True)
    cost_deal_id = models.BigIntegerField(null=True)
    # The rules that applied, each by its place in its list in the definition that set the price.
    length_rule = models.SmallIntegerField(null=True)
    price_window = models.SmallIntegerField(null=True)
    multiplier_window = models.SmallIntegerField(null=True)
    variants = ArrayField(models.SmallIntegerField(), null=True)
    price_options = models.JSONField(null=True)

    class Meta:
        abstract = True

    @property
    def paid_micro(self) -> int:
        return self.paid_personal_micro + self.paid_team_micro

    @property
    def counters(self) -> Counters:
        return columns.read_counters(self.lines)


class Call(Charge):
    """A call as it was settled, with all that explains its bill."""

    occurred_at = models.DateTimeField(_("occurred at"))
    settled_at = models.DateTimeField(_("settled at"))
    fingerprint = models.BigIntegerField()  # of the input, to tell a replay from a conflict
    balance_micro = models.BigIntegerField(_("balance after"))
    team_balance_micro = models.BigIntegerField(_("team balance after"), null=True)
    had_credit = models.BooleanField(null=True)  # set when it paid nothing and had no cash, but credit was left
    duration_ms = models.BigIntegerField(_("duration (ms)"), null=True)
    key = loose_reference(ApiKey, _("API key"), null=True)
    model = loose_reference(PricedModel, _("model"))
    request_id = IdField(_("request id"), unique=True)
    trace_id = IdField(_("trace id"), null=True)  # null when it is the request id
    upstream_id = IdField(_("upstream's request id"), null=True)
    account = loose_reference(Account, _("account"))
    team = loose_reference(Team, _("team"), null=True)
    line = IdField(_("line"), null=True)
    options = models.JSONField(_("options"), null=True)
    unread_fields = ArrayField(models.CharField(), null=True)
    unread_usage = models.TextField(null=True)  # noqa: DJ001 - the usage object as JSON, if it had such fields
    # What an amendment needs to know of the payer as it was.
    personal_pays_first = models.BooleanField(null=True)
    rebate_rate = factor_field(_("rebate rate"), null=True)
    inviter_is_teammate = models.BooleanField(null=True)

    account_id: str
    team_id: str | None
    key_id: int | None

    class Meta:
        verbose_name, verbose_name_plural = _("call"), _("calls")
        indexes = [
            models.Index(name="call_by_time", fields=["occurred_at"]),
            BrinIndex(name="call_by_posting", fields=["settled_at"], autosummarize=True),
            models.Index(name="call_by_account", fields=["account", "occurred_at"]),
            models.Index(name="call_by_team", fields=["team", "occurred_at"], condition=Q(team__isnull=False)),
            models.Index(name="call_by_trace", fields=["trace_id"], condition=Q(trace_id__isnull=False)),
            models.Index(name="call_flagged", fields=["flags", "occurred_at"], condition=~Q(flags="")),
            # These find the rare values; a common one is met at once in time order. Repeats cost about 7 bytes.
            models.Index(name="call_by_model", fields=["model"]),
            models.Index(name="call_by_channel", fields=["channel"], condition=~Q(channel="")),
            models.Index(name="call_by_key", fields=["key"], condition=Q(key__isnull=False)),
        ]
        constraints = [
            models.CheckConstraint(
                name="charged_from_zero_to_due",
                condition=Q(
                    paid_personal_micro__gte=0,
                    paid_team_micro__gte=0,
                    due_micro__gte=F("paid_personal_micro") + F("paid_team_micro"),
                ),
            )
        ]
        triggers = [immutable()]

    def __str__(self) -> str:
        return self.request_id

    @cached_property
    def history(self) -> list["Amendment"]:
        """Oldest first. For many calls, prefetch HISTORY."""
        return list(self.amendments.all())

    @property
    def latest(self) -> "Call | Amendment":
        """How things stand."""
        return self.history[-1] if self.history else self

    @property
    def billed(self) -> "Call | Amendment":
        """The bill as corrected, and its payment before any refund."""
        unrefunded = [each for each in self.history if not each.refunded_micro]
        return unrefunded[-1] if unrefunded else self

    @property
    def charged_micro(self) -> int:
        return self.billed.paid_micro

    @property
    def overdraw_micro(self) -> int:
        return self.billed.due_micro - self.charged_micro

    @property
    def refunded_micro(self) -> int:
        return self.charged_micro - self.latest.paid_micro


class AmendmentKind(models.TextChoices):
    REFUND = "refund", _("Refund")
    CORRECTION = "correction", _("Correction")
    RESTATEMENT = "restatement", _("Change of channel")  # and so of cost, but never of the bill


class Amendment(Charge):
    """A call's charge as it was amended. Only billing.amending writes it, with the wallets locked."""

    call = models.ForeignKey(
        Call, models.DO_NOTHING, "amendments", verbose_name=_("call"), db_constraint=False, db_index=False
    )
    number = models.IntegerField()  # 1 for a call's first
    created_at = models.DateTimeField(_("time"), db_default=Now())
    returned_micro = models.BigIntegerField(_("returned"))  # by this one; negative if it collected more
    refunded_micro = models.BigIntegerField(_("refunded"))  # by all the call's refunds so far
    # What the latest correction priced it by. The bill may be of an earlier version, if only the cost was restated.
    corrected_version = loose_reference(PriceVersion, _("price version"), null=True)
    kind = models.CharField(_("kind"), choices=AmendmentKind)
    reference = IdField(_("reference"), blank=True)
    reason = models.TextField(_("reason"))
    actor = models.CharField(_("made by"))

    class Meta:
        verbose_name, verbose_name_plural = _("refund or correction"), _("refunds and corrections")
        ordering = ["call_id", "number"]
        default_permissions = ["view", "add"]
        indexes = [
            models.Index(name="amendment_by_time", fields=["kind", "created_at"]),
            models.Index(name="amendment_by_reference", fields=["reference", "kind"], condition=~Q(reference="")),
            models.Index(name="restatement_by_channel", fields=["channel", "call"], condition=Q(kind="restatement")),
        ]
        constraints = [
            models.UniqueConstraint(name="amendments_in_a_row", fields=["call", "number"]),
            models.UniqueConstraint(
                name="reference_refunds_once", fields=["reference"], condition=Q(kind="refund") & ~Q(reference="")
            ),
            models.CheckConstraint(
                name="amended_from_zero_to_due",
                condition=Q(
                    paid_personal_micro__gte=0,
                    paid_team_micro__gte=0,
                    refunded_micro__gte=0,
                    due_micro__gte=F("paid_personal_micro") + F("paid_team_micro") + F("refunded_micro"),
                ),
            ),
        ]
        triggers = [immutable()]


HISTORY: Any = models.Prefetch("amendments", to_attr="history")


class Correction(models.Model):
    """An order to price some calls again, and how far it has got. Its amendments carry its reference."""

    created_at = models.DateTimeField(_("time"), db_default=Now())
    reference = IdField(_("reference"), unique=True)
    reason = models.TextField(_("reason"))
    actor = models.CharField(_("made by"))
    start = models.DateTimeField(_("from"))
    end = models.DateTimeField(_("up to"))
    model = models.ForeignKey(PricedModel, models.PROTECT, "+", verbose_name=_("model"), null=True)
    channel = IdField(_("channel"), blank=True)
    account = models.ForeignKey(Account, models.PROTECT, "+", verbose_name=_("account"), null=True)
    collect = models.BooleanField(_("collects a higher bill"), default=False)
    # Calls are taken in order of time and id. These are those of the last one that is done.
    done_at = models.DateTimeField(null=True)
    done_id = models.BigIntegerField(default=0)
    matching = models.BigIntegerField(_("calls that match"), default=0)
    examined = models.BigIntegerField(_("calls examined"), default=0)
    calls = models.BigIntegerField(_("calls changed"), default=0)
    returned_micro = models.BigIntegerField(_("returned"), default=0)
    collected_micro = models.BigIntegerField(_("collected"), default=0)
    cost_change_micro = models.BigIntegerField(_("change in cost"), default=0)
    unpriceable = models.BigIntegerField(_("calls that could not be priced"), default=0)
    finished_at = models.DateTimeField(_("finished at"), null=True)

    class Meta:
        verbose_name, verbose_name_plural = _("correction"), _("corrections")
        default_permissions = ["view", "add"]
        triggers = [never_deleted()]

    def __str__(self) -> str:
        return self.reference


class ParkedCall(models.Model):
    """A call that was served but cannot be priced yet."""

    request_id = IdField(_("request id"), primary_key=True)
    account = loose_reference(Account, _("account"))
    model = IdField(_("model"))
    occurred_at = models.DateTimeField(_("occurred at"), db_index=True)
    cause = models.TextField(_("cause"))
    body = models.TextField()  # the call as JSON
    payer = models.JSONField(
        null=True
    )  # a wallets.payers.Payer; null for a call that was parked before these were kept
    written_off_at = models.DateTimeField(_("written off at"), null=True)
    written_off_by = models.CharField(_("written off by"), blank=True, db_default="")
    write_off_reason = models.TextField(_("reason"), blank=True, db_default="")

    class Meta:
        verbose_name, verbose_name_plural = _("parked call"), _("parked calls")

    def __str__(self) -> str:
        return self.request_id


class Pending(models.Model):
    """Calls, amendments or plan sales that the daily totals do not include yet.

    A queue and not a watermark: ids and times do not follow commit order, so a watermark would skip late commits.
    """

    CALLS, AMENDMENTS, SALES = "calls", "amendments", "sales"

    created_at = models.DateTimeField(db_default=Now())
    ids = models.JSONField()
    kind = models.CharField()


def _large_sum(label: Any) -> "models.DecimalField[Any, Any]":
    """For amounts that no wallet's balance bounds, so that no run of absurd calls can overflow and stop the totals."""
    return models.DecimalField(label, max_digits=38, decimal_places=0)


NO_MODEL = 0  # on the totals of plan sales


class Totals(models.Model):
    date = models.DateField(_("date"))
    model = loose_reference(PricedModel, _("model"))
    calls = models.BigIntegerField(_("calls"))
    charged_micro = models.BigIntegerField(_("charged"))
    refunded_micro = models.BigIntegerField(_("refunded"))
    rebate_micro = models.BigIntegerField(_("rebate"))  # less those cancelled by refunds
    team_spent_micro = models.BigIntegerField(_("spent from the team wallet"))  # less refunds
    credit_spent_micro = models.BigIntegerField(_("credit spent"), db_default=0)  # less refunds
    plan_sales_micro = models.BigIntegerField(_("plan sales"), db_default=0)
    counters = models.JSONField(db_default={}, decoder=ExactDecoder)  # by each unit's code
    cost_micro = _large_sum(_("cost"))
    due_micro = _large_sum(_("due"))
    channel = IdField(_("channel"), blank=True)

    class Meta:
        abstract = True


class DailyTotal(Totals):
    account = IdField(_("account"))
    team = IdField(_("team"), blank=True)
    key_id = models.BigIntegerField(_("API key"))  # 0 for none

    class Meta:
        verbose_name, verbose_name_plural = _("daily total"), _("daily totals")
        constraints = [
            models.UniqueConstraint(
                name="one_daily_total", fields=["account", "date", "model", "channel", "team", "key_id"]
            )
        ]
        indexes = [
            models.Index(name="daily_by_date", fields=["date"]),
            models.Index(name="daily_by_team", fields=["team", "date"], condition=~Q(team="")),
            models.Index(name="daily_by_key", fields=["key_id", "date"], condition=~Q(key_id=0)),
        ]


class TeamTotal(Totals):
    """The daily totals summed over accounts and keys. A large team, no team and no key each have a great many."""

    team = IdField(_("team"), blank=True)
    has_key = models.BooleanField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(name="one_team_total", fields=["team", "date", "model", "channel", "has_key"])
        ]
        indexes = [models.Index(name="team_total_by_date", fields=["date"])]


class SiteTotal(Totals):
    """The daily totals summed over all customers, so that site-wide reports do not grow with their number."""

    class Meta:
        constraints = [models.UniqueConstraint(name="one_site_total", fields=["date", "model", "channel"])]


class AuditNote(models.Model):
    """A row of a common.auditing.Tally. With none, the nightly audit starts again from the first call."""

    name = IdField(db_index=True)
    figures = models.JSONField()

    class Meta:
        default_permissions = ()
