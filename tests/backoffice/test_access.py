import re

import pytest
from axes.models import AccessAttempt
from django.contrib import admin
from django.contrib.auth.models import Group, Permission, User
from django.db import transaction
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from backoffice.base import ActionPage, ReadOnlyAdmin
from backoffice.staff.groups import GROUPS, create_groups
from ledger.models import Event
from tests.backoffice.staff import Form, links_of, staff

MAY = {
    "support": "event.review event.review_all",
    "finance": """
        event.review account.add account.topup account.adjust account.edit account.team account.suspend account.resume
        team.add team.topup team.adjust team.edit apikey.edit apikey.revoke call.refund parkedcall.settle
        parkedcall.remodel parkedcall.write_off
        event.review_all team.member account.credit account.repay account.payout team.credit team.repay team.payout
        credit.void correction.add
    """,
    "pricing": """
        pricedmodel.add pricedmodel.prices plan.add plan.edit account.vip account.discount membership.edit
        membership.end exchangerate.add exchangerate.delete site.edit pricedmodel.many priceversion.cancel
        deal.add deal.add-prices deal.edit deal.end account.deal team.deal
        serviceline.add serviceline.edit holiday.add holiday.remove
        site.bonuses site.identity site.logo site.remove-logo
    """,
}
CORE = {"ledger", "accounts", "wallets", "pricing", "rebates", "billing", "axes"}


def actions():
    """Each action's name and address. The row need not exist: the permission is checked first."""
    for model, model_admin in admin.site._registry.items():
        if isinstance(model_admin, ReadOnlyAdmin):
            for page in model_admin.all_pages():
                if issubclass(page, ActionPage):
                    name = f"admin:{model._meta.app_label}_{model._meta.model_name}_{page.slug}"
                    yield model._meta, page, reverse(name, args=["0"] if page.of_row else [])


@pytest.mark.parametrize("group", MAY)
def test_a_group_can_take_its_own_actions_and_no_others(site, group):
    client, allowed = staff(group), set()
    for meta, page, url in actions():
        refused = {client.get(url).status_code == 403, client.post(url).status_code == 403}
        assert len(refused) == 1, url
        if meta.app_label in CORE and refused == {False}:
            allowed.add(f"{meta.model_name}.{page.slug}")
        elif refused == {False}:
            assert group == ("pricing" if meta.model_name == "pricefile" else "finance"), url
            assert meta.model_name != "webhook", url
    assert allowed == set(MAY[group].split())
    assert client.post("/admin/ledger/event/overdraws/").status_code == (403 if group == "pricing" else 200)


def test_a_login_with_no_group_sees_nothing(site):
    client = staff("of no group")
    for model in admin.site._registry:
        url = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
        assert client.get(url).status_code == 403
        assert client.get(f"{url}csv/", follow=True).status_code in (403, 404)
        assert Client().get(url).url.startswith("/admin/login/")
    assert "¥" not in client.get("/admin/").text
    assert client.get("/admin/search/", {"q": site.account("alice")}).status_code == 200


@pytest.mark.parametrize("group", MAY)
def test_the_menu_offers_a_group_only_what_it_can_open(site, group):
    client = staff(group)
    links = {link for link in links_of(client.get("/admin/")) if link.startswith("/admin/")}
    assert {client.get(link).status_code for link in links} == {200}
    assert len(links) > 10 and not links & {"/admin/accounts/token/", "/admin/auth/user/"}


def test_no_permission_lets_staff_edit_logins_or_groups(site):
    client = staff("finance")
    user = User.objects.get()
    user.user_permissions.set(Permission.objects.filter(content_type__app_label="auth"))
    for path in (
        "user/add",
        f"user/{user.pk}/change",
        f"user/{user.pk}/password",
        f"group/{user.groups.get().pk}/change",
    ):
        assert client.post(f"/admin/auth/{path}/", {"is_superuser": "on"}).status_code == 403


