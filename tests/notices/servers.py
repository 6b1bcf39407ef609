"""A webhook receiver and a mail sink, both on loopback."""

import json
import re
import socketserver
import threading
from contextlib import contextmanager
from email import message_from_bytes, policy
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from django.db.models.functions import Now

from notices.models import Delivery, Email
from notices.tasks import find_notices, send_notices

_example = {}
exec(re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/notices.md").read_text(), re.S)[1], _example)
is_genuine = _example["is_genuine"]


def one_round():
    find_notices()
    send_notices()


def skip_the_wait():
    for model in (Delivery, Email):
        model.objects.filter(state="pending").update(next_attempt_at=Now())


@contextmanager
def serving(handler, tls=None, **state):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler) as server:
        server.daemon_threads = True
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        vars(server).update(state, port=server.server_address[1])
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((self.headers, body))
        server.before_answering(self)
        status = server.status if is_genuine(server.secret, self.headers, body) else 401
        if status == 200:
            server.accepted.append(json.loads(body))
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


@contextmanager
def receiving(site, tls=None, **fields):
    """A receiver that the site has a webhook for."""
    with serving(Receiver, tls, requests=[], accepted=[], status=200, before_answering=lambda request: None) as server:
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.port}/hook?token=private"
        webhook = site.ok("POST", "/webhooks", {"url": server.url, **fields})
        server.secret, server.path = webhook["secret"], f"/webhooks/{webhook['id']}"
        yield server


class MailSink(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 sink\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.messages.append(message_from_bytes(data, policy=policy.default))
            is_refused = line.upper().startswith(b"RCPT") and any(name in line for name in self.server.refuses)
            self.wfile.write(
                b"451 try later\r\n" if is_refused else b"221 bye\r\n" if line[:4].upper() == b"QUIT" else b"250 ok\r\n"
            )
