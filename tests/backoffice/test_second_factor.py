import re
import time
from base64 import b32decode
from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db.models import F
from django.test import Client
from django.urls import URLResolver, get_resolver
from django_otp.oath import totp
from django_otp.plugins.otp_totp.models import TOTPDevice

from backoffice.models import RecoveryCode
from backoffice.second_factor import gate, policy
from backoffice.staff.groups import labelled_permissions
from ledger.models import Event
from tests.backoffice.staff import errors_of, staff
from tests.site import at_once

OWN = "/admin/second-factor/"
CODE, ENROL, PASSWORD = f"{OWN}code/", f"{OWN}enrol/", f"{OWN}password/"


@pytest.fixture
def https(site, settings):
    settings.PUBLIC_URL = "https://billing.example.com"


@pytest.fixture
def boss(site):
    return User.objects.create_superuser("boss", password="correct horse")


def signed_in():
    client = Client()
    assert client.post("/admin/login/", {"username": "boss", "password": "correct horse"}).status_code == 302
    return client


def offered_key(response):
    return b32decode(re.search(r"secret=(\w+)", response.text)[1])


def code_of(key, steps_ahead=0):
    return f"{totp(key, drift=steps_ahead):06}"


def recovery_codes_in(response):
    return re.findall(r"\b\w{4}-\w{4}-\w{4}-\w{4}$", response.text, re.M)


def enrol(client, url=ENROL):
    key = offered_key(client.get(url))
    codes = recovery_codes_in(client.post(url, {"code": code_of(key)}))
    assert len(set(codes)) == 10
    return key, codes


def sent_to(client, url="/admin/"):
    return client.get(url).headers.get("Location", "").partition("?")[0]


def passes(code):
    client = signed_in()
    client.post(CODE, {"code": code})
    return sent_to(client) == ""


def wait(seconds):
    TOTPDevice.objects.update(
        throttling_failure_timestamp=F("throttling_failure_timestamp") - timedelta(seconds=seconds)
    )


def logged():
    types = Event.objects.filter(type__startswith="staff.").order_by("id").values_list("type", flat=True)
    return [type.removeprefix("staff.") for type in types]


def admin_addresses(patterns=None, prefix="/"):
    for pattern in patterns or get_resolver().url_patterns:
        address = prefix + re.sub(r"<[^>]*>", "1", str(pattern.pattern))
        if isinstance(pattern, URLResolver):
            yield from admin_addresses(pattern.url_patterns, address)
        elif address.startswith("/admin/") and "(" not in address:
            yield address


def test_on_http_a_second_factor_is_a_choice_and_then_binds(boss):
    client = signed_in()
    assert sent_to(client) == ""
    key, _codes = enrol(client)
    assert sent_to(client) == ""

    later = signed_in()
    asked = later.get("/admin/ledger/event/?type=key.surge").url
    assert later.post(asked, {"code": code_of(key, 1)}).url == "/admin/ledger/event/?type=key.surge"
    later.post(f"{OWN}turn-off/")
    assert sent_to(signed_in()) == ""
    assert logged() == ["second_factor_set", "second_factor_passed", "second_factor_removed"]


@pytest.mark.parametrize("is_enrolled", [False, True])
def test_a_password_alone_opens_no_address_of_the_admin(https, boss, is_enrolled):
    if is_enrolled:
        enrol(signed_in())
    client, step = signed_in(), CODE if is_enrolled else ENROL
    closed = set(admin_addresses()) - {"/admin/login/", "/admin/logout/", step, "" if is_enrolled else PASSWORD}
    assert {"/admin/search/", "/admin/password_change/", "/admin/ledger/event/csv/", f"{OWN}move/"} < closed
    for address in closed:
        assert client.get(address).url.startswith(f"{step}?"), address
        assert client.post(address).url.startswith(f"{step}?"), address


@pytest.mark.parametrize(("group", "step"), [("support", ""), ("finance", ENROL), ("pricing", ENROL), (None, ENROL)])
def test_on_https_it_is_required_of_those_who_can_reach_money(https, group, step):
    assert sent_to(staff(group)) == step


@pytest.mark.parametrize(
    "label",
    [
        "ledger.add_credit",
        "redemption.add_batch",
        "accounts.change_site",
        "pricing.add_deal",
        "accounts.add_signinlink",
        "accounts.add_token",
        "accounts.add_apikey",
        "accounts.change_account",
        "auth.change_user",
        "auth.change_group",
    ],
)
def test_an_open_session_is_stopped_as_soon_as_its_login_gains_a_right(https, label):
    client = staff("support")
    assert sent_to(client) == ""
    User.objects.get().user_permissions.add(labelled_permissions().get(label=label))
    assert sent_to(client) == ENROL


