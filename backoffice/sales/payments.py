from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.db.models.functions import Now
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, Facts, PeriodFilter, ReadOnlyAdmin, Table, badge, link, url_of
from backoffice.base.blocks import columns_of
from backoffice.base.columns import account_column, team_column, yuan_column
from backoffice.money.postings import PayOut
from common import keyset
from common.export import csv_response
from common.forms import IdField, NoteField
from ledger.money import to_yuan
from ledger.templatetags.money import yuan
from sales.payments import mismatches, querying
from sales.payments.models import Cause, Mismatch, Order, Outcome, Status, Via

REFUND_TO_REVIEW = "refund_to_review"
TONES = {Status.PAID: "good", Status.PENDING: "warn", Status.MISMATCHED: "bad", Status.REFUNDED: "warn"}


def _has(**mismatch: Any) -> Q:
    return Q(number__in=Mismatch.objects.filter(**mismatch).values("order"))


def _in_state(state: str) -> Q:
    """As `Order.status` has it: the first that holds."""
    conditions: dict[str, Q] = {
        Status.MISMATCHED: _has(outcome=Outcome.OPEN, cause__in=sorted(set(Cause) - {Cause.REFUND})),
        Status.REFUNDED: _has(cause=Cause.REFUND),
        Status.PAID: Q(paid_at__isnull=False) | _has(outcome=Outcome.CREDITED),
        Status.CLOSED: _has(outcome=Outcome.CLOSED),
        Status.PENDING: Q(expires_at__gt=Now()),
        Status.EXPIRED: Q(expires_at__lte=Now()),
    }
    if state == REFUND_TO_REVIEW:
        return _has(cause=Cause.REFUND, outcome=Outcome.OPEN)
    earlier = takewhile(lambda status: status != state, conditions)
    return Q(conditions[state], *(~conditions[status] for status in earlier))


def _numbered(number: str) -> Q:
    reported = Mismatch.objects.filter(trade_number=number).values_list("order", flat=True)
    return Q(pk__in=[number, *reported]) | Q(trade_number=number)


class OrderFilter(PeriodFilter):
    lookups = {"number": _numbered, "state": _in_state}

    number = IdField(label=_("Order or trade number"))
    account = IdField(label=_("Account"))
    team = IdField(label=_("Team"))
    provider = forms.ChoiceField(label=_("Payment provider"), choices=[("", _("All")), *Via.choices])
    state = forms.ChoiceField(
        label=_("Status"), choices=[("", _("All")), *Status.choices, (REFUND_TO_REVIEW, _("Refunds to review"))]
    )


class AskProvider(ActionPage):
    slug, icon, of_row, permission = "ask", "sync", True, "payments.query_order"
    title = _("Ask the provider")
    intro = _("If the provider says that this order is paid, its wallet is credited. That can happen only once.")

    def perform(self, form: Any) -> str:
        querying.ask_now(self.row)
        order = Order.objects.get(pk=self.row.pk)
        if order.status == Status.REFUNDED:
            return gettext("The provider has refunded this payment.")
        if order.credited_micro:
            return gettext("The order is paid and its wallet is credited.")
        return gettext("The provider says that this order is not paid.")


class _SettleMismatch(ActionPage):
    """The form names the mismatch, so one that was opened before newer news settles nothing that it did not show."""

    of_row, permission = True, "payments.query_order"

    class form_class(forms.Form):
        mismatch = forms.TypedChoiceField(
            label=_("Report"),
            coerce=lambda pk: Mismatch.objects.get(pk=pk),
            widget=forms.RadioSelect,
            error_messages={"invalid_choice": _("This has already been settled.")},
        )
        note = NoteField(label=_("Note"))

    @classmethod
    def candidates(cls, order: Order) -> list[Mismatch]:
        return [mismatch for mismatch in order.mismatches.all() if mismatch.outcome == Outcome.OPEN]

    @classmethod
    def suits(cls, row: Order) -> bool:
        return bool(cls.candidates(row))

    def make_form(self, *posted: Any) -> Any:
        form, candidates = super().make_form(*posted), self.candidates(self.row)
        form.fields["mismatch"].choices = [(mismatch.pk, _described(mismatch)) for mismatch in candidates]
        if len(candidates) == 1:
            form.initial["mismatch"] = candidates[0].pk
        return form

    def blocks(self) -> list[Table]:
        return _reports(self.row)


