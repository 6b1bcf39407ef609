import pytest
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.test import Client

from tests.backoffice.staff import Form, links_of, staff, text_of

STALE = "changed after you opened the form"


@pytest.fixture
def colleague(site):
    """A member of support who is signed in, and the address of their form."""
    return staff("support"), f"/admin/auth/user/{User.objects.get(username='support').pk}/change/"


def test_a_stale_staff_form_brings_back_no_right(root, colleague):
    _, url = colleague
    stale = Form(root, url)
    Form(root, url).send(is_active=[], groups=[])
    refused = stale.send(email="new@example.com")
    assert STALE in refused.text and STALE in Form(root, url, refused).send().text
    assert User.objects.values_list("is_active", "groups", "email").get(username="support") == (False, None, "")


def test_a_stale_group_form_brings_back_no_right_and_the_log_names_the_right(root):
    with transaction.atomic():
        group, review = Group.objects.get(name="support"), Permission.objects.get(codename="change_event")
        stale = Form(root, f"/admin/auth/group/{group.pk}/change/")
        stale.send(permissions=[pk for pk in stale.values["permissions"] if pk != str(review.pk)])
        assert STALE in stale.send(name="helpdesk").text
        assert not group.permissions.contains(review)
        assert "Permissions taken away Operations log / Mark as" in text_of(root.get("/admin/ledger/event/"))
        transaction.set_rollback(True)


def test_a_session_does_not_outlive_deactivation(root, colleague):
    client, url = colleague
    assert client.get("/admin/").status_code == 200
    Form(root, url).send(is_active=[])
    Form(root, url).send(is_active="on")
    assert User.objects.get(username="support").is_active
    assert (client.get("/admin/").status_code, root.get("/admin/").status_code) == (302, 200)


def test_the_log_says_who_changed_what_from_what_to_what(site, root, colleague):
    _, url = colleague
    Form(root, url).send(is_superuser="on", groups=Group.objects.get(name="finance").pk)
    root.post(url.replace("change", "password"), {"password1": "correct horse 9", "password2": "correct horse 9"})
    key = site.key(site.account("alice"))
    Form(staff("finance"), f"/admin/accounts/apikey/{key['id']}/edit/").save(cap_micro="5")

    def log(actor, language="en"):
        return text_of(root.get("/admin/ledger/event/", {"actor": actor}, headers={"Accept-Language": language}))

    for said in "Name support", "Superuser No → Yes", "Staff groups support → finance", "New password set":
        assert said in log("root") and said not in log("finance")
    assert f"laptop (…{key['key'][-4:]})" in log("finance") and "Spending cap — → ¥5.00" in log("finance")
    assert "超级管理员 否 → 是" in log("root", "zh-CN")


def test_signing_in_with_no_next_page_leads_to_the_dashboard(site):
    User.objects.create_user("bob", password="right", is_staff=True)
    assert Client().post("/admin/login/", {"username": "bob", "password": "right"}).url == "/admin/"


def test_error_pages_are_translated_and_lead_back(site, root):
    chinese, strict = {"Accept-Language": "zh-CN"}, Client(enforce_csrf_checks=True)
    from_form = chinese | {"Referer": "http://testserver/console/sign-in"}
    from_elsewhere = chinese | {"Referer": "http://example.com/"}
    pages = [
        (root.get("/admin/nowhere/", headers=chinese), 404, ["/admin/"]),
        (root.get("/nowhere", headers=chinese), 404, ["/console/"]),
        (staff("finance").get("/admin/auth/user/", headers=chinese), 403, ["/admin/"]),
        (strict.post("/admin/login/", headers=from_elsewhere), 403, ["/admin/"]),
        (strict.post("/console/sign-in", headers=from_form), 403, [from_form["Referer"], "/console/"]),
    ]
    for page, status, ways_back in pages:
        assert (page.status_code, links_of(page)) == (status, ways_back)
        assert not page.text.partition("<h1>")[2][0].isascii()
