"""Each thread calls settle_many on its own connection, as separate servers do."""

import threading
from collections import Counter
from contextlib import contextmanager, suppress
from decimal import Decimal

import msgspec
import psycopg
from django.db import connection

from accounts.models import Account
from billing import settlement
from billing.requests import SettleRequest
from ledger import books
from tests.conftest import empty_tables
from tests.site import at_once


def settle(*calls):
    return settlement.settle_many([msgspec.convert(call, SettleRequest) for call in calls])


def settle_two_side_by_side(site, monkeypatch):
    """Both read the balance before either writes, unless a lock keeps the second out."""
    site.account("alice", "1")
    both_have_read, save = threading.Barrier(2), books.Books.save

    def wait_then_save(*args):
        with suppress(threading.BrokenBarrierError):
            both_have_read.wait(0.3)
        save(*args)

    monkeypatch.setattr(books.Books, "save", wait_then_save)
    at_once(settle, [site.call("alice", 30), site.call("alice", 30)])
    return site.balance("alice")


def test_the_row_lock_keeps_two_servers_from_losing_a_charge(site, monkeypatch):
    assert settle_two_side_by_side(site, monkeypatch) == Decimal("0.4")


def test_without_the_row_lock_a_charge_is_lost_and_the_audit_sees_it(site, monkeypatch):
    monkeypatch.setattr(books, "LOCK_WALLETS", books.LOCK_WALLETS.replace("FOR NO KEY UPDATE", ""))
    assert settle_two_side_by_side(site, monkeypatch) == Decimal("0.7")
    assert "Each wallet's balance is the sum of its transfers" in site.audit()
    empty_tables()


def test_members_racing_in_crossed_batches_neither_deadlock_nor_go_below_zero(site):
    site.team("acme", "5")
    members = [site.account(f"m{n}", "1", team="acme", pay_from=("team", "personal")[n % 2]) for n in range(4)]
    batches = [[site.call(member, 10) for member in members[:: 1 if n % 2 else -1]] for n in range(40)]
    receipts = [answer.body for answers in at_once(lambda batch: settle(*batch), batches) for answer in answers]
    assert [sum(Decimal(getattr(each, name)) for each in receipts) for name in ("charged", "overdraw")] == [9, 7]


def test_one_id_raced_for_different_wallets_is_charged_to_one(site):
    accounts = [site.account(f"user-{n}", "1") for n in range(8)]
    for request_id in "abcde":
        answers = at_once(settle, [site.call(account, 10, request_id=request_id) for account in accounts])
        assert Counter(answer.status for (answer,) in answers) == {200: 1, 409: 7}
    assert sum(map(site.balance, accounts)) == Decimal("7.5")


def test_refunds_that_race_return_the_money_once_to_the_wallets_that_paid(site):
    request_id = site.spend(site.account("alice", "1", team=site.team("acme", "1")), 250)["request_id"]
    site.ok("PATCH", "/accounts/alice", {"team": None})
    assert set(at_once(site.refund, [request_id] * 8)) == {"2.000000"}
    assert (site.balance("alice"), site.balance("acme", "team")) == (1, 1)
    assert [event["actor"] for event in site.rows("/events?type=billing.refund")] == ["token:tests"]


@contextmanager
def wallet_locked(account):
    with psycopg.Connection.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT FROM ledger_wallet WHERE id = %s FOR UPDATE", [Account.objects.get(pk=account).wallet_id])
        yield


def test_a_blocked_wallet_fails_alone_and_is_waited_for_only_once(site, monkeypatch):
    site.account("alice", "1"), site.account("bob", "1")
    attempts, lock = [], books.Books.__init__
    monkeypatch.setattr(books.Books, "__init__", lambda self, ids: attempts.append(len(ids)) or lock(self, ids))
    stuck = site.call("alice")
    with wallet_locked("alice"):
        for _ in range(2):
            results = site.ok("POST", "/settle/batch", {"calls": [stuck, site.call("bob")]})["results"]
            assert [result["status"] for result in results] == [503, 200]
        assert attempts == [2, 1, 1]
        assert site.send("POST", "/settle", stuck).headers["Retry-After"] == "1"
        assert site.authorize("alice").status_code == 200
    assert site.settle(stuck)["balance"] == "0.990000"
