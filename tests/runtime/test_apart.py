"""Web, worker and beat, each with a directory of its own, against outside servers and behind a TLS proxy."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.runtime.installation import Installation, eventually
from zhangfang.runtime.data_dir import DataDir
from zhangfang.runtime.postgres import ThrowawayPostgres
from zhangfang.runtime.redis import Redis
from zhangfang.runtime.servers import using

PUBLIC_URL = "https://billing.example.com"


@pytest.fixture(scope="module")
def machines(tmp_path_factory):
    root = tmp_path_factory.mktemp("apart")
    data = DataDir(root / "servers")
    data.create()
    postgres, redis = ThrowawayPostgres(data), Redis(data)
    shared = postgres.environment() | redis.environment()
    shared |= {"ZHANGFANG_SECRET_KEY": data.secret_key(), "ZHANGFANG_PUBLIC_URL": PUBLIC_URL}
    with using(data, [postgres, redis]), ExitStack() as stack, ThreadPoolExecutor() as pool:
        *webs, worker, beat = (stack.enter_context(Installation(root / name, **shared)) for name in "abcd")
        list(pool.map(lambda web, workers: web.start("--workers", workers, command="web"), webs, "21"))
        worker.launch("worker")
        beat.launch("beat")
        [welcomed] = [web for web in webs if "First start" in web.log.read_text()]
        for web in webs:
            web.operator, web.password = welcomed.operator, welcomed.printed("Admin password")
        yield webs


def test_calls_settled_on_two_machines_are_totalled_by_a_third_and_counted_by_each(machines):
    first, second = machines
    first.api("POST", "/models", name="cent", prices={"per_call": "0.01"})
    first.api("POST", "/accounts", id="alice")
    first.api("POST", "/topups", reference="first", account="alice", amount="1")
    for number, web in enumerate([first] * 30 + [second] * 5):
        call = {"request_id": f"r{number}", "account": "alice", "model": "cent", "occurred_at": "2026-09-01T10:00:00Z"}
        first.operator.post(f"{web.url}/api/v1/settle", json=call).raise_for_status()

    def totalled():
        return [row["calls"] for row in first.api("GET", "/usage/daily?from=2026-09-01&to=2026-09-01")["results"]]

    eventually(lambda: totalled() == [35], "the worker has counted every call")
    # The first machine's connections were spread over two web workers.
    assert [web.metrics()["zhangfang_answers_total", "200", "settle"] for web in machines] == [30, 5]


def test_the_deployment_checks_are_clean(machines):
    assert "no issues" in machines[0].run("check", "--deploy", "--fail-level", "WARNING")


def test_a_login_through_the_proxy_is_secure_and_holds_on_every_machine(machines):
    first, second = machines
    with httpx.Client(headers={"Host": "billing.example.com"}, trust_env=False) as proxy:
        assert proxy.get(f"{first.url}/admin/").headers["Location"] == f"{PUBLIC_URL}/admin/"

        proxy.headers.update({"X-Forwarded-Proto": "https", "Origin": PUBLIC_URL})
        csrf = proxy.get(f"{first.url}/admin/login/").cookies["csrftoken"]
        form = {"username": "admin", "password": first.password, "csrfmiddlewaretoken": csrf}
        login = proxy.post(f"{first.url}/admin/login/", data=form, headers={"Cookie": f"csrftoken={csrf}"})
        assert login.cookies and all(cookie.secure for cookie in login.cookies.jar)

        page = proxy.get(f"{second.url}/admin/", headers={"Cookie": f"sessionid={login.cookies['sessionid']}"})
        assert page.headers["Location"] == "/admin/second-factor/enrol/?next=/admin/"
        assert "max-age" in page.headers["Strict-Transport-Security"]
