import hashlib
import logging
from dataclasses import replace
from decimal import Decimal

import httpx
import pytest
from django.db import DatabaseError, connection, transaction

from ledger.models import Event, Transfer
from sales.payments import providers
from sales.payments.models import Order
from sales.payments.tasks import query_due_orders
from tests.conftest import without_triggers
from tests.sales.payments.fakes import send
from tests.sales.payments.shop import let_pass, order, paid, payment_faults, stored
from tests.site import at_once


@pytest.fixture(autouse=True)
def callbacks_stand_alone(monkeypatch):
    """So that no query to the EPay host hides a callback that was wrongly believed."""
    monkeypatch.setenv("ZHANGFANG_EPAY_CONFIRM", "false")


def mismatches():
    return list(Event.objects.filter(type="payment.mismatch").values_list("detail__problem", flat=True))


def test_a_true_callback_credits_the_order_and_shows_on_the_statement(shop, fake):
    trade = paid(fake, "19.99")
    assert (trade.yuan, shop.balance("alice")) == (Decimal("19.99"), 0)
    assert fake.deliver(trade)
    assert shop.balance("alice") == Decimal("19.99")
    assert (stored(trade).status, stored(trade).next_query_at) == ("paid", None)
    [line] = shop.rows("/statement?account=alice")
    assert (line["kind"], line["amount"]) == ("topup", "19.990000")
    assert (line["via"], line["reference"], line["note"]) == (fake.name, trade.number, trade.id)


def test_a_replayed_callback_is_accepted_and_credits_nothing_more(shop, fake):
    notice = fake.notice(paid(fake))
    assert [fake.accepts(send(notice)) for _ in range(3)] == [True] * 3
    assert shop.balance("alice") == 10


def test_callbacks_and_a_query_at_once_credit_once(shop, fake):
    notice = fake.notice(paid(fake))
    let_pass(minutes=1)
    answers = at_once(lambda number: fake.accepts(send(notice)) if number else query_due_orders(), range(12))
    assert answers[1:] == [True] * 11
    assert (shop.balance("alice"), Transfer.objects.count(), mismatches()) == (10, 1, [])


def test_a_callback_long_after_the_order_timed_out_still_credits(shop, fake):
    trade = order(fake)
    let_pass(days=40)
    query_due_orders()
    assert (stored(trade).status, stored(trade).next_query_at) == ("expired", None)
    assert fake.deliver(fake.pay(trade.number))
    assert (shop.balance("alice"), stored(trade).status) == (10, "paid")


@pytest.mark.parametrize("signer", ["stranger", "merchant", ""])
def test_a_callback_signed_with_another_key_is_refused(shop, fake, signer):
    trade = paid(fake)
    assert not fake.deliver(trade, signer=signer)
    assert (shop.balance("alice"), stored(trade).problem) == (0, "")


def test_the_signature_of_a_small_payment_does_not_pay_a_large_order(shop, fake):
    assert not fake.deliver(paid(fake, "1"), tampered=replace(order(fake, "500"), paid=True))
    assert shop.balance("alice") == 0


@pytest.mark.parametrize("yuan", ["9.99", "10.01", "1000"])
def test_a_callback_for_another_amount_is_refused_and_reported_once(shop, fake, yuan):
    trade = paid(fake)
    assert [fake.deliver(replace(trade, yuan=Decimal(yuan))) for _ in range(2)] == [False, False]
    assert shop.balance("alice") == 0
    assert mismatches() == [f"It was paid with {Decimal(yuan):.6f} yuan, not 10.000000."]
    assert stored(trade).status == "mismatched"
    assert fake.deliver(trade)
    assert (shop.balance("alice"), stored(trade).status) == (10, "paid")


def test_a_callback_for_another_merchant_is_refused(shop, fake):
    trade = paid(fake)
    assert not any(fake.deliver(trade, **merchant) for merchant in fake.other_merchants)
    assert (shop.balance("alice"), len(mismatches())) == (0, len(fake.other_merchants))


