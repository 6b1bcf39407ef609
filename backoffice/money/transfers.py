"""Transfers of one kind across all wallets. Charges are too many for this: statements and calls list them."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, F, Q, QuerySet, Sum
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.translation import gettext_lazy as _

from backoffice.base import Figure, Figures, PeriodFilter, ReadOnlyAdmin, count_up_to
from backoffice.base.columns import MAX_ROWS_TOTALLED, TOO_MANY_TO_TOTAL, account_column, team_column, yuan_column
from common import keyset
from common.export import csv_response
from common.forms import IdField
from ledger.models import Kind, Transfer
from ledger.money import to_yuan
from ledger.templatetags.money import yuan
from wallets.references import transfers_like


class TransferFilter(PeriodFilter):
    lookups = {"reference": lambda reference: Q(pk__in=transfers_like([reference]))}

    kind = forms.ChoiceField(label=_("kind"), choices=[kind for kind in Kind.choices if kind[0] != Kind.CHARGE])
    account = IdField(label=_("account"))
    team = IdField(label=_("team"))
    reference = IdField(label=_("reference"))

    def clean_kind(self) -> str:
        return self.cleaned_data["kind"] or Kind.TOPUP.value


def transfers_csv(transfers: QuerySet[Transfer]) -> StreamingHttpResponse:
    texts = ["kind", "account", "team", "via", "reference", "note", "actor"]
    rows = (
        [each.created_at, to_yuan(each.amount_micro), *(getattr(each, name) for name in texts)]
        for each in keyset.stream(transfers)
    )
    return csv_response("transfers.csv", ["time", "amount", *texts], rows)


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
        yuan_column(_("amount"), "amount_micro"),
        yuan_column(_("balance after"), "balance_micro"),
        "via",
        "reference",
        "actor",
        "note",
    ]
    facts = ["kind", *columns]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Transfer]:
        return super().get_queryset(request).annotate(account=F("wallet__account"), team=F("wallet__team"))

    def title_of(self, transfer: Transfer) -> str:
        return f"{transfer.get_kind_display()} #{transfer.pk}"

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Transfer]) -> Iterator[Any]:
        if count_up_to(rows, MAX_ROWS_TOTALLED + 1) > MAX_ROWS_TOTALLED:
            yield Figures([Figure(_("total"), "—", TOO_MANY_TO_TOTAL)])
        else:
            sums = rows.aggregate(micro=Sum("amount_micro", default=0), rows=Count("*"))
            yield Figures([Figure(_("total"), yuan(sums["micro"])), Figure(_("entries"), f"{sums['rows']:,}")])
        yield from super().list_blocks(request, rows)