def test_a_superuser_adds_staff_to_a_group_and_it_is_logged(site, root):
    typed = {"username": "bob", "password1": "correct horse 9", "password2": "correct horse 9"}
    root.post("/admin/auth/user/add/", typed | {"groups": Group.objects.get(name="support").pk})
    bob = Client()
    bob.post("/admin/login/", {"username": "bob", "password": typed["password1"]})
    assert bob.get("/admin/billing/call/").status_code == 200
    assert Event.objects.get(type="staff.changed").detail["name"] == "bob"


@pytest.mark.parametrize("name", GROUPS)
def test_the_group_form_offers_every_permission_that_a_ready_made_group_has(site, root, name):
    group = Group.objects.get(name=name)
    ticked = re.findall(
        r'name="permissions" value="(\d+)"[^>]* checked[ >]', root.get(f"/admin/auth/group/{group.pk}/change/").text
    )
    assert set(map(int, ticked)) == set(group.permissions.values_list("pk", flat=True))


def test_the_groups_have_every_permission_named_and_keep_an_operators_edits(books):
    for name, labels in GROUPS.items():
        held = Group.objects.get(name=name).permissions.values_list("content_type__app_label", "codename")
        assert {".".join(pair) for pair in held} == set(labels)
    support, review = Group.objects.get(name="support"), Permission.objects.get(codename="change_event")
    support.permissions.remove(review)
    create_groups()
    is_back = support.permissions.contains(review)
    support.permissions.add(review)
    assert not is_back


@pytest.mark.parametrize(
    ("guesser", "colleague"),
    [("8.8.4.{n}, 93.184.216.34", "93.184.216.35"), ("2a00:1:1:1::{n}", "2a00:1:1:2::1")],
)
def test_behind_a_proxy_guessing_locks_out_the_guesser_alone(site, root, guesser, colleague):
    User.objects.create_user("bob", password="right", is_staff=True)

    def log_in(password, forwarded):
        given = {"username": "bob", "password": password}
        return Client().post("/admin/login/", given, headers={"X-Forwarded-For": forwarded}).status_code

    assert [log_in("wrong", guesser.format(n=n)) for n in range(1, 6)] == [200, 200, 200, 200, 429]
    assert log_in("right", colleague) == 302
    assert log_in("right", guesser.format(n=9)) == 429
    Form(root, f"/admin/axes/accessattempt/{AccessAttempt.objects.get().pk}/unlock/").save()
    assert log_in("right", guesser.format(n=9)) == 302


def test_guesses_from_ever_new_addresses_lock_the_login_everywhere_for_a_while(site, root, settings):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    for name in ("bob", "carol"):
        User.objects.create_user(name, password="right", is_staff=True)

    def log_in(name, password, n):
        given = {"username": name, "password": password}
        return Client().post("/admin/login/", given, headers={"X-Forwarded-For": f"10.0.0.{n}"}).status_code

    assert [log_in("bob", "wrong", n) for n in range(50)] == [200] * 49 + [429]
    assert (log_in("bob", "right", 99), log_in("carol", "right", 99)) == (429, 302)
    AccessAttempt.objects.update(attempt_time=timezone.now() - settings.AXES_COOLOFF_TIME)
    assert log_in("bob", "right", 99) == 302


def test_a_renamed_group_is_not_made_again_and_gets_a_newly_listed_permission_once(books, monkeypatch):
    with transaction.atomic():
        Group.objects.filter(name="support").update(name="客服")
        monkeypatch.setitem(GROUPS, "support", [*GROUPS["support"], "accounts.view_token"])
        create_groups()
        renamed, new = Group.objects.get(name="客服"), Permission.objects.get(codename="view_token")
        assert Group.objects.count() == len(GROUPS) and renamed.permissions.contains(new)
        renamed.permissions.remove(new)
        create_groups()
        assert not renamed.permissions.contains(new)
        transaction.set_rollback(True)
