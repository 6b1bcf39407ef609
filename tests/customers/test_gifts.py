from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from tests.console.pages import text
from tests.console.signin import signed_in
from tests.customers.mailbox import PASSWORD, delivered, link_in, sign_up, sign_up_and_confirm
from tests.site import at_once


@pytest.fixture(autouse=True)
def giving_site(site, sink):
    site.ok("PATCH", "/site", {"signup_open": True, "signup_gift": "5", "signup_gift_days": 30})


def gifts(site, account):
    return [credit["amount"] for credit in site.rows(f"/credits?account={account}")]


def move_to(sink, client, address):
    client.post("/console/settings", {"form": "email", "email": address, "current": PASSWORD})
    assert client.post(link_in(delivered(sink)[-1])).status_code == 302


def test_the_gift_is_credit_for_some_days_and_comes_once_with_the_confirmation(site, sink):
    client = sign_up("alice", "alice@example.com")
    assert "gets a gift of ¥5.00" in text(client.get("/console/"))
    assert gifts(site, "alice") == []
    link = link_in(*delivered(sink))

    at_once(lambda _: type(client)().post(link), range(4))

    [credit] = site.rows("/credits?account=alice")
    assert (credit["kind"], credit["amount"], site.balance("alice")) == ("gift", "5.000000", 0)
    assert timedelta(days=29) < datetime.fromisoformat(credit["expires_at"]) - timezone.now() < timedelta(days=30)


@pytest.mark.parametrize("again", ["alice@gmail.com", "A.lice+2@googlemail.com"])
def test_an_inbox_earns_no_second_gift_after_its_account_has_closed(site, sink, again):
    sign_up_and_confirm(sink, "alice", "alice@gmail.com")
    site.ok("POST", "/accounts/alice/close", {"reason": "asked to"})

    sign_up_and_confirm(sink, "back", again)

    assert (site.ok("GET", "/accounts/back")["email"], gifts(site, "back")) == (again, [])


@pytest.mark.parametrize("again", ["lin@ｑq.com", "lin@q\u00adq.com", '"lin"@qq.com', '"lin+a,b"@qq.com'])
def test_another_spelling_that_is_delivered_to_the_same_inbox_earns_no_second_gift(site, sink, again):
    sign_up_and_confirm(sink, "lin", "lin@qq.com")
    site.ok("POST", "/accounts/lin/close", {"reason": "asked to"})

    sign_up_and_confirm(sink, "back", again)

    assert gifts(site, "back") == []


def test_a_corrected_typo_earns_the_gift_but_a_later_address_or_an_older_account_does_not(site, sink):
    client = sign_up("alice", "typo@example.com")
    move_to(sink, client, "alice@example.com")
    move_to(sink, client, "second@example.com")
    move_to(sink, signed_in(site.account("bob")), "bob@example.com")

    assert (gifts(site, "alice"), gifts(site, "bob")) == (["5.000000"], [])
