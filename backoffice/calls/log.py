from collections.abc import Iterator
from functools import partial
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.models import ApiKey, Owner, PayFrom, Team
from backoffice.base import (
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
from backoffice.calls.refunds import RefundCall, history_of
from backoffice.calls.sums import call_totals
from backoffice.prices.explanations import FLAG_LABELS, bill_blocks, flag_badges
from billing import call_log, exports
from billing.models import AmendmentKind, Call
from billing.receipts import corrected
from billing.reports import margin_of
from common.forms import CountField, IdField
from common.limits import MAX_ROW_ID
from ledger.templatetags.money import yuan
from pricing.models import Deal, PricedModel, PriceVersion
from pricing.units import INPUT, OUTPUT
from pricing.wording import measures_text


def _marks(call: Call) -> Any:
    is_corrected = any(each.kind == AmendmentKind.CORRECTION for each in call.history)
    marks = [
        call.overdraw_micro and badge(_("Overdraw"), "bad"),
        call.refunded_micro and badge(_("Partly refunded") if call.latest.paid_micro else _("Refunded")),
        is_corrected and badge(_("Corrected")),
    ]
    return joined([*marks, flag_badges(call.billed.flags.split())])


def _usage(call: Call) -> str:
    """Tokens in and out, or else whatever the call was measured in."""
    tokens = [sum(call.counters.get(name, 0) for name in side) for side in (INPUT, OUTPUT)]
    return " / ".join(f"{count:,}" for count in tokens) if any(tokens) else measures_text(call.counters)


def _paid_by(call: Call) -> Any:
    team = call.billed.paid_team_micro and link_to(Team, call.team_id, f"{PayFrom.TEAM.label} {call.team_id}")
    return joined([team, call.billed.paid_personal_micro and PayFrom.PERSONAL.label], " + ")


MODEL = Column(_("model"), lambda call: link_to(PricedModel, call.model.name))
CHARGED = yuan_column(_("charged"), "charged_micro")
MARKS = Column(_("flags"), _marks)
PAID = [
    yuan_column(_("paid by the personal wallet"), "billed.paid_personal_micro"),
    yuan_column(_("paid by the team wallet"), "billed.paid_team_micro"),
    yuan_column(_("paid from credit"), "billed.paid_credit_micro"),
]


class CallFilter(PeriodFilter):
    id = IdField(label=_("request or trace id"))
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    model = IdField(label=_("model"))
    channel = IdField(label=_("channel"))
    key = CountField(label=_("API key id"), min_value=1, max_value=MAX_ROW_ID)
    flag = forms.ChoiceField(label=_("flags"), choices=any_of(FLAG_LABELS.items()))

    def narrow(self, rows: QuerySet[Call]) -> QuerySet[Call]:
        if not self.is_valid():
            return rows.none()
        start, end = self.bounds()
        chosen = {name: value for name, value in self.chosen().items() if name not in self.day_fields}
        return call_log.matching(start=start, end=end, key_id=chosen.pop("key", None), **chosen)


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
        Column(_("Input / output"), _usage, "number"),
        CHARGED,
        Column(_("paid by"), _paid_by),
        yuan_column(_("cost"), "latest.cost_micro"),
        MARKS,
    ]
    facts = [
        account_column(),
        team_column(),
        Column(_("API key"), lambda call: link_to(ApiKey, call.key_id, str(call.key))),
        MODEL,
        Column(_("channel"), lambda call: call.latest.channel),
        "line",
        "upstream_id",
        "occurred_at",
        "settled_at",
        "duration_ms",
        Column(_("trace id"), lambda call: call.trace_id and link(url_of(Call, id=call.trace_id), call.trace_id)),
        Column(
            _("price version"),
            lambda call: link_to(PriceVersion, call.billed.price_version_id, call.billed.price_version.effective_from),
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
        amounts = {_("due"): call.billed.due_micro, _("charged"): call.charged_micro}
        rare = {
            _("overdraw"): call.overdraw_micro,
            _("refunded"): call.refunded_micro,
            _("rebate"): call.latest.rebate_micro,
        }
        amounts |= {label: micro for label, micro in rare.items() if micro}
        amounts |= {_("cost"): call.latest.cost_micro, _("margin"): margin_of(call)}
        yield Figures([Figure(label, yuan(micro)) for label, micro in amounts.items()])
        yield from history_of(call)

        billed = call.billed
        deal, cost_deal = (
            Deal.objects.filter(pk=id).first() if id else None for id in (billed.deal_id, call.latest.cost_deal_id)
        )
        listed, quote = billed.price_version.definition, corrected(call).quote
        yield from bill_blocks(
            listed, quote, billed.usd_cny, billed.plan, deal=deal, cost_deal=cost_deal, line=call.line
        )
        if call.unread_usage:
            yield Table([Column(_("usage"), str, "wrap")], [call.unread_usage], _("The usage as it was reported"))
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
