from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext

from accounts import owners
from accounts.models import Account, PayFrom, Period
from backoffice.base import ActionPage, Column, EditPage, Figure, Figures, FilterForm, ReadOnlyAdmin, badge, joined
from backoffice.base.columns import account_column, team_column
from backoffice.calls.log import latest_calls
from backoffice.customers.closing import CloseAccount
from backoffice.customers.console_access import SignInLink
from backoffice.customers.keys import AddKey, keys_of
from backoffice.customers.owners import BALANCE, MONEY_PAGES, cap_text, latest_events
from backoffice.customers.rebates import invitees_of
from backoffice.invoices.bills import BillPage
from backoffice.money.funds import live_credits_of, wallet_figures
from backoffice.money.statements import StatementPage
from backoffice.prices.below_cost import AsksAboutAccount
from backoffice.prices.deals import OfferDeal, deals_of
from backoffice.sales.plans import GrantPlan, memberships_of
from billing.balances import Standing
from common.forms import FactorField, IdField
from ledger.forms import YuanField
from ledger.templatetags.money import yuan
from wallets.meters import member_meter


def _state(account: Account) -> str:
    if account.closed_at:
        return badge(pgettext("account", "Closed"))
    return badge(_("Suspended"), "bad") if account.suspended else badge(_("Active"), "good")


STATE = Column(_("state"), _state)
TEAM_CAP = Column(
    _("cap on the team wallet"), lambda account: cap_text(account.team_cap_micro, account.get_team_cap_period_display())
)


class AccountFilter(FilterForm):
    lookups = {"id": "id__startswith", "name": "name__icontains", "email": "email__icontains"}

    id = IdField(label=_("id starts with"))
    name = IdField(label=_("name"))
    email = IdField(label=_("email"))
    team = IdField(label=_("team"))
    inviter = IdField(label=_("inviter"))
    suspended = forms.BooleanField(label=_("suspended"))


class AccountForm(forms.Form):
    name = IdField(label=_("name"), required=False)
    email = forms.EmailField(label=_("email"), required=False, max_length=254)
    inviter_id = IdField(
        label=_("inviter"), required=False, empty_value=None, help_text=_("An account id. It can be set only once.")
    )


class NewAccountForm(AccountForm):
    field_order = ["id"]

    id = IdField(label=_("id"), help_text=_("What the gateway calls this customer. It cannot be changed."))
    team_id = IdField(label=_("team"), required=False, empty_value=None)


class MemberCapForm(forms.Form):
    team_cap_micro = YuanField(
        label=_("cap on the team wallet"),
        required=False,
        help_text=_(
            "At the cap, new calls are paid from the personal wallet. A call that was served can pass the cap "
            "when that wallet is short."
        ),
    )
    team_cap_period = forms.ChoiceField(
        label=_("cap period"), choices=Period.choices, initial=Period.MONTHLY, widget=forms.RadioSelect
    )


class TeamChoiceForm(MemberCapForm):
    field_order = ["team_id", "pay_from"]

    team_id = IdField(
        label=_("team"),
        required=False,
        empty_value=None,
        help_text=_("A team id, or nothing to leave the team, which clears the cap."),
    )
    pay_from = forms.ChoiceField(label=_("pays first"), choices=PayFrom.choices, widget=forms.RadioSelect)


class AddAccount(ActionPage):
    slug, title, icon = "add", _("New account"), "add"
    permission, form_class = "accounts.add_account", NewAccountForm

    def perform(self, form: NewAccountForm) -> Any:
        self.row = owners.create_account(actor=self.actor, **form.cleaned_data)
        return _("The account is created.")


class EditAccount(EditPage):
    permission = "accounts.change_account"
    form_class: Any = AccountForm

    @classmethod
    def suits(cls, account: Account) -> bool:
        return not account.closed_at

    def save(self, **changes: Any) -> None:
        owners.update_account(self.row.pk, self.actor, **changes)


class SetTeam(EditAccount):
    slug, title, icon, form_class = "team", _("Set the team"), "group", TeamChoiceForm

    def changes(self, form: TeamChoiceForm) -> dict[str, Any]:
        changes = super().changes(form)
        if changes.get("team_id"):  # a move drops the old team's cap unless it names one
            changes |= {name: form.cleaned_data[name] for name in MemberCapForm.base_fields}
        return changes


class DiscountForm(forms.Form):
    discount = FactorField(label=_("discount"), most=1, help_text=_("1 is the full price; 0.8 takes a fifth off."))


class SetDiscount(AsksAboutAccount, EditAccount):
    slug, title, icon = "discount", _("Set the discount"), "percent"
    permission, form_class = "pricing.change_membership", DiscountForm  # a discount is a price, as a plan is


class Suspend(ActionPage):
    slug, title, icon = "suspend", _("Suspend"), "block"
    intro = _("New calls are refused. Calls in flight still settle, and the balance stays.")
    permission, of_row, is_dangerous = "accounts.change_account", True, True
    suspended = True

    @classmethod
    def suits(cls, account: Account) -> bool:
        return account.suspended != cls.suspended and not account.closed_at

    def perform(self, form: forms.Form) -> Any:
        owners.update_account(self.row.pk, self.actor, suspended=self.suspended)
        return _("Saved.")


class Resume(Suspend):
    slug, title, icon = "resume", _("Lift the suspension"), "play_circle"
    intro = _("New calls are admitted again.")
    suspended = is_dangerous = False


@admin.register(Account)
class AccountAdmin(ReadOnlyAdmin):
    ordering = ["id"]
    filter_form = AccountFilter
    pages = [
        AddAccount,
        *MONEY_PAGES,
        EditAccount,
        SetTeam,
        Suspend,
        Resume,
        SignInLink,
        AddKey,
        GrantPlan,
        SetDiscount,
        OfferDeal,
        StatementPage,
        BillPage,
        CloseAccount,
    ]
    panels = [keys_of, memberships_of, deals_of, invitees_of, latest_calls, latest_events]
    columns = ["id", "name", BALANCE, team_column(), "discount", STATE, "created_at"]
    facts = [
        "name",
        "email",
        STATE,
        "created_at",
        team_column(),
        "pay_from",
        TEAM_CAP,
        "discount",
        account_column("inviter_id", _("inviter")),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Account]:
        return super().get_queryset(request).select_related("wallet", "team")

    def row_blocks(self, request: HttpRequest, account: Account) -> Iterator[Any]:
        standing = Standing(account)
        payer, funds = standing.payer, standing.funds
        figures = list(wallet_figures(account, standing))
        if team_wallet := payer.team_wallet_id:
            spent = funds.meters.spent(member_meter(payer.wallet_id, team_wallet), account.team_cap_period)
            credit = standing.credit_micro(team_wallet)
            and_credit = credit and _("and %(amount)s of credit") % {"amount": yuan(credit)}
            figures += [
                Figure(_("Team wallet"), yuan(funds.cash[team_wallet]), joined([account.team_id, and_credit], " · ")),
                Figure(_("spent from the team wallet"), yuan(spent), account.get_team_cap_period_display()),
            ]
        yield Figures([*figures, Figure(_("available"), yuan(standing.available_micro), _("Less holds, within caps"))])
        yield from live_credits_of(request, account, standing)
        yield from super().row_blocks(request, account)
