import json
from decimal import Decimal

import pytest
from django.db import connection, transaction

ROUTES = ["/dashboard/billing/subscription", "/dashboard/billing/usage", "/user/balance"]
ROUTES += [f"/v1{route}" for route in ROUTES]


def ask(site, route, key):
    return site.ok("GET", site.url + route, token=key["key"])


def shown(site, key):
    """What remains and what is used, worked out as one-api and NextChat do. DeepSeek's route must agree."""
    used = ask(site, "/dashboard/billing/usage", key)["total_usage"] / 100
    remaining = ask(site, "/dashboard/billing/subscription", key)["hard_limit_usd"] - used
    assert Decimal(ask(site, "/user/balance", key)["balance_infos"][0]["total_balance"]) == remaining
    return remaining, used


@pytest.mark.parametrize("prefix", ["", "/v1"])
def test_each_query_has_the_shape_that_its_clients_read(site, prefix):
    key = site.key(site.account("alice", "100"))
    site.spend("alice", 1234, key_id=key["id"])

    assert ask(site, f"{prefix}/dashboard/billing/subscription", key) == {
        "object": "billing_subscription",
        "has_payment_method": True,
        "soft_limit_usd": 100,
        "hard_limit_usd": 100,
        "system_hard_limit_usd": 100,
        "access_until": 0,
    }
    # Clients send the current month, and some a malformed one.
    usage = ask(site, f"{prefix}/dashboard/billing/usage?start_date=2001-1-1&end_date=2001-01-31", key)
    assert usage == {"object": "list", "total_usage": 1234}
    amounts = {"total_balance": "87.660000", "granted_balance": "0.000000", "topped_up_balance": "87.660000"}
    assert ask(site, f"{prefix}/user/balance", key) == {
        "is_available": True,
        "balance_infos": [{"currency": "CNY", **amounts}],
    }


def test_numbers_keep_every_digit(site):
    key = site.key(site.account("alice", "999999999.999999"))
    site.spend("alice", key_id=key["id"], model="card", usage={"prompt_tokens": 1})
    assert shown(site, key) == (Decimal("999999999.999997"), Decimal("0.000002"))


def test_use_is_the_keys_own_less_refunds_and_without_overdraw(site):
    key = site.key(site.account("alice", "10"))
    site.spend("alice", 100, key_id=site.key("alice")["id"])
    site.refund(site.spend("alice", 200, key_id=key["id"])["request_id"])
    assert shown(site, key) == (9, 0)
    site.spend("alice", 5000, key_id=key["id"])
    assert shown(site, key) == (0, 9)
    assert ask(site, "/user/balance", key)["is_available"] is False


def test_what_remains_is_both_wallets_within_the_members_cap_and_the_keys(site):
    site.account("alice", "5", team=site.team("lab", "100"))
    key, capped = site.key("alice"), site.key("alice", cap="3")
    assert shown(site, key) == (105, 0)
    site.ok("PATCH", "/accounts/alice", {"team_cap": "20"})
    site.spend("alice", 100, key_id=capped["id"])
    assert (shown(site, key), shown(site, capped)) == ((24, 0), (2, 1))


def test_a_call_in_flight_does_not_make_the_balance_read_zero(site):
    key = site.key(site.account("alice", "1"))
    assert site.available("alice", request_id="r", hold="5", partial=True) == 0
    assert shown(site, key) == (1, 0)


def test_a_suspended_account_sees_its_money_but_is_not_available(site):
    key = site.key(site.account("alice", "1"))
    site.ok("PATCH", "/accounts/alice", {"suspended": True})
    assert (shown(site, key), ask(site, "/user/balance", key)["is_available"]) == ((1, 0), False)


def test_access_ends_when_the_key_expires(site):
    key = site.key(site.account("alice"), expires_at="2100-01-01T00:00:00Z")
    assert ask(site, "/dashboard/billing/subscription", key)["access_until"] == 4102444800


def test_only_a_live_customer_key_may_ask_and_a_browser_can_read_every_answer(site):
    key, revoked = site.key(site.account("alice")), site.key("alice")
    site.ok("POST", f"/keys/{revoked['id']}/revoke")
    statuses = {
        key["key"]: 200,
        revoked["key"]: 401,
        "sk-unknown": 401,
        None: 401,
        site.operator: 403,
        site.gateway: 403,
    }
    for route in ROUTES:
        for token, status in statuses.items():
            response = site.send("GET", site.url + route, token=token)
            assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (status, "*")
        preflight = site.send("OPTIONS", site.url + route, token=None)
        assert (preflight.status_code, preflight.headers["Access-Control-Allow-Origin"]) == (200, "*")
        assert "Authorization" in preflight.headers["Access-Control-Allow-Headers"]


def test_the_balance_is_read_without_the_call_log_or_the_transfers(site):
    key = site.key(site.account("alice", "1"))
    site.spend("alice", key_id=key["id"])
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("LOCK billing_call, ledger_transfer IN ACCESS EXCLUSIVE MODE")
        assert shown(site, key) == (Decimal("0.99"), Decimal("0.01"))


def test_the_openapi_document_describes_each_query(site):
    document = site.ok("GET", f"{site.url}/api/openapi.json")
    assert len({document["paths"][route]["get"]["operationId"] for route in ROUTES}) == len(ROUTES)
    assert document["components"]["schemas"]["TotalUsage"]["properties"]["total_usage"]["type"] == "number"
    assert "start_date" in json.dumps(document["paths"]["/v1/dashboard/billing/usage"])
