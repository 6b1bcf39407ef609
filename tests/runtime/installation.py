"""A Zhangfang run from outside, as an operator runs it: by its command line, signals and HTTP."""

import os
import re
import secrets
import shlex
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from zhangfang.runtime.processes import wait_until

ROOT = Path(__file__).resolve().parents[2]
FROM_CHECKOUT = (sys.executable, str(ROOT / "manage.py"))
PATIENCE_SECONDS = 120


def eventually(condition, what):
    if not wait_until(condition, PATIENCE_SECONDS):
        raise AssertionError(f"gave up waiting until {what}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def empty_database(options=""):
    """The address of a new database on the tests' own server."""
    name, server = f"empty_{secrets.token_hex(4)}", urlsplit(os.environ["DATABASE_URL"])
    with psycopg.connect(server.geturl(), autocommit=True) as link:
        link.execute(f"CREATE DATABASE {name} {options}")
        try:
            yield server._replace(path=name).geturl()
        finally:
            link.execute(f"DROP DATABASE {name} WITH (FORCE)")


def read_metrics(text):
    """Each sample's value by its name and its labels' values."""
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return {(sample.name, *map(sample.labels.get, sorted(sample.labels))): sample.value for sample in samples}


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class Installation:
    def __init__(self, directory, command=FROM_CHECKOUT, **variables):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.command, self.port = directory, command, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = directory / "output.log"
        settings = re.compile(r"ZHANGFANG_|DJANGO_|PG|DATABASE_URL|REDIS_URL")
        inherited = {name: value for name, value in os.environ.items() if not settings.match(name)}
        self.environment = inherited | {"ZHANGFANG_DATA_DIR": "data"} | variables
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if self.process:
            self.stop()
            if kind:
                print(self.log.read_text()[-5000:])

    def run(self, *arguments, expect=0):
        line = [*self.command, *map(str, arguments)]
        result = subprocess.run(
            line, cwd=self.directory, env=self.environment, capture_output=True, text=True, timeout=600
        )
        assert result.returncode == expect, result.stdout + result.stderr
        return result.stderr if expect else result.stdout

    def launch(self, *arguments):
        with self.log.open("a") as log:
            line = [*self.command, *arguments]
            self.process = subprocess.Popen(
                line, cwd=self.directory, env=self.environment, stdout=log, stderr=log, process_group=0
            )
        return self

    def start(self, *arguments, command="serve"):
        times_ready = self.log.read_text().count("is ready") if self.log.exists() else 0
        self.launch(command, "--port", str(self.port), *arguments)
        eventually(
            lambda: self.process.poll() is not None or self.log.read_text().count("is ready") > times_ready,
            "it is ready",
        )
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

    def printed(self, label):
        return re.search(rf"{label}: +(\S+)", self.log.read_text())[1]

    @cached_property
    def operator(self):
        headers = {"Authorization": f"Bearer {self.printed('Operator token')}"}
        # A new connection each time, since the server may have been restarted in between.
        return httpx.Client(
            base_url=f"{self.url}/api/v1", headers=headers | {"Connection": "close"}, timeout=30, trust_env=False
        )

    def api(self, method, path, **body):
        response = self.operator.request(method, path, json=body or None)
        assert response.is_success, response.text
        return response.json()

    def metrics(self):
        return read_metrics(self.operator.get(f"{self.url}/metrics").raise_for_status().text)

    @cached_property
    def servers(self):
        """DATABASE_URL and REDIS_URL, for another installation to share."""
        printed = dict(word.split("=", 1) for word in shlex.split(self.run("env")))
        return {name: printed[name] for name in ("DATABASE_URL", "REDIS_URL")}

    def connect(self):
        return psycopg.connect(self.servers["DATABASE_URL"], autocommit=True)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def part(self, name):
        """The process of zhangfang.web, worker, beat, postgres or redis-server, or None while there is none."""
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if name in (Path(word).name for word in " ".join(child.cmdline()).split()):
                    return child
        return None
