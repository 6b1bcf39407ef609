"""What a cluster needs of the service. `./run bench cluster` runs whole failovers under Patroni."""

from contextlib import contextmanager

import psycopg

from tests.cluster.servers import answers, ask
from tests.runtime.installation import eventually
from tests.site import fresh

WAITING_FOR_THE_STANDBY = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'"


@contextmanager
def synchronous(primary):
    primary.set("synchronous_standby_names", "*")
    try:
        yield
    finally:
        primary.set("synchronous_standby_names", "")


def test_a_backup_is_taken_from_the_primary_whichever_server_is_named_first(web, primary, tmp_path):
    assert "COPY public.billing_call" in primary.statements_during(lambda: web.run("backup", tmp_path / "dump"))


def test_no_settle_is_answered_before_the_standby_has_it_not_even_as_a_replay(web, primary, standby):
    """After a restart the primary shows commits that it never replicated, and a failover would still lose them."""
    call = {"request_id": fresh("alone-"), "account": "alice", "model": "cent"}
    stored = f"SELECT count(*) FROM billing_call WHERE request_id = '{call['request_id']}'"

    def settle():
        return web.operator.post("/settle", json=call)

    def replay_waits():
        assert settle().status_code == 503
        return ask(primary.url, WAITING_FOR_THE_STANDBY)

    with synchronous(primary):
        with standby.stopped():
            assert settle().status_code == 503
            assert ask(primary.url, WAITING_FOR_THE_STANDBY)
            primary.stop()
            primary.start()
            assert ask(primary.url, stored) == 1
            # As another server's replay does while it waits for the standby. This one then goes on without the lock.
            with psycopg.connect(primary.url) as other:
                other.execute("SELECT FROM ledger_wallet FOR UPDATE")
                other.execute("SELECT nextval('billing_call_id_seq')")  # the first after a restart is itself a write
                eventually(replay_waits, "the replay waits for the standby")
                other.rollback()
        eventually(lambda: settle().status_code == 200, "the settle is answered")
        eventually(lambda: answers(standby.url, stored) == 1, "the standby shows the call")