def test_the_harmless_permissions_exist(site):
    assert labelled_permissions().filter(label__in=policy.HARMLESS_CHANGES).count() == len(policy.HARMLESS_CHANGES)


@pytest.mark.parametrize("given_at", [None, time.time() - 3600])
def test_an_old_session_must_give_the_password_before_it_can_enrol(https, boss, given_at):
    client = signed_in()
    seen_before, session = offered_key(client.get(ENROL)), client.session
    del session[gate.PASSWORD_GIVEN_AT]
    session.update({gate.PASSWORD_GIVEN_AT: given_at} if given_at else {})
    session.save()
    assert (sent_to(client), sent_to(client, ENROL)) == (ENROL, PASSWORD)
    assert client.post(ENROL, {"code": code_of(seen_before)}).url.startswith(PASSWORD)
    assert errors_of(client.post(PASSWORD, {"password": "wrong"})) == ["This is not your current password."]
    client.post(PASSWORD, {"password": "correct horse"})
    assert enrol(client)[0] != seen_before


def test_guessing_the_password_there_locks_the_login(boss):
    client = signed_in()
    for _guess in range(5):
        client.post(PASSWORD, {"password": "wrong"})
    assert "Too many failed logins" in client.post(PASSWORD, {"password": "correct horse"}).text


def test_enrolling_takes_a_right_code_and_stops_the_logins_other_sessions(boss):
    client, other = signed_in(), signed_in()
    key, others_key = offered_key(client.get(ENROL)), offered_key(other.get(ENROL))
    assert errors_of(client.post(ENROL, {"code": code_of(others_key)})) and not TOTPDevice.objects.exists()
    copied = Client()
    copied.cookies["sessionid"] = client.cookies["sessionid"].value
    assert enrol(client)[0] == key
    assert other.post(ENROL, {"code": code_of(others_key)}).url.startswith(CODE)
    assert sent_to(copied) == "/admin/login/"


def test_a_code_works_once_even_when_it_is_sent_at_once(boss):
    key, codes = enrol(signed_in())
    for code in (code_of(key, 1), codes[0]):
        assert sorted(at_once(passes, [code] * 4)) == [False, False, False, True]
        wait(60)
        assert not passes(code)
        wait(60)
    assert logged().count("recovery_code_used") == 1


def test_codes_are_read_as_people_type_them(boss):
    key, codes = enrol(signed_in())
    full_width = "".join(chr(ord(digit) + 0xFEE0) for digit in code_of(key, 1))
    assert passes(f"{full_width[:3]} {full_width[3:]}")
    assert passes(codes[0].upper().replace("-", " "))


def test_each_miss_doubles_a_wait_that_no_new_session_or_right_code_escapes(boss):
    key, codes = enrol(signed_in())
    for _miss in range(8):
        wait(1000)
        assert not passes("nonsense")
    for code in (code_of(key, 1), codes[0]):
        [error] = errors_of(signed_in().post(CODE, {"code": code}))
        assert re.fullmatch(r"Too many wrong codes. Try again in 1[12]\d s.", error)
    wait(128)
    assert passes(codes[0])
    assert logged().count("second_factor_failed") == 8


def test_recovery_codes_are_stored_nowhere_and_new_ones_end_the_old(boss):
    client = signed_in()
    _key, old = enrol(client)
    new = recovery_codes_in(client.post(f"{OWN}recovery-codes/"))
    stored = str([*RecoveryCode.objects.values(), *Event.objects.values(), dict(client.session), client.get(OWN).text])
    assert not [code for code in old + new if code in stored or code.replace("-", "") in stored]
    assert passes(new[0]) and not passes(old[1])
    assert client.get("/admin/otp_totp/totpdevice/").status_code == 404


def test_a_required_second_factor_can_move_to_another_phone_but_not_be_turned_off(https, boss):
    on_the_old_phone, client = signed_in(), signed_in()
    old_key, codes = enrol(on_the_old_phone)
    client.post(CODE, {"code": codes[0]})
    assert errors_of(client.post(f"{OWN}turn-off/"))
    new_key, _codes = enrol(client, f"{OWN}move/")
    assert (sent_to(client), sent_to(on_the_old_phone)) == ("", CODE)
    assert passes(code_of(new_key, 1)) and not passes(code_of(old_key, 1))


def test_the_command_resets_it_and_ends_the_sessions(https, boss):
    client = signed_in()
    enrol(client)
    with pytest.raises(CommandError, match="There are: boss"):
        call_command("reset_second_factor", "bos")
    call_command("reset_second_factor", "boss")
    assert (sent_to(client), sent_to(signed_in())) == ("/admin/login/", ENROL)
    assert Event.objects.get(type="staff.second_factor_removed").actor == "command line"
    assert not RecoveryCode.objects.exists()
