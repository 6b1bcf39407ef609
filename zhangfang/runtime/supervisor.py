"""Keeps the service's processes running until it is told to stop."""

import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.processes import Child, wait_until
from zhangfang.runtime.servers import Server

# The web workers and Celery import from the working directory, which must therefore be ours.
SOURCE_ROOT = Path(__file__).resolve().parents[2]
CHECK_SECONDS = 0.25
RESTART_GAP_SECONDS = 2  # Keeps a process that cannot start from spinning.
STOP_SECONDS = 20


@dataclass(frozen=True)
class Program:
    name: str
    python_arguments: Sequence[str]
    environment: dict[str, str] = field(default_factory=dict)


class Supervisor:
    def __init__(self, servers: Sequence[Server]):
        self._servers = servers
        self._children: dict[str, tuple[Program, Child]] = {}
        self._restarted_at: dict[str, float] = {}
        self._tether, self._tether_writer = os.pipe()  # The writer stays open until this process ends.

    def start(self, program: Program) -> Child:
        command = [sys.executable, *program.python_arguments]
        child = Child(command, self._tether, signal.SIGKILL, cwd=SOURCE_ROOT, env=os.environ | program.environment)
        self._children[program.name] = program, child
        return child

    def run_to_end(self, program: Program) -> None:
        child = self.start(program)
        status = child.process.wait()
        child.kill()
        del self._children[program.name]
        if status:
            raise SetupError(f"`{program.name}` failed; the cause is above.")

    def watch(self, until: Callable[[], bool] = lambda: False) -> None:
        while not until():
            for server in self._servers:
                self._revive_server(server)
            for program, child in list(self._children.values()):
                if not child.running and self._may_restart(program.name):
                    child.kill()
                    self.start(program)
            time.sleep(CHECK_SECONDS)

    def stop(self) -> None:
        children = [child for _, child in self._children.values()]
        for child in children:
            child.process.terminate()
        wait_until(lambda: not any(child.running for child in children), STOP_SECONDS)
        for child in children:
            child.kill()

    def _revive_server(self, server: Server) -> None:
        # Neither a command that holds the lock nor a full disk may keep us from the other processes.
        with suppress(OSError), server.data.lock("servers", wait=False):
            server.data.link_sockets()  # Cleaners of the temporary folder remove the link.
            if not server.running and self._may_restart(server.name):
                server.start_if_stopped()

    def _may_restart(self, name: str) -> bool:
        if time.monotonic() < self._restarted_at.get(name, float("-inf")) + RESTART_GAP_SECONDS:
            return False
        self._restarted_at[name] = time.monotonic()
        with suppress(OSError):  # The log may lie on the disk that has filled up.
            print(f"{name} has stopped; starting it again.", file=sys.stderr, flush=True)
        return True
