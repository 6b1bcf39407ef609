"""The same form sent twice, as by a double tap. tests/browser/test_double_taps.py taps for real."""

import re
from http.cookies import SimpleCookie

import pytest
from django.test import Client

from accounts import tokens
from accounts.models import ApiKey
from accounts.throttle import submissions
from accounts.throttle.models import Submission
from tests.console.pages import source, text
from tests.console.signin import link_path, signed_in
from tests.site import at_once


def drawn(client, path, **fields):
    """The form's fields, with the token of a page drawn just now."""
    return fields | {"csrfmiddlewaretoken": re.search(r'token" value="(\w+)"', source(client.get(path)))[1]}


def twin(client):
    """The same browser, had it dropped every answer from now on."""
    copy = Client(enforce_csrf_checks=True, raise_request_exception=False)
    copy.cookies = SimpleCookie({name: cookie.value for name, cookie in client.cookies.items()})
    return copy


def secret_in(response):
    return re.search(r"sk-\w+", source(response))[0]


@pytest.fixture
def alice(site):
    return signed_in(site.account("alice"))


@pytest.fixture
def new_key(alice):
    return drawn(alice, "/console/keys", name="laptop", cap_period="monthly")


def test_taps_at_once_make_one_key_and_each_shows_it_though_it_is_not_stored(site, alice, new_key):
    [secret] = set(at_once(lambda _: secret_in(twin(alice).post("/console/keys", new_key)), range(6)))

    assert ApiKey.objects.get().digest == tokens.digest(secret)
    assert secret.encode() not in bytes(Submission.objects.get().sealed_answer)


def test_the_same_entries_on_a_page_drawn_anew_act_again(alice, new_key):
    alice.post("/console/keys", new_key)
    alice.post("/console/keys", drawn(alice, "/console/keys", **new_key))

    assert ApiKey.objects.count() == 2


def test_the_second_tap_signs_in_whether_or_not_the_first_answer_arrived_but_no_other_browser(site):
    path, visitor, stranger = link_path(site.account("alice")), Client(), Client()
    form = drawn(visitor, path)
    stranger.get(path)
    answered, unanswered = twin(visitor), twin(visitor)
    answered.post(path, form)

    for browser in answered, unanswered:
        assert browser.post(path, form)["Location"] == "/console/"
        assert "Personal wallet" in text(browser.get("/console/"))
    assert unanswered.cookies["sessionid"]["httponly"]
    assert twin(stranger).post(path, form).status_code == 403


def test_a_key_is_not_shown_again_after_signing_out(alice, new_key):
    alice.post("/console/keys", new_key)
    alice.post("/console/sign-out")

    assert alice.post("/console/keys", new_key).url.startswith("/console/sign-in")


def test_a_form_that_failed_can_be_sent_again(alice, new_key, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr(tokens, "create_key", None)
        assert twin(alice).post("/console/keys", new_key).status_code == 500

    assert secret_in(twin(alice).post("/console/keys", new_key))


def test_a_form_whose_first_sending_was_never_answered_does_not_act_again(alice, new_key, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_WAIT_SECONDS", 0)
    alice.post("/console/keys", new_key)
    Submission.objects.update(sealed_answer=None)

    assert "it may have taken effect" in text(alice.post("/console/keys", new_key))
    assert ApiKey.objects.count() == 1
