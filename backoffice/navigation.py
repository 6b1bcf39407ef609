"""The sidebar. Each login sees the pages that it may view."""

from typing import Any

from django.apps import apps
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from backoffice.base import url_of

# Each entry is a title, an icon, a model and, if not its list, one of its pages.
SECTIONS: dict[Any, list[tuple[Any, ...]]] = {
    "": [
        (_("Reports"), "bar_chart", "billing.dailytotal"),
        (_("Accounts"), "person", "accounts.account"),
        (_("Teams"), "group", "accounts.team"),
        (_("Calls"), "swap_horiz", "billing.call"),
        (_("Overdraws"), "warning", "ledger.event", "overdraws"),
        (_("Parked calls"), "pause_circle", "billing.parkedcall"),
        (_("Unfinished calls"), "pending", "upstreams.unfinishedcall"),
        (_("Operations log"), "history", "ledger.event"),
    ],
    _("Money"): [
        (_("Top-ups and transfers"), "payments", "ledger.transfer"),
        (_("Credits"), "card_giftcard", "ledger.credit"),
        (_("Money owed"), "request_quote", "ledger.wallet"),
        (_("Bulk top-ups"), "upload_file", "imports.topupfile"),
        (_("Payment orders"), "qr_code", "payments.order"),
        (_("Redemption codes"), "confirmation_number", "redemption.batch"),
        (_("Refunds"), "undo", "billing.amendment"),
        (_("Corrections"), "published_with_changes", "billing.correction"),
        (_("Rebates"), "redeem", "rebates.earning"),
    ],
    _("Month end"): [
        (_("The books"), "menu_book", "books.journalaccount"),
        (_("Payment reconciliation"), "fact_check", "reconciliation.paymentbill"),
        (_("Supplier reconciliation"), "compare_arrows", "reconciliation.supplierbill"),
        (_("Invoice requests"), "request_quote", "invoices.invoicerequest"),
    ],
    _("Pricing"): [
        (_("Models and prices"), "sell", "pricing.pricedmodel"),
        (_("Price imports"), "upload_file", "imports.pricefile"),
        (_("Channels"), "alt_route", "upstreams.channel"),
        (_("Deals"), "handshake", "pricing.deal"),
        (pgettext_lazy("service", "Lines"), "alt_route", "pricing.serviceline"),
        (_("VIP plans"), "workspace_premium", "pricing.plan"),
        (_("VIP memberships"), "badge", "pricing.membership"),
        (_("Plan purchases"), "shopping_bag", "purchases.purchase"),
        (_("Exchange rates"), "currency_exchange", "pricing.exchangerate"),
        (_("Holidays"), "event", "pricing.holiday"),
        (_("Site settings"), "tune", "accounts.site"),
    ],
    _("Notices"): [
        (_("Balance alerts"), "notifications", "notices.alert"),
        (_("Sent emails"), "mail", "notices.email"),
        (_("Webhooks"), "webhook", "notices.webhook"),
        (_("Webhook deliveries"), "send", "notices.delivery"),
    ],
    _("Access"): [
        (_("API keys"), "key", "accounts.apikey"),
        (_("Tokens"), "token", "accounts.token"),
        (_("Staff"), "shield_person", "auth.user"),
        (_("Staff groups"), "groups", "auth.group"),
        (_("Failed logins"), "lock_clock", "axes.accessattempt"),
    ],
}


def sidebar(request: HttpRequest) -> list[dict[str, Any]]:
    sections = {
        title: [_item(*entry) for entry in entries if _may_view(request, entry[2])]
        for title, entries in SECTIONS.items()
    }
    home = {"title": _("Dashboard"), "icon": "dashboard", "link": reverse("admin:index")}
    sections[""].insert(0, home)
    items = [item for section in sections.values() for item in section]
    current = max((item["link"] for item in items if request.path.startswith(item["link"])), key=len, default="")
    for item in items:
        item["active"] = item["link"] == current
    return [{"title": title, "items": items, "separator": bool(title)} for title, items in sections.items()]


def _may_view(request: HttpRequest, label: str) -> bool:
    return admin.site.get_model_admin(apps.get_model(label)).has_view_permission(request)


def _item(title: Any, icon: str, label: str, page: str = "") -> dict[str, Any]:
    return {"title": title, "icon": icon, "link": url_of(label, page=page)}
