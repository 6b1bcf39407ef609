from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _

from accounts.models import Account, Site
from common.forms import NoteField
from console.forms import Form, posted
from console.guard import actor, customer_page
from console.paging import page_of
from console.views.bills import owner_asked
from finance.invoices import asking, titles
from finance.invoices.models import COMPANY_FIELDS, TITLE_FIELDS, Buyer, InvoiceRequest, InvoiceType, Title
from ledger.forms import YuanField
from ledger.templatetags.money import yuan
from wallets.invoiced import position_of


class RequestForm(Form):
    amount = YuanField(label=_("Amount to invoice (yuan)"))
    type = forms.ChoiceField(label=_("Type of invoice"), choices=InvoiceType.choices, widget=forms.RadioSelect)
    note = NoteField(label=_("Remark on the invoice (optional)"), required=False)


class TitleForm(Form):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for_special: Any = _("Needed only for a special VAT invoice.")
        help_texts: dict[str, Any] = {
            "name": _("The full registered name, or the person's own."),
            "tax_number": _("The 18 characters of the unified social credit code."),
        }
        self.fields = forms.fields_for_model(
            Title,
            TITLE_FIELDS,
            widgets={"buyer": forms.RadioSelect},
            help_texts=dict.fromkeys(COMPANY_FIELDS, for_special) | help_texts,
        )

    def title(self) -> dict[str, str]:
        """A person's page hides a company's boxes, whatever was typed in them."""
        hidden = COMPANY_FIELDS if self.cleaned_data["buyer"] == Buyer.PERSON else ()
        return {name: value for name, value in self.cleaned_data.items() if name not in hidden}


def _list_page(of_team: bool) -> str:
    return "console:team_invoices" if of_team else "console:invoices"


@customer_page
def invoices(request: HttpRequest, account: Account, of_team: bool = False) -> HttpResponse:
    owner, basis = owner_asked(account, of_team), Site.current().invoice_basis
    form = RequestForm(posted(request))
    if form.is_valid():
        with form.showing_refusals():
            given = form.cleaned_data
            asking.ask(owner, given["amount"], actor(account), type=given["type"], note=given["note"])
            messages.success(request, _("You have asked for an invoice of %s.") % yuan(given["amount"]))
            return redirect(_list_page(of_team))
    position = position_of(owner.wallet_id)
    left_micro = asking.left_micro(position, basis)
    form.initial = {"amount": left_micro, "type": InvoiceType.ORDINARY}
    context = {
        "form": form,
        "of_team": of_team,
        "basis": basis,
        "title": titles.title_of(owner),
        "position": position,
        "left_micro": left_micro,
        "page": page_of(request, InvoiceRequest.objects.filter(wallet=owner.wallet_id).order_by("-id")),
    }
    return render(request, "console/bills/invoices.html", context)


@customer_page
def title(request: HttpRequest, account: Account, of_team: bool = False) -> HttpResponse:
    owner = owner_asked(account, of_team)
    kept = titles.title_of(owner)
    form = TitleForm(posted(request), initial=titles.copy_of(kept) if kept else {"email": account.email})
    if form.is_valid():
        with form.showing_refusals():
            titles.save_title(owner, actor(account), **form.title())
            messages.success(request, _("Saved."))
            return redirect(_list_page(of_team))
    return render(request, "console/bills/title.html", {"form": form, "of_team": of_team, "back": _list_page(of_team)})
