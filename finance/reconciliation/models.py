from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.models import IdField
from sales.payments.models import Via


class Verdict(models.TextChoices):
    MATCHES = "matches", _("Matches")
    ONLY_THEIRS = "only_theirs", _("Only they have it")
    ONLY_OURS = "only_ours", _("Only we have it")
    DIFFERS = "differs", _("Differs")
    OVERCHARGED = "overcharged", _("They charged more")
    UNDERCHARGED = "undercharged", _("They charged less")
    TO_RESTATE = "to_restate", _("To restate")
    RESTATED = "restated", _("Restated")
    UNPRICEABLE = "unpriceable", _("Cannot be priced")
    UNREAD = "unread", _("Not read")


class Upload(models.Model):
    created_at = models.DateTimeField(_("uploaded at"), db_default=Now())
    first = models.DateField(_("first day"))
    last = models.DateField(_("last day"))
    name = models.CharField(_("file"))
    digest = models.CharField(unique=True)  # tells a bill that is given again
    actor = models.CharField(_("uploaded by"))

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class PaymentBill(Upload):
    """What a payment provider's bill says. It is shown as it compares with the orders as they now stand."""

    paid_micro = models.BigIntegerField()
    refunded_micro = models.BigIntegerField()
    fees_micro = models.BigIntegerField()
    provider = models.CharField(_("payment provider"), choices=Via)
    content = models.BinaryField()  # a payments.bills.Bill, as JSON
    overview = models.BinaryField(null=True)  # the last payments.overview.Overview, as JSON
    overview_revision = models.CharField(blank=True, db_default="")

    class Meta:
        verbose_name, verbose_name_plural = _("payment provider's bill"), _("payment reconciliation")
        default_permissions = ["add", "view"]


class SupplierBill(Upload):
    """A supplier's export as it compared with our calls. The file itself is not kept."""

    channel = IdField(_("channel"))
    format = models.CharField(_("format"))
    zone = models.CharField(_("time zone"))
    is_own = models.BooleanField()  # the log of the operator's own new-api, whose quota is no cost of ours
    rows = models.BigIntegerField(default=0)  # that were compared
    rows_outside = models.BigIntegerField(default=0)  # the period that was asked for
    matched_by_id = models.BigIntegerField(default=0)  # of our calls
    passed_over = models.JSONField(default=list)  # the names of the archive's other files
    tallies = models.JSONField(default=list)  # of suppliers.results.Tally
    restating_for = models.CharField(blank=True)  # who ordered it, for as long as there are calls left to restate

    class Meta:
        verbose_name, verbose_name_plural = _("supplier's bill"), _("supplier reconciliation")
        default_permissions = ["add", "view"]


class Compared(models.Model):
    """In the log of the operator's own new-api, `theirs` is the cost that the calls have once they are restated."""

    bill = models.ForeignKey(SupplierBill, models.CASCADE, db_index=False, db_constraint=False)
    day = models.DateField(_("day"), null=True)  # in the supplier's time zone
    theirs_micro = models.BigIntegerField(null=True)
    ours_micro = models.BigIntegerField(null=True)
    their_calls = models.BigIntegerField(_("their calls"), null=True)  # null if the export does not count them
    our_calls = models.BigIntegerField(_("our calls"), null=True)
    model = IdField(_("model"), blank=True)

    class Meta:
        abstract = True

    @property
    def difference_micro(self) -> int:
        return (self.theirs_micro or 0) - (self.ours_micro or 0)


class DayTotal(Compared):
    """All that each side has for a day and a model."""

    class Meta:
        default_permissions = ()
        indexes = [models.Index(name="supplier_days_by_bill", fields=["bill", "id"])]


class Finding(Compared):
    """A call that does not match or, with no upstream id, the calls of a day and a model that no id could pair."""

    call_id = models.BigIntegerField(null=True)
    row = models.BigIntegerField(null=True)
    verdict = models.CharField(choices=Verdict)
    part = models.CharField(blank=True, db_default="")  # the file, in an archive of several
    upstream_id = IdField(_("upstream's request id"), blank=True, db_default="")
    request_id = IdField(_("request id"), blank=True, db_default="")
    channel = IdField(_("channel"), blank=True, db_default="")  # that served it, by the operator's own log
    remark = models.TextField(blank=True, db_default="")

    class Meta:
        default_permissions = ()
        indexes = [models.Index(name="findings_by_verdict", fields=["bill", "verdict", "id"])]
