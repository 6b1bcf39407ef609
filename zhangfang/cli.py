"""The command line: the commands that run processes, and every Django command with its servers provided."""

import errno
import ipaddress
import os
import shlex
import signal
import subprocess
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from types import FrameType

from zhangfang.runtime import environment, service
from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.postgres import Postgres
from zhangfang.runtime.redis import Redis
from zhangfang.runtime.supervisor import SOURCE_ROOT

OWN_COMMANDS = {
    "serve": "Set everything up and run the web server, the Celery worker and beat.",
    "web": "Migrate and run the web server alone.",
    "worker": "Run the Celery worker alone.",
    "beat": "Run Celery's scheduler alone.",
    "env": "Print the addresses of the servers, and the directory of PostgreSQL's programs.",
    "test": "Run pytest, with any arguments, against throwaway servers.",
    "bench": "Run the benchmarks.",
}
NEED_NO_SERVERS = {"check", "compilemessages", "diffsettings", "findstatic", "makemessages", "spectacular", "version"}
NEED_ANY_DATABASE = {"makemigrations", "sqlmigrate"}
NEED_NO_TABLES = {"dbshell", "migrate", "prepare", "restore", "showmigrations"}
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = os.environ.get("DJANGO_SETTINGS_MODULE") or "zhangfang.settings"
    command, *arguments = sys.argv[1:] or ["help"]
    if command == "help" and arguments and arguments[0] in OWN_COMMANDS:
        command, arguments = arguments[0], ["--help"]
    try:
        if command in ("test", "bench"):
            _develop(command, arguments)
        elif command == "env":
            _parse(command, arguments)
            _print_environment()
        elif command in OWN_COMMANDS:
            options = _parse(command, arguments)
            _exit_on(STOP_SIGNALS, status=0)
            service.run(options, {"web", "worker", "beat"} if command == "serve" else {command})
        else:
            _exit_on((signal.SIGTERM,), status=128 + signal.SIGTERM)
            _manage(command, arguments)
    except SetupError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.exit(f"Error: Disk full: {error}. Free some space.")


def _parse(command: str, arguments: list[str]) -> Namespace:
    parser = ArgumentParser(prog=f"zhangfang {command}", description=OWN_COMMANDS[command])
    if command in ("serve", "web"):
        parser.add_argument("--host", type=_address, default="127.0.0.1", help="address to listen on (%(default)s)")
        parser.add_argument("--port", type=_from_one_to(65535), default=8000, help="port to listen on (%(default)s)")
        parser.add_argument(
            "--workers",
            type=_from_one_to(service.MAX_WEB_WORKERS),
            default=service.DEFAULT_WEB_WORKERS,
            help="web processes (%(default)s)",
        )
        parser.add_argument("--demo", action="store_true", help="add sample models, accounts and traffic")
    return parser.parse_args(arguments)


def _address(text: str) -> str:
    try:
        return "127.0.0.1" if text == "localhost" else str(ipaddress.ip_address(text))
    except ValueError as error:
        raise ArgumentTypeError(error) from None


def _from_one_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise ArgumentTypeError(f"{text} is not between 1 and {most}")
        return int(text)

    return number


def _exit_on(signals: tuple[signal.Signals, ...], status: int) -> None:
    def leave(_number: int, _frame: FrameType | None) -> None:
        for each in signals:  # A second signal must not cut the clean-up short.
            signal.signal(each, signal.SIG_IGN)
        sys.exit(status)

    for each in signals:
        if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN:  # Respect nohup.
            signal.signal(each, leave)


def _develop(command: str, arguments: list[str]) -> None:
    if not (SOURCE_ROOT / "manage.py").exists():
        raise SetupError(f"`{command}` needs a checkout of the source. Use `./run {command}` there.")
    os.chdir(SOURCE_ROOT)
    if command == "bench":
        os.execv(sys.executable, [sys.executable, "-m", "bench", *arguments])
    with environment.throwaway():
        pytest = subprocess.Popen([sys.executable, "-m", "pytest", *arguments])
        # pytest tears down before its servers go. Ctrl-C reaches it by itself, through the terminal.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, lambda *_: pytest.terminate())
        sys.exit(pytest.wait())


def _print_environment() -> None:
    data = DataDir.from_environment()
    postgres = Postgres(data)
    private = postgres.environment() | Redis(data).environment()
    values = {name: os.environ.get(name) or private[name] for name in ("DATABASE_URL", "REDIS_URL")}
    for name, value in (values | {"POSTGRES_BIN": str(postgres.bin)}).items():
        print(f"{name}={shlex.quote(value)}")


def _manage(command: str, arguments: list[str]) -> None:
    line = ["zhangfang", command, *arguments]
    if command in ("help", "--help", "-h") and not arguments:
        print("\n".join(f"  {name:8}{purpose}" for name, purpose in OWN_COMMANDS.items()))
    if command in {"help", "--version", *NEED_NO_SERVERS} or {"--help", "-h"} & set(line):
        environment.fill_with_placeholders()
        _run_django(line)
    elif command in NEED_ANY_DATABASE:
        with environment.throwaway():
            _run_django(line)
    else:
        data, is_private = DataDir.from_environment(), "DATABASE_URL" in environment.missing()
        if command == "backup" and is_private and not Postgres(data).cluster.exists():
            raise SetupError(f"There is no database in {data.root} to back up. Set ZHANGFANG_DATA_DIR or DATABASE_URL.")
        with environment.completed(data):
            _run_django(line, migrate=is_private and command not in NEED_NO_TABLES)


def _run_django(line: list[str], migrate: bool = False) -> None:
    # Imported here, so that the supervisor does not carry Django.
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line, get_commands
    from django.db import DatabaseError

    from zhangfang.database import explain
    from zhangfang.schema import migrate_if_behind

    try:
        django.setup()
        if migrate and line[1] in get_commands():
            migrate_if_behind()
        execute_from_command_line(line)
    except (ImproperlyConfigured, DatabaseError) as error:
        cause = explain(error) if isinstance(error, DatabaseError) else str(error)
        if not cause or "--traceback" in line:
            raise
        raise SetupError(cause) from error
