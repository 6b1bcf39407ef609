"""Confirming an address, signing in by it and resetting a password through it."""

import re
from datetime import timedelta
from importlib import import_module

import pytest
from django.db import connection
from django.db.models.functions import Now
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts import logins
from accounts.owners import find_account, update_account
from notices.models import Email
from tests.console.pages import text
from tests.console.signin import signed_in
from tests.customers.mailbox import PASSWORD, delivered, link_in, sign_up, sign_up_and_confirm, signs_in
from tests.site import at_once

ADDRESS = "alice@example.com"
NEW_PASSWORD = {"password": "a new one!", "again": "a new one!"}


@pytest.fixture(autouse=True)
def open_site(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True})


@pytest.fixture
def alice(sink):
    return sign_up_and_confirm(sink, "alice", ADDRESS)


def forget(address=ADDRESS, **meta):
    return Client().post("/console/forgot-password", {"email": address}, follow=True, **meta)


def change(client, address, current=PASSWORD):
    return text(client.post("/console/settings", {"form": "email", "email": address, "current": current}, follow=True))


def test_an_address_counts_only_once_its_links_button_is_pressed(site, sink):
    client = sign_up("alice", ADDRESS)
    [message] = delivered(sink)
    link = link_in(message)

    assert link.rpartition("/")[2] not in str(list(Email.objects.values()))
    assert Client().get(link).status_code == 200
    assert f"{ADDRESS} is not confirmed yet" in text(client.get("/console/"))
    forget()
    assert (signs_in(ADDRESS), delivered(sink), site.ok("GET", "/accounts/alice")["email"]) == (False, [], "")

    other_browser = Client()
    assert "Your email address is confirmed. Sign in" in text(other_browser.post(link, follow=True))
    assert signs_in("Alice@Example.com")
    assert Client().post(link).status_code == 404


def test_a_reset_link_works_once_and_ends_the_old_password_its_sessions_and_its_lock(sink, alice):
    for _ in range(6):
        signs_in(ADDRESS, "wrong")
    forget("ALICE@example.com"), forget()
    first, second = delivered(sink)

    answers = at_once(lambda _: Client().post(link_in(first), NEW_PASSWORD).status_code, range(4))

    assert (first["To"], sorted(answers)) == (ADDRESS, [302, 404, 404, 404])
    assert Client().get(link_in(second)).status_code == 404
    assert alice.get("/console/").status_code == 302
    assert (signs_in(ADDRESS), signs_in(ADDRESS, "a new one!")) == (False, True)


def test_a_link_dies_with_age_or_a_change_of_address_and_serves_one_purpose(site, sink, alice, settings):
    forget()
    link = link_in(*delivered(sink))
    assert Client().get(link.replace("reset-password", "confirm-email")).status_code == 404
    for nonsense in "AA", "_w", "a":
        assert Client().get(f"/console/reset-password/{nonsense}/1-1").status_code == 404

    site.ok("PATCH", "/accounts/alice", {"email": "other@example.com"})
    assert Client().get(link).status_code == 404
    site.ok("PATCH", "/accounts/alice", {"email": ADDRESS})
    assert Client().get(link).status_code == 200
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert Client().get(link).status_code == 404


def test_neither_the_answer_nor_the_work_tells_whether_an_address_has_an_account(site, sink, alice):
    def trace(ask, address):
        with CaptureQueriesContext(connection) as queries:
            page = text(ask(address))
        return re.sub(r"\S+@\S+|new\d", "", page), [query["sql"].split()[:3] for query in queries]

    ids = iter(["new1", "new2"])
    bob = signed_in(site.account("bob"))
    asks = [
        forget,
        lambda address: Client().post("/console/sign-in", {"id": address, "password": "wrong"}),
        lambda address: sign_up(next(ids), address).get("/console/settings"),
        lambda address: bob.post("/console/settings", {"form": "email", "email": address}, follow=True),
    ]
    for ask in asks:
        (page, work), (other_page, other_work) = trace(ask, ADDRESS), trace(ask, "nobody@example.com")
        assert (page, len(work)) == (other_page, len(other_work))
    assert sink.messages == []


def test_an_unknown_address_is_neither_written_to_nor_kept(sink):
    forget("nobody@example.com")

    assert (delivered(sink), Email.objects.count()) == ([], 0)


def test_a_lock_on_an_id_does_not_tell_which_address_is_its_own(alice):
    for _ in range(6):
        signs_in("alice", "wrong")

    assert "is wrong" in text(Client().post("/console/sign-in", {"id": ADDRESS, "password": "wrong"}))


def test_the_holder_of_an_address_is_told_when_another_account_gives_it(sink, alice):
    sign_up("mallory", ADDRESS.upper())
    [message] = delivered(sink)

    assert (message["To"], link_in(message)) == (ADDRESS, "/console/forgot-password")
    assert "your account alice" in message.get_content()


