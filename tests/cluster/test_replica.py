"""A real web server, with a real streaming standby as its replica."""

from contextlib import contextmanager

import pytest

from tests.cluster.servers import APART, Postgres, ask
from tests.runtime.installation import Installation, eventually
from tests.site import fresh

# How a command uses the replica, without waiting out the rest that a web server gives one that has failed.
WHERE = """
from django.db import transaction
from common import db, replica
replica.CATCH_UP_SECONDS = 5
def where():
    return "standby" if db.run("SELECT pg_is_in_recovery()") == [(True,)] else "primary"
"""


def printed_by(site, code):
    return site.run("shell", "--no-imports", "--command", f"exec({WHERE + code!r}, {{}})").split()


def settle(web):
    return web.api("POST", "/settle", request_id=fresh("call-"), account="alice", model="cent")["request_id"]


def get(web, path):
    return web.operator.get(path).raise_for_status().text


def see_it_read_on(standby, table, action):
    eventually(lambda: table in standby.statements_during(action), f"the standby is asked for {table}")


@contextmanager
def paused(standby):
    ask(standby.url, "SELECT pg_wal_replay_pause()")
    try:
        eventually(lambda: ask(standby.url, "SELECT pg_get_wal_replay_pause_state()") == "paused", "replay pauses")
        yield
    finally:
        ask(standby.url, "SELECT pg_wal_replay_resume()")


@pytest.mark.parametrize(
    ("path", "table"),
    [
        ("/calls.csv", "billing_call"),
        ("/usage/daily", "billing_sitetotal"),
        ("/usage/daily.csv", "billing_sitetotal"),
        ("/statement.csv?account=alice", "ledger_transfer"),
        ("/events.csv", "event"),
    ],
)
def test_reports_and_exports_read_from_the_replica(web, standby, path, table):
    see_it_read_on(standby, table, lambda: get(web, path))


def test_the_audit_reads_from_the_replica(web, standby):
    see_it_read_on(standby, "ledger_transfer", lambda: web.run("audit"))


def test_the_reports_page_reads_from_the_replica(web, standby):
    code = """
from django.contrib.auth.models import User
from django.test import Client
browser = Client(SERVER_NAME="localhost")
browser.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
assert browser.get("/admin/billing/dailytotal/").status_code == 200
"""
    assert standby.statements_during(lambda: printed_by(web, code)).count('FROM "billing_sitetotal"') == 2


def test_an_export_from_the_replica_has_the_call_of_a_moment_ago(web, standby):
    def settle_and_export():
        assert settle(web) in get(web, "/calls.csv")

    see_it_read_on(standby, "billing_call", settle_and_export)


def test_moving_money_and_looking_at_it_never_ask_the_replica(web, standby):
    def use_the_site():
        web.api("POST", "/authorize", account="alice")
        web.api("POST", f"/calls/{settle(web)}/refund", reason="upstream failed")
        web.api("POST", "/topups", account="alice", amount="1", reference=fresh())
        for path in "/accounts/alice", "/calls", "/statement?account=alice":
            get(web, path)

    assert standby.statements_during(use_the_site) == ""


def test_a_transaction_stays_on_the_primary_and_so_does_what_follows_a_read(web):
    code = "print(replica.read(where), where(), transaction.atomic(lambda: replica.read(where))())"
    assert printed_by(web, code) == ["standby", "primary", "primary"]


def test_a_read_that_the_replica_drops_midway_is_done_again_on_the_primary(web):
    code = """
def dropped():
    print(where())
    db.run("SELECT pg_terminate_backend(pg_backend_pid()) WHERE pg_is_in_recovery()")
    return where()
print(replica.read(dropped))
"""
    assert printed_by(web, code) == ["standby", "primary", "primary"]


def test_a_standby_of_another_server_is_never_read(primary, standby, tmp_path):
    """The other server's log is shorter, so by position alone the standby would seem to have caught up."""
    ask(primary.url, "SELECT pg_logical_emit_message(true, 'padding', repeat('x', 1000000))")
    with Postgres(primary.directory.with_name("other")) as other:
        site = Installation(tmp_path, DATABASE_URL=other.url, ZHANGFANG_REPLICA_URL=standby.url, **APART)
        assert printed_by(site, "print(replica.read(where))") == ["primary"]


@pytest.mark.parametrize("trouble", [paused, Postgres.stopped, Postgres.frozen])
def test_an_export_is_whole_while_the_replica_is_behind_or_away(web, standby, trouble):
    see_it_read_on(standby, "billing_call", lambda: get(web, "/calls.csv"))
    with trouble(standby):
        assert settle(web) in get(web, "/calls.csv")
        get(web, f"{web.url}/healthz")


def test_a_mistyped_replica_address_is_named(tmp_path, primary):
    site = Installation(tmp_path, DATABASE_URL=primary.url, ZHANGFANG_REPLICA_URL="standby:5432", **APART)
    assert "ZHANGFANG_REPLICA_URL must start with postgres://" in site.run("audit", expect=1)
