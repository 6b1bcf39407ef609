"""A site with all three fake providers turned on."""

import functools
import socket
from datetime import timedelta
from decimal import Decimal

import httpx
import pytest

from accounts.owners import find_account
from ledger.money import to_micro
from sales.payments.models import Order
from sales.payments.orders import open_order
from tests.conftest import without_triggers
from tests.sales.payments.fakes import FakeAlipay, FakeEPay, FakeWeChatPay, send

PHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1"


@functools.cache
def started_once():
    """With the same addresses in every test, the product loads its keys only once."""
    return {kind.name: kind() for kind in (FakeAlipay, FakeWeChatPay, FakeEPay)}


@pytest.fixture
def fakes(monkeypatch):
    def loopback_only(host, *args, resolve=socket.getaddrinfo, **options):
        assert host in ("127.0.0.1", "localhost"), f"A test tried to reach {host}"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("no_proxy", "*")
    running = started_once()
    for fake in running.values():
        fake.reset()
        for name, value in fake.environment().items():
            monkeypatch.setenv(name, value)
    yield running
    for fake in running.values():
        assert fake.complaints == []


@pytest.fixture
def shop(site, fakes, settings):
    """The site, with the account alice. The payment audit must be clean afterwards."""
    settings.PUBLIC_URL = site.url
    site.account("alice")
    yield site
    assert payment_faults() == []


def payment_faults():
    from billing.audit import audit
    from sales.payments.audit import CHECKS

    return [example for finding in audit(CHECKS) for example in finding.examples]


def order(fake, yuan="10", account="alice", visit=True, **options):
    """Open an order, take the payer to the provider, and give the provider's record of it."""
    back = "http://127.0.0.1/{number}"
    made = open_order(find_account(account), to_micro(Decimal(yuan)), fake.way, return_url=back, **options)
    if visit and made.checkout.startswith(fake.url):
        send(httpx.Request("GET", made.checkout)).raise_for_status()
    return fake.trades.get(made.number)


def paid(fake, *args, **options):
    return fake.pay(order(fake, *args, **options).number)


def stored(trade):
    return Order.objects.get(pk=trade.number)


def let_pass(**duration):
    """Make every order older."""
    earlier = f"interval '{timedelta(**duration).total_seconds()} seconds'"
    columns = ", ".join(f"{name} = {name} - {earlier}" for name in ("created_at", "expires_at", "next_query_at"))
    without_triggers(f"UPDATE payments_order SET {columns}")