def test_of_two_accounts_that_wait_for_one_address_only_one_gets_it(sink):
    sign_up("one", ADDRESS), sign_up("two", ADDRESS)

    answers = at_once(lambda message: Client().post(link_in(message)).status_code, delivered(sink))

    assert sorted(answers) == [200, 302]


def test_a_change_takes_the_password_and_the_old_address_stands_until_it_is_told(site, sink, alice):
    assert "not your current password" in change(alice, "new@example.com", "wrong")
    assert f"{ADDRESS} stays in use" in change(alice, "typo@example.com")
    [typo] = delivered(sink)
    change(alice, "new@example.com")
    [message] = delivered(sink)
    assert (signs_in(ADDRESS), Client().post(link_in(typo)).status_code) == (True, 404)

    alice.post(link_in(message))

    assert [(each["To"], each["Subject"]) for each in delivered(sink)] == [(ADDRESS, "Your email address was changed")]
    assert (signs_in(ADDRESS), signs_in("new@example.com")) == (False, True)


def test_a_new_password_cancels_a_change_of_address_that_a_thief_began(sink, alice):
    change(alice, "thief@example.com")
    forget()
    theirs, ours = delivered(sink)

    Client().post(link_in(ours), NEW_PASSWORD)

    assert Client().post(link_in(theirs)).status_code == 404


def test_an_address_from_an_operator_resets_each_account_that_has_it(site, sink):
    site.account("one", email=ADDRESS), site.account("二", email=ADDRESS)
    forget()
    [message] = delivered(sink)

    for link in re.findall(r"/console/\S+", message.get_content()):
        Client().post(link, NEW_PASSWORD)

    assert [signs_in(name, "a new one!") for name in ("one", "二", ADDRESS)] == [True, True, False]


def test_an_address_typed_while_nothing_could_check_it_must_be_confirmed_first(site, sink, settings):
    settings.EMAIL_IS_SET_UP = False
    client = signed_in(site.account("alice"))
    change(client, ADDRESS)
    assert (site.ok("GET", "/accounts/alice")["email"], forget().status_code) == (ADDRESS, 404)
    settings.EMAIL_IS_SET_UP = True
    forget()
    assert delivered(sink) == []

    client.post("/console/settings/send-link")
    client.post(link_in(*delivered(sink)))
    forget()
    assert "/reset-password/" in link_in(*delivered(sink))


def test_the_upgrade_doubts_the_addresses_that_customers_typed_and_no_others(site):
    for id, actor in ("typed", "customer:typed"), ("given", "admin"):
        logins.set_password(find_account(site.account(id, email="first@example.com")), PASSWORD, "tests")
        update_account(id, actor, email=f"{id}@example.com")

    with connection.cursor() as cursor:
        cursor.execute(import_module("accounts.migrations.0003_site_identity_and_email").DOUBT_TYPED_ADDRESSES)

    assert (signs_in("typed@example.com"), signs_in("given@example.com")) == (False, True)


def test_sending_is_limited_for_each_inbox_each_client_and_each_account(sink, alice):
    def refusals(answers):
        return ["Too many tries" in answer for answer in answers].count(True)

    assert refusals(text(forget(f"bob+{n}@example.com", REMOTE_ADDR=f"127.0.1.{n}")) for n in range(5)) == 2
    assert refusals(text(forget(f"{n}@example.com", REMOTE_ADDR="127.0.2.1")) for n in range(11)) == 1
    assert refusals(change(alice, f"{n}@example.com") for n in range(6)) == 1


def test_a_letter_is_retried_while_the_server_is_down_but_never_sent_days_late(sink, alice):
    sink.refuses.append(b"alice")
    forget(), forget()
    assert delivered(sink) == []
    sink.refuses.clear()
    Email.objects.filter(state="pending").update(next_attempt_at=Now())
    Email.objects.filter(pk=Email.objects.latest("pk").pk).update(created_at=Now() - timedelta(days=1))

    assert len(delivered(sink)) == 1


def test_an_address_typed_in_full_width_is_the_plain_one(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True})
    sign_up_and_confirm(sink, "lin", "ｌｉｎ＠ｑｑ。ｃｏｍ")

    assert site.ok("GET", "/accounts/lin")["email"] == "lin@qq.com"
    assert signs_in("lin@qq.com") and signs_in("lin＠qq。com")
    for _guess in range(logins.GUESSES_FROM_AN_ADDRESS_AT_AN_ACCOUNT):
        signs_in("lin@qq.com", "wrong")
    assert not signs_in("lin＠qq。com")


def test_someone_whose_address_is_not_confirmed_is_shown_the_way_on(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True})
    client = sign_up("lin", "lin@example.com")

    assert "/console/settings#email" in client.get("/console/").text
    for address in ("lin@example.com", "nobody@example.com"):
        refused = client.post("/console/sign-in", {"id": address, "password": PASSWORD})
        assert "If you have not confirmed the address yet, sign in with your account id." in refused.text
