"""Bounded chat traffic on loopback, the same for every proxy."""

import http.client
import json
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

MODEL = "vendor/model-0"
SENTENCE = "A sentence of an ordinary prompt, with a few words in it. "
LONGEST_LOAD = "3m"
MAX_BYTES_OF_REQUESTS = 2**26  # wrk keeps one ready for each key
REST_SECONDS = 0.01  # for what a proxy does after the last byte


class Target(NamedTuple):
    name: str
    port: int
    keys: Sequence[str]


@dataclass
class Load:
    wrk: psutil.Process
    # These are known once it has ended.
    answered: int = 0  # with success
    failed: int = 0
    rate: float = 0


def chat(size: int, *, stream: bool = False, ending: str = "") -> bytes:
    messages = [{"role": "user", "content": SENTENCE * (size // len(SENTENCE)) + ending}]
    return json.dumps({"model": MODEL, "messages": messages, "max_tokens": 1000, "stream": stream}).encode()


@contextmanager
def loaded(target: Target, body: bytes, connections: int) -> Iterator[Load]:
    """Each connection sends the body again as soon as it is answered."""
    wrk = shutil.which("wrk") or sys.exit("The benchmark needs wrk: install it with apt or Homebrew.")
    with tempfile.TemporaryDirectory() as directory:
        body_file, keys_file = Path(directory, "body"), Path(directory, "keys")
        body_file.write_bytes(body)
        keys_file.write_text("\n".join(target.keys[: MAX_BYTES_OF_REQUESTS // len(body)]))
        options = ["-t1", f"-c{connections}", f"-d{LONGEST_LOAD}", "-s", str(Path(__file__).with_suffix(".lua"))]
        command = [wrk, *options, f"http://127.0.0.1:{target.port}", "--", str(body_file), str(keys_file)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            load = Load(psutil.Process(process.pid))
            try:
                yield load
            finally:
                process.send_signal(signal.SIGINT)
                printed = process.communicate()[0]
    result = json.loads(printed.splitlines()[-1])
    load.answered, load.failed = result["answered"], result["failed"]
    load.rate = load.answered / result["seconds"]


def lone_milliseconds(targets: Sequence[Target], body: bytes, seconds: float, *, to_first_byte: bool) -> list[float]:
    """Each target's median. They take turns, so that all meet the same noise."""
    links = [http.client.HTTPConnection("127.0.0.1", target.port, timeout=30) for target in targets]
    times: list[list[float]] = [[] for _ in targets]
    ends_at = time.monotonic() + seconds
    while time.monotonic() < ends_at:
        for target, link, taken in zip(targets, links, times, strict=True):
            headers = {"Authorization": f"Bearer {target.keys[0]}", "Content-Type": "application/json"}
            began = time.perf_counter()
            link.request("POST", "/v1/chat/completions", body, headers)
            response = link.getresponse()
            response.read(1 if to_first_byte else None)
            taken.append(1000 * (time.perf_counter() - began))
            response.read()
            if response.status != 200:
                sys.exit(f"{target.name} answered {response.status}.")
            time.sleep(REST_SECONDS)
    for link in links:
        link.close()
    return [statistics.median(taken) for taken in times]
