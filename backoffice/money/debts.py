"""The accounts and teams that owe for advances."""

from collections.abc import Iterator
from typing import Any

from django.contrib import admin
from django.db.models import F, OuterRef, QuerySet, Subquery, Sum
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from backoffice.base import Column, Figure, Figures, ReadOnlyAdmin, Table, link, url_of
from backoffice.base.columns import account_column, team_column, yuan_column
from backoffice.base.model_admin import ListPage
from backoffice.money.postings import Repay
from ledger.models import Kind, Transfer, Wallet
from ledger.templatetags.money import yuan


def _latest(kind: Kind) -> Subquery:
    transfers = Transfer.objects.filter(wallet=OuterRef("pk"), kind=kind, owed_micro__isnull=False)
    return Subquery(transfers.order_by("-id").values("created_at")[:1])


def _repay_link(wallet: Any) -> Any:
    model = "accounts.account" if wallet.account_name else "accounts.team"
    return link(url_of(model, wallet.account_name or wallet.team_name, Repay.slug), Repay.title)


@admin.register(Wallet)
class DebtAdmin(ReadOnlyAdmin):
    title = _("Money owed")
    intro = _("Who has had an advance and not yet repaid it, the largest debt first.")
    ordering = ["-owed_micro", "-pk"]
    pages = [ListPage]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("ledger.view_transfer")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Wallet]:
        return super().get_queryset(request).filter(owed_micro__gt=0)

    def list_blocks(self, request: HttpRequest, rows: QuerySet[Wallet]) -> Iterator[Any]:
        yield Figures([Figure(_("owed"), yuan(rows.aggregate(micro=Sum("owed_micro", default=0))["micro"]))])
        columns = [
            account_column("account_name"),
            team_column("team_name"),
            yuan_column(_("owed"), "owed_micro"),
            yuan_column(_("balance"), "balance_micro"),
            Column(_("latest advance"), lambda wallet: wallet.advanced_at),
            Column(_("latest repayment"), lambda wallet: wallet.repaid_at),
            *([Column("", _repay_link)] if Repay.allows(request) else []),
        ]
        described = rows.annotate(
            account_name=F("account"),
            team_name=F("team"),
            advanced_at=_latest(Kind.TOPUP),
            repaid_at=_latest(Kind.REPAYMENT),
        )
        yield Table.paged(request, columns, described)
