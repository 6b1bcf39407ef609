"""Rules that hold on every page. The pages are found by following links, so a new one is covered by itself."""

import html
import re
from urllib.parse import urljoin

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts import teams
from accounts.models import TeamInvitation
from accounts.owners import find_team
from console import urls
from tests.console.pages import source, text
from tests.console.signin import signed_in
from tests.site import fresh

MARKUP = "<b id=x>'\"&"
PUBLIC = (
    "/console/sign-",
    "/console/models",
    "/console/forgot-",
    "/console/reset-",
    "/console/confirm-",
    "/console/logo",
)


def crawl(client):
    """The source of each page and file that links lead to."""
    found, waiting = {}, ["/console/"]
    while waiting:
        if (path := waiting.pop()) not in found:
            response = client.get(path)
            assert response.status_code == 200, path
            found[path] = source(response)
            links = re.findall(r'<a [^>]*href="([^"]*)"', found[path])
            links += ["?csv=1"] * ('name="csv"' in found[path])
            waiting += [urljoin(path, html.unescape(link)) for link in links]
    return found


def add_rows(site, name):
    """One more of all that alice's pages list, each called `name`."""
    prices = {"input_text": "3.17", "output_text": "9.31"}
    model = {
        "name": name,
        "description": name,
        "aliases": [f"{name}!"],
        "prices": prices,
        "multiplier": "1.9731",
        "tiers": [{"prices": {"output_text": "6.53"}}],
        "time_prices": [{"start": "00:00", "end": "00:00", "prices": {"input_text": "5.87"}}],
    }
    site.ok("POST", "/models", model)
    member = site.account(name, "1", name=name, team="studio", inviter="alice", team_cap="50")
    key = site.key("alice", name=name, cap="50")["id"]
    usage = {"prompt_tokens": 10**6, "completion_tokens": 10**6}
    site.spend("alice", request_id=name, model=name, usage=usage, key_id=key, channel="secret-channel")
    site.spend(member, channel="secret-channel")
    site.ok("POST", "/adjustments", {"account": "alice", "amount": "1", "reference": name, "reason": name})
    site.refund(site.spend("alice")["request_id"])
    cap = {"cap_micro": None, "cap_period": "daily"}
    teams.invite(find_team("studio"), site.account(f"{name}?"), "tests", **cap)
    teams.invite(find_team(site.team(fresh(), name=name, owner=site.account(fresh()))), "alice", "tests", **cap)
    site.catch_up()
    return key


@pytest.fixture
def alice(site):
    site.team("studio", "1000", owner=site.account("alice", "1000", discount="0.8837", pay_from="personal"))
    return signed_in("alice")


def test_no_page_or_file_gives_away_upstream_prices_cost_multiplier_channel_or_margin(site, alice):
    add_rows(site, "m")
    day = site.ok("GET", "/usage/daily?model=m")["results"][0]
    assert day["cost"] == "12.400000"
    secrets = ["3.17", "9.31", "6.53", "5.87", "1.9731", "0.8837", "12.40", day["margin"], "secret-channel", "token:"]

    pages = crawl(alice)

    assert {"/console/calls/bill?id=m", "/console/calls?csv=1", "/console/models/m"} <= set(pages)
    assert day["charged"] in pages["/console/usage.csv?days=30"]
    for path, page in pages.items():
        page = re.sub(r'style="height: [\d.]+%"', "", page)
        assert [secret for secret in secrets if re.search(rf"(?<!\d){re.escape(secret)}", page)] == [], path
        assert not re.search(r"\b(cost|margin|channel|multiplier|discount),", page.partition("\n")[0]), path


