"""Stores what the API cannot. make_fixture.py runs this in the release's shell, so the imports are the release's."""

import json
from urllib.parse import urlsplit

from django.contrib.auth.models import Group, Permission, User
from django.db import connection
from django.test import Client
from wallets.payments.orders import open_order
from zhangfang.console import access, teams

from billing.tasks import build_daily_totals
from notices.tasks import find_notices
from rebates.tasks import pay_rebates
from wallets.models import Account, Team

EXPIRING = {
    "django_session": "expire_date",
    "console_signinlink": "expires_at",
    "console_teaminvitation": "expires_at",
    "wallets_hold": "expires_at",
}


def rights(*codenames):
    return Permission.objects.filter(codename__in=codenames)


def add_staff():
    Group.objects.get(name="finance").permissions.remove(*rights("add_account", "add_refund"))
    Group.objects.get(name="support").permissions.add(*rights("change_team", "change_site"))
    Group.objects.create(name="夜班").permissions.set(rights("view_account", "view_token", "add_apikey"))
    for group in Group.objects.all():
        User.objects.create_user(group.name, is_staff=True).groups.add(group)
    User.objects.create_user("everything", is_staff=True).user_permissions.set(Permission.objects.all())


def staff_session(username):
    browser = Client()
    browser.force_login(User.objects.get(username=username), "django.contrib.auth.backends.ModelBackend")
    return browser.cookies["sessionid"].value


def link_path(account_id):
    return urlsplit(access.create_link(Account.objects.get(pk=account_id), "admin").url).path


def customer_session(account_id):
    browser = Client(SERVER_NAME="localhost")
    browser.post(link_path(account_id))
    return browser.cookies["sessionid"].value


add_staff()
teams.invite(Team.objects.get(), "invited", "customer:alice", cap_micro=7_000_000, cap_period="lifetime")
order = open_order(Account.objects.get(pk="invited"), 40_000_000, "epay:alipay", return_url="https://example.com/")
made = {
    "order": order.number,
    "link": link_path("invited"),
    "sessions": {"staff": staff_session("夜班"), "customer": customer_session("alice")},
    "rights": {
        user.username: sorted(label.partition(".")[2] for label in user.get_all_permissions())
        for user in User.objects.filter(is_superuser=False)
    },
}
build_daily_totals()
pay_rebates()
find_notices()
with connection.cursor() as cursor:  # The fixture must read the same in any year.
    for table, column in EXPIRING.items():
        cursor.execute(f"UPDATE {table} SET {column} = '2099-01-01'")
print(json.dumps(made))
