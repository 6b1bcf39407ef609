from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from common.models import IdField, immutable


class Hold(models.Model):
    """Money set aside for a call in flight. It counts while `expires_at` is ahead of the database's clock."""

    request_id = IdField(_("request id"), primary_key=True)
    wallet_id = models.BigIntegerField(db_index=True)
    team_wallet_id = models.BigIntegerField(null=True)
    key_id = models.BigIntegerField(null=True)
    personal_micro = models.BigIntegerField()
    team_micro = models.BigIntegerField()
    expires_at = models.DateTimeField()
    payer = models.JSONField()  # a wallets.payers.Payer
    credits = models.JSONField(null=True)
    # The meter's record of the call. A hold that has one is kept past its expiry, for the operator to review.
    call = models.JSONField(null=True)

    class Meta:
        indexes = [models.Index(name="hold_on_team", fields=["team_wallet_id"], condition=Q(team_micro__gt=0))]
        constraints = [
            models.CheckConstraint(name="hold_not_negative", condition=Q(personal_micro__gte=0, team_micro__gte=0))
        ]


class Meter(models.Model):
    """What a key, or a member from the team's wallet, has spent net of refunds. wallets.meters keeps it."""

    name = IdField(primary_key=True)
    day = models.DateField()
    day_micro = models.BigIntegerField()
    month_micro = models.BigIntegerField()
    lifetime_micro = models.BigIntegerField()


class Invoiced(models.Model):
    """What a wallet's invoices come to, with those that are asked for. wallets.invoiced keeps it."""

    wallet_id = models.BigIntegerField(primary_key=True)
    amount_micro = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.CheckConstraint(name="invoiced_not_negative", condition=Q(amount_micro__gte=0))]


class ReturnedTopUp(models.Model):
    """A payout that names the payment which it returns. Both are transfers."""

    payout_id = models.BigIntegerField(primary_key=True)
    top_up_id = models.BigIntegerField(db_index=True)

    class Meta:
        default_permissions = ()
        triggers = [immutable()]
