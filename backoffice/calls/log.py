from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import ApiKey, Owner, PayFrom, Team
from backoffice.base import (
    ActionPage,
    Column,
    Facts,
    Figure,
    Figures,
    PeriodFilter,
    ReadOnlyAdmin,
    Table,
    badge,
    joined,
    link,
    link_to,
    url_of,
)
from backoffice.base.blocks import columns_of
from backoffice.base.columns import account_column, call_column, team_column, yuan_column
from backoffice.base.filters import any_of
from backoffice.calls.sums import call_totals
from backoffice.prices.explanations import FLAG_LABELS, bill_blocks, flag_badges
from billing import call_log, exports, refunds
from billing.models import Call, Refund
from billing.records import stored_record
from common.forms import CountField, IdField, NoteField
from common.limits import MAX_ROW_ID
from ledger.templatetags.money import yuan
from pricing.models import PricedModel, PriceVersion
from pricing.units import INPUT, LABELS, OUTPUT


def _is_refunded(call: Call) -> bool:
    return hasattr(call, "refund")


def _marks(call: Call) -> Any:
    refunded = _is_refunded(call) and badge(_("Refunded"))
    return joined([call.overdraw_micro and badge(_("Overdraw"), "bad"), refunded, flag_badges(call.flags.split())])


def _tokens(label: Any, counters: tuple[str, ...]) -> Column:
    return Column(label, lambda call: sum(call.counters.get(name, 0) for name in counters), "number")


def _paid_by(call: Call) -> Any:
    team = call.paid_team_micro and link_to(Team, call.team_id, f"{PayFrom.TEAM.label} {call.team_id}")
    return joined([team, call.paid_personal_micro and PayFrom.PERSONAL.label], " + ")


MODEL = Column(_("model"), lambda call: link_to(PricedModel, call.model.name))
CHARGED = yuan_column(_("charged"), "charged_micro")
MARKS = Column(_("flags"), _marks)
PAID = [
    yuan_column(_("paid by the personal wallet"), "paid_personal_micro"),
    yuan_column(_("paid by the team wallet"), "paid_team_micro"),
]


class CallFilter(PeriodFilter):
    time_field = "occurred_at"
    lookups = {
        "id": lambda id: Q(request_id=id) | Q(trace_id=id),
        "model": call_log.of_model,
        "flag": call_log.flagged,
    }

    id = IdField(label=_("request or trace id"))
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    model = IdField(label=_("model"))
    channel = IdField(label=_("channel"))
    key = CountField(label=_("API key id"), min_value=1, max_value=MAX_ROW_ID)
    flag = forms.ChoiceField(label=_("flags"), choices=any_of(FLAG_LABELS.items()))


class RefundForm(forms.Form):
    reason = NoteField(label=_("reason"), help_text=_("The customer sees this on the statement."))


class RefundCall(ActionPage):
    slug, title, icon = "refund", _("Refund"), "undo"
    intro = _("What this call was charged goes back to the wallets that paid, once. Its rebate is cancelled.")
    permission, of_row, form_class = "billing.add_refund", True, RefundForm

    @classmethod
    def suits(cls, call: Call) -> bool:
        return call.charged_micro > 0 and not _is_refunded(call)

    def blocks(self) -> Iterable[Any]:
        yield Facts([account_column(), MODEL, *PAID], self.row)

    def perform(self, form: RefundForm) -> str:
        micro = refunds.refund(self.row, form.cleaned_data["reason"], self.actor)
        return (_("%s was refunded before.") if _is_refunded(self.row) else _("Refunded %s.")) % yuan(micro)


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin):
    key_field = "request_id"
    filter_form = CallFilter
    pages = [RefundCall]
    export = staticmethod(partial(exports.calls_csv, for_customer=False))
    columns = [
        Column(_("request id"), lambda call: call.request_id, "id"),
        "occurred_at",
        account_column(),
        Column(_("model"), lambda call: call.model.name),
        _tokens(_("Input"), INPUT),
        _tokens(_("Output"), OUTPUT),
        CHARGED,
        Column(_("paid by"), _paid_by),
        yuan_column(_("cost"), "cost_micro"),
        MARKS,
    ]
    facts = [
        account_column(),
        team_column(),
        Column(_("API key"), lambda call: link_to(ApiKey, call.key_id, str(call.key))),
        MODEL,
        "channel",
        "occurred_at",
        "settled_at",
        "duration_ms",
        Column(_("trace id"), lambda call: call.trace_id and link(url_of(Call, id=call.trace_id), call.trace_id)),
        Column(
            _("price version"),
            lambda call: link_to(PriceVersion, call.price_version_id, call.price_version.effective_from),
        ),
        *PAID,
        yuan_column(_("balance after"), "balance_micro"),
        yuan_column(_("team balance after"), "team_balance_micro"),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Call]:
        return call_log.calls()

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Call]) -> Iterator[Any]:
        filters = self.filter_form(request.GET)
        filters.full_clean()
        yield call_totals(rows, filters.chosen())
        yield from super().list_blocks(request, rows)

    def row_blocks(self, request: HttpRequest, call: Call) -> Iterator[Any]:
        rebate = 0 if _is_refunded(call) else call.rebate_micro or 0
        amounts = {_("due"): call.due_micro, _("charged"): call.charged_micro}
        rare = {_("overdraw"): call.overdraw_micro, _("refunded"): call.refunded_micro, _("rebate"): rebate}
        amounts |= {label: micro for label, micro in rare.items() if micro}
        amounts[_("cost")] = call.cost_micro
        amounts[_("margin")] = call.charged_micro - call.refunded_micro - rebate - call.cost_micro
        yield Figures([Figure(label, yuan(micro)) for label, micro in amounts.items()])
        if _is_refunded(call):
            yield Facts(columns_of(Refund, ["created_at", "actor", "reason"]), call.refund, _("Refund"))

        quote = stored_record(call).quote
        yield from bill_blocks(call.price_version.definition, quote, call.usd_cny, call.plan)
        billed = {line.category for line in quote.lines}
        if unbilled := {LABELS[name]: quantity for name, quantity in quote.counters.items() if name not in billed}:
            yield Facts.of(unbilled, _("Recorded but not billed"))
        yield Facts(columns_of(Call, self.facts), call, _("call"))

        trace_id = call.trace_id or call.request_id
        others = call_log.calls().filter(call_log.in_trace(trace_id)).exclude(pk=call.pk)
        yield from _first_calls(others, _("Other calls of this trace"), id=trace_id)


def _first_calls(calls: QuerySet[Call], title: Any, **filters: Any) -> list[Table]:
    columns: list[Any] = [call_column(), "occurred_at", account_column(), MODEL, CHARGED, MARKS]
    return Table.first_of(columns, calls, title, url_of(Call, **filters))


def latest_calls(request: HttpRequest, owner: Owner) -> list[Table]:
    if not request.user.has_perm("billing.view_call"):
        return []
    named: dict[str, Any] = {owner.kind: owner.pk}
    return _first_calls(call_log.calls().filter(**named), _("Latest calls"), **named)


@admin.register(Refund)
class RefundAdmin(ReadOnlyAdmin):
    intro = _("Refund a call on its own page.")
    ordering = ["-created_at", "-pk"]
    filter_form = PeriodFilter
    columns = [
        "created_at",
        call_column("call.request_id"),
        account_column("call.account_id"),
        yuan_column(_("amount"), "call.charged_micro"),
        "actor",
        "reason",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Refund]:
        return super().get_queryset(request).prefetch_related("call")

    def title_of(self, refund: Refund) -> str:
        return refund.call.request_id
