"""Bounded load on loopback: wrk against the site, and pgbench against its PostgreSQL."""

import json
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from bench.site import ACCOUNTS, MODELS, Site

CONNECTIONS = 64
BATCH_CALLS = 100
CYCLES_IN_FLIGHT = 1000  # as in load.lua


class Result(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float


def drive(
    site: Site, work: str, seconds: int, *, connections: int = CONNECTIONS, pause_ms: float = 0, days: int = 0
) -> Result:
    """The rate counts calls. Every answer must be a 200, and every settle a new row."""
    from billing.models import Call

    def last_call() -> int:
        return Call.objects.order_by("id").values_list("id", flat=True).last() or 0

    wrk = shutil.which("wrk") or sys.exit("The benchmark needs wrk: install it with apt or Homebrew.")
    options = [
        "-t1",
        f"-c{connections}",
        f"-d{seconds}s",
        "--timeout=10s",
        "-s",
        str(Path(__file__).with_suffix(".lua")),
    ]
    arguments = [work, site.token, ACCOUNTS, MODELS, secrets.randbits(48), pause_ms, days]
    before = last_call()
    printed = subprocess.check_output([wrk, *options, site.url, "--", *map(str, arguments)], text=True)
    result = json.loads(printed.splitlines()[-1])
    answered = result["requests"] * (BATCH_CALLS if work == "batch" else 1)
    if work == "cycle":
        answered = (answered - CYCLES_IN_FLIGHT) // 2 - connections
    if result["failed"]:
        sys.exit(f"{result['failed']} of the {work} requests failed.")
    if work not in ("authorize", "hold") and Call.objects.filter(id__gt=before).count() < answered:
        sys.exit(f"Fewer calls are stored than the {answered} that were answered.")
    return Result(answered / result["seconds"], result["median_ms"], result["p99_ms"])


def pgbench(site: Site, seconds: int) -> float:
    """TPC-B-like transactions a second, at scale 10 and prepared: the better of 4 and 16 clients."""
    from django.db import connection

    def run(*options: str) -> str:
        url = site.database_url.replace("/zhangfang?", "/pgbench?")
        return subprocess.run(
            [site.postgres_bin / "pgbench", *options, url], capture_output=True, text=True, check=True
        ).stdout

    with connection.cursor() as cursor:
        cursor.execute("CREATE DATABASE pgbench")
        run("--initialize", "--scale=10")
        reports = [run("--protocol=prepared", "--jobs=2", f"--client={n}", f"--time={seconds}") for n in (4, 16)]
        cursor.execute("DROP DATABASE pgbench")
    return max(float(re.findall(r"tps = ([\d.]+)", report)[0]) for report in reports)
