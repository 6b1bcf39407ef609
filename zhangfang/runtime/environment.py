"""Fills in the settings that the environment leaves out."""

import os
import re
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.postgres import Postgres, ThrowawayPostgres
from zhangfang.runtime.redis import Redis
from zhangfang.runtime.servers import Server, using

REQUIRED = ("DATABASE_URL", "REDIS_URL", "ZHANGFANG_SECRET_KEY")


def missing() -> list[str]:
    return [name for name in REQUIRED if not os.environ.get(name)]


@contextmanager
def completed(data: DataDir, postgres: type[Postgres] = Postgres) -> Iterator[list[Server]]:
    """Stand in for whatever is missing with the data directory's own, and yield the private servers in use."""
    for name, scheme in ("DATABASE_URL", "postgres"), ("REDIS_URL", "redis"):
        if name not in missing() and not re.match(rf"{scheme}[a-z+]*://", os.environ[name]):
            raise SetupError(f"{name} must start with {scheme}://. Leave it unset for a private server.")
    if (replica := os.environ.get("ZHANGFANG_REPLICA_URL")) and not re.match(r"postgres[a-z+]*://", replica):
        raise SetupError("ZHANGFANG_REPLICA_URL must start with postgres://. Leave it unset to read from the primary.")
    if not (absent := missing()):
        yield []
        return
    data.create()
    if "ZHANGFANG_SECRET_KEY" in absent:
        os.environ["ZHANGFANG_SECRET_KEY"] = data.secret_key()
    kinds: dict[str, type[Server]] = {"DATABASE_URL": postgres, "REDIS_URL": Redis}
    servers = [kind(data) for name, kind in kinds.items() if name in absent]
    with using(data, servers):
        for server in servers:
            os.environ.update(server.environment())
            if isinstance(server, Postgres):  # psql and pg_dump must be as new as the server.
                os.environ["PATH"] = os.pathsep.join([str(server.bin), *os.get_exec_path()])
        yield servers


@contextmanager
def throwaway() -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="zhangfang-") as root, completed(DataDir(Path(root)), ThrowawayPostgres):
        yield


def fill_with_placeholders() -> None:
    """Let the settings load for a command that connects to nothing."""
    nowhere = {"DATABASE_URL": "postgresql:///none?host=/nonexistent", "REDIS_URL": "redis+socket:///nonexistent"}
    os.environ.update({name: nowhere.get(name) or secrets.token_urlsafe(48) for name in missing()})
