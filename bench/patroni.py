"""Three PostgreSQL servers under Patroni, and one etcd, all on loopback.

Whatever passes between a member and the others goes through relays of its own, so it can be cut off.
"""

import json
import shutil
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tests.cluster.servers import address, answers, launch, scratch
from tests.faults.harness import signal_family
from tests.runtime.installation import eventually, free_port
from zhangfang.runtime.programs import postgres_bin

# As in docs/cluster.md.
CLUSTER_SETTINGS = {
    "ttl": 20,
    "loop_wait": 2,
    "retry_timeout": 5,
    "synchronous_mode": True,
    "synchronous_mode_strict": True,
    "postgresql": {"use_pg_rewind": True, "parameters": {"max_connections": 200, "hot_standby_feedback": "on"}},
}
HAS_TWO_STANDBYS = """
    SELECT count(*) = 2 AND bool_or(sync_state = 'sync') FROM pg_stat_replication WHERE state = 'streaming'
"""


class Member:
    def __init__(self, directory: Path, etcd_port: int) -> None:
        self.directory, self.port, api_port = directory, free_port(), free_port()
        self.url = address(self.port)
        self.connected = threading.Event()
        self.connected.set()
        settings = {
            "scope": "zhangfang",
            "name": directory.name,
            "etcd3": {"hosts": [self._relay_to(etcd_port)], "use_proxies": True},
            "restapi": {"listen": f"127.0.0.1:{api_port}", "connect_address": self._relay_to(api_port)},
            "bootstrap": {"dcs": CLUSTER_SETTINGS, "initdb": [{"encoding": "UTF8"}, {"locale": "C"}, "data-checksums"]},
            "watchdog": {"mode": "off"},
            "postgresql": {
                "listen": f"127.0.0.1:{self.port}",
                "connect_address": self._relay_to(self.port),
                "data_dir": str(directory),
                "bin_dir": str(postgres_bin(None)),
                "pgpass": str(directory.with_suffix(".pgpass")),
                "authentication": {"superuser": {"username": "zhangfang"}, "replication": {"username": "replicator"}},
                "pg_hba": ["host all all 127.0.0.1/32 trust", "host replication all 127.0.0.1/32 trust"],
                "parameters": {"unix_socket_directories": str(directory.parent)},
                "basebackup": {"checkpoint": "fast"},
            },
        }
        directory.with_suffix(".yml").write_text(json.dumps(settings))

    def start(self) -> None:
        self.patroni = launch(["patroni", self.directory.with_suffix(".yml")], self.directory.with_suffix(".log"))

    def kill(self) -> None:
        """As when the machine loses power."""
        if self.patroni.poll() is None:
            self.patroni.kill()
            self.patroni.wait()
        self.kill_postgres()

    def kill_postgres(self) -> None:
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            postgres = psutil.Process(int((self.directory / "postmaster.pid").read_text().split()[0]))
            if str(self.directory) in postgres.cmdline():  # the file outlives a server that was killed
                signal_family(postgres, signal.SIGKILL)

    def is_primary(self) -> bool:
        return answers(self.url, "SELECT NOT pg_is_in_recovery()")

    def _relay_to(self, port: int) -> str:
        """Its address. While the member is cut off, nothing passes and nobody is told."""
        listener = socket.create_server(("127.0.0.1", 0))

        def carry(source: socket.socket, sink: socket.socket) -> None:
            with source, suppress(OSError):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while (data := source.recv(65536)) and self.connected.wait():
                    sink.sendall(data)
            self.connected.wait()
            with suppress(OSError):
                sink.shutdown(socket.SHUT_RDWR)

        def relay(near: socket.socket) -> None:
            with near, suppress(OSError):
                far = socket.create_connection(("127.0.0.1", port))
                _in_background(carry, far, near)
                carry(near, far)

        def accept() -> None:
            while True:
                _in_background(relay, listener.accept()[0])

        _in_background(accept)
        return f"127.0.0.1:{listener.getsockname()[1]}"


def whole_again(members: list[Member]) -> Member:
    """The primary, once both of the others stream from it."""

    def leaders() -> list[Member]:
        return [member for member in members if answers(member.url, HAS_TWO_STANDBYS)]

    eventually(leaders, "the cluster is whole")
    return leaders()[0]


@contextmanager
def running_cluster() -> Iterator[list[Member]]:
    if not (shutil.which("etcd") and shutil.which("patroni")):
        sys.exit("Put etcd and patroni on the PATH. docs/cluster.md says where to get them.")
    with scratch() as directory, ExitStack() as stack:
        port = free_port()
        clients, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
        options = [f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}"]
        options += [f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}"]
        options += [f"--initial-cluster=default={peers}", f"--data-dir={directory / 'etcd'}"]
        etcd = launch(["etcd", *options], directory / "etcd.log")
        stack.callback(etcd.wait)
        stack.callback(etcd.kill)
        members = [Member(directory / f"member-{number}", port) for number in range(3)]
        for member in members:
            member.start()
            stack.callback(member.kill)
        try:
            whole_again(members)
            yield members
        except Exception:
            for log in sorted(directory.glob("*.log")):
                print(f"The end of {log.name}:\n{log.read_text()[-2500:]}", file=sys.stderr)
            raise


def _in_background(function: Any, *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()
