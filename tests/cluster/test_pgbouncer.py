"""PgBouncer with its default settings, apart from its addresses and its mode."""

import os
import shutil
from contextlib import contextmanager

import pytest

from tests.cluster.servers import APART, address, answers, ask, launch, web_server
from tests.runtime.installation import Installation, eventually, free_port
from tests.site import at_once, fresh

PGBOUNCER = shutil.which("pgbouncer", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))
pytestmark = pytest.mark.skipif(not PGBOUNCER, reason="PgBouncer is not installed")

SETTINGS = """
[databases]
* = host=127.0.0.1 port={server_port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {users}
"""


@contextmanager
def pooled_database(primary, more_settings):
    name, port = fresh("pooled"), free_port()
    ask(primary.url, f"CREATE DATABASE {name}")
    settings, users, log = (primary.directory.with_name(f"{name}.{kind}") for kind in ("ini", "users", "log"))
    users.write_text('"zhangfang" ""\n')
    settings.write_text(SETTINGS.format(server_port=primary.port, port=port, users=users) + more_settings)
    pooler, url = launch([PGBOUNCER, settings], log), address(port, database=name)
    try:
        eventually(lambda: answers(url), "PgBouncer answers")
        yield url
    finally:
        pooler.kill()
        pooler.wait()


def test_session_mode_works_as_installed(primary, tmp_path):
    with pooled_database(primary, "") as url, web_server(tmp_path, url) as web:

        def call(number):
            web.api("POST", "/authorize", account="alice")
            web.api("POST", "/settle", request_id=f"call-{number % 20}", account="alice", model="cent")
            web.api("GET", "/calls")

        at_once(call, range(40))
        assert web.api("GET", "/accounts/alice")["balance"] == "99.800000"
        assert "The books are right" in web.run("audit")


@pytest.mark.parametrize("rotation", ["", "server_round_robin = 1\nmin_pool_size = 5"], ids=["plain", "rotating"])
def test_transaction_mode_is_refused_before_anything_is_served(primary, tmp_path, rotation):
    with pooled_database(primary, f"pool_mode = transaction\n{rotation}") as url:
        site = Installation(tmp_path, DATABASE_URL=url, **APART)
        assert "pool_mode = session" in site.run("web", "--port", site.port, expect=1)
        assert ask(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 0
