"""What authorize does for any gateway: estimates, keys' limits and the limit on live holds."""

import pytest

from accounts.models import ApiKey
from accounts.tightening import tighten_key
from common.errors import Invalid
from pricing.models import ServiceLine
from tests.backoffice.staff import Form, staff
from tests.site import at_once, fresh

ESTIMATE = {"input_text": 100_000, "output_text": 50_000}  # 0.2 yuan in and 0.4 out


def ask(site, account="alice", **fields):
    response = site.authorize(account, **{"request_id": fresh(), "model": "card", "estimate": ESTIMATE} | fields)
    answer = response.json()
    return (answer["held"], answer["max_output_tokens"]) if response.status_code == 200 else response.status_code


def test_an_estimate_is_priced_and_held(site):
    site.account("alice", "1")
    assert ask(site) == ("0.600000", None)
    assert ask(site, model="cent", estimate={"images": 3}) == ("0.030000", None)
    assert [ask(site, estimate={"inptu_text": 1}), ask(site, hold="1"), ask(site, model=None)] == [400] * 3


def test_the_output_limit_is_lowered_to_what_the_funds_pay_for_if_the_gateway_can_do_so(site):
    for name in ("alice", "bob"):
        site.account(name, "0.28")
    assert ask(site) == 402
    assert ask(site, partial=True, estimate={"input_text": 150_000, "output_text": 100}) == 402
    assert ask(site, partial=True) == ("0.280000", 10_000)
    assert ask(site, "bob", partial=True, choices=4) == ("0.280000", 2500)


def test_a_missing_limit_is_the_models_maximum(site):
    site.account("alice", "10")
    prices = {"input_text": "2", "output_text": "8", "reasoning": "16"}
    site.ok("POST", "/models", {"name": "thinker", "prices": prices, "max_output_tokens": 100_000})
    assert ask(site, model="thinker", estimate={"output_text": None}) == ("1.600000", None)
    site.account("bob", "0.2")
    assert ask(site, "bob", partial=True, estimate={"output_text": None}) == ("0.065536", 8192)


def test_a_call_that_is_short_only_through_other_holds_gets_429(site):
    site.account("alice", "1")
    site.authorize("alice", request_id="other", hold="0.5")
    assert [ask(site), ask(site, partial=True), ask(site, estimate={"input_text": 600_000})] == [429, 429, 402]
    site.send("POST", "/release", {"request_id": "other"}, token=site.gateway)
    assert ask(site) == ("0.600000", None)


def test_a_keys_cap_bounds_the_output_too(site):
    key = site.key(site.account("alice", "10"), cap="0.28")["key"]
    assert [ask(site, None, api_key=key, partial=True) for _ in range(2)] == [("0.280000", 10_000), 429]


def test_the_site_or_a_plan_limits_live_holds(site):
    def admitted(account):
        answers = at_once(lambda _: site.authorize(account, request_id=fresh(), hold="0.01").status_code, range(8))
        assert set(answers) <= {200, 429}
        return answers.count(200)

    assert admitted(site.account("alice", "1")) == 8
    site.ok("PATCH", "/site", {"max_live_holds": 3})
    site.ok("POST", "/plans", {"name": "pro", "max_live_holds": 5})
    site.ok("POST", "/memberships", {"account": site.account("carol", "1"), "plan": "pro"})
    assert [admitted(site.account("bob", "1")), admitted("carol")] == [3, 5]


def test_authorize_enforces_a_keys_limits_and_answers_its_line(site):
    ServiceLine.objects.create(name="economy", factor="0.5")
    key = site.key(
        site.account("alice", "1"), models=["ca*"], addresses=["2001:db8::/32", "203.0.113.7"], line="economy"
    )
    assert key["last_used_at"] is None

    def answer(**fields):
        return site.authorize(api_key=key["key"], **fields)

    assert answer(model="card", address="2001:db8::1").json()["line"] == "economy"
    assert ask(site, None, api_key=key["key"], address="::ffff:203.0.113.7") == ("0.300000", None)
    refused = [answer(model="cent", address="203.0.113.7"), answer(address="203.0.113.8"), answer()]
    assert [(each.status_code, each.json()["error"]["code"]) for each in refused] == [(403, "forbidden")] * 3
    assert site.ok("GET", f"/keys/{key['id']}")["last_used_at"]


@pytest.mark.parametrize(("field", "value"), [("models", ["*-mini"]), ("addresses", ["example.com"]), ("line", "none")])
def test_a_keys_bad_limit_is_named(site, field, value):
    path = f"/accounts/{site.account('alice')}/keys"
    assert site.refused("POST", path, {"name": "k", field: value}) == (400, "invalid_request", field)


def test_tightening_a_key_may_only_narrow_its_lists(site):
    key = ApiKey.objects.get(pk=site.key(site.account("alice"), models=["gpt-*"], addresses=["203.0.113.7"])["id"])
    for loosened in {"models": []}, {"models": ["g*"]}, {"addresses": ["203.0.113.0/24"]}:
        with pytest.raises(Invalid):
            tighten_key(key, "finance", **loosened)
    tighten_key(key, "finance", models=["gpt-5*", "gpt-4o"])
    assert ApiKey.objects.get().models == ["gpt-5*", "gpt-4o"]


def test_a_keys_limits_are_edited_in_the_admin(site):
    ServiceLine.objects.create(name="economy")
    path = f"/keys/{site.key(site.account('alice'), models=['a', 'b'], line='economy')['id']}"
    url = f"/admin/accounts/apikey{path.removeprefix('/keys')}/edit/"
    old_form = Form(staff(), url)
    site.ok("PATCH", path, {"models": ["c"], "line": None})
    old_form.save(addresses="２０３.0.113.7，2001:db8::/32")
    key = site.ok("GET", path)
    assert (key["models"], key["line"], key["addresses"]) == (["c"], None, ["203.0.113.7", "2001:db8::/32"])
