"""A payment provider's bill against our orders."""

from collections.abc import Iterator
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from backoffice.base import ActionPage, Column, Figure, Figures, Page, Preview, ReadOnlyAdmin, Table, link_to
from backoffice.base.columns import yuan_column
from backoffice.base.model_admin import RowPage
from backoffice.reconciliation.base import ROWS_SHOWN, BillForm, download, note_on_the_rest, remarks_table
from common.errors import Conflict
from finance.reconciliation.models import PaymentBill, Verdict
from finance.reconciliation.payments import services
from finance.reconciliation.payments.bills import Bill, read_bill
from finance.reconciliation.payments.comparing import VERDICTS, Line, compare
from finance.reconciliation.payments.overview import Overview, overview_of
from ledger.templatetags.money import yuan
from sales.payments.models import Order

LINE_COLUMNS = [
    Column(_("day"), attrgetter("day")),
    Column(_("kind"), lambda line: services.KINDS[line.kind]),
    Column(_("order number"), lambda line: link_to(Order, line.order_number) if line.account else line.order_number),
    Column(_("Account or team"), lambda line: line.team or line.account),
    yuan_column(_("theirs"), "theirs_micro"),
    yuan_column(_("ours"), "ours_micro"),
    Column(_("Remark"), attrgetter("remark"), "wrap"),
    Column(_("provider's trade number"), attrgetter("trade_number"), "id"),
]


class UploadBill(ActionPage):
    slug, icon, title, submit = "upload", "upload_file", _("Upload a bill"), _("Reconcile")
    intro = _(
        "Alipay's or WeChat Pay's bill as you downloaded it, or a ZIP of several. For EPay, a table with the columns"
        " trade_no, out_trade_no, money and endtime. Nothing is credited until you confirm it."
    )
    permission, form_class = "reconciliation.add_paymentbill", BillForm

    def perform(self, form: BillForm) -> HttpResponseBase:
        source, (first, last) = form.source(), form.days()
        kept = services.keep(source.name, read_bill(source, first=first, last=last), self.actor)
        return redirect(self.model_admin.url_of_row(kept))


class _ComparingPage(Page):
    of_row = True

    @cached_property
    def bill(self) -> Bill:
        return services.bill_in(self.row)

    @cached_property
    def lines(self) -> list[Line]:
        return compare(self.bill)


class Comparison(RowPage):
    @cached_property
    def overview(self) -> Overview:
        return overview_of(self.row, ROWS_SHOWN)

    def get(self, request: HttpRequest) -> HttpResponseBase:
        self.intro = f"{self.row.get_provider_display()} · {self.row.first} – {self.row.last}"
        return super().get(request)

    def buttons(self) -> list[dict[str, Any]]:
        can_act = self.overview.has_lines_to_act_on
        return [button for button in super().buttons() if can_act or button["page"] is not CreditMissed]

    def blocks(self) -> Iterator[Any]:
        kept, overview = self.row, self.overview
        totals = {_("Paid in"): kept.paid_micro, _("refunded"): kept.refunded_micro, _("fees"): kept.fees_micro}
        yield Figures([Figure(label, yuan(micro)) for label, micro in totals.items()])
        yield Figures([Figure(verdict.label, f"{count:,}") for verdict, count in overview.counts.items()])
        yield from remarks_table(Verdict.UNREAD.label, overview.unread)
        yield from remarks_table(_("Please check"), overview.notes)
        for verdict in [*VERDICTS[1:], Verdict.MATCHES]:
            if lines := overview.first_lines[verdict]:
                note, is_short = note_on_the_rest(overview.counts[verdict]), verdict == Verdict.MATCHES
                yield Table(LINE_COLUMNS, lines, verdict.label, note, is_short=is_short)


class DownloadResult(_ComparingPage):
    slug, icon, title = "result", "download", _("Export CSV")

    def get(self, request: HttpRequest) -> HttpResponseBase:
        return download("payments", self.row, services.CSV_HEADER, services.csv_rows(self.bill, self.lines))


class CreditMissed(_ComparingPage, ActionPage):
    slug, icon, title = "credit", "payments", _("Credit what we missed")
    intro = _("A bill has no signature, so credit only from one that you downloaded from the provider yourself.")
    permission = "reconciliation.add_paymentbill"

    @classmethod
    def allows(cls, request: HttpRequest) -> bool:
        return request.user.has_perms([cls.permission, "payments.query_order", "ledger.add_transfer"])

    def preview(self, form: Any) -> Preview:
        lines = [line for line in self.lines if line.to_act_on]
        if not lines:
            raise Conflict(str(_("Nothing in this bill is left to credit.")))
        missed = [line for line in lines if line.is_missed]
        total = yuan(sum(line.theirs_micro or 0 for line in missed))
        tables = [
            Table(LINE_COLUMNS, missed, _("To credit"), _("%s in all, with the bonuses that are on offer.") % total),
            Table(LINE_COLUMNS, [line for line in lines if not line.is_missed], _("To raise for review")),
        ]
        return Preview([table for table in tables if table.rows], terms=[line.to_act_on for line in lines])

    def perform(self, form: Any) -> str:
        credited, micro, held = services.act_on(self.row, self.lines, self.actor)
        figures = {"count": credited, "total": yuan(micro), "held": held}
        return _("Payments credited: %(count)d, %(total)s in all. Raised for review: %(held)d.") % figures


@admin.register(PaymentBill)
class PaymentBillAdmin(ReadOnlyAdmin):
    intro = _("Compare a payment provider's bill with the orders here, and credit the payments that we missed.")
    columns = [
        "name",
        "provider",
        "first",
        "last",
        yuan_column(_("Paid in"), "paid_micro"),
        yuan_column(_("refunded"), "refunded_micro"),
        yuan_column(_("fees"), "fees_micro"),
        "actor",
        "created_at",
    ]
    pages = [UploadBill, Comparison, CreditMissed, DownloadResult]

    def get_queryset(self, request: HttpRequest) -> QuerySet[PaymentBill]:
        return PaymentBill.objects.defer("content", "overview")
