"""Breaks a real `serve` under load, one way at a time, and checks the books against what callers were told.

The tests run the short form and bench/faults.py the long one.
"""

import itertools
import signal
import time
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import NamedTuple

import psutil

from tests.faults.load import LOCKED, Load, open_books
from tests.runtime.installation import Installation, eventually
from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.postgres import Postgres
from zhangfang.runtime.service import DEFAULT_WEB_WORKERS


class Form(NamedTuple):
    gateways: int
    pause_seconds: float  # Between one gateway's requests.
    settles: int  # Before the fault, and again after it.
    outage_seconds: float
    lock_seconds: float


SHORT = Form(gateways=4, pause_seconds=0.01, settles=100, outage_seconds=1, lock_seconds=1)
LONG = Form(gateways=16, pause_seconds=0.005, settles=5000, outage_seconds=15, lock_seconds=60)


@contextmanager
def harness(directory, form):
    with Installation(directory / "first") as site:
        site.start()
        open_books(site)
        yield Harness(directory, site, form)


class Harness:
    def __init__(self, directory, site, form):
        self.directory, self.site, self.form = directory, site, form
        self.data = DataDir(site.directory / "data")

    def survive(self, fault):
        """Run one of FAULTS, and return the load with its figures."""
        site, form = self.site, self.form
        eventually(lambda: site.part("beat"), "Celery has been started")
        token = site.printed("Operator token")
        with Load(fault.__name__, [site.port], token, form.gateways, form.pause_seconds) as self.load:
            self.see_traffic()
            fault(self)
            self.see_traffic()
        assert not self.load.complaints, f"{len(self.load.complaints)} complaints: {self.load.complaints[:5]}"
        self.check_books(fault.__name__)
        return self.load

    def see_traffic(self):
        goal = len(self.load.receipts) + self.form.settles
        eventually(lambda: len(self.load.receipts) >= goal, "calls are being settled")

    def check_books(self, prefix):
        check_answers(self.site, self.load, prefix)
        # Settlement retries after a deadlock, so callers would not notice one.
        assert self.postgres_said("deadlock detected") == 0
        see_celery_catch_up(self.site)
        self.site.run("audit")

    def postgres_said(self, words):
        return Postgres(self.data).log.read_text().count(words)

    @contextmanager
    def no_restarts(self):
        """`serve` restarts a server within a second, unless it has to wait for this lock."""
        with self.data.lock("servers"):
            yield

    def see_refusals_for(self, seconds):
        before = self.load.outcomes[503]
        eventually(lambda: self.load.outcomes[503] > before, "callers get 503")
        time.sleep(seconds)


def check_answers(site, load, prefix):
    """All that callers were told is on the books once, and nothing else is."""
    with site.connect() as link:

        def amounts(sql):
            return sorted((key, Decimal(micro) / 10**6) for key, micro in link.execute(sql, [f"{prefix}-%"]))

        def told(answers):
            return sorted((key, Decimal(amount)) for key, amount in answers.items())

        # By way of the transfers, so that a call which was charged twice shows.
        moved = """
            SELECT request_id, abs(coalesce(sum(amount_micro + coalesce(credit_micro, 0)), 0))
            FROM billing_call call {}
            LEFT JOIN ledger_transfer transfer ON transfer.call_id = call.id AND transfer.kind = '{}'
            WHERE request_id LIKE %s GROUP BY 1
        """
        charged = {request_id: receipt["charged"] for request_id, (_, receipt) in load.receipts.items()}
        assert amounts(moved.format("", "charge")) == told(charged)
        refunded = moved.format("JOIN billing_amendment refund ON refund.call_id = call.id", "refund")
        assert amounts(refunded) == [each for each in told(load.refunds) if each[1]]  # nothing is stored for 0
        assert amounts("SELECT reference, amount_micro FROM ledger_transfer WHERE reference LIKE %s") == told(
            load.topups
        )
        granted = """
            SELECT credit.reference, credit_micro FROM ledger_credit credit
            JOIN ledger_transfer transfer ON credit_id = credit.id AND transfer.kind = 'grant'
            WHERE credit.reference LIKE %s
        """
        assert amounts(granted) == told(load.gifts)
        from_credit = """
            SELECT {}, -sum(credit_micro) FROM billing_call call
            JOIN ledger_transfer transfer ON transfer.call_id = call.id AND transfer.kind = 'charge'
            JOIN ledger_credit credit ON credit.id = credit_id WHERE request_id LIKE %s GROUP BY 1
        """
        paid_credit = {request_id: receipt["paid_credit"] for request_id, (_, receipt) in load.receipts.items()}
        assert amounts(from_credit.format("request_id")) == [each for each in told(paid_credit) if each[1]]
        assert "allowance" in dict(amounts(from_credit.format("credit.kind"))), "no allowance was in play"
        assert link.execute("SELECT min(balance_micro) >= 0 FROM ledger_wallet").fetchone() == (True,)


