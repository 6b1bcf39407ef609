from functools import cached_property

from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext_lazy as _

from accounts.models import Site
from backoffice.base import Page
from common.export import for_people
from finance.invoices import exports
from finance.invoices.bills import bill_of
from finance.invoices.forms import MonthForm


class BillPage(Page):
    """The very bill that the customer sees, so that it can be sent on."""

    slug, title, icon = "bill", _("Monthly bill"), "request_quote"
    permission, of_row, has_export = "ledger.view_transfer", True, True
    template_name = "admin/invoices/bill.html"

    @cached_property
    def filters(self) -> MonthForm:
        return MonthForm(self.row, self.request.GET.get("month"))

    def get(self, request: HttpRequest) -> HttpResponseBase:
        if not self.filters.is_valid():
            return self.render(filters=self.filters)
        bill = bill_of(self.row, self.filters.cleaned_data["month"])
        if self.is_exporting:
            return for_people(exports.bill_csv(bill), bill.first_day, bill.last_day, labels=exports.BILL_LABELS)
        return self.render(filters=self.filters, bill=bill, site_name=Site.current().shown_name)
