"""What one customer pays: VIP plans and memberships."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.models import Account
from backoffice.base import (
    ActionPage,
    Column,
    EditPage,
    FilterForm,
    ReadOnlyAdmin,
    Table,
    badge,
    joined,
    link_to,
    url_of,
)
from backoffice.base.columns import account_column, yuan_column
from backoffice.prices.below_cost import AsksAboutAccount, AsksBelowCost
from common import db
from common.forms import CountField, FactorField, IdField, MomentField
from common.models import MAX_LIVE_HOLDS
from ledger.forms import YuanField
from pricing import services
from pricing.groups import model_groups
from pricing.models import Membership, Plan
from sales.purchases.allowances import SPANS, allowance_in_words, span_in_words

GROUP_PREFIX = "group:"


class PlanForm(forms.Form):
    name = IdField(label=_("name"))
    price_micro = YuanField(label=_("price"), required=False, help_text=_("Blank: customers cannot buy this plan."))
    days = CountField(label=_("days that a purchase lasts"), initial=30)
    multiplier = FactorField(
        label=_("default multiplier"), required=False, help_text=_("Blank: the model's own, or else the site's.")
    )
    allowance_micro = YuanField(
        label=_("allowance"), required=False, help_text=_("Credit that a member gets afresh. Blank: there is none.")
    )
    allowance_seconds = forms.TypedChoiceField(
        label=_("The allowance refills"),
        choices=[("", "—"), *SPANS.items()],
        coerce=int,
        empty_value=None,
        required=False,
    )
    allowance_groups = forms.MultipleChoiceField(
        label=_("model groups of the allowance"),
        widget=forms.CheckboxSelectMultiple,
        required=False,
        help_text=_("With none ticked, it pays for every model."),
    )
    max_live_holds = CountField(
        label=_("calls at once"),
        required=False,
        min_value=1,
        max_value=MAX_LIVE_HOLDS,
        help_text=_("Blank: the site's."),
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        """Adds a field for each model group that a price or this plan names."""
        super().__init__(*args, **options)
        own = self.initial.get("groups", {})
        groups = sorted({*model_groups(), *own, *(self.initial.get("allowance_groups") or ())})
        self._offer_allowances(groups)
        for group in groups:
            label = _("Multiplier for the group “%s”") % group
            self.fields[GROUP_PREFIX + group] = FactorField(label=label, required=False, initial=own.get(group))

    def _offer_allowances(self, groups: list[str]) -> None:
        fields: dict[str, Any] = self.fields
        if (seconds := self.initial.get("allowance_seconds")) and seconds not in SPANS:
            fields["allowance_seconds"].choices += [(seconds, span_in_words(seconds))]
        fields["allowance_groups"].choices = [(group, group) for group in groups]
        if not groups:
            del fields["allowance_groups"]

    def clean_allowance_groups(self) -> list[str] | None:
        return self.cleaned_data["allowance_groups"] or None


def _save_plan(plan: Plan, actor: str, values: dict[str, Any]) -> Plan:
    own = {name: value for name, value in values.items() if not name.startswith(GROUP_PREFIX)}
    changed = {name.removeprefix(GROUP_PREFIX): value for name, value in values.items() if name not in own}
    if changed:
        own["groups"] = {group: Decimal(factor) for group, factor in plan.groups.items()} | changed
    return services.save_plan(plan, actor, **own)


class AddPlan(AsksBelowCost):
    slug, title, icon = "add", _("New VIP plan"), "add"
    permission, form_class = "pricing.add_plan", PlanForm

    def perform(self, form: PlanForm) -> Any:
        self.row = _save_plan(Plan(), self.actor, form.cleaned_data)
        return _("Saved.")


class EditPlan(AsksBelowCost, EditPage):
    permission, form_class = "pricing.change_plan", PlanForm

    def initial(self) -> dict[str, Any]:
        return super().initial() | {"groups": self.row.groups}

    def save(self, **changes: Any) -> None:
        _save_plan(self.row, self.actor, changes)


def _state(membership: Membership) -> Any:
    if membership.ends_at and membership.ends_at <= max(timezone.now(), membership.starts_at):
        return badge(_("Ended"))
    return badge(_("Scheduled"), "warn") if membership.starts_at > timezone.now() else badge(_("In force"), "good")


STATE = Column(_("state"), _state)


def _memberships(request: HttpRequest, **named: Any) -> list[Table]:
    if not request.user.has_perm("pricing.view_membership"):
        return []
    rows = Membership.objects.filter(**named).select_related("plan").order_by("-id")
    first = Column(_("VIP plan"), lambda row: link_to(Membership, row.pk, row.plan.name))
    columns: list[Any] = [first, account_column(), STATE, "starts_at", "ends_at"]
    return Table.first_of(columns, rows, _("VIP memberships"), url_of(Membership, **named))


@admin.register(Plan)
class PlanAdmin(ReadOnlyAdmin):
    ordering = ["name"]
    pages = [AddPlan, EditPlan]
    columns = [
        "name",
        "multiplier",
        Column(
            _("multipliers by model group"),
            lambda plan: joined((f"{group} × {factor}" for group, factor in plan.groups.items()), ", "),
            "wrap",
        ),
        Column(_("allowance"), allowance_in_words, "wrap"),
        yuan_column(_("price"), "price_micro"),
        "days",
        "max_live_holds",
    ]

    def row_blocks(self, request: HttpRequest, plan: Plan) -> Iterator[Any]:
        yield from super().row_blocks(request, plan)
        yield from _memberships(request, plan=plan.pk)


class MembershipFilter(FilterForm):
    account = IdField(label=_("account"))
    plan = forms.ModelChoiceField(Plan.objects.order_by("name"), label=_("VIP plan"), empty_label=_("All"))


class EndForm(forms.Form):
    ends_at = MomentField(label=_("ends at"), required=False, help_text=_("Blank: it does not end."))


class GrantForm(EndForm):
    field_order = ["plan", "starts_at"]

    plan = forms.ModelChoiceField(Plan.objects.order_by("name"), label=_("VIP plan"))
    starts_at = MomentField(label=_("starts at"), required=False, help_text=_("Blank: from now."))


class SetEnd(EditPage):
    title, permission, form_class = _("Change the end"), "pricing.change_membership", EndForm

    def save(self, **changes: Any) -> None:
        if changes:
            services.set_membership_end(self.row, changes["ends_at"], self.actor)


class EndNow(ActionPage):
    slug, title, icon = "end", _("End now"), "block"
    intro = _("Later calls are priced without this plan. No money is returned.")
    permission, of_row, is_dangerous = "pricing.change_membership", True, True

    @classmethod
    def suits(cls, membership: Membership) -> bool:
        return not membership.ends_at or membership.ends_at > timezone.now()

    def perform(self, form: forms.Form) -> Any:
        if self.suits(self.row):
            services.set_membership_end(self.row, db.now(), self.actor)
        return _("Saved.")


@admin.register(Membership)
class MembershipAdmin(ReadOnlyAdmin):
    intro = _("Grant a plan on an account's page. Of several in force, the one that started last counts.")
    filter_form = MembershipFilter
    pages = [SetEnd, EndNow]
    columns = ["plan", account_column(), STATE, "starts_at", "ends_at"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Membership]:
        return super().get_queryset(request).select_related("plan")


class GrantPlan(AsksAboutAccount):
    slug, title, icon = "vip", _("Grant VIP"), "workspace_premium"
    permission, of_row, form_class = "pricing.add_membership", True, GrantForm

    def perform(self, form: GrantForm) -> Any:
        services.grant_plan(self.row, actor=self.actor, **form.cleaned_data)
        return _("Saved.")


def memberships_of(request: HttpRequest, account: Account) -> list[Table]:
    return _memberships(request, account=account.pk)
