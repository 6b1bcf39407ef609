"""Upgrading a large site of the first release: the tests' small one, with its calls and their charges multiplied."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psycopg

from bench.report import Report
from bench.site import MANAGE
from tests.upgrade.released import BACKUP
from zhangfang.runtime import environment
from zhangfang.runtime.data_dir import DataDir

TARGET_SECONDS = 300
# One call in `every` is of a model priced by the call that also recorded tokens, which is the kind that is rewritten.
MULTIPLY = """
    CREATE TEMPORARY TABLE sample AS SELECT DISTINCT ON (per_call IS NULL) * FROM billing_call
    WHERE input_text > 0 ORDER BY per_call IS NULL, id;
    INSERT INTO billing_call (id, request_id, {columns})
    SELECT 1000000 + n, md5(n::text), {columns} FROM generate_series(1, {calls}) n
    JOIN sample ON (per_call IS NOT NULL) = (n % {every} = 0);
    INSERT INTO ledger_transfer
        (wallet_id, amount_micro, balance_micro, call_id, kind, system_account, via, reference, note, actor)
    SELECT n % 10000, -1, 0, 1000000 + n, 'charge', 'revenue', '', '', '', '' FROM generate_series(1, {calls}) n;
    ANALYZE
"""


def main() -> None:
    parser = argparse.ArgumentParser("run bench upgrade")
    parser.add_argument("--calls", type=int, default=5_000_000)
    parser.add_argument("--every", type=int, default=5, help="one call in so many must be rewritten (%(default)s)")
    options, report = parser.parse_args(), Report()
    with tempfile.TemporaryDirectory(prefix="zhangfang-bench-") as root, environment.completed(DataDir(Path(root))):
        url = os.environ["DATABASE_URL"]
        subprocess.run(["pg_restore", "--no-owner", f"--dbname={url}", BACKUP], check=True)
        with psycopg.connect(url, autocommit=True) as link:
            names = [column.name for column in link.execute("SELECT * FROM billing_call LIMIT 0").description or ()]
            columns = ", ".join(name for name in names if name not in ("id", "request_id"))
            link.execute(MULTIPLY.format(columns=columns, **vars(options)))
        began = time.monotonic()
        with subprocess.Popen([*MANAGE, "migrate"], stderr=subprocess.PIPE, text=True) as interrupted:
            if not any("Upgrading calls" in line for line in interrupted.stderr or ()):
                sys.exit("The upgrade showed no progress.")
            interrupted.send_signal(signal.SIGINT)
        subprocess.run([*MANAGE, "migrate"], check=True)
        report.under(
            f"Upgrading {options.calls:,} calls, interrupted once", time.monotonic() - began, TARGET_SECONDS, "s"
        )
    report.print()
