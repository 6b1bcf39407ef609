import itertools
import json
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import httpx

_numbers = itertools.count(1)
_NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # loading the certificate store for each client is slow


def fresh(prefix="r"):
    return f"{prefix}{next(_numbers)}"


def at_once(action, items):
    from django.db import connection

    def run(item):
        try:
            return action(item)
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(run, items))


def pass_time(span):
    """As if everything so far had been posted that much earlier. The books' checkpoints are left to be built again."""
    from tests.conftest import without_triggers

    times = {"ledger_transfer": "created_at", "billing_call": "settled_at", "billing_amendment": "created_at"}
    moves = [f"UPDATE {table} SET {at} = {at} - interval '{span.total_seconds()} s'" for table, at in times.items()]
    without_triggers("; ".join([*moves, "DELETE FROM checkpoints_span", "DELETE FROM checkpoints_checkpoint"]))


class Site:
    """`cent` costs one fen a call. `card` costs 2 yuan a million tokens in and 8 out."""

    def __init__(self, url):
        from accounts.tokens import create_token
        from pricing.services import create_model

        self.url = url
        self.http = httpx.Client(base_url=f"{url}/api/v1", timeout=30, verify=_NO_TLS, trust_env=False)
        self.operator = create_token("operator", "tests", "tests")
        self.gateway = create_token("gateway", "tests", "tests")
        create_model("cent", "tests", prices={"per_call": "0.01"})
        create_model("card", "tests", prices={"input_text": "2", "output_text": "8"})

    def send(self, method, path, body=None, *, token=...):
        """The raw response. The operator's token is the default."""
        token = self.operator if token is ... else token
        content = body if body is None or isinstance(body, bytes) else json.dumps(body)
        return self.http.request(
            method, path, content=content, headers={"Authorization": f"Bearer {token}"} if token else {}
        )

    def ok(self, method, path, body=None, *, token=...):
        response = self.send(method, path, body, token=token)
        assert response.status_code in (200, 201), response.text
        return response.json(parse_float=Decimal)

    def refused(self, method, path, body=None, *, token=...):
        """The status, code and param of a refusal."""
        response = self.send(method, path, body, token=token)
        error = response.json().get("error", {})
        return response.status_code, error.get("code"), error.get("param")

    def rows(self, path, *, token=...):
        page = self.ok("GET", path, token=token)
        return page["results"] + (self.rows(page["next"], token=token) if page["next"] else [])

    def account(self, id, funds=None, **fields):
        self.ok("POST", "/accounts", {"id": id, **fields})
        if funds:
            self.top_up(funds, account=id)
        return id

    def team(self, id, funds=None, **fields):
        self.ok("POST", "/teams", {"id": id, **fields})
        if funds:
            self.top_up(funds, team=id)
        return id

    def key(self, account, **fields):
        """The new key's fields, with its secret under `key`."""
        return self.ok("POST", f"/accounts/{account}/keys", {"name": "laptop", **fields})

    def top_up(self, amount, **owner):
        return self.ok("POST", "/topups", {"reference": fresh("top-up-"), "amount": amount, **owner})

    def balance(self, id, kind="account"):
        return Decimal(self.ok("GET", f"/{kind}s/{id}")["balance"])

    def call(self, account, cents=1, **fields):
        return {"request_id": fresh(), "account": account, "model": "cent", "calls": cents, **fields}

    def settle(self, call, status=200):
        response = self.send("POST", "/settle", call, token=self.gateway)
        assert response.status_code == status, response.text
        return response.json(parse_float=Decimal)

    def spend(self, account, cents=1, status=200, **fields):
        return self.settle(self.call(account, cents, **fields), status)

    def authorize(self, account=None, **fields):
        return self.send("POST", "/authorize", {"account": account, **fields}, token=self.gateway)

    def available(self, account=None, **fields):
        response = self.authorize(account, **fields)
        assert response.status_code in (200, 402), response.text
        return Decimal(response.json().get("available", 0))

    def refund(self, request_id):
        return self.ok("POST", f"/calls/{request_id}/refund", {"reason": "upstream failed"})["refunded"]

    def give(self, amount, **fields):
        """The new credit's id."""
        return self.ok("POST", "/credits", {"reference": fresh("gift-"), "amount": amount, **fields})["id"]

    def funds(self, id, kind="account"):
        """Cash and credit."""
        owner = self.ok("GET", f"/{kind}s/{id}")
        return Decimal(owner["balance"]), Decimal(owner["credit"])

    def correct(self, **fields):
        ever = {"from": "2020-01-01", "to": "2100-01-01"}
        return self.ok("POST", "/corrections", {"reference": fresh(), "reason": "a wrong price", **ever, **fields})

    def catch_up(self):
        """One round of what Celery does."""
        from billing.checkpoints import building
        from billing.tasks import build_daily_totals
        from rebates.tasks import pay_rebates
        from wallets.tasks import lapse_expired_credits

        build_daily_totals()
        pay_rebates()
        lapse_expired_credits()
        building.catch_up(margin=timedelta(0))

    def audit(self):
        """The rules that the books break."""
        from billing.audit import audit

        return [finding.rule for finding in audit() if finding.faults]
