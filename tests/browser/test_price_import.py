import json

from django.contrib.auth.models import User
from playwright.sync_api import expect

from common.limits import MAX_BODY_BYTES
from tests.imports.running import CHAT, dollars


def test_a_price_file_larger_than_a_request_is_previewed_and_imported(site, page):
    User.objects.create_superuser("pricing", password="a long password")
    content = json.dumps({f"acme/{number}": CHAT for number in range(1000)}, indent=1000).encode()
    assert len(content) > MAX_BODY_BYTES
    page.goto("/admin/imports/pricefile/upload/")
    page.fill("[name=username]", "pricing")
    page.fill("[name=password]", "a long password")
    page.keyboard.press("Enter")
    page.set_input_files("[name=file]", {"name": "prices.json", "mimeType": "application/json", "buffer": content})
    page.fill("[name=patterns]", "acme/7")
    page.fill("[name=rate]", "7")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_text("new model, currency USD, input_text 2, output_text 8")).to_be_visible()
    page.get_by_role("button", name="Make the changes").click()
    expect(page.get_by_text("Changes made")).to_be_visible()
    assert dollars("acme/7", input_text=1_000_000) == 2
