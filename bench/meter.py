"""The meter and the plug-in, beside a bare LiteLLM proxy on the same fake upstream."""

import argparse
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

import httpx

from bench import proxies
from bench.chats import MODEL, Load, Target, chat, loaded, lone_milliseconds
from bench.fake_upstream import ENDLESS, EVENT, EVENTS_A_SECOND
from bench.load import CONNECTIONS, pgbench
from bench.proxies import Server
from bench.report import Report
from bench.site import ACCOUNTS, Site, running_site
from zhangfang.connections import allow_open_files
from zhangfang.runtime.processes import wait_until

PROMPT_BYTES = 4096
LARGE_PROMPT_BYTES = 2**20
LARGE_PROMPTS_AT_ONCE = 8
STREAMS = 2000
WARM_UP_SECONDS = 2
OPENING_SECONDS = 10
PATIENCE_SECONDS = 60
STARVED_MS = 1000
PROBE_PAUSE_SECONDS = 0.1


class Run:
    def __init__(self, site: Site, upstream: Server, seconds: int) -> None:
        self.site, self.upstream, self.seconds = site, upstream, seconds
        self.report = Report()
        self.meter = Target("the meter", httpx.URL(site.url).port or 80, [f"sk-{n}" for n in range(ACCOUNTS)])
        # A new connection each time, so that every worker is met.
        self.http = httpx.Client(headers={"Connection": "close"}, timeout=PATIENCE_SECONDS, trust_env=False)
        self.api("/channels", name="fake", url=upstream.url, models=["*"])

    def api(self, path: str, **body: object) -> None:
        headers = {"Authorization": f"Bearer {self.site.token}"}
        self.http.post(f"{self.site.url}/api/v1{path}", json=body, headers=headers).raise_for_status()

    def rates(self, bare: Server, plugged: Server) -> None:
        baseline = self._rate(bare.target, is_billed=False)
        self.report.note("Bare LiteLLM, 4 KB prompts", f"{baseline:,.0f} a second")
        metered = self._rate(self.meter, is_billed=True)
        self.report.ratio("The meter, held and billed", metered, baseline, 10)
        self.report.ratio("The plug-in, held and billed", self._rate(plugged.target, is_billed=True), baseline, 0.75)
        transactions = pgbench(self.site, max(self.seconds // 2, 1))
        self.report.note("The meter, as a part of pgbench's rate", f"{metered / transactions:.2f} x")

    def latencies(self, bare: Server) -> None:
        targets = self.upstream.target, bare.target, self.meter
        for title, stream in ("a lone call", False), ("a stream's first byte", True):
            body = chat(PROMPT_BYTES, stream=stream)
            direct, litellms, meters = lone_milliseconds(targets, body, self.seconds / 2, to_first_byte=stream)
            self.report.note(f"Added to {title} by bare LiteLLM", f"{litellms - direct:.1f} ms")
            self.report.under(
                f"Added to {title} by the meter", meters - direct, round((litellms - direct) / 2, 1), "ms"
            )

    def streams_through_the_meter(self) -> None:
        self._probe_until(time.monotonic() + WARM_UP_SECONDS)  # a worker's first page loads all the others
        bills_before = _bills()
        with loaded(self.meter, chat(PROMPT_BYTES, stream=True, ending=ENDLESS), STREAMS) as streams:
            if not wait_until(lambda: self._open_streams() == STREAMS, PATIENCE_SECONDS):
                sys.exit(f"The meter opened only {self._open_streams()} streams.")
            time.sleep(WARM_UP_SECONDS)  # for the events that collected while the streams were being opened
            events = self._events_a_second(streams, lambda: self._probe(f"{STREAMS:,} streams"))
            self.report.ratio("Their events, as received", events, STREAMS * EVENTS_A_SECOND, 0.95)
            with loaded(self.meter, chat(LARGE_PROMPT_BYTES), LARGE_PROMPTS_AT_ONCE) as large:
                events = self._events_a_second(streams, lambda: self._probe("those and 1 MB prompts"))
            self._note_both(self.meter, events, large)
        self.report.under("Calls of those that the meter failed", streams.failed + large.failed, 1, "calls")
        _see_billed(self.meter, bills_before + STREAMS + large.answered)

    def streams_through_litellm(self, bare: Server) -> None:
        """Last, since it is slow to recover."""
        with loaded(bare.target, chat(PROMPT_BYTES, stream=True, ending=ENDLESS), STREAMS) as streams:
            wait_until(lambda: self._open_streams() == STREAMS, min(OPENING_SECONDS, self.seconds))
            with loaded(bare.target, chat(LARGE_PROMPT_BYTES), LARGE_PROMPTS_AT_ONCE) as large:
                events = self._events_a_second(streams, lambda: time.sleep(self.seconds))
            self._note_both(bare.target, events, large)
            self.report.note("Its memory", f"{bare.megabytes():,.0f} MB")
        self.report.note("Calls of those that it failed", f"{streams.failed + large.failed:,}")

    def _rate(self, target: Target, *, is_billed: bool) -> float:
        body = chat(PROMPT_BYTES)
        for seconds in WARM_UP_SECONDS, self.seconds:
            # The first call loads much of LiteLLM, and a later one waits for those that were left under way.
            lone_milliseconds([target], body, 0.5, to_first_byte=False)
            bills_before = _bills()
            with loaded(target, body, CONNECTIONS) as load:
                time.sleep(seconds)
            if load.failed:
                sys.exit(f"{load.failed} of the calls to {target.name} failed.")
            if is_billed:
                _see_billed(target, bills_before + load.answered)
        return load.rate or sys.exit(f"No call to {target.name} ended in time. Give it more --seconds.")

    def _probe(self, neighbours: str) -> None:
        slowest, megabytes = self._probe_until(time.monotonic() + self.seconds)
        for name, milliseconds in slowest.items():
            self.report.under(f"The slowest {name} beside {neighbours}", milliseconds, STARVED_MS, "ms")
        self.report.under(f"All Python processes, with {neighbours}", megabytes, 1000, "MB")

    def _probe_until(self, ends_at: float) -> tuple[dict[str, float], float]:
        """A gateway's settle and a customer's page, in turn. Gives the slowest of each, and the most memory."""
        probes: dict[str, Callable[[], object]] = {
            "settle": lambda: self.api("/settle", **_a_settle()),
            "page": lambda: self.http.get(f"{self.site.url}/console/models").raise_for_status(),
        }
        slowest, megabytes = dict.fromkeys(probes, 0.0), 0.0
        while time.monotonic() < ends_at:
            for name, probe in probes.items():
                began = time.monotonic()
                probe()
                slowest[name] = max(slowest[name], 1000 * (time.monotonic() - began))
            megabytes = max(megabytes, self.site.python_megabytes())
            time.sleep(PROBE_PAUSE_SECONDS)
        return slowest, megabytes

    def _events_a_second(self, streams: Load, meanwhile: Callable[[], None]) -> float:
        """From the bytes that wrk has read. The proxies' framing differs from the upstream's by a few in a hundred."""
        began, bytes_before = time.monotonic(), streams.wrk.io_counters().read_chars
        meanwhile()
        return (streams.wrk.io_counters().read_chars - bytes_before) / len(EVENT) / (time.monotonic() - began)

    def _note_both(self, target: Target, events: float, large: Load) -> None:
        measured = f"{self._open_streams():,} open; {events:,.0f} events and {large.rate:,.0f} prompts a second"
        self.report.note(f"Streams and 1 MB prompts through {target.name}", measured)

    def _open_streams(self) -> int:
        return self.http.get(self.upstream.url).json()["open_streams"]


def _a_settle() -> dict[str, object]:
    usage = {"prompt_tokens": 1000, "completion_tokens": 20}
    return {"request_id": secrets.token_hex(16), "account": "member-0", "model": MODEL, "usage": usage}


def _bills() -> int:
    from billing.models import Call

    return Call.objects.exclude(key=None).count()


def _see_billed(target: Target, bills: int) -> None:
    if not wait_until(lambda: _bills() >= bills, PATIENCE_SECONDS):
        sys.exit(f"{bills - _bills()} calls that {target.name} answered were not billed.")


def main() -> None:
    parser = argparse.ArgumentParser("run bench meter", description=__doc__)
    parser.add_argument("--seconds", type=int, default=8, help="of each measurement (%(default)s)")
    parser.add_argument("--litellm-workers", type=int, default=1, help="LiteLLM's own default is %(default)s")
    options = parser.parse_args()
    allow_open_files()
    proxies.install_litellm()
    with ExitStack() as running:
        upstream = running.enter_context(proxies.fake_upstream())
        site = running.enter_context(running_site())
        run = Run(site, upstream, options.seconds)
        with proxies.litellm(upstream, options.litellm_workers) as bare:
            with proxies.litellm(upstream, options.litellm_workers, site, run.meter.keys) as plugged:
                for server in upstream, bare, plugged:
                    server.wait_until_ready()
                run.rates(bare, plugged)
            run.latencies(bare)
            run.streams_through_the_meter()
            run.streams_through_litellm(bare)
        site.audit()
    run.report.print()
