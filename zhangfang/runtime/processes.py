"""Child processes that cannot outlive those who use them."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

POLL_SECONDS = 0.05


class Child:
    """A program in a process group of its own, which is signalled once every writer of the `tether` pipe is gone.

    The kernel closes a writer even on kill -9, and a shell waiting on the pipe costs next to nothing.
    """

    def __init__(self, command: Sequence[str | Path], tether: int, when_orphaned: signal.Signals, **options: Any):
        script = f"trap '' HUP INT TERM; read -r _; kill -s {when_orphaned.name.removeprefix('SIG')} 0"
        self._watcher = subprocess.Popen(
            ["/bin/sh", "-c", script],
            stdin=tether,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=self._watcher.pid, **options)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> None:
        """End the whole group: a web worker whose parent died would otherwise keep the port."""
        if self._watcher.returncode is None:  # Until the watcher is reaped, no other group can take its id.
            with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group of zombies.
                os.killpg(self._watcher.pid, signal.SIGKILL)
        self.process.wait()
        self._watcher.wait()


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(POLL_SECONDS)
    return True
