import csv
import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from tests.imports.running import workbook

SHEET = '一月到账\n账户,团队,金额,流水号,经办人\nalice,,"1,200.50",A1,\n,studio,30,A2,\nnobody,,5,A3,\n合计,,1235.5,,\n'
FILES = {"一月.csv": SHEET.encode("gbk"), "一月.xlsx": workbook(csv.reader(SHEET.splitlines()))}


@pytest.mark.parametrize(
    ("locale", "upload", "preview", "confirm", "name"),
    [
        ("en", "Upload a file", "Preview", "Credit ¥1,230.50", "一月.csv"),
        ("zh-CN", "上传文件", "预览", "确认入账 ¥1,230.50", "一月.xlsx"),
    ],
)
def test_finance_uploads_a_sheet_checks_it_and_confirms(site, new_page, locale, upload, preview, confirm, name):
    site.account("alice"), site.team("studio")
    User.objects.create_superuser("finance", password="a long password")
    page = new_page(locale=locale)
    page.goto("/admin/imports/topupfile/")
    page.fill("[name=username]", "finance")
    page.fill("[name=password]", "a long password")
    page.keyboard.press("Enter")
    page.get_by_role("link", name=upload).click()
    page.set_input_files("[name=file]", {"name": name, "mimeType": "application/octet-stream", "buffer": FILES[name]})
    page.get_by_role("button", name=preview).click()
    expect(page.get_by_text("'nobody'")).to_be_visible()
    page.get_by_role("button", name=confirm).click()
    expect(page.get_by_text(re.compile("Top-ups credited: 2|已入账 2 笔"))).to_be_visible()
    assert (site.balance("alice"), site.balance("studio", "team")) == (1200.5, 30)
