import uuid

import httpx
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, ApiKey, Owner
from common.models import loose_reference
from ledger.models import OVERDRAW, Event, Wallet

MAX_URL_LENGTH = 2000
LOW_BALANCE, TOPUP, TEST = "wallet.low_balance", "wallet.topup", "webhook.test"
SURGE, CAP_REACHED = "key.surge", "key.cap_reached"
EVENT_TYPES = {
    LOW_BALANCE: _("Low balance"),
    OVERDRAW: _("Overdraw"),
    TOPUP: _("Top-up"),
    "wallet.credit": _("Credit granted"),
    "wallet.payout": _("Payout"),
    "wallet.repayment": _("Repayment"),
    "channel.refused": _("The upstream refused the site"),
    SURGE: _("Key spends far beyond its habit"),
    CAP_REACHED: _("Key reached its cap"),
}


class Alert(models.Model):
    """A wallet's low-balance threshold, and the last of its transfers that was compared with it."""

    wallet = models.OneToOneField(Wallet, models.PROTECT, primary_key=True, related_name="+")
    threshold_micro = models.BigIntegerField(_("threshold"))
    language = models.CharField(_("language of the email"), choices=settings.LANGUAGES)
    seen_at = models.DateTimeField()
    seen_id = models.BigIntegerField()

    class Meta:
        verbose_name, verbose_name_plural = _("balance alert"), _("balance alerts")
        constraints = [models.CheckConstraint(name="threshold_above_zero", condition=Q(threshold_micro__gt=0))]

    def __str__(self) -> str:
        return str(self.owner)

    @property
    def owner(self) -> Owner:
        return getattr(self.wallet, "account", None) or self.wallet.team


def recipient_for(owner: Owner) -> str:
    """The address that hears about this wallet, or "" if there is none."""
    person = owner if isinstance(owner, Account) else getattr(owner, "owner", None)
    return person.email if person else ""


class KeyHabit(models.Model):
    """What notices.leaks last compared a key's spending with."""

    key = models.OneToOneField(ApiKey, models.PROTECT, primary_key=True, related_name="+")
    day = models.DateField()
    habit_micro = models.BigIntegerField(null=True)  # None while the key is too new to have one
    is_told = models.BooleanField()  # of a surge on that day

    class Meta:
        default_permissions = ()


class ReachedCap(models.Model):
    """The last cap that notices.leaks told of, for each key."""

    key = models.OneToOneField(ApiKey, models.PROTECT, primary_key=True, related_name="+")
    since = models.DateField(null=True)  # the period's first day; None for a lifetime cap
    cap_micro = models.BigIntegerField()
    spent_micro = models.BigIntegerField()

    class Meta:
        default_permissions = ()


class State(models.TextChoices):
    PENDING = "pending", _("Waiting")
    SENT = "sent", _("Sent")
    FAILED = "failed", _("Given up")


class Outgoing(models.Model):
    """Something to send, again and again until it arrives. notices.outbox does so."""

    # The receiver's way to tell a repeat. Random, so that it is not used again after a backup is restored.
    message_id = models.UUIDField(_("message id"), default=uuid.uuid4, editable=False)
    created_at = models.DateTimeField(_("created at"), db_default=Now(), db_index=True)
    state = models.CharField(_("state"), choices=State, default=State.PENDING.value)
    attempts = models.PositiveSmallIntegerField(_("attempts"), default=0)
    next_attempt_at = models.DateTimeField(_("next attempt"), db_default=Now(), null=True)
    last_attempt_at = models.DateTimeField(_("last attempt"), null=True)
    error = models.TextField(_("last error"), blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self.message_id)


class Purpose(models.TextChoices):
    ALERT = "alert", _("Alert")
    CONFIRM = "confirm", _("Confirming an address")
    RESET = "reset", _("Password reset")
    MOVED = "moved", _("Change of address")


class Email(Outgoing):
    """An alert about an event, or one of notices.letters."""

    purpose = models.CharField(_("purpose"), choices=Purpose, db_default=Purpose.ALERT.value)
    event = loose_reference(Event, _("event"), null=True)
    account = loose_reference(Account, _("account"), null=True)  # that a letter is about
    recipient = models.EmailField(_("recipient"))
    language = models.CharField(_("language of the email"), choices=settings.LANGUAGES)

    class Meta:
        verbose_name, verbose_name_plural = _("sent email"), _("sent emails")
        indexes = [models.Index(name="email_due", fields=["next_attempt_at", "id"], condition=Q(state="pending"))]


class Webhook(models.Model):
    url = models.CharField(_("address"), max_length=MAX_URL_LENGTH)
    types = ArrayField(models.CharField(choices=EVENT_TYPES), verbose_name=_("events"))
    paused = models.BooleanField(_("paused"), default=False)
    secret = models.CharField(editable=False)
    created_at = models.DateTimeField(_("created at"), db_default=Now(), editable=False)

    class Meta:
        verbose_name, verbose_name_plural = _("webhook"), _("webhooks")

    def __str__(self) -> str:
        """Without the rest of the address, which often holds a token."""
        return f"#{self.pk} {httpx.URL(self.url).host}"


class Unread(models.Model):
    """A range of event ids that a webhook has not seen: all after the newest, or a gap that may yet be filled."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="unread")
    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
    since = models.DateTimeField()


class Delivery(Outgoing):
    """One request to a webhook, with events of one type."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, verbose_name=_("webhook"), related_name="deliveries")
    type = models.CharField(_("type"), choices=EVENT_TYPES | {TEST: _("Test")})
    event_ids = ArrayField(models.BigIntegerField())

    class Meta:
        verbose_name, verbose_name_plural = _("webhook delivery"), _("webhook deliveries")
        indexes = [
            models.Index(
                name="delivery_due", fields=["webhook", "type", "next_attempt_at", "id"], condition=Q(state="pending")
            )
        ]
