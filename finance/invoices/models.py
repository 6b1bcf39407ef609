from typing import Any

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Now
from django.db.models.lookups import Exact
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from accounts.models import Owner
from common.models import IdField, never_deleted, no_control_characters
from ledger.models import Wallet

FEN_MICRO = 10_000


class Buyer(models.TextChoices):
    COMPANY = "company", pgettext_lazy("invoice", "A company or organisation")
    PERSON = "person", pgettext_lazy("invoice", "A person")


class InvoiceType(models.TextChoices):
    ORDINARY = "ordinary", _("Ordinary VAT invoice")
    SPECIAL = "special", _("Special VAT invoice")


class State(models.TextChoices):
    WAITING = "waiting", pgettext_lazy("invoice", "Waiting")
    ISSUED = "issued", pgettext_lazy("invoice", "Issued")
    REFUSED = "refused", pgettext_lazy("invoice", "Refused")
    VOIDED = "voided", pgettext_lazy("invoice", "Voided")


def _line(label: Any, most: int, *, blank: bool = True) -> "models.CharField[Any, Any]":
    return models.CharField(label, max_length=most, blank=blank, validators=[no_control_characters])


class Addressee(models.Model):
    """Whom an invoice is made out to, and where it is sent."""

    buyer = models.CharField(_("made out to"), choices=Buyer, default=Buyer.COMPANY.value)
    name = _line(_("invoice title"), 100, blank=False)
    tax_number = _line(_("tax number"), 40)
    address = _line(_("registered address"), 200)
    phone = _line(_("registered phone"), 40)
    bank = _line(_("bank"), 100)
    bank_account = _line(_("bank account"), 50)
    email = models.EmailField(_("email for invoices"))
    actor = models.CharField(_("made by"))

    class Meta:
        abstract = True


SPECIAL_FIELDS = ("address", "phone", "bank", "bank_account")
COMPANY_FIELDS = ("tax_number", *SPECIAL_FIELDS)
TITLE_FIELDS = ("buyer", "name", *COMPANY_FIELDS, "email")


class Title(Addressee):
    """The 发票抬头 that an account or a team keeps."""

    wallet = models.OneToOneField(Wallet, models.PROTECT, primary_key=True, related_name="+")

    class Meta:
        default_permissions = ()


class InvoiceRequest(Addressee):
    """It has a copy of the title as it was when the invoice was asked for."""

    created_at = models.DateTimeField(_("asked at"), db_default=Now())
    wallet = models.ForeignKey(Wallet, models.PROTECT, related_name="+")
    amount_micro = models.BigIntegerField(_("amount"))
    type = models.CharField(_("type of invoice"), choices=InvoiceType)
    note = models.TextField(_("remark on the invoice"), blank=True)
    reference = IdField(_("reference"), blank=True)
    state = models.CharField(_("state"), choices=State, default=State.WAITING.value)
    number = models.CharField(_("invoice number"), blank=True)
    issued_at = models.DateTimeField(_("issued at"), null=True)
    ended_at = models.DateTimeField(_("refused or voided at"), null=True)
    reason = models.TextField(_("reason"), blank=True)

    wallet_id: int

    class Meta:
        verbose_name, verbose_name_plural = _("invoice request"), _("invoice requests")
        default_permissions = ["view", "change"]
        indexes = [models.Index(name="invoice_by_state", fields=["state", "id"])]
        constraints = [
            models.UniqueConstraint(name="reference_asks_once", fields=["reference"], condition=~Q(reference="")),
            models.UniqueConstraint(name="invoice_number_used_once", fields=["number"], condition=~Q(number="")),
            models.CheckConstraint(
                name="invoice_in_whole_fen", condition=Q(Exact(F("amount_micro") % FEN_MICRO, 0), amount_micro__gt=0)
            ),
            models.CheckConstraint(
                name="invoice_fits_its_state",
                condition=Q(state="waiting", number="", issued_at=None, ended_at=None)
                | Q(state="refused", number="", issued_at=None, ended_at__isnull=False)
                | Q(~Q(number=""), state="issued", issued_at__isnull=False, ended_at=None)
                | Q(~Q(number=""), state="voided", issued_at__isnull=False, ended_at__isnull=False),
            ),
        ]
        triggers = [
            never_deleted(),
            pgtrigger.ReadOnly(name="money_never_changes", fields=["wallet", "amount_micro", "created_at"]),
            pgtrigger.FSM(
                name="state_only_moves_on",
                field="state",
                transitions=[("waiting", "issued"), ("waiting", "refused"), ("issued", "voided")],
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.pk}"

    @property
    def owner(self) -> Owner:
        """For many requests, select the related OWNERS."""
        wallet: Any = self.wallet
        return wallet.team if hasattr(wallet, "team") else wallet.account

    @property
    def account_id(self) -> str | None:
        return self.owner.pk if self.owner.kind == "account" else None

    @property
    def team_id(self) -> str | None:
        return self.owner.pk if self.owner.kind == "team" else None


OWNERS = ("wallet__account", "wallet__team")
