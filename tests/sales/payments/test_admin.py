import csv

from django.contrib.auth.models import Permission, User
from django.test import Client

from tests.sales.payments.shop import let_pass, order, paid
from tests.site import fresh

ORDERS = "/admin/payments/order/"


def operator(*codenames):
    user = User.objects.create_user(fresh("operator"), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=["view_order", *codenames]))
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def test_operators_find_orders_by_state_and_by_either_number(shop, fakes):
    fake = fakes["alipay"]
    trades = {"expired": order(fake)}
    let_pass(hours=1)
    trades |= {"pending": order(fake), "paid": paid(fake)}
    fake.deliver(trades["paid"])
    client = operator()

    def listed(**query):
        page = client.get(ORDERS, query).text
        return [state for state, trade in trades.items() if trade.number in page]

    assert listed() == listed(account="alice") == list(trades)
    assert [listed(state=state) for state in trades] == [[state] for state in trades]
    assert listed(number=trades["paid"].id) == listed(number=trades["paid"].number) == ["paid"]
    assert listed(provider="epay") == listed(state="mismatched") == []
    exported = b"".join(client.get(f"{ORDERS}csv/", {"state": "paid"}).streaming_content).decode("utf-8-sig")
    [row] = csv.DictReader(exported.splitlines())
    assert (row["trade_number"], row["status"], row["amount"]) == (f"'{trades['paid'].id}", "paid", "10.000000")


def test_finance_can_ask_the_provider_about_an_order_at_any_time(shop, fakes):
    fake = fakes["epay"]
    trade = order(fake)
    ask, finance = f"{ORDERS}{trade.number}/ask/", operator("query_order")
    assert operator().post(ask).status_code == 403
    assert "is not paid" in finance.post(ask, follow=True).text
    fake.pay(trade.number)
    fake.interfere = lambda: (200, {}, '{"code": -3, "msg": "<b>closed</b>"}')
    assert "Nothing was credited: The EPay host answered: &lt;b&gt;closed" in finance.post(ask).text
    fake.interfere = lambda: None
    for _ in range(2):
        assert "wallet is credited." in finance.post(ask, follow=True).text
    assert shop.balance("alice") == 10
