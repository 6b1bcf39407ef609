import pytest
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from imports.models import TopUpFile
from ledger.models import Transfer

UPLOAD = "/admin/imports/topupfile/upload/"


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