class CreditMismatch(_SettleMismatch):
    slug, icon, title = "credit", "payments", _("Credit what was paid")
    intro = _("Find the trade in the provider's own console first. The wallet gets the amount that was reported, once.")

    @classmethod
    def allows(cls, request: HttpRequest) -> bool:
        return super().allows(request) and request.user.has_perm("ledger.add_transfer")

    @classmethod
    def candidates(cls, order: Order) -> list[Mismatch]:
        return [mismatch for mismatch in super().candidates(order) if mismatch.can_be_credited]

    def perform(self, form: Any) -> str:
        mismatches.credit(actor=self.actor, **form.cleaned_data)
        return gettext("%s was credited.") % yuan(form.cleaned_data["mismatch"].amount_micro)


class CloseMismatch(_SettleMismatch):
    slug, icon, title = "close", "check", _("Mark as dealt with")
    intro = _("This moves no money, and the trade will never be credited. Say here what you did about it.")

    def perform(self, form: Any) -> str:
        mismatches.close(actor=self.actor, **form.cleaned_data)
        return gettext("Marked as dealt with.")


def _described(mismatch: Mismatch) -> str:
    amount = "" if mismatch.amount_micro is None else yuan(mismatch.amount_micro)
    return " · ".join(filter(None, [amount, mismatch.get_cause_display(), mismatch.trade_number]))


def _reports(order: Order) -> list[Table]:
    amount = yuan_column(_("amount"), "amount_micro")
    columns = columns_of(
        Mismatch, ["cause", amount, "outcome", "trade_number", "created_at", "problem", "settled_by", "note"]
    )
    reports = order.mismatches.all()
    return [Table(columns, reports, _("What the provider reported"))] if reports else []


def _status(order: Order) -> str:
    return badge(order.status.label, TONES.get(order.status, ""))


def _trade_numbers(order: Order) -> str:
    reported = [mismatch.trade_number for mismatch in order.standing_mismatches]
    return " ".join(dict.fromkeys(filter(None, [order.trade_number, *reported])))


def _orders_csv(orders: QuerySet[Order]) -> StreamingHttpResponse:
    names = ("number", "created_at", "paid_at", "account_id", "team_id", "provider", "merchant")

    def row(order: Order) -> list[Any]:
        reports = order.standing_mismatches
        reported = to_yuan(reports[-1].amount_micro) if reports and reports[-1].amount_micro is not None else None
        money = [to_yuan(order.amount_micro), to_yuan(order.credited_micro), reported]
        return [*(getattr(order, name) for name in names), _trade_numbers(order), order.status.value, *money]

    header = [*(name.removesuffix("_id") for name in names), "trade_number", "status", "amount", "credited", "reported"]
    return csv_response("payment-orders.csv", header, map(row, keyset.for_export(orders)))


@admin.register(Order)
class OrderAdmin(ReadOnlyAdmin):
    columns = [
        "number",
        "created_at",
        account_column(),
        team_column(),
        "provider",
        Column(_("Status"), _status),
        yuan_column(_("amount"), "amount_micro"),
        yuan_column(_("credited"), "credited_micro"),
    ]
    facts = [
        *columns,
        Column(_("payment method"), lambda order: order.method_name),
        *("merchant", "trade_number", "paid_at", "expires_at", "next_query_at", "problem"),
    ]
    ordering = ["-created_at", "-number"]
    filter_form = OrderFilter
    pages = [AskProvider, CreditMismatch, CloseMismatch]
    export = staticmethod(_orders_csv)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Order]:
        return super().get_queryset(request).prefetch_related("mismatches")

    def row_blocks(self, request: HttpRequest, order: Order) -> Iterator[Any]:
        yield from _reports(order)
        if order.credited_micro and PayOut.allows(request):
            owner = ("accounts.team", order.team_id) if order.team_id else ("accounts.account", order.account_id)
            payout = link(url_of(*owner, PayOut.slug, order=order.number), PayOut.title)
            yield Facts.of({_("Has this payment been returned?"): payout})
        yield from super().row_blocks(request, order)
