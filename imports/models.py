from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.models import IdField, factor_field


class MovedUser(models.Model):
    """A user of new-api or one-api, and the account made for them."""

    account = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="+")
    prefix = IdField(blank=True)  # tells one source site from another
    old_id = models.BigIntegerField()
    opening_micro = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(name="user_moved_once", fields=["prefix", "old_id"])]


class CreditedRow(models.Model):
    """What a spreadsheet said of a top-up, so that the row is known again when it has no reference of its own."""

    reference = IdField(primary_key=True)  # the transfer's
    has_own_reference = models.BooleanField()
    paid_on = models.DateField(null=True)
    batch = IdField(blank=True)


class TopUpFile(models.Model):
    """A spreadsheet uploaded in the admin."""

    name = models.CharField(_("file"))
    content = models.BinaryField()
    encoding = models.CharField(_("encoding"))
    sheet = models.CharField(_("sheet"), blank=True)
    batch = IdField(_("batch name"), blank=True)
    actor = models.CharField(_("uploaded by"))
    created_at = models.DateTimeField(_("uploaded at"), db_default=Now())
    confirmed_at = models.DateTimeField(_("confirmed at"), null=True)

    class Meta:
        verbose_name, verbose_name_plural = _("top-up file"), _("bulk top-ups")
        default_permissions = ["add", "view"]

    def __str__(self) -> str:
        return self.name


class PriceFile(models.Model):
    """A price file uploaded in the admin, with the choices that the command would take as options."""

    name = models.CharField(_("file"))
    content = models.BinaryField()  # in gzip, or not
    source = models.CharField(_("source"), choices=[("litellm", "LiteLLM"), ("new-api", "new-api")])
    patterns = models.CharField(_("models to take"), blank=True)
    drop_prefix = IdField(_("prefix to drop"), blank=True)
    rate = factor_field(_("yuan for a dollar"), null=True, blank=True)
    zero_is_free = models.BooleanField(_("a price of 0 means free"), default=False)
    overwrite = models.BooleanField(_("also replace prices that were set by hand"), default=False)
    actor = models.CharField(_("uploaded by"))
    created_at = models.DateTimeField(_("uploaded at"), db_default=Now())
    confirmed_at = models.DateTimeField(_("confirmed at"), null=True)

    class Meta:
        verbose_name, verbose_name_plural = _("price file"), _("price imports")
        default_permissions = ["add", "view"]

    def __str__(self) -> str:
        return self.name
