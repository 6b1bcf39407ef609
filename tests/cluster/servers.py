"""Outside servers on loopback, run by a user that they accept: none of them runs as root."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from tests.faults.harness import signal_family
from tests.runtime.installation import Installation, eventually, free_port
from zhangfang.runtime.postgres import _unprivileged_user
from zhangfang.runtime.programs import postgres_bin

APART = {"REDIS_URL": "redis+socket:///unused", "ZHANGFANG_SECRET_KEY": "for the cluster tests"}
AS_USER = {"user": _unprivileged_user().pw_uid, "extra_groups": [], "cwd": "/"} if os.geteuid() == 0 else {}


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="zhangfang-cluster-") as directory:
        if AS_USER:
            shutil.chown(directory, AS_USER["user"])
        yield Path(directory)


def launch(command, log):
    with log.open("a") as output:
        return psutil.Popen(list(map(str, command)), stdout=output, stderr=output, **AS_USER)


def address(*ports, database="postgres"):
    return f"postgresql://zhangfang@{','.join(f'127.0.0.1:{port}' for port in ports)}/{database}"


def ask(url, sql):
    with psycopg.connect(url, autocommit=True, connect_timeout=3) as link:
        cursor = link.execute(sql)
        return cursor.fetchone()[0] if cursor.description else None


def answers(url, sql="SELECT true"):
    with suppress(psycopg.OperationalError):
        return ask(url, sql)
    return False


@contextmanager
def web_server(directory, url, **variables):
    """Alice has 100 yuan there, and `cent` costs a fen."""
    with Installation(directory, DATABASE_URL=url, **APART, **variables) as site:
        site.start("--workers", "1", command="web")
        site.api("POST", "/models", name="cent", prices={"per_call": "0.01"})
        site.api("POST", "/accounts", id="alice")
        site.api("POST", "/topups", account="alice", amount="100", reference="first")
        yield site


class Postgres:
    """A new server, or a streaming standby of `primary`. Its log has every statement."""

    def __init__(self, directory, primary=None):
        self.directory, self.log, self.port = directory, directory.with_suffix(".log"), free_port()
        self.url = address(self.port)
        if primary:
            make = ["pg_basebackup", f"--dbname={primary.url}", "--write-recovery-conf", "--checkpoint=fast"]
        else:
            make = ["initdb", "--username=zhangfang", "--auth=trust", "--encoding=UTF8", "--locale=C"]
        program, *options = make
        subprocess.run([postgres_bin(None) / program, "-D", directory, "--no-sync", *options], check=True, **AS_USER)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        settings = [f"--port={self.port}", "--listen_addresses=127.0.0.1", "--unix_socket_directories="]
        settings += ["--fsync=off", "--log_statement=all", "--wal_retrieve_retry_interval=100ms"]
        self.process = launch([postgres_bin(None) / "postgres", "-D", self.directory, *settings], self.log)
        eventually(lambda: answers(self.url), "PostgreSQL answers")

    def stop(self):
        """As in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def set(self, name, value):
        ask(self.url, f"ALTER SYSTEM SET {name} = '{value}'")
        ask(self.url, "SELECT pg_reload_conf()")
        eventually(lambda: ask(self.url, f"SHOW {name}") == value, f"{name} is in force")

    @contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()

    @contextmanager
    def frozen(self):
        signal_family(self.process, signal.SIGSTOP)
        try:
            yield
        finally:
            signal_family(self.process, signal.SIGCONT)

    def statements_during(self, action):
        start = self.log.stat().st_size
        action()
        return self.log.read_bytes()[start:].decode()
