from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from accounts import teams
from accounts.models import Account
from billing.balances import Standing
from billing.models import DailyTotal
from billing.own_credits import own_credits
from common.errors import Refusal
from common.limits import MAX_ID_LENGTH
from console import charts
from console.forms import CapForm, asked_id, posted
from console.guard import actor, customer_page
from console.paging import PAGE_ROWS, page_of
from rebates.services import inviter_relation
from wallets.members import spending_of, total_spending


class InviteForm(CapForm):
    field_order = ["invitee"]
    invitee = forms.CharField(
        label=_("Account id"), max_length=MAX_ID_LENGTH, widget=forms.TextInput({"autocapitalize": "none"})
    )


@customer_page
def team(request: HttpRequest, account: Account) -> HttpResponse:
    received = teams.open_invitations().filter(invitee=account)[:PAGE_ROWS]
    context: dict[str, Any] = {"received": [(each, inviter_relation(account, each.team)) for each in received]}
    if owned := account.owned_team:
        form = InviteForm(posted(request))
        if form.is_valid():
            with form.showing_refusals():
                teams.invite(owned, form.cleaned_data.pop("invitee"), actor(account), **form.cleaned_data)
                messages.success(request, _("Invited. They join once they accept on their own team page."))
                return redirect("console:team")
        page = page_of(request, owned.members.order_by("id"))
        totals = DailyTotal.objects.filter(team=owned.pk)
        context |= {
            "form": form,
            "page": page,
            "members": spending_of(owned, page.rows),
            "total": total_spending(owned),
            "sent": teams.open_invitations().filter(team=owned),
            "chart": charts.chart(totals, "account", "team_spent_micro", charts.days_asked(request)),
        }
    elif account.team:
        [context["own_spending"]] = spending_of(account.team, [account])
    if account.team:
        standing = Standing(account.team)
        context |= {"credit_micro": standing.credit_micro(), "credits": own_credits(standing)}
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
    teams.end_invitation(get_object_or_404(teams.invitations_to_end(account), pk=pk), actor(account))
    return redirect("console:team")


@contextmanager
def _reporting(request: HttpRequest, success: Any) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, success)
