import os
import pwd
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from zhangfang.runtime import programs
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.servers import Server

NAME = "zhangfang"  # Of the role and of the database.
PORT = "5432"  # Only names the socket.
MEMORY_MB = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2**20


class Postgres(Server):
    name = "postgres"
    stop_signal = signal.SIGINT  # A fast shutdown: it does not wait for idle clients.
    settings = {
        # No TCP. The socket lies among the cluster's files, where no other user can reach it.
        "listen_addresses": "",
        "unix_socket_directories": ".",
        "port": PORT,
        "max_connections": "200",
        # An answered settle is on disk.
        "fsync": "on",
        "synchronous_commit": "on",
        "full_page_writes": "on",
        # Request ids arrive in random order, so their whole index should stay in memory.
        "shared_buffers": f"{min(max(MEMORY_MB // 8, 128), 4096)}MB",
        "effective_cache_size": f"{MEMORY_MB // 2}MB",
        "work_mem": "16MB",
        "random_page_cost": "1.1",
        # After each checkpoint every page touched is logged whole, so checkpoints should be rare.
        "max_wal_size": "8GB",
        "checkpoint_timeout": "15min",
        "log_checkpoints": "off",
        # Wallet and queue rows turn over thousands of times a second.
        "autovacuum_naptime": "20s",
        # Sampling the fast-growing call log would otherwise take a twentieth of a core.
        "default_statistics_target": "30",
        # Compiling a query takes longer than running any of ours.
        "jit": "off",
    }

    @property
    def cluster(self) -> Path:
        return self.data.private / "postgres"

    @cached_property
    def bin(self) -> Path:
        version = self.cluster / "PG_VERSION"
        return programs.postgres_bin(int(version.read_text()) if version.exists() else None)

    @property
    def host(self) -> Path:
        return self.data.sockets / self.cluster.name

    def environment(self) -> dict[str, str]:
        # `dbshell` does not pass on the URL's host parameter, so it needs PGHOST.
        return {"DATABASE_URL": f"postgresql://{NAME}@:{PORT}/{NAME}?host={self.host}", "PGHOST": str(self.host)}

    def launch(self, lock: int) -> None:
        if not self.cluster.exists():
            self._create_cluster(lock)
        # We hold the lock, so these are left from a crash, and another process may have their pid by now.
        for stale in ("postmaster.pid", f".s.PGSQL.{PORT}.lock"):
            (self.cluster / stale).unlink(missing_ok=True)
        settings = [f"--{name}={value}" for name, value in self.settings.items()]
        with _as_owner_of(self.cluster, lock) as (path, options):
            self.spawn([self.bin / "postgres", "-D", path, *settings], **options)

    def answers(self) -> bool:
        probe = [str(self.bin / "pg_isready"), "--quiet", "--dbname", self.environment()["DATABASE_URL"]]
        return subprocess.run(probe).returncode == 0

    def _create_cluster(self, lock: int) -> None:
        durable = self.settings["fsync"] == "on"
        if durable:  # Someone who mistyped the directory must not take the empty books for theirs.
            print(f"Creating a new database in {self.data.root}", file=sys.stderr)
        # Built aside and renamed, so that an interrupted first start leaves no half-made cluster.
        draft = self.cluster.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if os.geteuid() == 0:
            owner = _unprivileged_user()
            os.chown(draft, owner.pw_uid, owner.pw_gid)
        initdb = ["--username", NAME, "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C"]
        if not durable:
            initdb.append("--no-sync")
        with _as_owner_of(draft, lock) as (path, options):
            _run([self.bin / "initdb", "-D", path, *initdb], **options)
            _run(
                [self.bin / "postgres", "--single", "-D", path, "postgres"], input=f"CREATE DATABASE {NAME}", **options
            )
        draft.rename(self.cluster)


class ThrowawayPostgres(Postgres):
    """For data that is deleted afterwards. A small cache also makes dropping and emptying tables quick."""

    settings = Postgres.settings | {"fsync": "off", "shared_buffers": "128MB"}


def _unprivileged_user() -> pwd.struct_passwd:
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")


@contextmanager
def _as_owner_of(cluster: Path, lock: int) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the path by which PostgreSQL's programs reach the cluster, and the `Popen` options to run them with."""
    # macOS's PostgreSQL refuses to start without a valid locale.
    options = {"cwd": "/", "env": os.environ | {"LC_ALL": "C"}, "pass_fds": [lock]}
    if os.geteuid() != 0:
        yield str(cluster), options
        return
    if sys.platform != "linux":
        raise SetupError("PostgreSQL does not run as root. Run the command as an ordinary user.")
    # PostgreSQL refuses to run as root, and its own user cannot enter root's directories. An inherited
    # descriptor leads it straight to the cluster, so no directory on the way has to be opened to others.
    directory = os.open(cluster, os.O_RDONLY)
    owner = os.fstat(directory)
    try:
        identity = {"user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}
        yield f"/proc/self/fd/{directory}", options | identity | {"pass_fds": [lock, directory]}
    finally:
        os.close(directory)


def _run(command: list[str | Path], **options: Any) -> None:
    result = subprocess.run(command, capture_output=True, text=True, **options)
    if result.returncode:
        raise SetupError(f"{command[0]} failed:\n{result.stderr}")
