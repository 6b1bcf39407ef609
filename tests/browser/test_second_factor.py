from base64 import b32decode

from django.contrib.auth.models import User
from django_otp.oath import totp
from playwright.sync_api import expect

WIDTH = 375


def test_a_superuser_enrols_on_a_phone_in_chinese_and_later_signs_in_with_a_recovery_code(new_page, settings):
    settings.PUBLIC_URL = "https://billing.example.com"
    User.objects.create_superuser("boss", password="correct horse")
    page = new_page(locale="zh-CN", viewport={"width": WIDTH, "height": 700}, has_touch=True)

    def tap(name, role="button"):
        assert page.evaluate("document.documentElement.scrollWidth") == WIDTH, page.url
        with page.expect_navigation():
            page.get_by_role(role, name=name).first.tap()

    def sign_in():
        page.goto("/admin/second-factor/")
        page.locator("[name=username]").fill("boss")
        page.locator("[name=password]").fill("correct horse")
        tap("登录")

    sign_in()
    key = page.locator(".zf-secret").inner_text()
    page.reload()
    page.get_by_label("验证器中的验证码").fill(f"{totp(b32decode(key.replace(' ', ''))):06}")
    tap("开启")
    codes = page.locator(".zf-secret").inner_text().split()
    page.reload()
    expect(page.locator(".zf")).to_contain_text("剩余恢复码：10 个")
    assert codes[0] not in page.content()
    tap("更换手机", "link")
    tap("取消", "link")

    page.context.clear_cookies()
    sign_in()
    tap("退出登录")
    sign_in()
    page.get_by_label("或恢复码").fill(codes[0])
    tap("继续")
    expect(page.locator(".zf")).to_contain_text("剩余恢复码：9 个")
