from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.contrib.auth.hashers import PBKDF2PasswordHasher, identify_hasher
from django.contrib.auth.models import User
from django.db.models.functions import Now
from django.test import Client, RequestFactory

from accounts import logins
from accounts.models import Account, Login, SignInLink
from accounts.owners import find_account
from accounts.throttle.models import Attempts
from common.addresses import client_address
from tests.console.pages import text
from tests.console.signin import link_path, signed_in
from tests.site import at_once

PASSWORD = "correct horse"


@pytest.fixture
def alice(site):
    logins.set_password(find_account(site.account("alice")), PASSWORD, "tests")


def attempt(password=PASSWORD, id="alice", client=None, query="", address="127.0.0.1"):
    return (client or Client()).post(f"/console/sign-in{query}", {"id": id, "password": password}, REMOTE_ADDR=address)


def is_in(client):
    return client.get("/console/").status_code == 200


def test_a_password_signs_in_under_a_new_session_id_and_signing_out_ends_it(alice):
    client, copy = Client(), Client()
    before = client.session.session_key

    assert attempt(client=client).url == "/console/"
    assert is_in(client)
    assert client.session.session_key != before

    copy.cookies["sessionid"] = client.cookies["sessionid"].value
    client.post("/console/sign-out")
    assert not is_in(client)
    assert not is_in(copy)


@pytest.mark.parametrize(("id", "password"), [("alice", "wrong"), ("nobody", PASSWORD), ("bob", "!")])
def test_a_wrong_password_an_unknown_id_and_an_account_with_no_password_get_one_answer(site, alice, id, password):
    signed_in(site.account("bob"))

    assert "The account id or the password is wrong." in text(attempt(password, id))


@pytest.mark.parametrize(
    ("asked", "reached"),
    [("/console/keys", "/console/keys"), ("https://example.com/console/", "/console/"), ("//example.com", "/console/")],
)
def test_signing_in_leads_on_only_to_the_console(alice, asked, reached):
    assert attempt(query=f"?next={asked}").url == reached


def test_customers_and_staff_share_no_login(site):
    staff = User.objects.create_superuser("admin", password="the admin's own")
    logins.set_password(find_account(site.account("admin")), PASSWORD, "tests")
    customer, operator = Client(), Client()
    attempt(id="admin", client=customer)
    operator.force_login(staff, "django.contrib.auth.backends.ModelBackend")

    assert is_in(customer)
    assert customer.get("/admin/").url.startswith("/admin/login/")
    assert not is_in(operator)
    assert attempt("the admin's own", "admin").status_code == 200


def test_five_wrong_passwords_stop_that_address_for_a_while_but_not_the_owner_elsewhere(alice):
    for _ in range(5):
        attempt("wrong")

    assert "Too many tries. Try again in 15 min." in text(attempt())
    assert attempt(address="127.0.0.2").status_code == 302
    Attempts.objects.update(expires_at=Now())
    assert attempt().status_code == 302


def test_guesses_sent_at_once_are_limited_alike(alice):
    answers = at_once(lambda number: text(attempt(f"wrong {number}")), range(16))

    assert sum("is wrong" in answer for answer in answers) == 5


def test_guesses_are_also_limited_for_each_account_and_each_address(alice, monkeypatch):
    monkeypatch.setattr(logins, "GUESSES_AT_AN_ACCOUNT", 3)
    monkeypatch.setattr(logins, "GUESSES_FROM_AN_ADDRESS", 3)
    for number in range(3):
        attempt("wrong", address=f"127.0.1.{number}")
        attempt("wrong", f"other{number}")

    assert "Too many tries" in text(attempt(address="127.0.1.9"))
    assert "Too many tries" in text(attempt(id="yet-another"))


def test_right_passwords_are_never_throttled(alice):
    assert {attempt().status_code for _ in range(8)} == {302}


