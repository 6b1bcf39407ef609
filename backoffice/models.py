from django.db import models
from django.db.models.functions import Now


class Ranking(models.Model):
    """The dashboard's top customers: one row, kept by a task, since the daily totals grow with their number."""

    ranked_at = models.DateTimeField()
    rows = models.JSONField()  # [account id, calls, micro-yuan charged less refunds]

    class Meta:
        default_permissions = ()


class ConfirmedForm(models.Model):
    """A previewed form that was acted on, kept for as long as it could be sent again."""

    nonce = models.CharField(primary_key=True)
    created_at = models.DateTimeField(db_default=Now())
    outcome = models.TextField(blank=True)

    class Meta:
        default_permissions = ()


class ReadyMadeGroup(models.Model):
    """Which group is one of backoffice.staff.groups, whatever the operator has renamed it to."""

    role = models.CharField(primary_key=True)
    group = models.OneToOneField("auth.Group", models.SET_NULL, null=True, related_name="+")
    given = models.JSONField(default=list)  # each permission is given once, so one that is taken away stays away

    class Meta:
        default_permissions = ()


class RecoveryCode(models.Model):
    """The hash of a code that stands in for the authenticator once. Using it deletes it."""

    device = models.ForeignKey("otp_totp.TOTPDevice", models.CASCADE, related_name="+")
    digest = models.CharField()

    class Meta:
        default_permissions = ()
