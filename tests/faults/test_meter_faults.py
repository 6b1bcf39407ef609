"""Kills a real `serve` amid the meter's streams, and checks the books against what the upstream served."""

import re
import signal
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import psutil
import pytest

from tests.faults.harness import signal_family
from tests.faults.streams import SLOW_CALLERS, Streams, Upstream
from tests.runtime.installation import Installation, eventually
from upstreams.unfinished import HOLD_SECONDS
from zhangfang.runtime.data_dir import DataDir

FUNDS, PRICE = 100, Decimal("0.0124")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("meter")) as site:
        site.start(command="web")
        site.api("POST", "/models", name="card", prices={"input_text": "2", "output_text": "8"})
        yield site
        site.run("audit")


@pytest.fixture(scope="module")
def admin(site):
    with httpx.Client(base_url=site.url, headers={"Connection": "close"}, timeout=30, trust_env=False) as admin:
        login = {"username": "admin", "password": site.printed("Admin password")}
        token = admin.get("/admin/login/").cookies["csrftoken"]
        assert admin.post("/admin/login/", data=login | {"csrfmiddlewaretoken": token}).is_redirect
        yield admin


class Trial:
    """One customer's streams, of which the slow ones are half done when the `amid_streams` block begins."""

    def __init__(self, site, admin, upstream):
        self.site, self.admin, self.upstream = site, admin, upstream
        self.account = account = f"customer-{upstream.server_port}"
        self.channel = site.api("POST", "/channels", name=account, url=upstream.url, models=["*"])
        site.api("POST", "/accounts", id=account)
        site.api("POST", "/topups", reference=account, account=account, amount=str(FUNDS))
        self.streams = Streams(site.port, site.api("POST", f"/accounts/{account}/keys", name="laptop")["key"])

    @contextmanager
    def amid_streams(self):
        upstream = self.upstream
        with self.streams:
            self._see_traffic()
            upstream.gate.clear()
            try:
                begun = self.streams.request_ids
                eventually(
                    lambda: sum(name in begun for name in upstream.stopped) == SLOW_CALLERS, "they are half done"
                )
                yield set(upstream.stopped)
                self._fault_ended_at = datetime.now(UTC)
            finally:
                upstream.gate.set()
            self._see_traffic()

    @contextmanager
    def database_killed(self):
        with DataDir(self.site.directory / "data").lock("servers"):  # or it would be started again at once
            signal_family(self.site.part("postgres"), signal.SIGKILL)
            eventually(lambda: self.streams.statuses[503], "new calls get 503")
            yield

    def kill_the_web_workers(self):
        for process in self.site.descendants():
            with suppress(psutil.NoSuchProcess):
                if "zhangfang.web" in process.cmdline():
                    process.kill()

    def finish_onto_disk(self, names):
        self.upstream.gate.set()
        files = {f"{self.streams.request_ids[name]}.json" for name in names}
        eventually(lambda: files <= self._spooled(), "their bills are on disk")

    def bills(self):
        """The request id of each call that was billed, by its name. Each must be billed once, and by its usage."""
        calls, page = [], {"next": f"/calls?account={self.account}"}
        while page["next"]:
            page = self.site.api("GET", page["next"])
            calls += page["results"]
        by_name = {call["upstream_id"]: call["request_id"] for call in calls}
        assert len(by_name) == len(calls) and by_name.keys() <= set(self.upstream.served)
        assert {Decimal(call["charged"]) for call in calls} == {PRICE}
        assert Decimal(self.site.api("GET", f"/accounts/{self.account}")["balance"]) == FUNDS - PRICE * len(calls)
        return by_name

    def check(self):
        """Gives the names of the calls that were served and not billed, each of which is listed for review."""
        eventually(lambda: not self._spooled(), "the bills on disk are sent")
        for_review, bills = self._for_review(), self.bills()
        unbilled, begun = set(self.upstream.served) - bills.keys(), self.streams.request_ids
        assert set(self.streams.statuses) <= {200, 503}
        assert for_review.isdisjoint(bills.values())
        assert {begun[name] for name in unbilled if name in begun} <= for_review
        assert len(unbilled) <= len(for_review), "a call whose client never learnt its id is listed too"
        return unbilled

    def _for_review(self):
        """It moves the clock on, where an operator would wait for the holds to run out."""
        lifetime = timedelta(seconds=HOLD_SECONDS)
        with self.site.connect() as link:
            later = "SELECT FROM wallets_hold WHERE expires_at > %s", [self._fault_ended_at + lifetime]
            eventually(lambda: not link.execute(*later).rowcount, "the calls made since the fault are settled")
            link.execute("UPDATE wallets_hold SET expires_at = expires_at - %s", [lifetime])
        page = self.admin.get("/admin/upstreams/unfinishedcall/", params={"call__account": self.account})
        return set(re.findall(r"\b[0-9a-f]{32}\b", page.raise_for_status().text))

    def _spooled(self):
        return {path.name for path in (self.site.directory / "data/spool").glob("*.json")}

    def _see_traffic(self):
        goal = len(self.streams.finished) + 20
        eventually(lambda: len(self.streams.finished) >= goal, "streams are being served")


@pytest.fixture
def trial(site, admin):
    with Upstream() as upstream:
        trial = Trial(site, admin, upstream)
        yield trial
        site.api("PATCH", f"/channels/{trial.channel['id']}", paused=True)


def test_the_streams_of_a_killed_server_are_listed_for_review(trial):
    with trial.amid_streams() as half_done:
        trial.kill_the_web_workers()
    assert half_done <= trial.check()


def test_streams_outlast_a_killed_database_and_all_are_billed(trial):
    with trial.amid_streams() as half_done, trial.database_killed():
        trial.finish_onto_disk(half_done)
    assert half_done <= trial.streams.finished
    assert trial.check() == set()


def test_bills_that_wait_for_the_database_outlast_a_killed_server(trial):
    with trial.amid_streams() as half_done, trial.database_killed():
        trial.finish_onto_disk(half_done)
        trial.kill_the_web_workers()
    assert half_done.isdisjoint(trial.check())
