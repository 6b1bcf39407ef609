import pgtrigger
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.limits import MAX_ID_LENGTH
from common.models import IdField, immutable, never_deleted
from ledger.templatetags.money import yuan
from pricing.models import Membership, Plan


class BatchKind(models.TextChoices):
    SOLD = "sold", _("Sold: cash")
    GIFT = "gift", _("Gift: credit")
    PLAN = "plan", _("VIP plan")


class Batch(models.Model):
    """Codes that each give the same, made together."""

    name = models.CharField(_("name"), max_length=MAX_ID_LENGTH, blank=True)
    kind = models.CharField(_("kind"), choices=BatchKind, db_default=BatchKind.SOLD.value)
    amount_micro = models.BigIntegerField(_("value of each code"), null=True)
    plan = models.ForeignKey(Plan, models.PROTECT, verbose_name=_("VIP plan"), null=True, related_name="+")
    valid_days = models.PositiveSmallIntegerField(_("days that it lasts"), null=True)  # the gift or the plan
    count = models.PositiveIntegerField(_("number of codes"))
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)
    actor = models.CharField(_("made by"))
    created_at = models.DateTimeField(_("created at"), db_default=Now())

    class Meta:
        verbose_name, verbose_name_plural = _("batch of codes"), _("batches of codes")
        constraints = [
            models.CheckConstraint(name="code_worth_something", condition=Q(amount_micro__gt=0)),
            models.CheckConstraint(
                name="batch_fits_its_kind",
                condition=Q(kind="sold", amount_micro__isnull=False, plan=None, valid_days=None)
                | Q(kind="gift", amount_micro__isnull=False, plan=None)
                | Q(kind="plan", amount_micro=None, plan__isnull=False, valid_days__isnull=False),
            ),
        ]
        triggers = [immutable()]

    def __str__(self) -> str:
        return f"#{self.pk} {self.name}".strip()

    @property
    def is_gift(self) -> bool:
        return self.kind == BatchKind.GIFT

    @property
    def worth(self) -> str:
        """What one code gives, in words that a customer may see."""
        if self.plan:
            return gettext("%(days)d days of %(plan)s") % {"days": self.valid_days, "plan": self.plan}
        amount = yuan(self.amount_micro)
        return gettext("%s of credit") % amount if self.is_gift else amount


class Code(models.Model):
    """Only a code's hash is kept."""

    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch of codes"), related_name="codes")
    digest = IdField(unique=True)
    hint = IdField(_("ends with"), db_index=True)
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("redeemed by"), null=True, related_name="+")
    redeemed_at = models.DateTimeField(_("redeemed at"), null=True)
    membership = models.OneToOneField(Membership, models.PROTECT, null=True, related_name="+")  # that it gave
    withdrawn_at = models.DateTimeField(_("withdrawn at"), null=True)

    class Meta:
        verbose_name, verbose_name_plural = _("redemption code"), _("redemption codes")
        constraints = [
            models.CheckConstraint(
                name="redeemed_by_someone_or_not_at_all",
                condition=Q(account=None, redeemed_at=None)
                | Q(account__isnull=False, redeemed_at__isnull=False, withdrawn_at=None),
            )
        ]
        triggers = [
            never_deleted(),
            pgtrigger.Protect(
                name="spent_for_good",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__redeemed_at__isnull=False) | pgtrigger.Q(old__withdrawn_at__isnull=False),
            ),
        ]

    def __str__(self) -> str:
        return f"…{self.hint}"
