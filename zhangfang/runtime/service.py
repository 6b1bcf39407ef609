"""The service's three processes, run together by `serve` or apart by `web`, `worker` and `beat`."""

import http.client
import os
import shutil
import socket
from argparse import Namespace
from contextlib import ExitStack, closing
from pathlib import Path

from zhangfang.runtime import environment
from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.supervisor import Program, Supervisor

DEFAULT_WEB_WORKERS = 2
MAX_WEB_WORKERS = 8  # Each may hold 19 of the private database's 200 connections.
WORKER_THREADS = 4
METRICS_FILE_BYTES = 2**18  # Room for about 1,500 series.
CELERY = ["-m", "celery", "--quiet", "--app", "zhangfang.celery:app"]
# Django's checks would load every page and route. Celery's warning about root concerns pickles, and we send JSON.
CELERY_ENVIRONMENT = {"CELERY_SKIP_CHECKS": "1", "PYTHONWARNINGS": "ignore:You're running the worker"}
LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def run(options: Namespace, parts: set[str]) -> None:
    """Run the named parts until a signal raises SystemExit."""
    if len(parts) == 1 and os.environ.get("DATABASE_URL") and (absent := environment.missing()):
        raise SetupError(f"Set {' and '.join(absent)}: processes that run apart must all share the same values.")
    data = DataDir.from_environment()
    data.create()
    os.environ["ZHANGFANG_DATA_DIR"] = str(data.root)  # The processes run in another working directory.
    with ExitStack() as stack:
        if "beat" in parts:
            try:
                stack.enter_context(data.lock("beat", wait=False))
            except BlockingIOError:
                raise SetupError(
                    f"Zhangfang is already running on {data.root}. Stop it, or set another ZHANGFANG_DATA_DIR."
                ) from None
        if "web" in parts:
            _require_free_port(options.host, options.port)
        supervisor = Supervisor(stack.enter_context(environment.completed(data)))
        stack.callback(supervisor.stop)
        # The web server goes first and alone, so that Celery's start-up does not delay it.
        if "web" in parts:
            _start_web(supervisor, options, data.private / f"metrics-{options.port}")
        if "worker" in parts:
            supervisor.start(_worker())
        if "beat" in parts:
            supervisor.start(_beat(data.private))
        supervisor.watch()


def _start_web(supervisor: Supervisor, options: Namespace, metrics_dir: Path) -> None:
    host = LOOPBACK_OF.get(options.host, options.host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{options.port}"
    os.environ["ZHANGFANG_PUBLIC_URL"] = os.environ.get("ZHANGFANG_PUBLIC_URL") or url
    supervisor.run_to_end(Program("prepare", ["-m", "zhangfang", "prepare", *(["--demo"] if options.demo else [])]))
    _require_free_port(options.host, options.port)  # Again, since migrating takes a while.
    shutil.rmtree(metrics_dir, ignore_errors=True)
    metrics_dir.mkdir()
    for number in range(1, options.workers + 1):
        # Each counts in files of its own, and /metrics adds them up. They are written out now, since a process
        # is killed when it touches a mapped page for which the disk has no room.
        for kind in "counter", "histogram":
            (metrics_dir / f"{kind}_{number}.db").write_bytes(bytes(METRICS_FILE_BYTES))
        arguments = ["-m", "zhangfang.web", options.host, str(options.port), str(number)]
        supervisor.start(Program(f"web worker {number}", arguments, {"PROMETHEUS_MULTIPROC_DIR": str(metrics_dir)}))
    supervisor.watch(until=lambda: _is_healthy(host, options.port))
    print(f"Zhangfang is ready at {url} (Ctrl-C stops it)", flush=True)


def _worker() -> Program:
    # Threads, since the tasks wait on PostgreSQL and a forked pool would hold a copy of Django for each slot.
    pool = ["--pool=threads", f"--concurrency={WORKER_THREADS}"]
    alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    return Program("worker", [*CELERY, "worker", *pool, *alone], CELERY_ENVIRONMENT)


def _beat(directory: Path) -> Program:
    return Program("beat", [*CELERY, "beat", f"--schedule={directory / 'beat-schedule'}"], CELERY_ENVIRONMENT)


def _require_free_port(host: str, port: int) -> None:
    # Web workers bind with SO_REUSEPORT: they would share a busy port, and its requests, with another installation.
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise SetupError(
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}. Choose another --port or --host."
        ) from error


def _is_healthy(host: str, port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection(host, port, timeout=5)) as link:
            link.request("GET", "/healthz")
            return link.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
