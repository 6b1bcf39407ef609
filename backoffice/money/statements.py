from collections.abc import Iterator
from typing import Any, cast

from django.http import HttpResponseBase
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Facts, Figure, Figures, Page, PeriodFilter, Table, joined, link_to
from backoffice.base.blocks import columns_of
from backoffice.base.columns import yuan_column
from billing.exports import statement_csv
from billing.spending import sum_by_kind, sum_credit_by_kind, sum_owed_by_kind
from billing.statements import wallet_statement
from ledger.models import Transfer
from ledger.statements import Statement, owed_before
from ledger.templatetags.money import yuan


class StatementPage(Page):
    slug, title, icon = "statement", _("Statement"), "receipt_long"
    permission, of_row = "ledger.view_transfer", True
    filter_form, has_export = PeriodFilter, True

    def statement(self) -> Statement:
        return wallet_statement(self.row.wallet_id, *cast(PeriodFilter, self.filters).bounds())

    def export(self) -> HttpResponseBase:
        return statement_csv(self.statement(), for_customer=False)

    def blocks(self) -> Iterator[Any]:
        statement = self.statement()
        opening, closing, transfers = statement.opening_micro, statement.closing_micro, statement.transfers
        balances = {_("Opening balance"): opening, _("Net change"): closing - opening, _("Closing balance"): closing}
        yield Figures([Figure(label, yuan(micro)) for label, micro in balances.items()])
        if by_kind := sum_by_kind(statement):
            yield Facts.of({label: yuan(micro) for label, micro in by_kind.items()}, _("Totals"))
        credit = _movements(_("credit"), statement.opening_credit_micro, sum_credit_by_kind(statement))
        start, _end = cast(PeriodFilter, self.filters).bounds()
        owed = _movements(
            _("owed"), owed_before(self.row.wallet_id, start) if start else 0, sum_owed_by_kind(statement)
        )
        yield from credit + owed
        credit_columns = [
            yuan_column(_("credit"), "credit_micro"),
            yuan_column(_("credit after"), lambda row: row.credit_balance_micro or 0),
        ]
        columns: list[Any] = [
            "created_at",
            Column(_("kind"), lambda row: row.label),
            yuan_column(_("cash"), lambda row: row.amount_micro or None),
            yuan_column(_("balance after"), "balance_micro"),
            *(credit_columns if credit else []),
            *([yuan_column(_("owed"), "owed_micro")] if owed else []),
            Column(
                _("request id or reference"), lambda row: link_to("billing.call", row.request_id) or row.reference, "id"
            ),
            Column(_("detail"), self.detail, "wrap"),
            "actor",
        ]
        yield Table.paged(self.request, columns_of(Transfer, columns), transfers.order_by("-created_at", "-id"))

    def detail(self, transfer: Any) -> Any:
        member = transfer.account if self.row.kind == "team" else None
        return joined([member, transfer.model, transfer.via, transfer.note], " · ")


def _movements(title: Any, opening_micro: int, by_kind: dict[str, int]) -> list[Facts]:
    """There is no block for what the wallet had none of in the period."""
    if not (opening_micro or by_kind):
        return []
    closing_micro = opening_micro + sum(by_kind.values())
    amounts: dict[Any, int] = {_("At the start"): opening_micro, **by_kind, _("At the end"): closing_micro}
    return [Facts.of({label: yuan(micro) for label, micro in amounts.items()}, title)]
