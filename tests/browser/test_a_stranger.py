from playwright.sync_api import expect

from tests.customers.mailbox import delivered, link_in
from tests.notices.conftest import sink  # noqa: F401
from tests.sales.payments.shop import PHONE, fakes, shop  # noqa: F401

WIDTH = 375


def test_a_stranger_on_a_phone_signs_up_gets_the_gift_pays_calls_and_resets_the_password(new_page, shop, fakes, sink):  # noqa: F811
    theirs = {"name": "云桥智能", "contact": "help@example.com", "terms_url": "https://example.com/terms"}
    shop.ok("PATCH", "/site", theirs | {"signup_open": True, "signup_gift": "2", "signup_gift_days": 30})
    page = new_page(locale="zh-CN", viewport={"width": WIDTH, "height": 700}, user_agent=PHONE, has_touch=True)

    def tap(name, role="button"):
        """Something that leads to another page."""
        assert page.evaluate("document.documentElement.scrollWidth") == WIDTH, page.url
        with page.expect_navigation():
            page.get_by_role(role, name=name, exact=True).first.tap()

    def open_email(subject):
        [message] = delivered(sink)
        assert (message["To"], message["Subject"].strip()) == ("lin@example.com", f"[云桥智能] {subject}")
        page.goto(link_in(message))

    def choose_password(password):
        page.locator("[name=password]").fill(password)
        page.locator("[name=again]").fill(password)

    page.goto("/")
    expect(page).to_have_title("登录 · 云桥智能")
    tap("注册账户", "link")
    page.get_by_label("账户 ID").fill("lin")
    page.get_by_label("邮箱").fill("lin@example.com")
    choose_password("correct horse")
    tap("注册")
    expect(page.locator("main")).to_contain_text("lin@example.com 尚未验证")

    open_email("验证你的邮箱")
    tap("确认")
    expect(page.locator("main")).to_contain_text("¥2.00 注册赠金已到账")
    expect(page.locator("#credits")).to_contain_text("¥2.00")

    tap("充值", "link")
    page.get_by_role("button", name="¥50", exact=True).tap()
    page.get_by_label("支付宝", exact=True).check()
    page.locator("main button.primary").tap()
    page.get_by_role("button", name="Pay 50").tap()
    expect(page.locator("#balance")).to_have_text("¥0.00", timeout=15_000)
    assert fakes["alipay"].deliver(*fakes["alipay"].trades.values())
    expect(page.locator("#balance")).to_have_text("¥50.00", timeout=15_000)

    tap("API 密钥", "link")
    page.get_by_label("名称").fill("手机")
    tap("创建")
    allowed = shop.authorize(api_key=page.locator("#secret").inner_text(), model="cent").json()
    receipt = shop.spend(allowed["account"], 300, key_id=allowed["key_id"])
    assert (receipt["paid_credit"], receipt["balance"]) == ("2.000000", "49.000000")
    tap("调用记录", "link")
    expect(page.locator("tbody tr")).to_contain_text("¥3.000000")

    tap("退出")
    tap("忘记密码？", "link")
    page.get_by_label("邮箱").fill("lin@example.com")
    tap("发送重置链接")
    expect(page.locator("main")).to_contain_text("重置链接很快会送达")
    open_email("重置密码")
    choose_password("a new one!")
    tap("设置密码并登录")
    tap("退出")
    page.get_by_label("账户 ID 或邮箱").fill("lin@example.com")
    page.get_by_label("密码").fill("a new one!")
    tap("登录")
    expect(page.locator(".wallet")).to_contain_text("¥49.00")
