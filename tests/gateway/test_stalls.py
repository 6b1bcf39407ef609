"""How settling gets past other transactions that hold its wallets."""

import threading
from contextlib import ExitStack

import psycopg
import pytest
from django.db import connection

from accounts.models import Account
from common import db
from ledger.locking import with_wallets
from tests.runtime.installation import eventually

LOCK = "SELECT FROM ledger_wallet WHERE id = %s FOR NO KEY UPDATE"
WAITING = "SELECT 1 FROM pg_locks WHERE NOT granted"


@pytest.fixture
def connect(books):
    with ExitStack() as stack:
        yield lambda: stack.enter_context(psycopg.Connection.connect(**connection.get_connection_params()))


def wallet_of(site, name):
    return Account.objects.get(pk=site.account(name, "1")).wallet_id


def test_a_wallet_that_stalled_once_is_waited_for_again_though_it_is_never_seen_free(site, connect):
    wallet, call = wallet_of(site, "alice"), site.call("alice")
    stalled, next_worker, watcher = connect(), connect(), connect()
    stalled.execute(LOCK, [wallet])
    site.settle(call, 503)
    stalled.commit()

    def finish_once_waited_for():
        eventually(lambda: answered.is_set() or watcher.execute(WAITING).rowcount, "the settle waits")
        next_worker.commit()

    next_worker.execute(LOCK, [wallet])
    answered, finishing = threading.Event(), threading.Thread(target=finish_once_waited_for)
    finishing.start()
    response = site.send("POST", "/settle", call)
    answered.set()
    finishing.join()
    assert response.status_code == 200


def test_work_that_loses_a_deadlock_is_run_again(site, connect):
    ours, theirs = wallet_of(site, "alice"), wallet_of(site, "bob")
    other, attempts = connect(), []
    other.execute("SET deadlock_timeout = '1min'")  # so that it is our transaction that PostgreSQL ends
    other.execute(LOCK, [theirs])
    crossing = threading.Thread(target=lambda: (other.execute(LOCK, [ours]), other.commit()))

    def work(books):
        attempts.append(set(books.balances))
        if len(attempts) == 1:
            crossing.start()
            eventually(lambda: db.run(WAITING), "the other waits for our wallet")
            db.run("SET LOCAL deadlock_timeout = '10ms'")
        db.run(LOCK, [theirs])
        return "done"

    try:
        assert with_wallets({ours}, work) == "done"
    finally:
        crossing.join()
    assert attempts == [{ours}, {ours}]
