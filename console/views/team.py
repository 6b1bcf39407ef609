from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import teams
from accounts.models import Account, Period, Team
from accounts.throttle import attempts
from billing.models import DailyTotal
from common.errors import Refusal
from common.limits import MAX_ID_LENGTH
from console import charts
from console.forms import CapForm, asked_id, posted
from console.guard import actor, customer_page
from console.paging import PAGE_ROWS, page_of
from wallets.meters import Meters, member_meter

INVITATIONS_A_WINDOW = 100


class InviteForm(CapForm):
    field_order = ["invitee"]
    invitee = forms.CharField(
        label=_("Account id"), max_length=MAX_ID_LENGTH, widget=forms.TextInput({"autocapitalize": "none"})
    )


@customer_page
def team(request: HttpRequest, account: Account) -> HttpResponse:
    context: dict[str, Any] = {"received": teams.open_invitations().filter(invitee=account)[:PAGE_ROWS]}
    if owned := account.owned_team:
        form = InviteForm(posted(request))
        if form.is_valid():
            with form.showing_refusals():
                attempts.count(f"invitations {owned.pk}", INVITATIONS_A_WINDOW)
                teams.invite(owned, form.cleaned_data.pop("invitee"), actor(account), **form.cleaned_data)
                messages.success(request, _("Invited. They join once they accept on their own team page."))
                return redirect("console:team")
        page = page_of(request, owned.members.order_by("id"))
        _add_use(page.rows, owned)
        totals = DailyTotal.objects.filter(team=owned.pk)
        context |= {
            "form": form,
            "page": page,
            "sent": teams.open_invitations().filter(team=owned),
            "chart": charts.chart(totals, "account", "team_spent_micro", charts.days_asked(request)),
        }
    elif account.team:
        _add_use([account], account.team)
    return render(request, "console/team.html", context | {"team": account.team, "owns_team": owned})


@customer_page
def member(request: HttpRequest, account: Account) -> HttpResponse:
    owned = account.owned_team
    if owned is None:
        raise Http404
    found = get_object_or_404(owned.members, pk=asked_id(request))
    form = CapForm(posted(request), initial={"cap_micro": found.team_cap_micro, "cap_period": found.team_cap_period})
    if "remove" in request.POST:
        with _reporting(request, _("The member is removed.")):
            teams.remove(found, actor(account))
    elif form.is_valid():
        with _reporting(request, _("Saved.")):
            teams.set_cap(found, actor(account), **form.cleaned_data)
    else:
        return render(request, "console/member.html", {"form": form, "member": found})
    return redirect("console:team")


@require_POST
@customer_page
def leave(request: HttpRequest, account: Account) -> HttpResponse:
    with _reporting(request, _("You have left the team.")):
        teams.remove(account, actor(account))
    return redirect("console:team")


@require_POST
@customer_page
def accept(request: HttpRequest, account: Account, pk: int) -> HttpResponse:
    invitation = get_object_or_404(teams.open_invitations(), pk=pk, invitee=account)
    with _reporting(request, _("You have joined the team.")):
        teams.accept(invitation, actor(account))
    return redirect("console:team")


@require_POST
@customer_page
def end_invitation(request: HttpRequest, account: Account, pk: int) -> HttpResponse:
    theirs = teams.open_invitations().filter(Q(invitee=account) | Q(team__owner=account))
    teams.end_invitation(get_object_or_404(theirs, pk=pk), actor(account))
    return redirect("console:team")


def _add_use(members: Sequence[Any], team: Team) -> None:
    """What each has spent from the team's wallet: this month, and in their cap's period."""
    names = [member_meter(member.wallet_id, team.wallet_id) for member in members]
    meters = Meters.load(names)
    for member, name in zip(members, names, strict=True):
        member.month_micro = meters.spent(name, Period.MONTHLY)
        member.capped_micro = meters.spent(name, member.team_cap_period)


@contextmanager
def _reporting(request: HttpRequest, success: Any) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, success)
