"""An upstream on loopback, which answers as a test tells it to."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "upstream-secret"


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        vendor = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        vendor.seen.append(seen)
        status, answer, headers = vendor.respond(seen)
        is_stream = isinstance(answer, list)
        self.send_response(status)
        kind = "text/event-stream" if is_stream else "application/json"
        for name, value in (
            {"Content-Type": kind, "Transfer-Encoding": "chunked", "Connection": "close"} | headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        try:
            for step in answer if is_stream else [answer]:
                if step is vendor.BREAK:
                    return
                if callable(step):
                    step()
                else:
                    self._write(_event(step) if is_stream else step)
            self._write(b"")
        except OSError:
            vendor.was_cut.set()

    do_GET = do_POST

    def _write(self, piece):
        piece = piece if isinstance(piece, bytes) else json.dumps(piece).encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def log_message(self, *arguments):
        pass


def _event(value):
    if isinstance(value, bytes):
        return value
    if isinstance(value, str):
        return f"data: {value}\n\n".encode()
    name = f"event: {value['type']}\n" if "type" in value else ""
    return f"{name}data: {json.dumps(value)}\n\n".encode()


class Vendor(ThreadingHTTPServer):
    BREAK = object()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.answers, self.was_cut = [], {}, threading.Event()
        self.answer({})
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def answer(self, body, status=200, method="POST", **headers):
        """A list is a stream. A function in it is called, and BREAK drops the connection."""
        self.answers[method] = status, body, {name.replace("_", "-"): value for name, value in headers.items()}

    def respond(self, seen):
        return self.answers.get(seen.method, self.answers["POST"])

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def pause(seconds):
    return lambda: time.sleep(seconds)
