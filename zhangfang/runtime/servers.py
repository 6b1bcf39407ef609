"""Private servers, shared by all commands on one data directory: the first starts them and the last stops them."""

import os
import signal
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.processes import Child, wait_until

START_SECONDS = 600  # Replaying the write-ahead log after a crash can take minutes.
STOP_SECONDS = 120


class Server(ABC):
    name: str
    stop_signal: signal.Signals

    def __init__(self, data: DataDir):
        self.data = data
        self.log = data.private / f"{self.name}.log"
        self._child: Child | None = None

    @abstractmethod
    def environment(self) -> dict[str, str]:
        """The variables that lead a client to this server."""

    @abstractmethod
    def launch(self, lock: int) -> None:
        """Start the program with `spawn`. It must inherit `lock`."""

    @abstractmethod
    def answers(self) -> bool: ...

    @property
    def running(self) -> bool:
        # Unlike a pid file, a lock is never stale, and it lasts until the last backend of a crashed server is gone.
        return self.data.is_locked(self.name)

    def start_if_stopped(self) -> bool:
        if self.running:
            return False
        self._reap()
        with self.data.lock(self.name) as lock:
            self.launch(lock)
        return True

    def start_and_wait(self) -> None:
        # One that is running may be on its way down, if its last user was killed a moment ago.
        wait_until(self._is_up_or_gone, START_SECONDS)
        self.start_if_stopped()
        wait_until(self._is_up_or_gone, START_SECONDS)
        if not self.answers():
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
            raise SetupError(f"{self.name} did not start. The end of {self.log}:\n{last_lines}")

    def spawn(self, command: Sequence[str | Path], **options: Any) -> None:
        with self.log.open("a") as log, _users_pipe(self.data, os.O_RDONLY) as tether:
            self._child = Child(command, tether, self.stop_signal, stdout=log, stderr=log, **options)

    def wait_until_stopped(self) -> None:
        wait_until(lambda: not self.running, STOP_SECONDS)
        self._reap()

    def _is_up_or_gone(self) -> bool:
        if self.running and self.answers():
            return True
        self.data.require_room()  # Without it a server neither starts nor gives up.
        return not self.running

    def _reap(self) -> None:
        if self._child:
            self._child.kill()


@contextmanager
def using(data: DataDir, servers: Sequence[Server]) -> Iterator[None]:
    """Keep the servers up. Each user holds a named pipe open for writing; the servers stop when it has no writer."""
    membership = ExitStack()
    try:
        # Joining and leaving take turns, so that nobody joins a server that has just been told to stop.
        with data.lock("servers"):
            membership.enter_context(_users_pipe(data, os.O_RDWR))
            data.link_sockets()
            for server in servers:
                server.start_and_wait()
        yield
    except SetupError:
        data.require_room()  # PostgreSQL's own words for a full disk may be just "could not write init file".
        raise
    finally:
        with data.lock("servers"):
            membership.close()
            if not _has_users(data):
                for server in servers:
                    server.wait_until_stopped()
                data.unlink_sockets()


def _has_users(data: DataDir) -> bool:
    with _users_pipe(data, os.O_RDONLY) as pipe:
        os.set_blocking(pipe, False)
        try:
            return bool(os.read(pipe, 1))
        except BlockingIOError:
            return True


@contextmanager
def _users_pipe(data: DataDir, mode: int) -> Iterator[int]:
    path = data.private / "users.pipe"
    with suppress(FileExistsError):
        os.mkfifo(path)
    pipe = os.open(path, mode | os.O_NONBLOCK)  # A blocking open would wait for the other end.
    os.set_blocking(pipe, True)
    try:
        yield pipe
    finally:
        os.close(pipe)
