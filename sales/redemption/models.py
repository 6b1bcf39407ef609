import pgtrigger
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.limits import MAX_ID_LENGTH
from common.models import IdField, immutable, never_deleted


class Batch(models.Model):
    """Codes of one value, made together."""

    name = models.CharField(_("name"), max_length=MAX_ID_LENGTH, blank=True)
    amount_micro = models.BigIntegerField(_("value of each code"))
    count = models.PositiveIntegerField(_("number of codes"))
    expires_at = models.DateTimeField(_("expires at"), null=True, blank=True)
    actor = models.CharField(_("made by"))
    created_at = models.DateTimeField(_("created at"), db_default=Now())

    class Meta:
        verbose_name, verbose_name_plural = _("batch of codes"), _("batches of codes")
        constraints = [models.CheckConstraint(name="code_worth_something", condition=Q(amount_micro__gt=0))]
        triggers = [immutable()]

    def __str__(self) -> str:
        return f"#{self.pk} {self.name}".strip()


class Code(models.Model):
    """Only a code's hash is kept."""

    batch = models.ForeignKey(Batch, models.PROTECT, verbose_name=_("batch of codes"), related_name="codes")
    digest = IdField(unique=True)
    hint = IdField(_("ends with"), db_index=True)
    account = models.ForeignKey(Account, models.PROTECT, verbose_name=_("redeemed by"), null=True, related_name="+")
    redeemed_at = models.DateTimeField(_("redeemed at"), null=True)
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
