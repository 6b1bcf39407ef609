"""The operator's name, logo, contact, notice and terms."""

import base64
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from backoffice.base import url_of
from tests.backoffice.staff import Form, errors_of, staff, text_of
from tests.console.pages import source, text
from tests.console.signin import signed_in
from tests.customers.mailbox import delivered, sign_up

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
THEIRS = {
    "name": '云桥 <b id=x>, "AI"',
    "contact": "微信 yunqiao <b id=x>",
    "notice": "Down tonight <b id=x>",
    "terms_url": "https://example.com/terms",
}


def upload(root, content):
    return Form(root, url_of("accounts.site", page="logo")).send(logo=SimpleUploadedFile("logo.png", content))


def logo_address():
    return re.search(r'class="brand".*?src="([^"]+)"', source(Client().get("/console/sign-in")))[1]


def test_the_console_and_its_emails_carry_the_operators_words_as_text_and_not_our_name(site, sink):
    assert site.ok("PATCH", "/site", THEIRS | {"signup_open": True}).items() >= THEIRS.items()

    for page in Client().get("/console/sign-up"), signed_in(site.account("bob")).get("/console/"):
        assert all(THEIRS[name] in text(page) for name in ("name", "contact", "notice"))
        assert 'href="https://example.com/terms"' in source(page)
        assert not re.search("Zhangfang|<b id=x", source(page))

    sign_up("alice", "alice@example.com")
    [message] = delivered(sink)
    assert message["From"].addresses[0].display_name == THEIRS["name"]
    assert message["Subject"].strip() == f"[{THEIRS['name']}] Confirm your email address"
    assert message.get_content().splitlines()[-3:] == [THEIRS[name] for name in ("name", "contact", "terms_url")]


@pytest.mark.parametrize(
    ("name", "value"),
    [("terms_url", "javascript:alert(1)"), ("name", "a\nBcc: b"), ("signup_gift", "-1"), ("signup_gift_days", 0)],
)
def test_a_setting_that_could_do_harm_is_refused(site, name, value):
    assert site.refused("PATCH", "/site", {name: value}) == (400, "invalid_request", name)


def test_the_admin_sets_the_same_under_the_same_rules(site):
    root = staff()
    identity = url_of("accounts.site", page="identity")

    assert errors_of(Form(root, identity).send(terms_url="javascript:alert(1)")) == ["Enter a valid URL."]
    Form(root, identity).save(THEIRS)
    saved = Form(root, url_of("accounts.site", page="edit")).save(signup_gift_micro="2.5", signup_gift_days="7")

    assert "¥2.50" in text_of(saved)
    assert site.ok("GET", "/site").items() >= (THEIRS | {"signup_gift": "2.500000", "signup_gift_days": 7}).items()


def test_a_logo_is_served_from_the_database_as_a_picture_that_can_run_nothing(site):
    root, ours = staff(), logo_address()
    for content in b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>', b"<script>alert(1)</script>":
        assert errors_of(upload(root, content)) == ["A logo must be a PNG, JPEG, WebP or GIF picture."]
    assert errors_of(upload(root, PNG + bytes(2**19))) == ["A logo can be at most 512 KB."]

    upload(root, PNG)
    served = Client().get(logo_address())

    assert (served.content, served["Content-Type"], served["X-Content-Type-Options"]) == (PNG, "image/png", "nosniff")
    assert "sandbox" in served["Content-Security-Policy"]
    Form(root, url_of("accounts.site", page="remove-logo")).save()
    assert logo_address() == ours


def test_the_page_for_a_refused_request_does_not_carry_our_name(site):
    page = site.http.post(f"{site.url}/console/sign-up", content=b"x" * 5_000_000, headers={"Accept": "text/html"})

    assert page.status_code == 413 and "<html" in page.text
    assert not re.search("Zhangfang|seal.svg", page.text)
