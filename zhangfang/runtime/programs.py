"""Finds the system's PostgreSQL and Redis, and installs them where they are missing."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from zhangfang.runtime.errors import SetupError

OLDEST_POSTGRES = 15
# Where Debian, Red Hat and Homebrew keep the server, off the PATH.
POSTGRES_PLACES = [
    "usr/lib/postgresql/*/bin/postgres",
    "usr/pgsql-*/bin/postgres",
    "opt/homebrew/opt/postgresql*/bin/postgres",
    "usr/local/opt/postgresql*/bin/postgres",
]
PACKAGES = {
    "PostgreSQL": {"apt-get": "postgresql", "brew": "postgresql@17", "micromamba": "postgresql"},
    "Redis": {"apt-get": "redis-server", "brew": "redis", "micromamba": "redis-server"},
}


def postgres_bin(major: int | None = None) -> Path:
    """The programs of the given major version, which a cluster's files need, or else of the newest."""
    if major is None:
        return _find_or_install("PostgreSQL", _newest_postgres)
    if major not in (versions := _postgres_versions()):
        raise SetupError(f"The data was written by PostgreSQL {major}, which is not installed. Install it.")
    return versions[major]


def redis_server() -> Path:
    return _find_or_install("Redis", lambda: next(iter(_installed("redis-server")), None))


def _newest_postgres() -> Path | None:
    versions = _postgres_versions()
    return versions[max(versions)] if max(versions, default=0) >= OLDEST_POSTGRES else None


def _postgres_versions() -> dict[int, Path]:
    servers = [*_installed("postgres"), *(path for place in POSTGRES_PLACES for path in Path("/").glob(place))]
    versions = {}
    for server in {path.resolve() for path in servers}:
        banner = subprocess.run([server, "--version"], capture_output=True, text=True).stdout
        if number := re.search(r"\d+", banner):
            versions[int(number[0])] = server.parent
    return versions


def _installed(name: str) -> list[Path]:
    return [Path(found) for path in (None, _conda_prefix() / "bin") if (found := shutil.which(name, path=path))]


def _conda_prefix() -> Path:
    # Root's PostgreSQL runs as another user, who cannot enter root's home.
    return Path("/opt/zhangfang-servers") if os.geteuid() == 0 else Path.home() / ".local/share/zhangfang-servers"


def _find_or_install(program: str, find: Callable[[], Path | None]) -> Path:
    if found := find():
        return found
    for manager, commands in _installers(PACKAGES[program]):
        print(f"{program} is missing. Installing it with {manager} ...", file=sys.stderr)
        for command in commands:
            subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr)
        if found := find():
            return found
    raise SetupError(
        f"{program} is missing, and apt, Homebrew and micromamba could not install it. Install PostgreSQL "
        f"{OLDEST_POSTGRES} or newer and Redis, or point DATABASE_URL and REDIS_URL at running servers."
    )


def _installers(packages: dict[str, str]) -> Iterator[tuple[str, list[list[str]]]]:
    if shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        yield "apt", [[*apt, "update"], [*apt, "install", "--no-install-recommends", packages["apt-get"]]]
    if shutil.which("brew"):
        yield "Homebrew", [["brew", "install", packages["brew"]]]
    if shutil.which("micromamba"):
        prefix = _conda_prefix()
        verb = "install" if prefix.exists() else "create"
        yield (
            "micromamba",
            [["micromamba", verb, "-qy", "-p", str(prefix), "-c", "conda-forge", packages["micromamba"]]],
        )
