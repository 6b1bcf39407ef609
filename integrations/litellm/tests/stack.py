"""The programs under test, the network between them, and a customer who uses them."""

import os
import secrets
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import anthropic
import httpx
import openai
import yaml

EXAMPLE_CONFIG = Path(__file__).parents[1] / "config.example.yaml"


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def eventually(check, seconds=20):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return value


@contextmanager
def running(command, environment, log, health_url):
    with log.open("a") as output, httpx.Client() as http:
        process = subprocess.Popen(command, env=environment, cwd=log.parent, stdout=output, stderr=output)

        def healthy():
            assert process.poll() is None, log.read_text()
            with suppress(httpx.TransportError):
                return http.get(health_url).status_code == 200

        try:
            eventually(healthy, seconds=180)
            yield process
        finally:
            process.terminate()
            process.wait(60)


class Zhangfang:
    def __init__(self, url, operator_token, gateway_token):
        self.url, self.gateway_token = url, gateway_token
        self.http = httpx.Client(
            base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {operator_token}"}, timeout=30
        )

    def post(self, route, **body):
        return self.http.post(route, json=body).raise_for_status().json()

    def receipt(self, request_id):
        def look():
            response = self.http.get(f"/calls/{request_id}")
            return response.status_code == 200 and response.json()

        return eventually(look)


class Link(ThreadingHTTPServer):
    """The network from the proxy to Zhangfang. `fault` is None, "down", "answers lost" or "wrong token"."""

    request_queue_size = 100

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), LinkHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.http = httpx.Client(base_url=target, timeout=30)
        self.fault = None
        self.answers_under_fault = 0
        self.requests = []  # each one's route and body
        threading.Thread(target=self.serve_forever, daemon=True).start()


class LinkHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        link, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        link.requests.append((self.path.removeprefix("/api/v1"), body.decode()))
        fault = link.fault
        if fault == "down":
            return
        token = "Bearer revoked" if fault == "wrong token" else self.headers["Authorization"]
        answer = link.http.post(
            self.path, content=body, headers={"Authorization": token, "Content-Type": "application/json"}
        )
        link.answers_under_fault += fault is not None
        if fault != "answers lost":
            self.send_response(answer.status_code)
            self.end_headers()
            self.wfile.write(answer.content)

    def log_message(self, *_):
        pass


class Proxy:
    """LiteLLM on the example configuration, with the tests' own models."""

    def __init__(self, directory, zhangfang_url, token, config):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.spool, self.log, self.config = directory / "spool", directory / "log", directory / "config.yaml"
        self.master_key = f"sk-{secrets.token_hex(24)}"
        self.http = httpx.Client(base_url=self.url, timeout=30)
        self.openai = openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)
        self.anthropic = anthropic.Anthropic(base_url=self.url, api_key="none", max_retries=0)
        example = yaml.safe_load(EXAMPLE_CONFIG.read_text())
        self.config.write_text(yaml.dump(example | config))
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(directory),
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "LITELLM_MASTER_KEY": self.master_key,
            "ZHANGFANG_URL": zhangfang_url,
            "ZHANGFANG_TOKEN": token,
            "ZHANGFANG_SPOOL_DIR": str(self.spool),
        }
        self.stack = ExitStack()

    def start(self, **settings):
        litellm = Path(sys.executable).with_name("litellm")
        command = [litellm, "--config", self.config, "--host", "127.0.0.1", "--port", str(self.port)]
        health_url = f"{self.url}/health/liveliness"
        self.process = self.stack.enter_context(running(command, self.environment | settings, self.log, health_url))

    def stop(self):
        self.stack.close()

    def waiting(self):
        return list(self.spool.glob("*.json"))


class Customer:
    def __init__(self, zhangfang, proxy):
        self.zhangfang, self.proxy = zhangfang, proxy
        self.id = f"alice-{secrets.token_hex(4)}"
        zhangfang.post("/accounts", id=self.id)
        key = zhangfang.post(f"/accounts/{self.id}/keys", name="laptop")
        self.key, self.key_id = key["key"], key["id"]
        self.headers = {"Authorization": f"Bearer {self.key}"}
        self.openai = proxy.openai.with_options(api_key=self.key)
        self.anthropic = proxy.anthropic.with_options(api_key=self.key)

    def limit_key(self, **limits):
        self.zhangfang.http.patch(f"/keys/{self.key_id}", json=limits).raise_for_status()

    def post(self, route, **body):
        return self.proxy.http.post(route, json=body, headers=self.headers)

    def top_up(self, amount):
        self.zhangfang.post("/topups", reference=secrets.token_hex(8), account=self.id, amount=amount)

    @property
    def balance(self):
        return self.zhangfang.http.get(f"/accounts/{self.id}").json()["balance"]

    @property
    def available(self):
        return self.zhangfang.http.post("/authorize", json={"account": self.id}).json().get("available")

    def ask(self, protocol="chat", model="gpt", prompt="Good morning", **options):
        """Call through the vendor's own client. Gives its raw response: `.headers` and `.parse()`."""
        messages = [{"role": "user", "content": prompt}]
        if protocol == "responses":
            return self.openai.responses.with_raw_response.create(model=model, input=prompt, **options)
        if protocol == "messages":
            options.setdefault("max_tokens", 1000)
            return self.anthropic.messages.with_raw_response.create(model=model, messages=messages, **options)
        return self.openai.chat.completions.with_raw_response.create(model=model, messages=messages, **options)

    def receipt(self, response):
        return self.zhangfang.receipt(response.headers["X-Request-Id"])
