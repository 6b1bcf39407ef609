from datetime import timedelta

import httpx
import pytest

from sales.payments.models import Order
from sales.payments.tasks import query_due_orders
from tests.console.signin import signed_in
from tests.sales.payments.fakes import certificate, send
from tests.sales.payments.shop import PHONE, let_pass, paid
from tests.sales.payments.test_configuration import errors

COMPUTER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/126.0 Safari/537.36"
IN_WECHAT = f"{PHONE} MicroMessenger/8.0.49"


def order_from(agent, fake, **request):
    form = {"amount": "10", "way": fake.way, "wallet": "personal"}
    url = signed_in("alice").post("/console/topup", form, headers={"User-Agent": agent}, **request).url
    if fake.name == "alipay":
        send(httpx.Request("GET", url)).raise_for_status()
    return url


@pytest.mark.parametrize(
    ("name", "agent", "mobile", "product"),
    [
        ("alipay", COMPUTER, "", "FAST_INSTANT_TRADE_PAY"),
        ("alipay", PHONE, "", "QUICK_WAP_WAY"),
        ("alipay", PHONE, "false", "FAST_INSTANT_TRADE_PAY"),
        ("wechatpay", COMPUTER, "", "NATIVE"),
        ("wechatpay", PHONE, "", "H5"),
        ("wechatpay", PHONE, "false", "NATIVE"),
        ("wechatpay", IN_WECHAT, "", "NATIVE"),
    ],
)
def test_the_device_chooses_the_product(shop, fakes, monkeypatch, name, agent, mobile, product):
    monkeypatch.setenv(f"ZHANGFANG_{name.upper()}_MOBILE", mobile)
    order_from(agent, fakes[name])
    assert fakes[name].products == [product]


def test_an_h5_payment_names_the_payers_own_address_and_is_offered_while_its_link_lasts(shop, fakes):
    order_from(PHONE, fakes["wechatpay"], REMOTE_ADDR="2408:8207::12")
    made = Order.objects.get()
    assert (fakes["wechatpay"].payer_ip, made.expires_at - made.created_at) == ("2408:8207::12", timedelta(minutes=5))


def test_a_merchant_without_h5_still_shows_a_phone_the_qr_code(shop, fakes):
    fakes["wechatpay"].refuses_h5 = True
    assert "Payment QR code" in signed_in("alice").get(order_from(PHONE, fakes["wechatpay"])).text


@pytest.mark.parametrize(("agent", "is_told"), [(IN_WECHAT, True), (PHONE, False)])
def test_inside_wechat_the_payer_is_told_to_open_a_browser(shop, agent, is_told):
    page = signed_in("alice").get("/console/topup", headers={"User-Agent": agent}).text
    assert ("open this page in your browser" in page) == is_told


@pytest.fixture
def certified_alipay(fakes, monkeypatch):
    fake = fakes["alipay"]
    fake.wants_certificates = True
    for name, value in fake.certificate_environment().items():
        monkeypatch.setenv(name, value)
    return fake


def test_alipays_certificate_mode_takes_callbacks_and_answers_queries(shop, certified_alipay):
    assert not certified_alipay.deliver(paid(certified_alipay, "1"), signer="ca")
    assert certified_alipay.deliver(paid(certified_alipay, "10"))
    let_pass(minutes=1)
    query_due_orders()
    assert shop.balance("alice") == 11


@pytest.mark.parametrize(
    ("name", "owner"), [("APP_CERT", "alipay"), ("PUBLIC_CERT", "merchant"), ("PUBLIC_CERT", None), ("ROOT_CERT", None)]
)
def test_a_certificate_in_the_wrong_place_or_missing_is_named(certified_alipay, monkeypatch, name, owner):
    for value in (certificate(owner, "ca", 9) if owner else "not-a-certificate", ""):
        monkeypatch.setenv(f"ZHANGFANG_ALIPAY_{name}", value)
        [error] = errors()
        assert error.removeprefix("Set ").startswith(f"ZHANGFANG_ALIPAY_{name} ")
