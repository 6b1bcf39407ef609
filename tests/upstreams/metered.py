import time

from tests.upstreams.vendor import KEY
from wallets.models import Hold

CHAT = "/v1/chat/completions"
USAGE = {"prompt_tokens": 3000, "completion_tokens": 800}  # 0.0124 yuan of `card`
ANSWER = {"model": "card", "choices": [{"message": {"content": "hello"}, "finish_reason": "stop"}], "usage": USAGE}
PIECE = {"choices": [{"index": 0, "delta": {"content": "word " * 80}}]}  # 100 tokens
LAST_PIECE = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
USAGE_PIECE = {"choices": [], "usage": USAGE}


def eventually(read, seconds=10):
    deadline = time.monotonic() + seconds
    while not (found := read()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)
    return found


class Metered:
    def __init__(self, site, vendor):
        self.site, self.vendor = site, vendor
        self.key = site.key(site.account("alice", "10"))["key"]
        self.channel = site.ok("POST", "/channels", {"name": "main", "url": vendor.url, "key": KEY, "models": ["*"]})
        vendor.answer(ANSWER)

    def model(self, name, **fields):
        return self.site.ok("POST", "/models", {"name": name, **fields})["name"]

    def customer(self, name, funds, **key):
        """A new customer's key."""
        return self.site.key(self.site.account(name, funds), **key)["key"]

    def send(self, method, path, *, key=None, headers=(), stream=False, **body):
        headers = {"Authorization": f"Bearer {key or self.key}"} | dict(headers)
        request = self.site.http.build_request(method, self.site.url + path, headers=headers, **body)
        return self.site.http.send(request, stream=stream)

    def ask(self, path=CHAT, *, key=None, headers=(), unread=False, **fields):
        body = {"model": "card", "messages": [{"role": "user", "content": "hi"}]} | fields
        return self.send("POST", path, key=key, headers=headers, stream=unread, json=body)

    def bill(self, response):
        path = f"/calls/{response.headers['x-request-id']}"
        eventually(lambda: self.site.send("GET", path).status_code == 200)
        return self.site.ok("GET", path)

    def wait_for_holds_to_end(self):
        eventually(lambda: not Hold.objects.filter(call__isnull=False).exists())
