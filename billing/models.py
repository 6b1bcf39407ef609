from typing import Any

from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, ApiKey, Team
from common.models import IdField, factor_field, immutable, loose_reference
from pricing.models import Plan, PricedModel, PriceVersion
from pricing.units import LABELS

# The counters that have a column.
COUNTERS = (
    "cache_read", "cache_write_1h", "cache_write_5m", "input_audio", "input_image", "input_video", "input_text",
    "reasoning", "output_audio", "output_image", "output_text", "web_search", "per_call",
)  # fmt: skip


class Counted(models.Model):
    """A column for each counter. Zero is stored as null, which takes no space."""

    class Meta:
        abstract = True

    @property
    def counters(self) -> dict[str, int]:
        return {name: quantity for name in COUNTERS if (quantity := getattr(self, name))}


for _counter in COUNTERS:
    Counted.add_to_class(_counter, models.BigIntegerField(LABELS[_counter], null=True))


class Call(Counted):
    """A settled call, with all that explains its bill. billing.records reads it back."""

    # Fixed-width columns come first, so that the row has no padding.
    occurred_at = models.DateTimeField(_("occurred at"))
    settled_at = models.DateTimeField(_("settled at"))
    fingerprint = models.BigIntegerField()  # of the input, to tell a replay from a conflict
    cost_micro = models.BigIntegerField(_("cost"))
    due_micro = models.BigIntegerField(_("due"))
    paid_personal_micro = models.BigIntegerField(_("paid by the personal wallet"))
    paid_team_micro = models.BigIntegerField(_("paid by the team wallet"))
    rebate_micro = models.BigIntegerField(_("rebate"), null=True)
    balance_micro = models.BigIntegerField(_("balance after"))
    team_balance_micro = models.BigIntegerField(_("team balance after"), null=True)
    duration_ms = models.BigIntegerField(_("duration (ms)"), null=True)
    key = loose_reference(ApiKey, _("API key"), null=True)
    model = loose_reference(PricedModel, _("model"))
    price_version = loose_reference(PriceVersion, _("price version"))
    plan = loose_reference(Plan, _("VIP plan"), null=True)
    # The rules that applied, each by its place in its list in the price version.
    length_rule = models.SmallIntegerField(null=True)
    price_window = models.SmallIntegerField(null=True)
    multiplier_window = models.SmallIntegerField(null=True)
    request_id = IdField(_("request id"), unique=True)
    trace_id = IdField(_("trace id"), null=True)  # null when it is the request id
    account = loose_reference(Account, _("account"))
    team = loose_reference(Team, _("team"), null=True)
    channel = IdField(_("channel"), blank=True)
    usd_cny = factor_field(_("exchange rate"), null=True)
    multiplier = factor_field(_("multiplier"))
    multiplier_source = models.CharField(_("source of the multiplier"))
    discount = factor_field(_("discount"))
    flags = models.CharField(_("flags"), blank=True)  # separated by spaces
    # "code quantity unit_price time_multiplier" for each, separated by commas: a fraction of the size of JSON.
    lines = models.TextField(blank=True)

    account_id: str
    team_id: str | None
    key_id: int | None

    class Meta:
        verbose_name, verbose_name_plural = _("call"), _("calls")
        indexes = [
            models.Index(name="call_by_time", fields=["occurred_at"]),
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

    @property
    def charged_micro(self) -> int:
        return self.paid_personal_micro + self.paid_team_micro

    @property
    def overdraw_micro(self) -> int:
        return self.due_micro - self.charged_micro

    @property
    def refunded_micro(self) -> int:
        return self.charged_micro if hasattr(self, "refund") else 0


class Refund(models.Model):
    call = models.OneToOneField(Call, models.PROTECT, verbose_name=_("call"), primary_key=True, related_name="refund")
    created_at = models.DateTimeField(_("time"), db_default=Now())
    reason = models.TextField(_("reason"))
    actor = models.CharField(_("made by"))

    class Meta:
        verbose_name, verbose_name_plural = _("refund"), _("refunds")
        triggers = [immutable()]


class ParkedCall(models.Model):
    """A call that was served but cannot be priced yet."""

    request_id = IdField(_("request id"), primary_key=True)
    account = loose_reference(Account, _("account"))
    model = IdField(_("model"))
    occurred_at = models.DateTimeField(_("occurred at"), db_index=True)
    cause = models.TextField(_("cause"))
    body = models.TextField()  # the call as JSON

    class Meta:
        verbose_name, verbose_name_plural = _("parked call"), _("parked calls")

    def __str__(self) -> str:
        return self.request_id


class Pending(models.Model):
    """Calls, or their refunds, that the daily totals do not include yet.

    A queue and not a watermark: ids and times do not follow commit order, so a watermark would skip late commits.
    """

    created_at = models.DateTimeField(db_default=Now())
    call_ids = models.JSONField()
    is_refund = models.BooleanField()


def _large_sum(label: Any) -> "models.DecimalField[Any, Any]":
    """For amounts that no wallet's balance bounds, so that no run of absurd calls can overflow and stop the totals."""
    return models.DecimalField(label, max_digits=38, decimal_places=0)


class Totals(Counted):
    date = models.DateField(_("date"))
    model = loose_reference(PricedModel, _("model"))
    calls = models.BigIntegerField(_("calls"))
    charged_micro = models.BigIntegerField(_("charged"))
    refunded_micro = models.BigIntegerField(_("refunded"))
    rebate_micro = models.BigIntegerField(_("rebate"))  # less those cancelled by refunds
    team_spent_micro = models.BigIntegerField(_("spent from the team wallet"))  # less refunds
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


class SiteTotal(Totals):
    """The daily totals summed over all customers, so that site-wide reports do not grow with their number."""

    class Meta:
        constraints = [models.UniqueConstraint(name="one_site_total", fields=["date", "model", "channel"])]