def test_another_customer_finds_none_of_it_at_any_address(site, alice):
    key = add_rows(site, "private")
    site.ok("PATCH", "/models/private", {"listed": False})
    site.team("rivals", owner=site.account("mallory"))
    mallory, paths = signed_in("mallory"), list(crawl(alice))

    for path in paths:
        response = mallory.get(path)
        if re.search(r"[?&]id=|/\d+$", path):
            assert response.status_code == 404, path
        assert "search=" in path or not re.search("private|studio|alice", text(response)), path
    changes = [f"keys/{key}", f"keys/{key}/revoke", "team/member?id=private"]
    changes += [
        f"team/invitations/{row.pk}/{verb}" for row in TeamInvitation.objects.all() for verb in ("accept", "end")
    ]
    for path in changes:
        assert mallory.post(f"/console/{path}", {"remove": "", "name": "x", "cap_period": "daily"}).status_code == 404
    assert mallory.get("/console/calls?search=private").context["calls"] == []


def every_route(patterns=urls.pages):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from every_route(pattern.url_patterns)
        elif pattern.name:
            yield "/console/" + re.sub("<.*?>", "1", str(pattern.pattern))


def test_a_visitor_is_sent_to_sign_in_and_a_forged_form_is_refused(site, alice):
    forger = Client(enforce_csrf_checks=True)
    forger.cookies = alice.cookies

    for path in every_route():
        assert forger.post(path).status_code == 403, path
        if not path.startswith(PUBLIC):
            for response in Client().get(path), Client().post(path):
                assert response.status_code == 405 or response.url.startswith("/console/sign-in"), path


def test_what_people_typed_stays_text_and_any_id_can_be_linked_to(site, alice):
    add_rows(site, MARKUP)
    for request_id in "..", "a/../b?c=#d%20", " 请求 ":
        site.spend("alice", request_id=request_id)
    site.spend("alice", request_id="undone")
    site.ok("POST", "/calls/undone/refund", {"reason": MARKUP})
    site.ok("PATCH", "/accounts/alice", {"name": MARKUP})

    pages = {path: page for path, page in crawl(alice).items() if "csv" not in path}

    assert sum("/bill?" in path for path in pages) == 6
    assert [path for path, page in pages.items() if "<b id=x" in page] == []


def test_nonsense_in_an_address_or_form_is_never_a_server_error(site, alice):
    names = ["id", "search", "model", "key", "start", "end", "cursor", "days", "next", "invite", "invitee", "name"]
    names += ["cap_micro", "last_day", "password", "again", "email", "pay_from"]
    site.ok("PATCH", "/site", {"signup_open": True})

    for value in "\0", "9" * 300, "9999-12-31", "0001-01-01", "1e999999", "NaN", "/console/\n":
        for fields in dict.fromkeys(names, value), {"start": value}, {"end": value}, {"cursor": value}:
            for path in every_route():
                assert alice.get(path, fields).status_code < 500
        for path in set(every_route()) - {"/console/sign-out"}:
            assert alice.post(path, dict.fromkeys(names, value) | {"cap_period": "daily"}).status_code < 500
    for path in "models/%00", "sign-in/%00", f"keys/{10**30}", "no/such/page":
        assert "There is nothing at this address" in text(alice.get(f"/console/{path}"))


def test_no_pages_query_count_grows_with_its_rows(site, alice):
    add_rows(site, "first")
    paths = list(crawl(alice))

    def queries():
        alice.get("/console/models")  # fills the cached price book
        counts = {}
        for path in paths:
            with CaptureQueriesContext(connection) as captured:
                source(alice.get(path))
            counts[path] = len(captured)
            assert not any("COUNT(" in query["sql"] for query in captured), path
        return counts

    few = queries()
    for _ in range(4):
        add_rows(site, fresh())

    assert queries() == few


def test_pages_follow_the_browsers_language_until_the_switch_is_used(site):
    bob = signed_in(site.account("bob"), **{"Accept-Language": "zh-CN,zh;q=0.9"})
    assert "个人钱包" in text(bob.get("/console/"))

    assert "Personal wallet" in text(bob.post("/i18n/setlang/", {"language": "en", "next": "/console/"}, follow=True))
