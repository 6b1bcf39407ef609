from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from accounts.tokens import HINT_LENGTH
from backoffice.base import ActionPage, Column, FilterForm, PeriodFilter, ReadOnlyAdmin, Table, badge, link_to, url_of
from backoffice.base.blocks import columns_of
from backoffice.base.columns import account_column
from common.export import csv_response
from common.forms import CountField, IdField, MomentField
from common.limits import MAX_ROW_ID
from ledger.forms import YuanField
from ledger.money import to_yuan
from pricing.models import Plan
from pricing.services import MAX_PLAN_DAYS
from sales.redemption import codes, services
from sales.redemption.models import Batch, BatchKind, Code

LATEST_REDEMPTIONS = 20


class BatchForm(forms.Form):
    kind = forms.ChoiceField(
        label=_("What the codes are"),
        widget=forms.RadioSelect,
        choices=[
            (BatchKind.SOLD, _("Sold. Each adds cash, which can buy plans and be paid out.")),
            (BatchKind.GIFT, _("A gift. Each adds credit, which only pays for calls. One for each account.")),
            (BatchKind.PLAN, _("A VIP plan. Each gives a membership.")),
        ],
    )
    name = IdField(label=_("name"), required=False, help_text=_("For your own records. Customers never see it."))
    amount_micro = YuanField(label=_("value of each code"), required=False, help_text=_("For sold codes and gifts."))
    plan = forms.ModelChoiceField(Plan.objects.order_by("name"), label=_("VIP plan"), required=False)
    valid_days = CountField(
        label=_("days that it lasts"),
        min_value=1,
        max_value=MAX_PLAN_DAYS,
        required=False,
        help_text=_("Once redeemed. Blank: a gift never expires, and a plan lasts as long as a purchase."),
    )
    count = CountField(label=_("number of codes"), min_value=1, max_value=services.MAX_BATCH_CODES)
    expires_at = MomentField(
        label=_("expires at"), required=False, help_text=_("The last moment to redeem a code. Blank: there is none.")
    )


class NewBatch(ActionPage):
    slug = "add"
    title = _("Make codes")
    icon = "add"
    permission = "redemption.add_batch"
    form_class = BatchForm

    def perform(self, form: Any) -> HttpResponse:
        self.row, made = services.create_batch(actor=self.actor, **form.cleaned_data)
        batch = self.row
        amount, plan = batch.amount_micro and to_yuan(batch.amount_micro), batch.plan and batch.plan.name
        rows = ((code, amount, batch.expires_at, batch.kind, plan, batch.valid_days) for code in made)
        # The file travels inside the page, since no later request could make it again.
        file = csv_response("", ["code", "amount", "expires_at", "kind", "plan", "days"], rows).getvalue()
        return self.render("admin/redemption/codes.html", codes=made, file=quote(file))


class Withdrawal(ActionPage):
    slug = "withdraw"
    title = _("Withdraw unused codes")
    intro = _("They stop working at once and for good. What has been redeemed stays in its wallet.")
    icon = "block"
    permission = "redemption.change_batch"
    of_row = is_dangerous = True

    @classmethod
    def suits(cls, row: Any) -> bool:
        return row.redeemed + row.withdrawn < row.count

    def perform(self, form: Any) -> str:
        return _("Codes withdrawn: %d.") % services.withdraw(self.row, self.actor)


def _state_of_unused(batch: Batch, is_withdrawn: bool) -> str:
    if is_withdrawn:
        return badge(_("Withdrawn"), "bad")
    if batch.expires_at and batch.expires_at <= timezone.now():
        return badge(_("Expired"), "warn")
    return badge(_("Redeemable"), "good")


def _batch_state(batch: Any) -> str:
    return badge(_("All redeemed")) if batch.redeemed == batch.count else _state_of_unused(batch, batch.withdrawn > 0)


def _code_state(code: Code) -> str:
    return badge(_("Redeemed")) if code.redeemed_at else _state_of_unused(code.batch, bool(code.withdrawn_at))


class BatchFilter(PeriodFilter):
    name = IdField(label=_("name"))
    lookups = {"name": "name__icontains"}


@admin.register(Batch)
class BatchAdmin(ReadOnlyAdmin):
    columns = [
        Column(_("batch of codes"), str),
        Column(_("state"), _batch_state),
        "kind",
        Column(_("value of each code"), lambda batch: batch.worth),
        "count",
        Column(_("Redeemed"), lambda batch: batch.redeemed, "number"),
        "expires_at",
        "actor",
        "created_at",
    ]
    facts = [*columns, "valid_days", Column(_("Withdrawn"), lambda batch: batch.withdrawn)]
    filter_form = BatchFilter
    pages = [NewBatch, Withdrawal]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Batch]:
        return services.batches()

    def buttons(self, request: HttpRequest, row: Any = None) -> list[dict[str, Any]]:
        find = {"page": {"title": _("Find a code"), "icon": "search"}, "url": url_of(Code)}
        return super().buttons(request, row) + (
            [] if row or not request.user.has_perm("redemption.view_code") else [find]
        )

    def row_blocks(self, request: HttpRequest, row: Batch) -> Iterator[Any]:
        yield from super().row_blocks(request, row)
        latest = row.codes.exclude(redeemed_at=None).order_by("-redeemed_at")[:LATEST_REDEMPTIONS]
        columns = columns_of(Code, [Column(_("redemption code"), str), account_column(), "redeemed_at"])
        yield Table(columns, latest, _("Latest redemptions"), more_url=url_of(Code, batch=row.pk))


class CodeFilter(FilterForm):
    # Only the ending is asked for: a filter goes in the address, and a whole code would end up in logs.
    hint = IdField(label=_("Last four characters"))
    account = IdField(label=_("redeemed by"))
    batch = CountField(label=_("Batch number"), min_value=1, max_value=MAX_ROW_ID)
    lookups = {"hint": lambda typed: Q(hint=codes.normalise(typed)[-HINT_LENGTH:])}


@admin.register(Code)
class CodeAdmin(ReadOnlyAdmin):
    columns = [
        Column(_("redemption code"), str),
        Column(_("state"), _code_state),
        Column(_("value of each code"), lambda code: code.batch.worth),
        Column(_("batch of codes"), lambda code: link_to(Batch, code.batch_id, str(code.batch))),
        account_column(label=_("redeemed by")),
        "redeemed_at",
    ]
    filter_form = CodeFilter

    def get_queryset(self, request: HttpRequest) -> QuerySet[Code]:
        return super().get_queryset(request).select_related("batch__plan")
