import secrets

from django.db import models

from common.models import IdField
from wallets.models import Account, Period, Team


def new_stamp() -> str:
    return secrets.token_hex(16)


class Login(models.Model):
    """A customer's access to the console. It is no Django user, so no staff right can follow from it."""

    account = models.OneToOneField(Account, models.PROTECT, primary_key=True, related_name="login")
    password = models.CharField(blank=True)  # a hash in Django's format; blank while there is none
    stamp = models.CharField(default=new_stamp)  # each session holds a copy, so a new one ends them all


class SignInLink(models.Model):
    digest = IdField(primary_key=True)
    account = models.ForeignKey(Account, models.PROTECT, related_name="+")
    expires_at = models.DateTimeField(db_index=True)


class TeamInvitation(models.Model):
    """Joining a team changes who pays, so it waits for the invited customer's consent."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    inviter = models.ForeignKey(Account, models.PROTECT, related_name="+")
    invitee = models.ForeignKey(Account, models.PROTECT, related_name="+")
    cap_micro = models.BigIntegerField(null=True)
    cap_period = models.CharField(choices=Period)
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(name="invited_once", fields=["team", "invitee"])]
