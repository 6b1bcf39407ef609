from decimal import Decimal
from urllib.parse import urlencode

from tests.site import fresh

TAX_NUMBER = "91350100M000100Y43"  # the example of GB 32100-2015
COMPANY = {"name": "示例科技有限公司", "tax_number": TAX_NUMBER, "email": "ap@example.com"}
FOR_SPECIAL = {"address": "示例路 1 号", "phone": "010-5550100", "bank": "示例银行", "bank_account": "6200000000001"}


def number(last_digits):
    return f"26112{last_digits:015}"


def titled(site, id="alice", funds="100", cents=6000):
    """An account that keeps a company's title, and has spent 60 of its 100 yuan."""
    site.ok("PUT", "/invoice-title", {"account": site.account(id, funds), **COMPANY})
    if cents:
        site.spend(id, cents)
    return id


def asking(amount, account="alice", **fields):
    return "POST", "/invoice-requests", {"reference": fresh(), "account": account, "amount": amount, **fields}


def ask(site, amount, account="alice", **fields):
    return site.ok(*asking(amount, account, **fields))["id"]


def invoiceable(site, **owner):
    return Decimal(site.ok("GET", f"/invoiceable?{urlencode(owner or {'account': 'alice'})}")["invoiceable"])


def issuing(*pairs):
    return "POST", "/invoice-requests/issue", {"invoices": [{"id": id, "number": each} for id, each in pairs]}


def posting(route, amount, **fields):
    why = {"reason" if route == "adjustments" else "note": "agreed"}
    return "POST", f"/{route}", {"reference": fresh(), "account": "alice", "amount": amount, **why, **fields}
