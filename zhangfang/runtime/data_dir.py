"""The directory that holds an installation's state."""

import fcntl
import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from zhangfang.runtime.errors import SetupError

# A unix socket's path is limited to about 100 bytes, and ours also stand unescaped in URLs.
SOCKET_DIRECTORY = re.compile(r"[A-Za-z0-9_./-]{1,70}")
LEAST_FREE_BYTES = 16 * 2**20  # One file of PostgreSQL's write-ahead log.


class DataDir:
    def __init__(self, root: Path):
        self.root = root.expanduser().resolve()
        # The root may be a directory that others can enter; this one never is.
        self.private = self.root / "private"
        digest = hashlib.sha256(bytes(self.private)).hexdigest()[:16]
        # The sockets lie in `private`. Where that path does not suit them, clients reach it through a short link.
        self.sockets = (
            self.private if SOCKET_DIRECTORY.fullmatch(str(self.private)) else Path(f"/tmp/zhangfang-{digest}")
        )

    @classmethod
    def from_environment(cls) -> "DataDir":
        default = Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share") / "zhangfang"
        return cls(Path(os.environ.get("ZHANGFANG_DATA_DIR") or default))

    def create(self) -> None:
        try:
            self.private.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot keep data in {self.root}: {error.strerror}. Set ZHANGFANG_DATA_DIR.") from error
        if self.private.stat().st_uid != os.geteuid():
            raise SetupError(f"{self.private} belongs to another user. Run the command as that user.")
        self.private.chmod(0o700)  # A copy of the directory may have lost its mode.

    def require_room(self) -> None:
        if (free := shutil.disk_usage(self.private).free) < LEAST_FREE_BYTES:
            raise SetupError(f"Disk full: {free // 2**20} MiB is left for {self.root}. Free some space.")

    def link_sockets(self) -> None:
        if self.sockets == self.private:
            return
        with suppress(FileExistsError):
            self.sockets.symlink_to(self.private)
        if self.sockets.lstat().st_uid != os.geteuid() or self.sockets.resolve() != self.private:
            raise SetupError(f"{self.sockets} should be our link to {self.private}, but is not. Remove it.")

    def unlink_sockets(self) -> None:
        if self.sockets != self.private:
            self.sockets.unlink(missing_ok=True)

    def secret_key(self) -> str:
        path = self.private / "secret-key"
        with self.lock("secret-key"):
            if not (path.exists() and path.read_text()):
                path.touch(mode=0o600)
                path.write_text(secrets.token_urlsafe(48))
            return path.read_text().strip()

    @contextmanager
    def lock(self, name: str, wait: bool = True) -> Iterator[int]:
        """Yield a locked descriptor. A child that inherits it holds the lock for as long as it lives."""
        with (self.private / f"{name}.lock").open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            yield file.fileno()

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name, wait=False):
                return False
        except BlockingIOError:
            return True
