from collections import Counter
from datetime import datetime
from decimal import Decimal

import pytest

from sales.redemption.audit import CHECKS
from tests.conftest import empty_tables, without_triggers
from tests.console.signin import signed_in
from tests.sales.payments.test_admin import operator
from tests.sales.test_purchases import DAY, alice, buy, refusal, span  # noqa: F401
from tests.sales.test_redemption import customer, make, redeem
from tests.site import at_once


def funds(site, key):
    me = site.ok("GET", "/me", token=key)
    return Decimal(me["balance"]), Decimal(me["credit"])


def test_a_gift_is_credit_that_lasts_from_its_redemption_and_buys_no_plan(site, alice):  # noqa: F811
    [code], bob = make(site, amount="50", gift=True, valid_days=7)["codes"], customer(site, "bob")
    answer = redeem(site, bob, code).json()
    [credit] = site.rows("/credits", token=bob)
    assert (answer["kind"], answer["balance"], answer["ends_at"]) == ("gift", "0.000000", credit["expires_at"])
    ends_at = datetime.fromisoformat(answer["ends_at"])
    assert 6.99 * DAY < ends_at - datetime.now(ends_at.tzinfo) <= 7 * DAY
    assert (funds(site, bob), refusal(site, bob)[0]) == ((0, 50), 402)


def test_an_account_gets_one_gift_of_a_batch_and_the_other_codes_stay_good(site):
    codes, key = make(site, 6, gift=True)["codes"], customer(site, "alice")
    statuses = at_once(lambda code: redeem(site, key, code).status_code, codes)
    assert (Counter(statuses), funds(site, key)) == ({200: 1, 400: 5}, (0, 5))
    assert redeem(site, customer(site, "bob"), codes[statuses.index(400)]).status_code == 200
    assert redeem(site, key, make(site, gift=True)["codes"][0]).status_code == 200


def test_a_plans_codes_wait_their_turn_and_move_no_money(site, alice):  # noqa: F811
    _, end = span(buy(site, alice))
    codes = make(site, 2, None, plan="max")["codes"] + make(site, 1, None, plan="max", valid_days=3)["codes"]
    spans = sorted(at_once(lambda code: span(redeem(site, alice, code).json()), codes[:2]))
    assert spans == [(end, end + 10 * DAY), (end + 10 * DAY, end + 20 * DAY)]
    page = signed_in("alice").post("/console/redeem", {"code": codes[2]}, follow=True).text
    assert "You have 3 days of max, from " in page and funds(site, alice) == (170, 0)


@pytest.mark.parametrize(("held", "cause"), [("pro", "no end date"), ("max", "cost more")])
def test_a_plans_code_that_would_do_no_good_stays_unused(site, alice, held, cause):  # noqa: F811
    site.ok("POST", "/memberships", {"account": "alice", "plan": held})
    [code] = make(site, 1, None, plan="pro")["codes"]
    assert cause in redeem(site, alice, code).text
    assert redeem(site, customer(site, "bob"), code).json()["plan"] == "pro"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"amount": "5", "valid_days": 7}, "valid_days"),
        ({"amount": "5", "plan": "pro"}, "amount"),
        ({"gift": True, "plan": "pro"}, "plan"),
        ({"gift": True}, "amount"),
        ({"plan": "none"}, "plan"),
    ],
)
def test_a_batch_that_mixes_kinds_is_refused(site, alice, fields, param):  # noqa: F811
    assert site.refused("POST", "/redemption-codes", {"count": 1, **fields})[2] == param


def test_the_admins_form_makes_the_operator_choose_a_kind(site):
    client, form = operator("view_batch", "add_batch"), {"amount_micro": "5", "count": "2"}
    assert "kind" in client.post("/admin/redemption/batch/add/", form).context["form"].errors
    assert "2 × ¥5.00 of credit" in client.post("/admin/redemption/batch/add/", form | {"kind": "gift"}).text
    assert [batch["kind"] for batch in site.rows("/redemption-batches")] == ["gift"]


@pytest.mark.parametrize(
    ("change", "checks"),
    [
        ("redemption_batch SET valid_days = 9 WHERE kind = 'gift'", [1]),
        ("redemption_code SET account_id = 'alice' WHERE account_id = 'bob'", [1, 2]),
        ("redemption_code SET membership_id = NULL", [3]),
    ],
)
def test_the_audit_proves_gifts_and_plans(site, alice, change, checks):  # noqa: F811
    first, second = make(site, 2, gift=True, valid_days=7)["codes"]
    for key, code in [
        (alice, first),
        (customer(site, "bob"), second),
        (alice, *make(site, 1, None, plan="pro")["codes"]),
    ]:
        redeem(site, key, code)
    assert site.audit() == []
    without_triggers(f"UPDATE {change}")
    assert site.audit() == [list(CHECKS)[number] for number in checks]
    empty_tables()
