from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from common.models import loose_reference


class InviteCode(models.Model):
    account = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="invite_code")
    code = models.CharField(_("invite code"), unique=True)


class Accrual(models.Model):
    """A call's rebate, or with a negative amount its cancellation, waiting for the next round of payouts."""

    created_at = models.DateTimeField(db_default=Now())
    invitee = loose_reference(Account, _("invitee"))
    amount_micro = models.BigIntegerField()


class Earning(models.Model):
    """All that one invitee has earned their inviter, net of refunds."""

    invitee = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="earning")
    earned_micro = models.BigIntegerField(_("earned"))


class Payable(models.Model):
    """What an inviter has earned but not been paid. It is negative while a refund waits to be set off."""

    inviter = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="payable")
    owed_micro = models.BigIntegerField()
