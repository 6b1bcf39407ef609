import pytest
import segno
from playwright.sync_api import expect

from tests.console.signin import sign_in
from tests.sales.payments.shop import (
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
