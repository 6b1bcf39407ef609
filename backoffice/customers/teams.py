from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts import owners
from accounts.models import Account, Team
from backoffice.base import ActionPage, EditPage, Figure, Figures, FilterForm, ReadOnlyAdmin, Table, url_of
from backoffice.base.columns import account_column
from backoffice.calls.log import latest_calls
from backoffice.customers.accounts import STATE, TEAM_CAP
from backoffice.customers.owners import BALANCE, Adjust, TopUp, latest_events
from backoffice.money.statements import StatementPage
from common.forms import IdField
from ledger.templatetags.money import yuan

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


@admin.register(Team)
class TeamAdmin(ReadOnlyAdmin):
    ordering = ["id"]
    filter_form = TeamFilter
    pages = [AddTeam, TopUp, Adjust, EditTeam, StatementPage]
    panels = [latest_calls, latest_events]
    columns = ["id", "name", BALANCE, OWNER, "created_at"]
    facts = ["name", OWNER, "created_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        return super().get_queryset(request).select_related("wallet")

    def row_blocks(self, request: HttpRequest, team: Team) -> Iterator[Any]:
        yield Figures([Figure(_("Team wallet"), yuan(team.wallet.balance_micro))])
        yield from super().row_blocks(request, team)
        if request.user.has_perm("accounts.view_account"):
            columns: list[Any] = [account_column("pk"), "name", "pay_from", TEAM_CAP, STATE]
            yield from Table.first_of(columns, team.members.order_by("id"), _("members"), url_of(Account, team=team.pk))
