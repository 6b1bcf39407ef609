import shutil
import time
from types import SimpleNamespace

import pytest

from zhangfang.runtime import servers
from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.errors import SetupError
from zhangfang.runtime.redis import Redis
from zhangfang.runtime.servers import using
from zhangfang.runtime.supervisor import Program, Supervisor


@pytest.fixture
def redis(tmp_path):
    data = DataDir(tmp_path / "账房 data")
    data.create()
    with using(data, [server := Redis(data)]):
        yield server


def watch_until(supervisor, condition):
    deadline = time.monotonic() + 30
    supervisor.watch(until=lambda: condition() or time.monotonic() > deadline)
    assert condition()


def test_the_link_to_the_sockets_is_made_again_when_a_cleaner_removes_it(redis):
    redis.data.sockets.unlink()
    assert not redis.answers()
    watch_until(Supervisor([redis]), redis.answers)


def test_a_process_is_started_again_while_another_command_holds_the_servers_lock(redis, tmp_path):
    starts, supervisor = tmp_path / "starts", Supervisor([redis])
    starts.touch()
    supervisor.start(Program("brief", ["-c", f"print(1, file=open({str(starts)!r}, 'a'))"]))
    with redis.data.lock("servers"):
        watch_until(supervisor, lambda: len(starts.read_text().split()) > 1)
    supervisor.stop()


def test_a_command_does_not_wait_for_a_server_that_a_full_disk_has_silenced(redis, monkeypatch):
    monkeypatch.setattr(servers, "START_SECONDS", 1)
    monkeypatch.setattr(Redis, "answers", lambda self: False)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(SetupError, match="Disk full"), using(redis.data, [Redis(redis.data)]):
        pass
    assert not redis.data.is_locked("servers")


def test_a_command_that_fails_on_a_full_disk_says_so(redis, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=0))
    with pytest.raises(SetupError, match="Disk full"), using(redis.data, [Redis(redis.data)]):
        raise SetupError("could not write init file")