def test_a_provider_cannot_pay_an_unknown_order_or_another_providers(shop, fake, fakes):
    own = paid(fake)
    numbers = ["NO-SUCH-ORDER", *(order(other).number for other in fakes.values() if other is not fake)]
    assert not any(fake.deliver(replace(own, number=number)) for number in numbers)
    assert (shop.balance("alice"), mismatches()) == (0, [])


def test_one_trade_pays_only_one_order_even_at_once(shop, fake):
    trades = [replace(paid(fake), id="42000001") for _ in range(4)]
    assert sorted(at_once(fake.deliver, trades)) == [False, False, False, True]
    assert (shop.balance("alice"), len(mismatches())) == (10, 3)


def test_a_second_payment_of_one_order_is_reported(shop, fake):
    trade = paid(fake)
    assert fake.deliver(trade)
    assert not fake.deliver(replace(trade, id="42000002"))
    assert (shop.balance("alice"), mismatches()) == (10, ["It was paid a second time, by trade '42000002'."])


def test_a_true_callback_that_reports_no_payment_is_accepted_and_credits_nothing(shop, fake):
    assert fake.deliver(order(fake))
    assert shop.balance("alice") == 0


def test_a_provider_without_credentials_takes_no_callback(shop, fake, monkeypatch):
    trade = paid(fake)
    for name in fake.environment():
        monkeypatch.setenv(name, "")
    assert [send(fake.notice(trade, signer=signer)).status_code for signer in ("", fake.name)] == [404, 404]
    assert shop.balance("alice") == 0


def test_malformed_callbacks_are_refused_without_a_crash(shop, fake):
    url = f"{shop.url}/payments/{fake.name}/callback"
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    bodies = [b"", b"\xff\xfe", b"sign=%FF%00&sign_type=RSA2", "sign=签名".encode(), b"a=1&" * 2000, b"[" * 50_000]
    true_headers = fake.notice(paid(fake)).headers
    for body in bodies:
        for headers in (form, {"Content-Type": "multipart/form-data"}, true_headers):
            headers = {name: value for name, value in headers.items() if name.lower() != "content-length"}
            assert send(httpx.Request("POST", url, content=body, headers=headers)).status_code == 400
    assert send(httpx.Request("GET", url)).status_code == 400
    assert send(httpx.Request("POST", url, content=b"x" * 70_000)).status_code == 413


def test_a_callback_is_put_off_while_the_wallet_is_locked(shop, fakes):
    fake = fakes["alipay"]
    trade = paid(fake)
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT FROM ledger_wallet FOR UPDATE")
        assert send(fake.notice(trade)).status_code == 503
    assert stored(trade).status == "pending"
    assert fake.deliver(trade)
    assert shop.balance("alice") == 10


def test_alipays_later_notices_about_a_paid_trade_move_nothing(shop, fakes):
    fake = fakes["alipay"]
    trade = paid(fake)
    assert fake.deliver(trade, trade_status="TRADE_CLOSED") and shop.balance("alice") == 0
    assert fake.deliver(trade, trade_status="TRADE_FINISHED") and shop.balance("alice") == 10
    assert fake.deliver(trade, refund_fee="2.00") and shop.balance("alice") == 10


@pytest.mark.parametrize(
    "flaw",
    [
        {"age": 310},
        {"age": -310},
        {"api_key": "k" * 32},
        {"headers": {"Wechatpay-Serial": "5157F09E"}, "api_key": "k" * 32},
        {"headers": {"Wechatpay-Signature": "WECHATPAY/SIGNTEST/AAAA"}},
        {"headers": {"Wechatpay-Timestamp": "soon"}},
        {"amount": {"total": 1000, "currency": "HKD"}},
        {"transaction_id": ""},
    ],
)
def test_a_flawed_wechat_callback_is_refused_and_starts_no_download(shop, fakes, flaw):
    fake = fakes["wechatpay"]
    response = send(fake.notice(paid(fake), **flaw))
    assert (response.status_code, response.json()["code"], shop.balance("alice")) == (400, "FAIL", 0)
    assert fake.requests == ["/v3/pay/transactions/native"]


