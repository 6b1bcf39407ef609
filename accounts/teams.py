"""What a team's owner and its members may do for themselves."""

from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from accounts.models import Account, Team, TeamInvitation
from accounts.owners import find_account, update_account
from accounts.throttle import attempts
from common import db
from common.errors import Invalid, NotFound
from ledger import events

INVITATION_LIFE = timedelta(days=7)
MAX_OPEN_INVITATIONS = 100
INVITATIONS_A_WINDOW = 100


def open_invitations() -> QuerySet[TeamInvitation]:
    """An invitation is good only while its sender could send it again."""
    standing = TeamInvitation.objects.filter(
        team__owner=F("inviter"), inviter__team=F("team"), inviter__suspended=False
    )
    return standing.filter(expires_at__gt=Now()).select_related("team").order_by("id")


def invitations_to_end(account: Account) -> QuerySet[TeamInvitation]:
    """Those that this customer may decline or withdraw."""
    return open_invitations().filter(Q(invitee=account) | Q(team__owner=account))


def invite(team: Team, invitee_id: str, actor: str, *, cap_micro: int | None, cap_period: str) -> None:
    """The cap holds from the moment of joining. Inviting again replaces the first invitation."""
    attempts.count(f"invitations {team.pk}", INVITATIONS_A_WINDOW)
    _require_active_owner(team.pk)
    invitee = Account.objects.filter(pk=invitee_id, closed_at=None).first()
    if invitee is None:
        raise Invalid(_("No account has this id."), "invitee")
    if invitee.team_id == team.pk:
        raise Invalid(_("This account is already a member."), "invitee")
    if open_invitations().filter(team=team).exclude(invitee=invitee)[MAX_OPEN_INVITATIONS - 1 :].exists():
        raise Invalid(_("A team can have at most %d open invitations.") % MAX_OPEN_INVITATIONS)
    terms = {"cap_micro": cap_micro, "cap_period": cap_period, "expires_at": db.now() + INVITATION_LIFE}
    with transaction.atomic():
        TeamInvitation.objects.update_or_create(team=team, invitee=invitee, defaults=terms | {"inviter": team.owner})
        events.log("team.invited", actor, account=invitee.pk, team=team.pk)


@transaction.atomic
def accept(invitation: TeamInvitation, actor: str) -> None:
    if _locked(pk=invitation.invitee_id).team_id:
        raise Invalid(_("Leave your present team before you join another."))
    if not open_invitations().filter(pk=invitation.pk).delete()[0]:
        raise NotFound(_("This invitation has been withdrawn."))
    cap = {"team_cap_micro": invitation.cap_micro, "team_cap_period": invitation.cap_period}
    update_account(invitation.invitee_id, actor, team_id=invitation.team_id, **cap)


@transaction.atomic
def end_invitation(invitation: TeamInvitation, actor: str) -> None:
    """Decline or withdraw it."""
    if TeamInvitation.objects.filter(pk=invitation.pk).delete()[0]:
        events.log("team.invitation_ended", actor, account=invitation.invitee_id, team=invitation.team_id)


@transaction.atomic
def set_cap(member: Account, actor: str, *, cap_micro: int | None, cap_period: str) -> None:
    _require_active_owner(member.team_id)
    _locked(pk=member.pk, team=member.team_id)
    update_account(member.pk, actor, team_cap_micro=cap_micro, team_cap_period=cap_period)


@transaction.atomic
def place_member(team: Team, account_id: str, actor: str, *, team_cap_micro: int | None, team_cap_period: str) -> None:
    """An operator adds a member, or caps one. It never takes anyone out of another team unawares."""
    account = _locked(pk=find_account(account_id).pk)
    if account.team_id not in (None, team.pk):
        raise Invalid(_("That account is in another team."), "account")
    update_account(account.pk, actor, team_id=team.pk, team_cap_micro=team_cap_micro, team_cap_period=team_cap_period)


@transaction.atomic
def remove(member: Account, actor: str) -> None:
    """Also how a member leaves."""
    if _locked(pk=member.pk, team=member.team_id).owned_team:
        raise Invalid(_("A team's owner cannot leave it. Ask the operator to name another owner first."))
    update_account(member.pk, actor, team_id=None)


def _require_active_owner(team_id: str | None) -> None:
    """Or a second account could spend for a suspended one."""
    if Team.objects.filter(pk=team_id, owner__suspended=True).exists():
        raise Invalid(_("A suspended account cannot invite anyone or change a member's cap."))


def _locked(**conditions: Any) -> Account:
    """The member may have moved since the page looked, and an owner has no say over another team."""
    if account := Account.objects.select_for_update(no_key=True).filter(**conditions).first():
        return account
    raise NotFound(_("This account is no longer a member."))
