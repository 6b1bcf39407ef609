from django.contrib.postgres.fields import ArrayField
from django.db import models as db
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.models import IdField, changes_prices
from pricing.models import ServiceLine
from wallets.models import Hold

MAX_URL_LENGTH = 2000


class Channel(db.Model):
    """A gateway or a vendor that the meter forwards calls to."""

    id = db.AutoField(primary_key=True)
    name = IdField(_("name"), unique=True)
    url = db.CharField(_("address"), max_length=MAX_URL_LENGTH)
    key = db.CharField(blank=True)
    models = ArrayField(db.CharField(), verbose_name=_("models"))
    upstream_models = db.JSONField(_("the upstream's names"), default=dict, blank=True)
    line = db.ForeignKey(
        ServiceLine, db.PROTECT, verbose_name=pgettext_lazy("service", "line"), null=True, blank=True, related_name="+"
    )
    paused = db.BooleanField(_("paused"), default=False)
    created_at = db.DateTimeField(_("created at"), db_default=Now(), editable=False)

    class Meta:
        verbose_name, verbose_name_plural = _("channel"), _("channels")
        triggers = [changes_prices()]  # channels are cached for as long as the price book is

    def __str__(self) -> str:
        return self.name


class StoredObject(db.Model):
    """A response or container that an upstream keeps. All customers share its key, so it cannot tell them apart."""

    pk = db.CompositePrimaryKey("object_id", "account")
    object_id = IdField()
    account = IdField()
    created_at = db.DateTimeField(db_default=Now(), db_index=True)


class VideoTask(db.Model):
    request_id = IdField(primary_key=True)
    task_id = IdField(db_index=True)  # the upstream's, and the one that the customer polls
    account = IdField()
    channel = db.ForeignKey(Channel, db.CASCADE, related_name="video_tasks")
    path = db.CharField()  # where it was made
    asked = db.JSONField()  # its model, options and estimate
    payer = db.JSONField()  # the fields of its settle that say who pays, and who served
    created_at = db.DateTimeField(db_default=Now(), db_index=True)
    next_poll_at = db.DateTimeField(null=True, db_index=True)  # none once it is settled or has failed


class UnfinishedCall(Hold):
    class Meta:
        proxy = True
        default_permissions = ()  # it takes those of parked calls
        verbose_name, verbose_name_plural = _("unfinished call"), _("unfinished calls")
