"""Transfers of one kind across all wallets. Charges are too many for this: statements and calls list them."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, QuerySet, Sum
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Figure, Figures, PeriodFilter, ReadOnlyAdmin, count_up_to
from backoffice.base.columns import MAX_ROWS_TOTALLED, TOO_MANY_TO_TOTAL, account_column, team_column, yuan_column
from common import keyset
from common.export import csv_response
from common.forms import IdField
from ledger.models import ADVANCE_LABEL, IS_ADVANCE, WALLET_OWNER, Kind, Transfer
from ledger.money import to_yuan
from ledger.templatetags.money import yuan
from wallets.references import transfers_like

ADVANCE = "advance"
_KINDS = [kind for kind in Kind.choices if kind[0] != Kind.CHARGE]


def _of_kind(kind: str) -> Q:
    return IS_ADVANCE if kind == ADVANCE else Q(kind=kind) & ~IS_ADVANCE


class TransferFilter(PeriodFilter):
    lookups = {"kind": _of_kind, "reference": lambda reference: Q(pk__in=transfers_like([reference]))}

    kind = forms.ChoiceField(label=_("kind"), choices=[_KINDS[0], (ADVANCE, ADVANCE_LABEL), *_KINDS[1:]])
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    reference = IdField(label=_("reference"))

    def clean_kind(self) -> str:
        return self.cleaned_data["kind"] or Kind.TOPUP.value


def transfers_csv(transfers: QuerySet[Transfer]) -> StreamingHttpResponse:
    texts = ["account", "team", "via", "reference", "note", "actor"]
    rows = (
        [
            each.created_at,
            to_yuan(each.amount_micro),
            ADVANCE if each.is_advance else each.kind,
            *(getattr(each, name) for name in texts),
            to_yuan(each.credit_micro or 0),
            to_yuan(each.owed_micro or 0),
        ]
        for each in keyset.for_export(transfers)
    )
    return csv_response("transfers.csv", ["time", "amount", "kind", *texts, "credit", "owed"], rows)


@admin.register(Transfer)
class TransferAdmin(ReadOnlyAdmin):
    intro = _("Money in and out of wallets, other than charges. Top up or adjust on an account's or a team's page.")
    title = _("Top-ups and transfers")
    filter_form = TransferFilter
    export = staticmethod(transfers_csv)
    columns = [
        "created_at",
        account_column("account"),
        team_column("team"),
        yuan_column(_("cash"), lambda transfer: transfer.amount_micro or None),
        yuan_column(_("credit"), "credit_micro"),
        yuan_column(_("owed"), "owed_micro"),
        yuan_column(_("balance after"), "balance_micro"),
        "via",
        "reference",
        "actor",
        "note",
    ]
    facts = [Column(_("kind"), lambda transfer: transfer.label), *columns]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Transfer]:
        return super().get_queryset(request).annotate(**WALLET_OWNER)

    def title_of(self, transfer: Transfer) -> str:
        return f"{transfer.label} #{transfer.pk}"

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Transfer]) -> Iterator[Any]:
        if count_up_to(rows, MAX_ROWS_TOTALLED + 1) > MAX_ROWS_TOTALLED:
            yield Figures([Figure(_("total"), "—", TOO_MANY_TO_TOTAL)])
        else:
            yield _totals(rows)
        yield from super().list_blocks(request, rows)


def _totals(rows: QuerySet[Transfer]) -> Figures:
    sums = rows.aggregate(cash=Sum("amount_micro"), credit=Sum("credit_micro"), owed=Sum("owed_micro"), rows=Count("*"))
    others = {_("Total credit"): sums["credit"], _("Change in what is owed"): sums["owed"]}
    figures = [Figure(label, yuan(micro)) for label, micro in others.items() if micro]
    if sums["cash"] or not figures:
        figures.insert(0, Figure(_("total"), yuan(sums["cash"] or 0), _("cash") if figures else ""))
    return Figures([*figures, Figure(_("entries"), f"{sums['rows']:,}")])
