from playwright.sync_api import expect

from tests.console.signin import sign_in
from zhangfang import demo_vendor


def test_a_customer_on_a_phone_chooses_a_model_and_copies_a_set_up(site, new_page):
    site.key(site.account("alice", "10"))
    demo_vendor.add_channel(["*"], "tests")
    phone = {"width": 375, "height": 800}
    page = new_page(locale="zh-CN", viewport=phone, permissions=["clipboard-read", "clipboard-write"])
    sign_in(page, "alice")
    page.get_by_role("link", name="接入指南").click()

    page.get_by_text("Claude Code", exact=True).click()
    page.get_by_label("模型").select_option("cent")
    opened = page.locator(".setup[open]")
    expect(opened).to_contain_text('"ANTHROPIC_MODEL": "cent"')
    opened.get_by_role("button", name="复制").click()
    expect(opened.get_by_role("button")).to_have_text("已复制")
    assert page.evaluate("navigator.clipboard.readText()") == opened.locator("code").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= phone["width"]