@pytest.mark.parametrize(("signer", "balance"), [("stranger", 0), ("platform", 10)])
def test_a_wechat_callback_may_be_signed_with_a_platform_certificate(shop, fakes, signer, balance):
    fake = fakes["wechatpay"]
    is_accepted = fake.deliver(paid(fake), signer=signer, headers={"Wechatpay-Serial": fake.PLATFORM_SERIAL})
    assert (is_accepted, shop.balance("alice")) == (bool(balance), balance)


def test_an_epay_callback_may_be_a_form_and_carry_unknown_fields(shop, fakes):
    fake = fakes["epay"]
    assert fake.deliver(paid(fake), method="POST", buyer="a&b=c")
    assert shop.balance("alice") == 10


def test_the_signed_epay_checkout_is_no_callback(shop, fakes):
    fake = fakes["epay"]
    trade = order(fake)
    replay = httpx.Request("GET", f"{trade.notify_url}?{stored(trade).checkout.split('?')[1]}")
    assert not fake.accepts(send(replay))


def test_by_default_a_leaked_epay_key_buys_nothing(shop, fakes, monkeypatch):
    monkeypatch.delenv("ZHANGFANG_EPAY_CONFIRM")
    fake = fakes["epay"]
    trade = order(fake)
    assert not fake.deliver(replace(trade, paid=True))
    assert shop.balance("alice") == 0
    assert fake.deliver(fake.pay(trade.number))
    assert fake.deliver(trade)
    assert (shop.balance("alice"), fake.requests.count("/api.php")) == (10, 2)


def test_an_epay_signature_is_the_md5_of_the_sorted_fields_and_the_key(fakes):
    expected = hashlib.md5(f"Z=0&a=x y&b=充值{fakes['epay'].KEY}".encode()).hexdigest()
    assert (
        providers.enabled()["epay"].sign({"b": "充值", "a": "x y", "Z": "0", "c": "", "sign_type": "MD5"}) == expected
    )


def test_no_secret_reaches_a_log_even_from_a_host_that_repeats_it(shop, fakes, caplog, monkeypatch):
    monkeypatch.delenv("ZHANGFANG_EPAY_CONFIRM")
    epay = fakes["epay"]
    with caplog.at_level(logging.DEBUG):
        trades = [(fake, paid(fake)) for fake in fakes.values()]
        epay.interfere = lambda: (200, {}, f'{{"code": -3, "msg": "wrong key {epay.KEY}\\nforged line"}}')
        for fake, trade in trades:
            fake.deliver(trade, signer="stranger")
            fake.deliver(trade)
        let_pass(minutes=1)
        query_due_orders()
    written = caplog.text + str(list(Order.objects.values())) + str(list(Event.objects.values()))
    assert "wrong key [key] forged line" in caplog.text
    private_key = fakes["alipay"].environment()["ZHANGFANG_ALIPAY_PRIVATE_KEY"]
    assert not [secret for secret in (epay.KEY, fakes["wechatpay"].API_KEY, private_key[640:680]) if secret in written]


@pytest.mark.parametrize(
    "change", ["amount_micro = 20000000", "paid_at = NULL, trade_number = ''", "provider = 'epay'", "team_id = 'acme'"]
)
def test_the_database_guards_a_paid_order_and_the_audit_sees_past_the_guard(shop, fakes, change):
    shop.team("acme")
    fakes["alipay"].deliver(trade := paid(fakes["alipay"]))
    original = stored(trade)
    with pytest.raises(DatabaseError), connection.cursor() as cursor:
        cursor.execute(f"UPDATE payments_order SET {change}")
    without_triggers(f"UPDATE payments_order SET {change}")
    assert trade.number in payment_faults()[0]
    without_triggers("DELETE FROM payments_order")
    original.save()
