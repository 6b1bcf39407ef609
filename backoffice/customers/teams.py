from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts import owners, teams
from accounts.models import Account, Period, Team
from backoffice.base import ActionPage, EditPage, Figure, Figures, FilterForm, ReadOnlyAdmin, Table, url_of
from backoffice.base.blocks import ROWS_A_PANEL, Column, link
from backoffice.base.columns import account_column, yuan_column
from backoffice.calls.log import latest_calls
from backoffice.customers.accounts import STATE, TEAM_CAP, TeamChoiceForm
from backoffice.customers.owners import BALANCE, MONEY_PAGES, latest_events
from backoffice.invoices.bills import BillPage
from backoffice.money.funds import live_credits_of, wallet_figures
from backoffice.money.statements import StatementPage
from backoffice.prices.deals import OfferDeal, deals_of
from billing.balances import Standing
from common.forms import IdField
from ledger.templatetags.money import yuan
from wallets.members import spending_of, total_spending

OWNER = account_column("owner_id", _("owner"))


class TeamFilter(FilterForm):
    lookups = {"id": "id__startswith"}

    id = IdField(label=_("id starts with"))
    owner = IdField(label=_("owner"))


class TeamForm(forms.Form):
    name = IdField(label=_("name"), required=False)
    owner_id = IdField(
        label=_("owner"),
        required=False,
        empty_value=None,
        help_text=_("An account id. The owner manages members and their caps in the console."),
    )


class NewTeamForm(TeamForm):
    field_order = ["id"]

    id = IdField(label=_("id"))


class AddTeam(ActionPage):
    slug, title, icon = "add", _("New team"), "add"
    permission, form_class = "accounts.add_team", NewTeamForm

    def perform(self, form: NewTeamForm) -> Any:
        self.row = owners.create_team(actor=self.actor, **form.cleaned_data)
        return _("The team is created.")


class EditTeam(EditPage):
    permission, form_class = "accounts.change_team", TeamForm

    def save(self, **changes: Any) -> None:
        owners.update_team(self.row.pk, self.actor, **changes)


class MemberForm(forms.Form):
    account = IdField(label=_("account"), help_text=_("An account id. Name a present member to change their cap."))
    team_cap_micro = TeamChoiceForm.base_fields["team_cap_micro"]
    team_cap_period = TeamChoiceForm.base_fields["team_cap_period"]


class AddMember(ActionPage):
    slug, title, icon = "member", _("Add or cap a member"), "person_add"
    permission, of_row, form_class = "accounts.change_account", True, MemberForm

    def initial(self) -> dict[str, Any]:
        asked = self.request.GET.get("account", "").replace("\0", "")
        if member := self.row.members.filter(pk=asked).first():
            return vars(member) | {"account": member.pk}
        return {"team_cap_period": Period.MONTHLY}

    def perform(self, form: MemberForm) -> Any:
        teams.place_member(self.row, form.cleaned_data.pop("account"), self.actor, **form.cleaned_data)
        return _("Saved.")


@admin.register(Team)
class TeamAdmin(ReadOnlyAdmin):
    ordering = ["id"]
    filter_form = TeamFilter
    pages = [AddTeam, *MONEY_PAGES, EditTeam, AddMember, OfferDeal, StatementPage, BillPage]
    panels = [deals_of, latest_calls, latest_events]
    columns = ["id", "name", BALANCE, OWNER, "created_at"]
    facts = ["name", OWNER, "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return super().get_queryset(request).select_related("wallet")

    def row_blocks(self, request: HttpRequest, team: Team) -> Iterator[Any]:
        total, standing = total_spending(team), Standing(team)
        yield Figures(
            [
                *wallet_figures(team, standing),
                Figure(_("members"), total.members),
                Figure(_("Paid for its members this month"), yuan(total.month_micro)),
            ]
        )
        yield from live_credits_of(request, team, standing)
        yield from super().row_blocks(request, team)
        if request.user.has_perm("accounts.view_account"):
            yield from members_of(request, team)


def members_of(request: HttpRequest, team: Team) -> Iterator[Table]:
    members = team.members.order_by("id")
    spent = {each.account.pk: each.month_micro for each in spending_of(team, members[:ROWS_A_PANEL])}
    month = yuan_column(_("From the team wallet this month"), lambda member: spent.get(member.pk))
    columns: list[Any] = [account_column("pk"), "name", "pay_from", month, TEAM_CAP, STATE]
    if AddMember.allows(request):
        columns += [
            Column("", lambda member: link(url_of(Team, team.pk, "member", account=member.pk), _("Set the cap")))
        ]
    yield from Table.first_of(columns, members, _("members"), url_of(Account, team=team.pk))
