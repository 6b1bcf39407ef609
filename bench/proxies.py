"""The fake upstream and the LiteLLM proxies that `bench.meter` sets beside the meter."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

from bench.chats import MODEL, Target
from bench.site import Site
from tests.runtime.installation import free_port
from zhangfang.runtime.processes import wait_until

PLUGIN = Path(__file__).parents[1] / "integrations/litellm"
START_SECONDS = 180


class Server(NamedTuple):
    target: Target
    process: psutil.Process
    log: Path

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.target.port}"

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            if self.process.status() == psutil.STATUS_ZOMBIE:
                sys.exit(f"{self.target.name} did not start:\n{self.log.read_text()}")
            with suppress(httpx.TransportError):
                return httpx.get(f"{self.url}/health/liveliness", verify=False, trust_env=False).is_success
            return False

        if not wait_until(is_ready, START_SECONDS):
            sys.exit(f"{self.target.name} did not start in time.")

    def megabytes(self) -> float:
        return sum(each.memory_info().rss for each in (self.process, *self.process.children(recursive=True))) / 1e6


def install_litellm() -> None:
    subprocess.run([PLUGIN / "install"], check=True)


@contextmanager
def fake_upstream() -> Iterator[Server]:
    target = Target("the fake upstream", free_port(), ["none"])
    with _running(target, [sys.executable, "-m", "bench.fake_upstream", str(target.port)], dict(os.environ)) as server:
        yield server


@contextmanager
def litellm(
    upstream: Server, workers: int, billed_by: Site | None = None, keys: Sequence[str] = ()
) -> Iterator[Server]:
    """Bare, it has no database and is called with its master key. Billed, it has the plug-in and customers' keys."""
    master_key = f"sk-{secrets.token_hex(24)}"
    target = Target("LiteLLM with the plug-in" if billed_by else "bare LiteLLM", free_port(), keys or [master_key])
    served_by = {"model": "openai/gpt-4o", "api_base": f"{upstream.url}/v1", "api_key": "none"}
    config: dict[str, object] = {"model_list": [{"model_name": MODEL, "litellm_params": served_by}]}
    with tempfile.TemporaryDirectory() as directory:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": directory,
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",  # or it would fetch these two
            "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
            "LITELLM_MASTER_KEY": master_key,
        }
        if billed_by:
            config["general_settings"] = {"custom_auth": "zhangfang_litellm.plugin.authenticate"}
            environment |= {"ZHANGFANG_URL": billed_by.url, "ZHANGFANG_TOKEN": billed_by.token}
            environment["ZHANGFANG_SPOOL_DIR"] = f"{directory}/spool"
        Path(directory, "config.yaml").write_text(json.dumps(config))
        command = [str(PLUGIN / ".venv/bin/litellm"), f"--config={directory}/config.yaml", f"--num_workers={workers}"]
        with _running(target, [*command, "--host=127.0.0.1", f"--port={target.port}"], environment) as server:
            yield server


@contextmanager
def _running(target: Target, command: list[str], environment: dict[str, str]) -> Iterator[Server]:
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as child,
    ):
        process = psutil.Process(child.pid)
        try:
            yield Server(target, process, Path(log.name))
        finally:
            for each in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
