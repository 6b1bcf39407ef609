from django.contrib.auth.models import User
from playwright.sync_api import expect


def test_an_upload_past_the_limit_is_explained_in_chinese_with_a_way_back_to_the_form(site, new_page):
    User.objects.create_superuser("finance", password="a long password")
    page = new_page(locale="zh-CN", viewport={"width": 390, "height": 700})
    page.goto("/admin/imports/topupfile/")
    page.fill("[name=username]", "finance")
    page.fill("[name=password]", "a long password")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="上传文件").click()
    page.set_input_files("[name=file]", {"name": "大.csv", "mimeType": "text/csv", "buffer": b"x" * 5_000_000})
    page.get_by_role("button", name="预览").click()
    expect(page.get_by_role("heading", name="文件过大")).to_be_visible()
    page.get_by_role("link", name="返回").click()
    expect(page.get_by_role("button", name="预览")).to_be_visible()
