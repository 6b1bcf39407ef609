import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from tests.runtime.installation import Installation, eventually, is_alive

PARTS = ("zhangfang.web", "worker", "beat", "postgres", "redis-server")


def wait_for_all_parts(site):
    eventually(lambda: all(map(site.part, PARTS)), "every process runs")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Installation(tmp_path_factory.mktemp("serve"), ZHANGFANG_DATA_DIR="relative/my data") as site:
        yield site.start()


def test_the_first_start_prints_a_curl_line_that_works(site):
    [line] = re.findall(r"curl .*", site.log.read_text())
    assert '"multiplier"' in subprocess.check_output(f"{line} --noproxy '*' --silent --fail", shell=True, text=True)


def test_the_first_start_prints_an_admin_login_that_works(site):
    with httpx.Client(base_url=site.url, trust_env=False) as browser:
        csrf = browser.get("/admin/login/").cookies["csrftoken"]
        form = {"username": site.printed("Admin login"), "password": site.printed("Admin password")}
        browser.post("/admin/login/", data=form | {"csrfmiddlewaretoken": csrf})
        assert browser.get("/admin/").status_code == 200


def test_other_commands_work_beside_it_and_leave_its_servers_running(site):
    postgres = site.part("postgres")
    assert site.run("dbshell", "--", "--no-psqlrc", "-Atc", "SELECT count(*) FROM auth_user") == "1\n"
    assert is_alive(postgres)


def test_a_second_serve_on_the_same_directory_is_refused(site):
    assert "already running" in site.run("serve", "--port", site.port, expect=1)


def test_a_busy_port_is_refused_and_not_shared(site, tmp_path):
    assert "Address already in use" in Installation(tmp_path).run("serve", "--port", site.port, expect=1)


def test_beat_is_started_again_when_it_dies(site):
    wait_for_all_parts(site)
    beat = site.part("beat")
    beat.kill()
    eventually(lambda: site.part("beat") not in (None, beat), "there is a new beat")


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.killpg, signal.SIGINT, 0), (os.kill, signal.SIGKILL, -signal.SIGKILL)],
    ids=["Ctrl-C", "kill -9"],
)
def test_nothing_outlives_serve_and_the_next_start_has_the_data(site, send, number, status):
    site.api("POST", "/accounts", id=number.name)
    wait_for_all_parts(site)
    processes = site.descendants()

    send(site.process.pid, number)
    assert site.process.wait() == status
    eventually(lambda: not any(map(is_alive, processes)), "every process has ended")

    site.start()
    assert site.api("GET", f"/accounts/{number.name}")["id"] == number.name
    assert site.log.read_text().count("Admin password") == 1


def test_commands_at_once_on_a_new_directory_each_work_and_leave_nothing_running(tmp_path):
    fresh = Installation(tmp_path)
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda name: fresh.run("create_token", "--role", "gateway", "--name", name), "ab"))
    assert len({output.splitlines()[-1] for output in outputs}) == 2
    assert not (tmp_path / "data/private/postgres/postmaster.pid").exists()
    assert not (tmp_path / "data/private/redis.sock").exists()


def test_help_lists_both_kinds_of_command_and_starts_no_server(tmp_path):
    assert {"serve", "audit"} <= set(Installation(tmp_path).run("help").split())
    assert not (tmp_path / "data").exists()


def test_a_process_run_apart_is_refused_a_secret_of_its_own(tmp_path):
    apart = Installation(tmp_path, DATABASE_URL="postgresql:///none", REDIS_URL="redis+socket:///none")
    assert "Set ZHANGFANG_SECRET_KEY" in apart.run("worker", expect=1)


def test_a_database_that_cannot_be_reached_is_named_without_a_traceback(tmp_path):
    lost = Installation(tmp_path, DATABASE_URL="postgresql:///none?host=/nonexistent")
    error = lost.run("serve", "--port", lost.port, expect=1)
    assert "/nonexistent" in error
    assert "Traceback" not in error


def test_a_backup_of_the_wrong_directory_is_refused_rather_than_empty(tmp_path):
    assert "no database" in Installation(tmp_path).run("backup", "books.dump", expect=1)


@pytest.mark.parametrize(("name", "url"), [("DATABASE_URL", "sqlite:///books"), ("REDIS_URL", "localhost:6379")])
def test_an_address_of_the_wrong_kind_is_refused(tmp_path, name, url):
    assert f"{name} must start with" in Installation(tmp_path, **{name: url}).run("audit", expect=1)
