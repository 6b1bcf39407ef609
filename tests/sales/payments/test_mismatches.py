import csv
from dataclasses import replace
from decimal import Decimal
from importlib import import_module
from types import SimpleNamespace

import httpx
import pytest
from django.db import DatabaseError, connection
from django.db.models import Value

from ledger import events
from ledger.models import Event
from sales.payments.models import Order, Status
from sales.payments.tasks import query_due_orders
from tests.console.signin import signed_in
from tests.sales.payments.fakes import send
from tests.sales.payments.shop import let_pass, order, paid, stored
from tests.sales.payments.test_admin import ORDERS, operator
from tests.site import at_once


def finance():
    return operator("query_order", "add_transfer")


def settle(trade, action, client=None):
    mismatch = stored(trade).mismatches.last()
    return (client or finance()).post(f"{ORDERS}{trade.number}/{action}/", {"mismatch": mismatch.pk, "note": "seen"})


def short_paid(fake):
    """39 yuan, on an order of 40."""
    trade = paid(fake, "40")
    trade.yuan = Decimal(39)
    assert not fake.deliver(trade)
    return trade


def exported():
    text = b"".join(finance().get(f"{ORDERS}csv/").streaming_content).decode("utf-8-sig")
    [row] = csv.DictReader(text.splitlines())
    return row["status"], row["trade_number"].lstrip("'"), Decimal(row["credited"]), Decimal(row["reported"])


def customer_sees(trade):
    return signed_in("alice").get(f"/console/topup/{trade.number}").text


def listed_as(trade):
    client = finance()
    return [state for state in Status.values if trade.number in client.get(ORDERS, {"state": state}).text]


def test_a_mismatch_keeps_its_trade_and_amount_and_everyone_sees_its_state(shop, fake):
    trade = short_paid(fake)
    page = customer_sees(trade)
    assert "Awaiting payment" not in page and "¥39.00" in page and "do not pay again" in page
    assert exported() == ("mismatched", trade.id, 0, 39)
    assert listed_as(trade) == ["mismatched"]
    assert trade.number in finance().get(ORDERS, {"number": trade.id}).text
    assert "Payments that do not match their order" in operator("view_dailytotal").get("/admin/").text


def test_what_was_paid_is_credited_once_whatever_the_provider_says_later(shop, fake):
    trade = short_paid(fake)
    assert settle(trade, "credit", operator("query_order")).status_code == 403
    answers = at_once(lambda client: settle(trade, "credit", client).status_code, [finance() for _ in range(4)])
    assert (sorted(answers), shop.balance("alice")) == ([200, 200, 200, 302], 39)
    assert fake.deliver(trade) and stored(trade).next_query_at is None
    assert (exported(), listed_as(trade)) == (("paid", trade.id, 39, 39), ["paid"])
    assert "Credited as paid" in customer_sees(trade)

    trade.yuan = Decimal(40)
    assert fake.deliver(trade) and fake.deliver(trade)
    assert [found.cause for found in stored(trade).mismatches.all()] == ["amount", "later_news"]
    assert (settle(trade, "credit").status_code, shop.balance("alice")) == (200, 39)


def test_a_trade_that_was_squared_by_hand_and_closed_is_never_credited(shop, fake):
    trade = short_paid(fake)
    shop.ok("POST", "/adjustments", {"account": "alice", "amount": "39", "reference": "r", "reason": "short"})
    settle(trade, "close")
    assert fake.deliver(trade)
    assert (listed_as(trade), "closed this order" in customer_sees(trade)) == (["closed"], True)
    assert Event.objects.get(type="payment.mismatch_closed").detail["note"] == "seen"
    trade.yuan = Decimal(40)
    assert fake.deliver(trade)
    assert shop.balance("alice") == 39
    with pytest.raises(DatabaseError), connection.cursor() as cursor:
        cursor.execute("UPDATE payments_mismatch SET outcome = 'open'")


def test_a_form_that_was_opened_before_the_right_amount_came_credits_nothing(shop, fakes):
    trade = short_paid(fakes["alipay"])
    assert fakes["alipay"].deliver(replace(trade, yuan=Decimal(40)))
    assert "already been settled" in settle(trade, "credit").text
    assert (shop.balance("alice"), stored(trade).status) == (40, "paid")


def test_a_second_payment_can_be_credited_beside_the_first(shop, fakes):
    fake = fakes["alipay"]
    fake.deliver(trade := paid(fake))
    fake.deliver(second := replace(trade, id="42000002"))
    settle(trade, "credit")
    assert fake.deliver(second)
    assert (shop.balance("alice"), stored(trade).status) == (20, "paid")


def test_a_trade_that_was_credited_by_hand_pays_no_other_order(shop, fakes):
    fake = fakes["alipay"]
    first, second = short_paid(fake), paid(fake)
    fake.deliver(replace(second, id=first.id, yuan=Decimal(39)))
    settle(first, "credit")
    assert "has already paid order" in settle(second, "credit").text
    assert not fake.deliver(replace(second, id=first.id))
    assert shop.balance("alice") == 39