@pytest.mark.parametrize(
    ("peer", "forwarded", "client"),
    [
        ("127.0.0.1", "", "127.0.0.1"),
        ("127.0.0.1", "1.1.1.1, 2.2.2.2", "2.2.2.2"),
        ("3.3.3.3", "2.2.2.2", "3.3.3.3"),
        ("10.0.0.1", "nonsense", "10.0.0.1"),
        ("::1", "2400:1:2:3:4::5", "2400:1:2:3::/64"),
        ("::ffff:3.3.3.3", "", "3.3.3.3"),
    ],
)
def test_only_a_private_proxy_is_believed_about_the_clients_address(peer, forwarded, client):
    assert client_address(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == client


def test_a_hash_carried_over_from_elsewhere_works_and_is_upgraded_without_ending_sessions(site):
    Login.objects.create(account_id=site.account("alice"), password=PBKDF2PasswordHasher().encode(PASSWORD, "salt", 9))
    earlier = signed_in("alice")

    assert attempt().status_code == 302
    assert identify_hasher(Login.objects.get().password).algorithm != "pbkdf2_sha256"
    assert is_in(earlier)


def test_a_link_from_the_api_survives_previews_and_signs_in_once(site):
    link = site.ok("POST", "/sign-in-links", {"account": site.account("alice")})
    path, preview, customer = urlsplit(link["url"]).path, Client(), Client()

    assert path.rpartition("/")[2] not in str(SignInLink.objects.values().get())
    assert preview.get(path).status_code == preview.head(path).status_code == 200
    assert not is_in(preview)
    assert customer.post(f"{path}?next=/console/keys").url == "/console/keys"
    assert is_in(customer)
    assert preview.post(path).status_code == 404
    assert not is_in(preview)


def test_a_race_for_one_link_has_one_winner(site):
    path = link_path(site.account("alice"))

    assert sorted(at_once(lambda _: Client().post(path).status_code, range(8))) == [302] + [404] * 7


def test_a_link_lasts_ten_minutes(site):
    path = link_path(site.account("alice"))
    assert SignInLink.objects.filter(expires_at__range=(Now() + timedelta(minutes=9), Now() + timedelta(minutes=10)))

    SignInLink.objects.update(expires_at=Now())
    assert "This link no longer works" in text(Client().post(path))


def test_only_an_operator_gets_links_and_only_short_ones_for_real_accounts(site):
    body = {"account": site.account("alice")}

    for token in site.gateway, site.key("alice")["key"]:
        assert site.refused("POST", "/sign-in-links", body, token=token)[0] == 403
    assert site.refused("POST", "/sign-in-links", {"account": "nobody"}) == (422, "unknown_account", "account")
    assert site.refused("POST", "/sign-in-links", body | {"seconds": 86_401}) == (400, "invalid_request", "seconds")


def test_a_reset_ends_the_password_sessions_and_links_and_lets_the_customer_choose_anew(site, alice):
    old_session, old_link, client = signed_in("alice"), link_path("alice"), Client()

    client.post(urlsplit(site.ok("POST", "/sign-in-links", {"account": "alice", "reset": True})["url"]).path)

    assert not is_in(old_session)
    assert Client().post(old_link).status_code == 404
    assert attempt().status_code == 200
    client.post("/console/settings", {"form": "password", "password": "a new one!", "again": "a new one!"})
    assert attempt("a new one!").status_code == 302


def test_changing_the_password_needs_the_old_one_and_signs_other_devices_out(alice):
    here, there = Client(), signed_in("alice")
    attempt(client=here)

    def change(current=PASSWORD, password="a new one!", again=None):
        fields = {"form": "password", "current": current, "password": password, "again": again or password}
        return text(here.post("/console/settings", fields, follow=True))

    assert "This is not your current password." in change(current="wrong")
    assert "This field is required." in change(current="")
    assert "The two passwords differ." in change(again="another one")
    assert "too short" in change(password="zq-1")
    assert is_in(there)
    assert "every other device is signed out" in change()
    assert (is_in(here), is_in(there)) == (True, False)
    assert (attempt().status_code, attempt("a new one!").status_code) == (200, 302)


def test_a_new_password_ends_the_lock_that_wrong_ones_caused(site, alice):
    for _ in range(6):
        attempt("wrong")
    client = Client()

    client.post(urlsplit(site.ok("POST", "/sign-in-links", {"account": "alice", "reset": True})["url"]).path)
    client.post("/console/settings", {"form": "password", "password": "a new one!", "again": "a new one!"})

    assert attempt("a new one!").status_code == 302


def test_a_link_stands_for_the_forgotten_password_once_and_for_an_hour(alice, monkeypatch):
    def change(client):
        fields = {"form": "password", "password": "a new one!", "again": "a new one!"}
        return text(client.post("/console/settings", fields, follow=True))

    client = signed_in("alice")
    assert "Your password is set" in change(client)
    assert "This field is required." in change(client)
    monkeypatch.setattr(logins, "LINK_STANDS_FOR_PASSWORD", timedelta(0))
    assert "This field is required." in change(signed_in("alice"))


def sign_up(id, client=None, **fields):
    return (client or Client()).post("/console/sign-up", {"id": id, "password": PASSWORD, "again": PASSWORD, **fields})


def test_sign_up_is_closed_by_default(site):
    assert sign_up("mallory").status_code == 404
    assert not Account.objects.exists()
    assert "Create an account" not in text(Client().get("/console/sign-in"))


def test_a_weak_password_is_explained_in_chinese(site):
    site.ok("PATCH", "/site", {"signup_open": True})

    assert "密码太短，至少需要 8 位。" in text(
        sign_up("bob", Client(headers={"Accept-Language": "zh-CN"}), password="q")
    )


def test_an_invite_link_signs_a_customer_up_under_its_owner(site):
    site.ok("PATCH", "/site", {"signup_open": True})
    link, client = urlsplit(signed_in(site.account("alice")).get("/console/invitations").context["link"]), Client()

    code = client.get(f"{link.path}?{link.query}").context["form"]["invite_code"].value()
    sign_up("bob", client, invite_code=code)

    assert is_in(client)
    assert site.ok("GET", "/accounts/bob")["inviter"] == "alice"
    assert attempt(id="bob").status_code == 302


def test_sign_up_takes_over_no_account_and_refuses_bad_ids_codes_and_floods(site):
    site.ok("PATCH", "/site", {"signup_open": True})
    site.account("alice")

    assert "is taken" in text(sign_up("alice"))
    assert "not of the form described" in text(sign_up("аlice"))
    assert "No one has this invite code." in text(sign_up("bob", invite_code="NOPE"))
    assert (Account.objects.count(), Login.objects.count()) == (1, 0)
    assert [sign_up(f"new{number}").status_code for number in range(9)] == [302] * 8 + [200]
