import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from sales.payments import querying
from sales.payments.models import Order
from sales.payments.tasks import query_due_orders
from tests.sales.payments.shop import let_pass, order, paid, stored
from tests.site import at_once


def round_after(**duration):
    let_pass(**duration)
    query_due_orders()


def test_celery_asks_about_orders_on_a_schedule():
    from zhangfang.celery import app

    assert query_due_orders.name in {entry["task"] for entry in app.conf.beat_schedule.values()}


def test_a_lost_callback_loses_no_money(shop, fake):
    trade = order(fake, "25.50")
    round_after(seconds=11)
    assert (shop.balance("alice"), stored(trade).problem) == (0, "")
    fake.pay(trade.number)
    round_after(seconds=11)
    assert (shop.balance("alice"), stored(trade).trade_number) == (Decimal("25.50"), trade.id)
    assert fake.deliver(trade)
    assert shop.balance("alice") == Decimal("25.50")


def test_a_payment_is_found_after_months_without_a_worker(shop, fake):
    paid(fake)
    round_after(days=90)
    assert shop.balance("alice") == 10


def test_an_answer_for_another_amount_credits_nothing(shop, fake):
    trade = paid(fake)
    trade.yuan = Decimal(1)
    round_after(minutes=1)
    assert (shop.balance("alice"), stored(trade).status) == (0, "mismatched")


@pytest.mark.parametrize("name", ["alipay", "wechatpay"])
def test_an_answer_signed_by_a_stranger_credits_nothing(shop, fakes, name):
    trade = paid(fakes[name])
    fakes[name].signer = "stranger"
    round_after(minutes=1)
    assert shop.balance("alice") == 0
    assert stored(trade).problem


def test_a_failing_provider_is_asked_again_until_it_answers(shop, fake):
    trade = paid(fake)
    for answer in [(502, {}, "<h1>Bad gateway</h1>"), (200, {}, "[]"), (200, {}, "")]:
        fake.interfere = lambda answer=answer: answer
        round_after(days=4)
        assert stored(trade).problem and stored(trade).next_query_at
    fake.interfere = lambda: None
    round_after(days=1)
    assert (shop.balance("alice"), stored(trade).problem) == (10, "")


def test_an_abandoned_order_is_asked_about_ever_more_rarely_and_then_no_more(shop, fakes):
    order(fakes["alipay"], visit=False)
    waits = []
    while due := Order.objects.get().next_query_at:
        waits.append(due - timezone.now())
        round_after(seconds=waits[-1].total_seconds())
    assert len(fakes["alipay"].requests) == len(waits) < 60
    assert waits[0] <= timedelta(seconds=10) and timedelta(hours=5) < waits[-1] <= timedelta(hours=6)
    assert timedelta(days=3) < timezone.now() - Order.objects.get().created_at < timedelta(days=4)


def test_a_provider_that_hangs_costs_one_timeout_and_one_thread(shop, fakes, monkeypatch):
    monkeypatch.setattr("sales.payments.providers.epay.TIMEOUT_SECONDS", 0.5)
    epay, asked, release = fakes["epay"], threading.Event(), threading.Event()
    for fake in (epay, epay, epay, fakes["alipay"]):
        paid(fake)
    epay.interfere = lambda: asked.set() or (release.wait(30) and None)
    let_pass(minutes=1)
    at_once(lambda number: (number == 0 or asked.wait(30)) and query_due_orders(), range(4))
    release.set()
    assert (epay.requests.count("/api.php"), shop.balance("alice")) == (1, 10)
    round_after(minutes=1)
    assert shop.balance("alice") == 40


def test_a_round_ends_when_its_time_is_up(shop, fakes, monkeypatch):
    for _ in range(3):
        paid(fakes["epay"])
    clock = type("Clock", (), {"monotonic": staticmethod(lambda: 15 * fakes["epay"].requests.count("/api.php"))})
    monkeypatch.setattr(querying, "time", clock)
    round_after(minutes=1)
    assert shop.balance("alice") == 20


def test_orders_wait_while_their_provider_is_off(shop, fakes, monkeypatch):
    paid(fakes["epay"])
    with monkeypatch.context() as off:
        for name in fakes["epay"].environment():
            off.delenv(name)
        round_after(days=60)
    assert shop.balance("alice") == 0
    query_due_orders()
    assert shop.balance("alice") == 10


@pytest.mark.parametrize(
    "reshape",
    [
        lambda reply: {"code": "1", "data": reply},
        lambda reply: reply | {"money": 10.1, "status": str(reply["status"])},
        lambda reply: reply | {"status": 1, "trade_status": "TRADE_SUCCESS" if reply["status"] else "WAIT_BUYER_PAY"},
    ],
)
def test_epay_hosts_may_shape_their_answers_differently(shop, fakes, reshape):
    fakes["epay"].reshape = reshape
    paid(fakes["epay"], "10.10")
    order(fakes["epay"], "10.10")
    round_after(minutes=1)
    assert shop.balance("alice") == Decimal("10.10")


def test_an_unpaid_order_that_the_epay_host_has_deleted_is_no_problem_and_is_dropped_in_time(shop, fakes):
    trade = order(fakes["epay"])
    fakes["epay"].trades.clear()
    round_after(days=3)
    assert (stored(trade).problem, stored(trade).next_query_at) == ("", None)


def test_an_epay_host_that_does_not_know_the_merchant_is_a_problem(shop, fakes):
    trade = order(fakes["epay"])
    fakes["epay"].interfere = lambda: (200, {}, '{"code": -1, "msg": "商户ID不存在"}')
    round_after(days=3)
    assert "商户ID不存在" in stored(trade).problem and stored(trade).next_query_at
