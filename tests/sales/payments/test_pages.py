from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from common.errors import Throttled
from sales.payments.models import Order
from tests.console.signin import signed_in
from tests.sales.payments.shop import let_pass, order, paid
from tests.site import at_once


def submit(client, amount="10", way="epay:alipay", wallet="personal"):
    return client.post("/console/topup", {"amount": amount, "way": way, "wallet": wallet})


def test_with_every_provider_off_the_page_points_to_codes_and_the_operator(site):
    client = signed_in(site.account("alice"))
    page = client.get("/console/topup").text
    assert "does not take online payments" in page and 'href="/console/redeem"' in page and "amount" not in page
    assert (submit(client).status_code, Order.objects.count()) == (200, 0)


def test_each_way_to_pay_has_a_name_of_its_own(shop):
    choices = signed_in("alice").get("/console/topup").context["form"].fields["way"].choices
    assert [label for _, label in choices] == ["Alipay", "WeChat Pay", "Alipay (EPay)", "WeChat Pay (EPay)"]


@pytest.mark.parametrize(
    ("amount", "cause"),
    [
        ("0.99", "from 1 to 50000 yuan"),
        ("50000.01", "from 1 to 50000 yuan"),
        ("1.001", "at most two decimals"),
        ("-5", "from 1 to 50000 yuan"),
        ("NaN", "Enter a number"),
        ("1e400", "at most 1,000,000,000"),
    ],
)
def test_a_wrong_amount_is_refused_with_its_cause(shop, amount, cause):
    assert cause in submit(signed_in("alice"), amount).text
    assert not Order.objects.exists()


def test_the_operator_can_lower_the_least_amount(shop, fakes, monkeypatch):
    monkeypatch.setenv("ZHANGFANG_TOPUP_MIN", "0.01")
    assert submit(signed_in("alice"), "0.01").url.startswith(f"{fakes['epay'].url}/submit.php?")
    assert Order.objects.get().amount_micro == 10_000


def test_only_the_owner_pays_into_a_teams_wallet(shop, fakes):
    fake = fakes["wechatpay"]
    shop.team("acme", owner="alice")
    for account in (shop.account("bob", team="acme"), shop.account("carol")):
        assert "owner can pay into its wallet" in submit(signed_in(account), wallet="team").text
    client = signed_in("alice")
    assert client.get("/console/topup?wallet=team").context["form"]["wallet"].value() == "team"
    page = submit(client, "88.80", fake.way, "team").url
    shop.ok("PATCH", "/accounts/alice", {"team": None})
    shop.top_up("100", team="acme")
    assert fake.deliver(fake.pay(Order.objects.get().number))
    assert (shop.balance("acme", "team"), shop.balance("alice")) == (Decimal("188.80"), 0)
    assert "188.80" not in client.get(page).text


def test_a_suspended_account_cannot_order_but_what_it_has_paid_arrives(shop, fakes):
    client, trade = signed_in("alice"), paid(fakes["alipay"])
    shop.ok("PATCH", "/accounts/alice", {"suspended": True})
    assert "suspended account cannot top up" in submit(client).text
    assert fakes["alipay"].deliver(trade)
    assert (shop.balance("alice"), Order.objects.count()) == (10, 1)


def test_an_account_can_open_ten_orders_in_ten_minutes_even_at_once(shop, fakes):
    def attempt(_):
        try:
            order(fakes["epay"], visit=False)
        except Throttled:
            return "throttled"

    assert at_once(attempt, range(14)).count("throttled") == 4
    assert "too many orders" in submit(signed_in("alice")).text
    assert submit(signed_in(shop.account("bob"))).status_code == 302
    let_pass(minutes=10)
    assert submit(signed_in("alice")).status_code == 302


def test_when_wechat_refuses_an_order_the_customer_is_told_and_the_operator_sees_why(shop, fakes):
    fakes["wechatpay"].interfere = lambda: (403, {}, '{"code": "NO_AUTH"}')
    page = submit(signed_in("alice"), way="wechatpay:wxpay").text
    assert "WeChat Pay is not available just now" in page and "NO_AUTH" not in page
    failed = Order.objects.get()
    assert (failed.status, failed.next_query_at, "NO_AUTH" in failed.problem) == ("expired", None, True)


def test_an_order_is_seen_by_its_payer_alone(shop, fakes):
    path = f"/console/topup/{order(fakes['wechatpay']).number}"
    assert signed_in("alice").get(path).status_code == 200
    assert signed_in(shop.account("bob")).get(path, {"seen": "pending"}).status_code == 404


def test_coming_back_from_the_provider_credits_nothing(shop, fakes):
    trade = paid(fakes["epay"])
    signed_return = dict(fakes["epay"].notice(trade).url.params)
    assert "Awaiting payment" in signed_in("alice").get(f"/console/topup/{trade.number}", signed_return).text
    assert shop.balance("alice") == 0


def test_an_expired_order_is_no_longer_offered(shop, fake):
    path, client = f"/console/topup/{order(fake).number}", signed_in("alice")
    assert client.get(path, {"seen": "pending"}).status_code == 204
    let_pass(minutes=30)
    page = client.get(path, {"seen": "pending"}).text
    assert "timed out" in page and "QR code" not in page and fake.url not in page


def test_the_top_up_pages_queries_do_not_grow_with_its_orders(shop, fakes):
    shop.team("acme", owner="alice")
    client, counts = signed_in("alice"), []
    for _ in range(3):
        order(fakes["epay"], for_team=True)
        with CaptureQueriesContext(connection) as queries:
            client.get("/console/topup")
        counts.append(len(queries))
    assert counts == [counts[0]] * 3


def test_failed_orders_do_not_count_to_the_limit_but_have_a_bound_of_their_own(shop, fakes):
    fakes["wechatpay"].interfere = lambda: (500, {}, "{}")
    client = signed_in("alice")
    for _ in range(32):
        assert "not available just now" in submit(client, way="wechatpay:wxpay").text
    assert (Order.objects.count(), submit(client).status_code) == (30, 302)


def test_the_page_shows_the_bonus_steps_and_a_payment_earns_the_highest_once(shop, fake):
    steps = [{"from": "100", "amount": "10"}, {"from": "300", "amount": "45", "days": 30}]
    shop.ok("PATCH", "/site", {"topup_bonuses": steps})
    client = signed_in("alice")
    page = client.get("/console/topup").text
    assert "Pay ¥300.00 or more" in page and "Get ¥45.00" in page and 'data-amount="300"' in page
    trades = [paid(fake, "99.99"), paid(fake, "300")]
    assert all(at_once(fake.deliver, trades * 3))
    [bonus] = shop.rows("/credits?account=alice")
    assert (bonus["kind"], bonus["amount"], shop.balance("alice")) == ("bonus", "45.000000", Decimal("399.99"))
    assert ["¥45.00" in client.get(f"/console/topup/{trade.number}").text for trade in trades] == [False, True]
