import pytest
import segno
from playwright.sync_api import expect

from tests.console.signin import sign_in
from tests.sales.payments.shop import (
    PHONE,
    fakes,  # noqa: F401
    shop,  # noqa: F401
)


@pytest.mark.parametrize(
    ("name", "label"), [("alipay", "Alipay"), ("wechatpay", "WeChat Pay"), ("epay", "WeChat Pay (EPay)")]
)
def test_a_customer_goes_from_402_through_a_payment_to_a_call_with_the_same_key(page, shop, fakes, name, label):  # noqa: F811
    fake, key = fakes[name], shop.key("alice")["key"]
    assert shop.authorize(api_key=key, model="cent").status_code == 402

    sign_in(page, "alice")
    page.goto("/console/topup")
    page.get_by_role("button", name="¥50", exact=True).click()
    page.get_by_label(label, exact=True).check()
    page.get_by_role("button", name="Continue to payment").click()
    if name == "wechatpay":
        shown = page.get_by_alt_text("Payment QR code").get_attribute("src")
        [number] = fake.trades
        code = segno.make_qr(f"weixin://wxpay/bizpayurl?pr={number}", error="m")
        assert shown == code.svg_data_uri(light="#fff", omitsize=True)
        fake.pay(number)
    else:
        page.get_by_role("button", name="Pay 50.00").click()
    expect(page.locator("#balance")).to_have_text("¥0.00")

    page.evaluate("window.neverReloaded = true")
    assert fake.deliver(*fake.trades.values())
    expect(page.locator("#balance")).to_have_text("¥50.00", timeout=15_000)
    assert page.evaluate("window.neverReloaded")

    allowed = shop.authorize(api_key=key, model="cent")
    assert allowed.status_code == 200
    assert shop.spend(allowed.json()["account"], key_id=allowed.json()["key_id"])["balance"] == "49.990000"


@pytest.mark.parametrize(
    ("name", "label", "product"), [("alipay", "Alipay", "QUICK_WAP_WAY"), ("wechatpay", "WeChat Pay", "H5")]
)
def test_a_phone_pays_without_a_second_screen_and_comes_back(page, shop, fakes, name, label, product):  # noqa: F811
    fake = fakes[name]
    page.set_extra_http_headers({"User-Agent": PHONE})
    page.set_viewport_size({"width": 375, "height": 700})
    sign_in(page, "alice")
    page.goto("/console/topup")
    page.get_by_role("button", name="¥50", exact=True).click()
    page.get_by_label(label, exact=True).check()
    page.get_by_role("button", name="Continue to payment").click()
    expect(page.get_by_role("button", name="Pay 50")).to_be_visible()
    [number] = fake.trades
    page.goto(f"/console/topup/{number}")
    page.get_by_role("link", name="Open the payment page").click()
    page.get_by_role("button", name="Pay 50").click()
    assert fake.deliver(fake.trades[number]) and set(fake.products) == {product}
    expect(page.locator("#balance")).to_have_text("¥50.00", timeout=15_000)