def see_celery_catch_up(site):
    done = """
        SELECT (SELECT sum(calls) FROM billing_dailytotal) = (SELECT count(*) FROM billing_call)
            AND NOT EXISTS (SELECT FROM billing_pending) AND NOT EXISTS (SELECT FROM rebates_accrual)
            AND NOT EXISTS (SELECT FROM rebates_payable WHERE owed_micro > 0)
            AND NOT EXISTS (SELECT FROM ledger_credit WHERE has_money AND expires_at < %s)
    """
    with site.connect() as link:
        now = link.execute("SELECT statement_timestamp()").fetchone()
        eventually(lambda: link.execute(done, now).fetchone()[0], "totals, rebates and lapses are all on the books")


def signal_family(process, number):
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.send_signal(number)


def kill_the_web_server(harness):
    """First one of its workers, then all."""
    harness.site.part("zhangfang.web").kill()
    harness.see_traffic()
    for process in harness.site.descendants():
        with suppress(psutil.NoSuchProcess):
            if "zhangfang.web" in process.cmdline():
                process.kill()


def kill_the_worker_amid_its_tasks(harness):
    """Both tasks are caught in their transactions, waiting for a table that they write."""
    with harness.site.connect() as link, link.transaction():
        link.execute("LOCK billing_sitetotal, rebates_earning IN SHARE MODE")
        waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND locktype = 'relation'"
        eventually(lambda: link.execute(waiting).fetchone() == (2,), "both tasks are under way")
        harness.site.part("worker").kill()


def crash_postgres(harness):
    with harness.no_restarts():
        signal_family(harness.site.part("postgres"), signal.SIGKILL)
        harness.see_refusals_for(harness.form.outage_seconds)


def freeze_postgres(harness):
    """The database neither answers nor hangs up, as when its disk stalls."""
    postgres = harness.site.part("postgres")
    signal_family(postgres, signal.SIGSTOP)
    try:
        harness.see_refusals_for(harness.form.outage_seconds * 2)
    finally:
        signal_family(postgres, signal.SIGCONT)


def stop_redis(harness):
    with harness.no_restarts():
        redis = harness.site.part("redis-server")
        redis.kill()
        time.sleep(harness.form.outage_seconds)
        harness.see_traffic()
    assert set(harness.load.outcomes) <= {200, 201, 402}


def hold_a_wallets_lock(harness):
    load = harness.load
    call = load.new_call(LOCKED)
    timeouts = harness.postgres_said("locking tuple")
    with harness.site.connect() as link, link.transaction():
        wallet = "SELECT wallet_id FROM wallets_account WHERE id = %s"
        link.execute(f"SELECT FROM ledger_wallet WHERE id = ({wallet}) FOR UPDATE", [LOCKED])
        release_at = time.monotonic() + harness.form.lock_seconds
        # Each web worker waits out the lock timeout once, and other calls wait with it. None may be refused.
        assert load.send_once(harness.site.port, "/settle", call)[0] == 503
        harness.see_traffic()
        refusals = load.outcomes[503]
        for attempt in itertools.count():
            assert load.send_once(harness.site.port, "/settle", call)[0] == 503
            refusals += 1
            if attempt >= 5 and time.monotonic() > release_at:
                break
            time.sleep(0.1)
        assert load.outcomes[503] == refusals, "other customers were refused too"
    waits = harness.postgres_said("locking tuple") - timeouts
    assert 1 <= waits <= DEFAULT_WEB_WORKERS, "a web worker waited for it again"
    load.settle(call)


def send_sigterm(harness):
    assert harness.site.stop() == 0
    harness.site.start()


def add_a_second_server(harness):
    """With a worker and a beat of its own, so that payouts and totals race too."""
    load = harness.load
    with Installation(harness.directory / "second", **harness.site.servers) as second, harness.site.connect() as link:
        load.ports.append(second.start().port)
        payouts = "SELECT count(*) FROM ledger_transfer WHERE kind = 'rebate'"
        [before] = link.execute(payouts).fetchone()
        eventually(lambda: link.execute(payouts).fetchone()[0] >= before + 2, "rebates have been paid twice")
        time.sleep(harness.form.outage_seconds)
        assert set(load.outcomes) <= {200, 201, 402}
        load.ports = [harness.site.port]


def restore_a_backup_elsewhere(harness):
    """The dump is taken under load, so it holds calls that the totals do not count yet."""
    site, dump = harness.site, harness.directory / "books.dump"
    answered = set(harness.load.receipts)
    site.run("backup", dump)
    assert dump.stat().st_mode & 0o077 == 0
    with Installation(harness.directory / "restored") as restored:
        assert "The books are right" in restored.run("restore", dump)
        restored.start()
        with restored.connect() as link:
            assert answered <= {request_id for (request_id,) in link.execute("SELECT request_id FROM billing_call")}
        call = {"request_id": "after-the-restore", "account": LOCKED, "model": "cent"}
        site.operator.post(f"{restored.url}/api/v1/settle", json=call).raise_for_status()
        see_celery_catch_up(restored)
        restored.run("audit")


FAULTS = [
    kill_the_web_server,
    kill_the_worker_amid_its_tasks,
    crash_postgres,
    freeze_postgres,
    stop_redis,
    hold_a_wallets_lock,
    send_sigterm,
    add_a_second_server,
    restore_a_backup_elsewhere,
]
