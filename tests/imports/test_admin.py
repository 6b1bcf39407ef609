import gzip
import json
from decimal import Decimal

import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from imports.models import TopUpFile
from ledger.models import Transfer
from pricing.models import Plan, PricedModel, PriceVersion
from pricing.services import save_plan
from tests.imports.new_api import MODEL
from tests.imports.running import CHAT, dollars

UPLOAD = "/admin/imports/topupfile/upload/"
UPLOAD_PRICES = "/admin/imports/pricefile/upload/"


def staff(name, *rights):
    user = User.objects.create_user(name, password=name, is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=rights))
    client = Client(headers={"host": "localhost"})
    client.post("/admin/login/", {"username": name, "password": name})
    return client


@pytest.fixture
def finance(site):
    site.account("alice")
    return staff("finance", "view_topupfile", "add_topupfile")


def upload(client, text, saved_as="utf-8", **fields):
    file = SimpleUploadedFile("一月.csv", text.encode(saved_as))
    return client.post(UPLOAD, {"file": file} | fields, follow=True)


def confirm(client, preview):
    fingerprint = preview.context["page"].planned.fingerprint
    return client.post(preview.request["PATH_INFO"], {"fingerprint": fingerprint}, follow=True)


def test_a_file_is_credited_only_on_confirmation_and_only_once(site, finance):
    preview = upload(finance, "账户,金额,备注\nalice,12.5,<b>转账</b>\nnobody,1,\n", "gbk")
    for shown in "¥12.50", "&lt;b&gt;转账", "No account has the id":
        assert shown in preview.text
    assert site.balance("alice") == 0
    assert "Top-ups credited: 1." in confirm(finance, preview).text
    assert "Top-ups credited: 0." in confirm(finance, preview).text
    assert list(Transfer.objects.values_list("amount_micro", "actor")) == [(12_500_000, "finance")]


def test_nothing_is_credited_that_the_preview_did_not_show(site, finance):
    preview = upload(finance, "account,amount\nalice,1\nbob,2\n")
    site.account("bob")
    again = confirm(finance, preview)
    assert ("changed since the preview" in again.text, Transfer.objects.count()) == (True, 0)
    confirm(finance, again)
    assert (site.balance("alice"), site.balance("bob")) == (1, 2)


def test_an_unreadable_file_is_a_form_error_and_is_not_kept(finance):
    answer = upload(finance, "账户,经办人\nalice,1\n")
    assert "It needs these columns" in answer.text
    assert not TopUpFile.objects.exists()


def test_only_finance_can_upload_or_confirm(finance):
    preview, reader = upload(finance, "account,amount\nalice,1\n"), staff("reader", "view_topupfile")
    assert [upload(reader, "account,amount\n").status_code, confirm(reader, preview).status_code] == [403, 403]
    assert not Transfer.objects.exists()


def test_an_upload_is_limited_to_what_the_server_takes(finance):
    assert "larger than 3 MB" in upload(finance, "a" * (3 * 2**20 + 1)).text


def upload_prices(client, content, **fields):
    file = SimpleUploadedFile("prices.json", content if isinstance(content, bytes) else json.dumps(content).encode())
    return client.post(UPLOAD_PRICES, {"file": file, "source": "litellm"} | fields, follow=True)


@pytest.fixture
def pricing(site):
    return staff("pricing", "view_pricefile", "add_pricefile")


def test_prices_change_only_on_confirmation_and_the_preview_says_who_would_pay_below_cost(pricing):
    save_plan(Plan(), "tests", name="vip", multiplier=Decimal("0.8"))
    preview = upload_prices(pricing, {"acme/a": CHAT, "other": CHAT}, patterns="acme/*", drop_prefix="acme/", rate="7")
    assert "Members of the plan vip would pay as little as 80% of cost for a." in preview.text
    assert not PricedModel.objects.filter(name="a").exists()
    confirm(pricing, preview)
    assert dollars("a", input_text=1_000_000) == 2
    assert PriceVersion.objects.get(model__name="a").actor == "pricing"


def test_new_apis_prices_come_in_through_the_admin_at_a_stated_rate(pricing):
    assert list(upload_prices(pricing, {"data": [MODEL]}, source="new-api").context["form"].errors) == ["rate"]
    confirm(pricing, upload_prices(pricing, {"data": [MODEL]}, source="new-api", rate="7"))
    assert dollars("chat", input_text=1_000_000) == Decimal("2.5")


def test_a_price_file_that_swells_or_is_damaged_is_refused(pricing):
    packed = gzip.compress(bytes(65 * 2**20), 1)
    assert "larger than 64 MB" in upload_prices(pricing, packed, patterns="*").text
    assert "damaged gzip" in upload_prices(pricing, packed[:100], patterns="*").text


def test_finance_cannot_import_prices(finance):
    assert upload_prices(finance, {"a": CHAT}, patterns="*").status_code == 403
