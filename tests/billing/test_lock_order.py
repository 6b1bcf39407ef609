"""Two transactions that take the same things in different orders deadlock. Each test shows what is taken first."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import msgspec
import psycopg
import pytest
from django.db import connection, transaction

from accounts.models import Account
from billing.authorization import hold_many
from billing.requests import AuthorizeRequest, SettleRequest
from billing.settlement import settle_many
from common import db
from ledger import books
from ledger.models import Wallet


@contextmanager
def waiting_for(sql, work):
    """Runs `work` until it waits for what `sql` took in another transaction, which it then yields."""

    def run():
        try:
            return work()
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as thread, psycopg.Connection.connect(**connection.get_connection_params()) as other:
        other.execute(sql)
        running = thread.submit(run)
        while not db.run("SELECT FROM pg_locks WHERE NOT granted") and not running.done():
            time.sleep(0.005)
        yield other
        other.rollback()
        running.result()


def is_free(link, sql):
    try:
        with link.transaction(force_rollback=True):
            link.execute("SET LOCAL lock_timeout = '50ms'")
            link.execute(sql)
    except psycopg.errors.LockNotAvailable:
        return False
    return True


@pytest.mark.parametrize("is_ordered", [True, False])
def test_wallets_are_locked_lowest_first_wherever_their_rows_lie(site, monkeypatch, is_ordered):
    low, high = (Account.objects.get(pk=site.account(name)).wallet_id for name in ("alice", "bob"))
    Wallet.objects.filter(pk=low).update(balance_micro=0)  # its row now lies after the other's
    if not is_ordered:
        monkeypatch.setattr(books, "LOCK_WALLETS", books.LOCK_WALLETS.replace("ORDER BY id", ""))

    @transaction.atomic
    def lock_both():
        db.run("SET LOCAL enable_indexscan = off")
        books.Books([high, low])

    with waiting_for(f"SELECT FROM ledger_wallet WHERE id = {low} FOR UPDATE", lock_both) as other:
        assert is_free(other, f"SELECT FROM ledger_wallet WHERE id = {high} FOR UPDATE") == is_ordered


COPY_OF_A_ROW = """
    INSERT INTO {table} SELECT (json_populate_record(row, '{{"id": -{id}, "request_id": "{request_id}"}}')).*
    FROM {table} row WHERE request_id = 'sample'
"""


@pytest.mark.parametrize(
    ("table", "work", "shape", "fields"),
    [
        ("billing_call", settle_many, SettleRequest, {"model": "cent"}),
        ("billing_parkedcall", settle_many, SettleRequest, {"model": "unpriced"}),
        ("wallets_hold", hold_many, AuthorizeRequest, {"hold": "0.01"}),
    ],
)
def test_request_ids_are_stored_in_one_order_whatever_order_they_came_in(site, table, work, shape, fields):
    site.account("alice", "1")

    def send(*request_ids):
        return work(
            [msgspec.convert({"account": "alice", "request_id": each, **fields}, shape) for each in request_ids]
        )

    send("sample")
    with waiting_for(COPY_OF_A_ROW.format(table=table, id=1, request_id="a"), lambda: send("b", "a")) as other:
        assert is_free(other, COPY_OF_A_ROW.format(table=table, id=2, request_id="b"))
