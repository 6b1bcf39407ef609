"""Callers that behave as gateways and operators should: they resend until answered, and remember each answer."""

import http.client
import itertools
import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.runtime.installation import PATIENCE_SECONDS

HANG_SECONDS = 20
RESEND_SECONDS = 0.05
DUPLICATE_SHARE = 0.15

TEAM, INVITER, LOCKED = "team", "inviter", "locked"
MEMBERS = [f"member-{number}" for number in range(4)]
INVITEES = [f"invitee-{number}" for number in range(4)]
POOR = ["poor-0", "poor-1"]  # They keep running dry.
SPENDERS = [INVITER, *MEMBERS, *INVITEES, *POOR]
SUBSCRIBERS = [*MEMBERS[:2], *INVITEES[:2]]  # Their allowances refill, run out and lapse many times in each fault.


def open_books(site):
    site.api("PATCH", "/site", rebate_rate="0.1")
    site.api("POST", "/models", name="cent", prices={"per_call": "0.01"})
    site.api("POST", "/accounts", id=INVITER)
    site.api("POST", "/teams", id=TEAM)
    for account in (*MEMBERS, *INVITEES, *POOR, LOCKED):
        site.api("POST", "/accounts", id=account, inviter=INVITER, **({"team": TEAM} if account in MEMBERS else {}))
    for account in (INVITER, *MEMBERS, *INVITEES, LOCKED):
        site.api("POST", "/topups", reference=f"opening-{account}", account=account, amount="100000")
    site.api("POST", "/plans", name="brief", allowance="0.1", allowance_seconds=1)
    for account in SUBSCRIBERS:
        site.api("POST", "/memberships", account=account, plan="brief")


class Load:
    """Runs until its `with` block ends. Every request is then answered, and `complaints` says what went wrong."""

    def __init__(self, name, ports, token, gateways, pause_seconds):
        self.ports, self.pause_seconds = ports, pause_seconds
        self.receipts, self.topups, self.refunds, self.gifts = {}, {}, {}, {}
        self.complaints = []
        self.outcomes = Counter()
        self.slowest_seconds = self.longest_gap_seconds = 0
        self._headers = {"Authorization": f"Bearer {token}"}
        self._ids = map(f"{name}-{{}}".format, itertools.count())
        self._calls = []  # All that were sent, answered or not.
        self._settled_at = time.monotonic()
        self._jobs = [self._settle] * gateways + [self._settle_a_batch, self._top_up, self._refund, self._give]
        self._ending = threading.Event()

    def __enter__(self):
        self._threads = ThreadPoolExecutor(len(self._jobs))
        self._running = [self._threads.submit(self._repeat, job, seed) for seed, job in enumerate(self._jobs)]
        return self

    def __exit__(self, *_):
        self._ending.set()
        self._threads.shutdown()
        for thread in self._running:
            thread.result()

    def new_call(self, account, cents=1):
        return {"request_id": next(self._ids), "account": account, "model": "cent", "calls": cents}

    def send_once(self, port, path, body):
        """The status and JSON of the answer, or (None, None) if the connection failed."""
        began = time.monotonic()
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=HANG_SECONDS)) as link:
                link.request("POST", f"/api/v1{path}", json.dumps(body), self._headers)
                reply = link.getresponse()
                text = reply.read()
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, TimeoutError):
                self.complaints.append(f"{path} hung")
            self.outcomes["cut"] += 1
            return None, None
        self.slowest_seconds = max(self.slowest_seconds, time.monotonic() - began)
        self.outcomes[reply.status] += 1
        if reply.status not in (200, 201, 402) and not (reply.status == 503 and reply.getheader("Retry-After")):
            self.complaints.append(f"{path} answered {reply.status} {text[:200]}")
            return None, None
        return reply.status, json.loads(text)

    def settle(self, call, dice=random):
        self._note_receipt(call, *self._send(dice, "/settle", call))

    def _send(self, dice, path, body):
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        while (answer := self.send_once(dice.choice(self.ports), path, body))[0] in (None, 503):
            assert time.monotonic() < give_up_at, f"{path} was never answered: {self.complaints[:3]}"
            time.sleep(RESEND_SECONDS)
        return answer

    def _repeat(self, job, seed):
        dice = random.Random(seed)
        while not self._ending.wait(self.pause_seconds * (1 if job == self._settle else 10)):
            job(dice)

    def _pick_call(self, dice):
        if self._calls and dice.random() < DUPLICATE_SHARE:  # A recent one, which may still be in flight.
            return dice.choice(self._calls[-10:])
        self._calls.append(call := self.new_call(dice.choice(SPENDERS), dice.randint(1, 9)))
        return call

    def _settle(self, dice):
        self.settle(self._pick_call(dice), dice)

    def _settle_a_batch(self, dice):
        calls = [self._pick_call(dice) for _ in range(10)]
        _, batch = self._send(dice, "/settle/batch", {"calls": calls})
        for call, result in zip(calls, batch["results"], strict=True):
            if result["status"] == 503:
                self.settle(call, dice)
            else:
                self._note_receipt(call, result["status"], result["body"])

    def _note_receipt(self, call, status, receipt):
        now = time.monotonic()
        self.longest_gap_seconds, self._settled_at = max(self.longest_gap_seconds, now - self._settled_at), now
        first = self.receipts.setdefault(call["request_id"], (status, receipt))
        if status not in (200, 402) or first != (status, receipt):
            self.complaints.append(f"{call} was answered {first}, and {status} {receipt}")

    def _top_up(self, dice):
        owner = {"team": TEAM} if dice.random() < 0.3 else {"account": dice.choice(SPENDERS)}
        body = {"reference": next(self._ids), "amount": f"0.{dice.randint(10, 99)}", **owner}
        for _ in range(dice.choice([1, 2])):
            self._send(dice, "/topups", body)
        self.topups[body["reference"]] = body["amount"]

    def _give(self, dice):
        """Small enough to be used up, so that no wallet reaches the limit on live credits."""
        owner = {"team": TEAM} if dice.random() < 0.3 else {"account": dice.choice(SPENDERS)}
        body = {"reference": next(self._ids), "amount": f"0.0{dice.randint(1, 9)}", **owner}
        for _ in range(dice.choice([1, 2])):
            _, credit = self._send(dice, "/credits", body)
        self.gifts[body["reference"]] = body["amount"]
        if dice.random() < 0.2:
            self._send(dice, f"/credits/{credit['id']}/void", {"reason": "given by mistake"})

    def _refund(self, dice):
        if self._calls and (request_id := dice.choice(self._calls)["request_id"]) in self.receipts:
            for _ in range(dice.choice([1, 2])):
                _, answer = self._send(dice, f"/calls/{request_id}/refund", {"reason": "upstream failed"})
            self.refunds[request_id] = answer["refunded"]
