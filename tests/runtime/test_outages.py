"""A real web server, on a database of its own that these tests may spoil."""

import socket
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import httpx
import psycopg
import pytest

from tests.runtime.installation import FROM_CHECKOUT, Installation, empty_database, eventually
from tests.site import fresh

APART = {"REDIS_URL": "redis+socket:///unused", "ZHANGFANG_SECRET_KEY": "for the outage tests"}
WITH_FEW_FILES = ("sh", "-c", 'ulimit -n 400 && exec "$@"', "sh", *FROM_CHECKOUT)
CARELESS_OPTIONS = quote("-c synchronous_commit=off -c lock_timeout=0 -c work_mem=7MB")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with empty_database() as url:
        address = f"{url}{'&' if '?' in url else '?'}options={CARELESS_OPTIONS}"
        site = Installation(tmp_path_factory.mktemp("outages"), WITH_FEW_FILES, DATABASE_URL=address, **APART)
        with site, psycopg.connect(url, autocommit=True) as site.superuser:
            alter_database(site, "SET default_transaction_isolation = 'repeatable read'")
            site.start("--workers", "1", command="web")
            site.api("POST", "/models", name="cent", prices={"per_call": "0.01"})
            site.api("POST", "/accounts", id="alice")
            site.api("POST", "/topups", account="alice", amount="100", reference="first")
            yield site


def alter_database(site, change):
    site.superuser.execute(f"ALTER DATABASE {site.superuser.info.dbname} {change}")


def drop_connections(site):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    site.superuser.execute(f"SELECT pg_terminate_backend(pid) {others} AND backend_type = 'client backend'")


def authorize(site):
    return site.operator.post("/authorize", json={"account": "alice"})


def settle(site):
    return site.operator.post("/settle", json={"request_id": fresh(), "account": "alice", "model": "cent"})


def top_up(site):
    return site.operator.post("/topups", json={"account": "alice", "amount": "1", "reference": fresh()})


def health(site):
    return site.operator.get(f"{site.url}/healthz")


@contextmanager
def read_only(site):
    alter_database(site, "SET default_transaction_read_only = on")
    drop_connections(site)
    yield "read-only"
    alter_database(site, "RESET default_transaction_read_only")


@contextmanager
def full_disk(site):
    """PostgreSQL's own error, wherever a table would take room."""
    site.superuser.execute("""
        CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE FUNCTION no_file() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
        CREATE TRIGGER no_room BEFORE INSERT ON ledger_transfer EXECUTE FUNCTION no_room();
        CREATE EVENT TRIGGER no_file ON ddl_command_start WHEN TAG IN ('CREATE TABLE AS') EXECUTE FUNCTION no_file()
    """)
    yield "disk is full"
    site.superuser.execute("DROP FUNCTION no_room, no_file CASCADE")


@pytest.mark.parametrize("outage", [read_only, full_disk])
def test_while_nothing_can_be_stored_gateways_are_told_to_stop_and_afterwards_to_go_on(site, outage):
    with outage(site) as cause:
        # Authorize comes first: it must learn of it with no settle or health check to prompt it.
        for ask in authorize, health, settle, top_up:
            eventually(lambda ask=ask: cause in ask(site).text, f"{ask.__name__} names the cause")
            assert ask(site).status_code == 503
        assert site.api("GET", "/accounts/alice")["id"] == "alice"
    eventually(lambda: health(site).status_code == 200, "it is healthy again")
    assert [ask(site).status_code for ask in (authorize, settle, top_up)] == [200, 200, 201]


def test_a_settle_that_finds_no_room_stops_authorizing_even_if_the_probe_finds_some(site):
    with full_disk(site):
        site.superuser.execute("DROP EVENT TRIGGER no_file")
        eventually(lambda: health(site).status_code == 200, "the probe has found room")
        assert [ask(site).status_code for ask in (settle, authorize, health)] == [503] * 3
    eventually(lambda: health(site).status_code == 200, "it is healthy again")


def test_our_session_settings_hold_over_the_databases_and_those_in_the_address(site):
    names = ["transaction_isolation", "synchronous_commit", "lock_timeout", "work_mem"]
    show = f"from common.db import run; print([run('SHOW ' + name)[0][0] for name in {names}])"
    assert site.run("shell", "--no-imports", "-c", show).strip() == "['read committed', 'on', '2s', '7MB']"


def test_a_gateway_is_served_among_more_silent_connections_than_the_process_may_have_files(site):
    with ExitStack() as stack:
        for _ in range(600):
            stack.enter_context(socket.create_connection(("127.0.0.1", site.port)))
        assert settle(site).status_code == 200


def test_a_worker_that_is_started_again_counts_on_in_files_that_already_have_their_room(site):
    def files():
        return {file.name: file.stat() for file in site.directory.glob("data/private/metrics-*/*")}

    settle(site)
    before, settled = files(), site.metrics()["zhangfang_answers_total", "200", "settle"]
    worker = site.part("zhangfang.web")
    worker.kill()

    def settles_again():
        try:
            return settle(site).status_code == 200
        except httpx.TransportError:
            return False

    eventually(settles_again, "a new worker settles")
    assert files().keys() == before.keys()
    assert all(stat.st_blocks * 512 >= stat.st_size for stat in files().values())
    assert site.metrics()["zhangfang_answers_total", "200", "settle"] == settled + 1


def test_a_shutdown_waits_for_no_download_or_upload(site):
    site.superuser.execute("""
        INSERT INTO ledger_event SELECT copy.* FROM ledger_event event,
        generate_series(1, 3000) n, jsonb_populate_record(
            event, jsonb_build_object('id', 1000000 + n, 'detail', jsonb_build_object('note', repeat('x', 10000)))
        ) copy WHERE event.id = 1
    """)
    with site.operator.stream("GET", "/events.csv") as download, socket.socket() as upload:
        pieces = download.iter_bytes()
        next(pieces)
        upload.connect(("127.0.0.1", site.port))
        upload.sendall(b"POST /console/ HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n1")
        assert health(site).status_code == 200
        assert site.stop() == 0
        assert "graceful shutdown exceeded" not in site.log.read_text()
        with pytest.raises(httpx.TransportError):  # so that nobody takes the part for the whole
            list(pieces)
    site.start("--workers", "1", command="web")
