"""Customers who stream through the meter without a break, and an upstream that remembers what it served."""

import http.client
import itertools
import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from tests.runtime.installation import PATIENCE_SECONDS
from tests.upstreams.metered import CHAT, LAST_PIECE, PIECE, USAGE_PIECE
from tests.upstreams.vendor import Vendor, pause

SLOW_CALLERS = QUICK_CALLERS = 4
PAUSE_SECONDS = 0.03


class Upstream(Vendor):
    """Each call's prompt is its name. While the gate is shut, slow callers' streams stop after one piece."""

    request_queue_size = 64

    def __init__(self):
        super().__init__()
        self.served, self.stopped = [], []
        self.gate = threading.Event()
        self.gate.set()

    def respond(self, seen):
        name = seen.json["messages"][0]["content"]

        def wait_at_the_gate():
            if "slow" in name and not self.gate.is_set():
                self.stopped.append(name)
                self.gate.wait(PATIENCE_SECONDS)

        self.served.append(name)
        stream = [PIECE, wait_at_the_gate, pause(PAUSE_SECONDS), PIECE, LAST_PIECE, USAGE_PIECE, "[DONE]"]
        return 200, stream, {"X-Request-Id": name}


class Streams:
    """Runs until its `with` block ends."""

    def __init__(self, port, key):
        self._port, self._headers = port, {"Authorization": f"Bearer {key}"}
        self.request_ids = {}  # by the call's name, once its answer has begun
        self.finished = set()
        self.statuses = Counter()
        self._numbers, self._ending = itertools.count(), threading.Event()

    def __enter__(self):
        kinds = ["slow"] * SLOW_CALLERS + ["quick"] * QUICK_CALLERS
        self._threads = ThreadPoolExecutor(len(kinds))
        self._running = [self._threads.submit(self._repeat, kind) for kind in kinds]
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._threads.shutdown()
        for thread in self._running:
            thread.result()

    def _repeat(self, kind):
        while not self._ending.wait(PAUSE_SECONDS):
            with suppress(ConnectionError, http.client.HTTPException):
                self._stream(f"{kind}-{next(self._numbers)}")

    def _stream(self, name):
        body = {"model": "card", "messages": [{"role": "user", "content": name}], "stream": True, "max_tokens": 1000}
        with closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_SECONDS)) as link:
            link.request("POST", CHAT, json.dumps(body), self._headers)
            response = link.getresponse()
            self.statuses[response.status] += 1
            if response.status == 200:
                self.request_ids[name] = response.getheader("X-Request-Id")
                if response.read().endswith(b"[DONE]\n\n"):
                    self.finished.add(name)
