import subprocess
from contextlib import ExitStack

import psutil
import psycopg
import pytest

from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.postgres import Postgres
from zhangfang.runtime.redis import Redis
from zhangfang.runtime.servers import using


def servers_in(root):
    data = DataDir(root)
    data.create()
    return data, [Postgres(data), Redis(data)]


def query(postgres, sql):
    with psycopg.connect(postgres.environment()["DATABASE_URL"]) as link:
        return link.execute(sql).fetchone()


@pytest.fixture(scope="module")
def awkward_root(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    return closed / "账房 data, 100%" / ("long" * 30)


def test_the_servers_are_durable_and_keep_data_at_a_long_odd_path_under_a_closed_parent(awkward_root):
    data, (postgres, redis) = servers_in(awkward_root)
    with using(data, [postgres, redis]), psycopg.connect(postgres.environment()["DATABASE_URL"]) as link:
        link.execute("CREATE TABLE kept AS SELECT '元' AS word")
    assert not postgres.running and not redis.running and not data.sockets.is_symlink()

    with using(data, [postgres, redis]):
        assert query(postgres, "SELECT word, length(word), 'B' < 'a' FROM kept") == ("元", 1, True)
        assert [query(postgres, f"SHOW {name}") for name in ("fsync", "synchronous_commit")] == [("on",), ("on",)]
    assert awkward_root.parents[1].stat().st_mode & 0o777 == 0o700


def test_the_servers_listen_only_on_sockets_in_a_directory_closed_to_others(awkward_root):
    data, servers = servers_in(awkward_root)
    data.private.chmod(0o755)
    data.create()
    with using(data, servers):
        assert data.private.stat().st_mode & 0o777 == 0o700
        children = psutil.Process().children()
        assert {"postgres", "redis-server"} <= {child.name() for child in children}
        assert [link for child in children for link in child.net_connections("inet")] == []


def test_the_servers_stay_up_until_their_last_user_leaves(awkward_root):
    data, servers = servers_in(awkward_root)
    with ExitStack() as second_user:
        with using(data, servers):
            second_user.enter_context(using(*servers_in(awkward_root)))
        assert all(server.answers() for server in servers)
    assert not any(server.running for server in servers)


def test_a_pid_file_left_by_a_crash_is_ignored_even_if_its_pid_is_in_use_again(awkward_root):
    data, (postgres, _) = servers_in(awkward_root)
    with using(data, [postgres]):
        lines = (postgres.cluster / "postmaster.pid").read_text().splitlines()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=postgres.cluster.stat().st_uid) as stranger:
        (postgres.cluster / "postmaster.pid").write_text("\n".join([str(stranger.pid), *lines[1:]]))
        with using(data, [postgres]):
            assert query(postgres, "SELECT 1") == (1,)
        assert stranger.poll() is None


def test_a_server_that_cannot_start_is_reported_with_its_own_words(tmp_path):
    data, (_, redis) = servers_in(tmp_path)
    (data.private / "appendonlydir").write_text("in the way")
    with pytest.raises(SetupError, match=r"(?s)redis did not start.*appendonlydir"), using(data, [redis]):
        pass


def test_data_from_a_postgres_that_is_not_installed_is_left_alone(tmp_path):
    data, (postgres, _) = servers_in(tmp_path)
    postgres.cluster.mkdir()
    (postgres.cluster / "PG_VERSION").write_text("99\n")
    with pytest.raises(SetupError, match="PostgreSQL 99"), using(data, [postgres]):
        pass


def test_the_secret_key_is_made_once_and_differs_between_installations(tmp_path):
    (first, _), (second, _) = servers_in(tmp_path / "first"), servers_in(tmp_path / "second")
    assert first.secret_key() == first.secret_key() != second.secret_key()
    assert len(first.secret_key()) >= 50