def second_visit(fake):
    send(httpx.Request("GET", stored(order(fake)).checkout))
    return fake.visits[-1]


def test_the_second_trade_that_an_epay_host_made_for_an_order_pays_it(shop, fakes):
    trade = second_visit(fakes["epay"])
    trade.paid = True
    assert fakes["epay"].deliver(trade)
    assert (shop.balance("alice"), stored(trade).trade_number) == (10, trade.id)


@pytest.mark.parametrize("answer", [None, (502, {}, "")])
def test_signed_as_paid_but_not_confirmed_is_a_mismatch_until_the_host_agrees(shop, fakes, answer):
    fake = fakes["epay"]
    trade = second_visit(fake)
    fake.interfere = lambda: answer
    assert not fake.deliver(replace(trade, paid=True))
    assert exported() == ("mismatched", trade.id, 0, 10)
    trade.paid, fake.interfere = True, lambda: None
    let_pass(minutes=1)
    query_due_orders()
    assert (shop.balance("alice"), stored(trade).status) == (10, "paid")


def refunds(trade):
    return [found.amount_micro for found in stored(trade).mismatches.filter(cause="refund")]


def test_each_refund_is_raised_once_and_stays_on_the_dashboard_until_it_is_reviewed(shop, fake):
    fake.deliver(trade := paid(fake))
    for yuan in (2, 2, 10):
        trade.refunded = Decimal(yuan)
        assert fake.deliver(trade)
    assert (refunds(trade), shop.balance("alice")) == ([2_000_000, 10_000_000], 10)
    assert (listed_as(trade), "reported a refund" in customer_sees(trade)) == (["refunded"], True)
    client = operator("query_order", "view_dailytotal")
    for mismatch in stored(trade).mismatches.all():
        assert "Refunds to review" in client.get("/admin/").text
        assert trade.number in client.get(ORDERS, {"state": "refund_to_review"}).text
        client.post(f"{ORDERS}{trade.number}/close/", {"mismatch": mismatch.pk, "note": "adjusted"})
    assert fake.deliver(trade)
    assert "Refunds to review" not in client.get("/admin/").text


def test_asking_about_a_paid_order_finds_its_refund(shop, fake):
    fake.deliver(trade := paid(fake))
    trade.refunded = trade.yuan
    for _ in range(2):
        assert "has refunded this payment" in finance().post(f"{ORDERS}{trade.number}/ask/", follow=True).text
    assert len(refunds(trade)) == 1


def test_a_payment_whose_refund_is_heard_of_first_is_not_credited(shop, fake):
    trade = paid(fake)
    late = fake.notice(trade)
    trade.refunded = trade.yuan
    assert fake.deliver(trade) and fake.accepts(send(late))
    assert (shop.balance("alice"), refunds(trade)) == (0, [10_000_000])


@pytest.mark.parametrize(("is_open", "balance", "status"), [(True, 40, "paid"), (False, 0, "mismatched")])
def test_a_mismatch_from_before_they_had_a_table_holds_as_it_was_left(shop, fakes, is_open, balance, status):
    trade = paid(fakes["alipay"], "40")
    problem = "It was paid with 39.000000 yuan, not 40.000000."
    events.log("payment.mismatch", "alipay", detail={"order": trade.number, "problem": problem})
    if not is_open:
        events.log("payment.mismatch_closed", "root", detail={"order": trade.number, "note": "adjusted"})
    old_orders = SimpleNamespace(objects=Order.objects.annotate(is_mismatched=Value(is_open)))
    apps = SimpleNamespace(get_model=lambda app, name: old_orders if name == "Order" else Event)
    with connection.schema_editor() as editor:
        import_module("sales.payments.migrations.0002_mismatch").carry_over(apps, editor)
    assert exported() == ("mismatched" if is_open else "closed", "", 0, 39)
    assert fakes["alipay"].deliver(trade)
    assert (shop.balance("alice"), stored(trade).status) == (balance, status)


def test_a_mismatch_earns_the_bonus_of_what_was_paid(shop, fakes):
    shop.ok("PATCH", "/site", {"topup_bonuses": [{"from": "30", "amount": "1"}, {"from": "40", "amount": "5"}]})
    settle(short_paid(fakes["alipay"]), "credit")
    assert [credit["amount"] for credit in shop.rows("/credits?account=alice")] == ["1.000000"]


def test_an_account_cannot_close_while_a_payment_of_its_own_is_under_review(shop, fakes):
    trade = short_paid(fakes["alipay"])
    assert "under review" in shop.send("POST", "/accounts/alice/close", {"reason": "leaving"}).text
    settle(trade, "close")
    shop.ok("POST", "/accounts/alice/close", {"reason": "leaving"})
