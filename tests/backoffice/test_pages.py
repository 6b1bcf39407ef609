import re
from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import resolve
from django.utils import timezone

from accounts.models import Account
from accounts.owners import create_account
from accounts.site import update_site
from backoffice.base import url_of
from backoffice.base.blocks import ROWS_A_PAGE
from backoffice.tasks import rank_customers
from billing.models import Pending
from pricing import services
from pricing.models import Plan, PricedModel
from tests.backoffice.staff import errors_of, links_of, staff, text_of

MARKUP = "<img src=x>"


def add_rows(site, name):
    """One more row in every table, and in every list on alice's and acme's pages."""
    site.account(name, "5", team="acme", inviter="alice", name=MARKUP)
    site.team(f"team {name}", "1", name=MARKUP)
    services.create_model(name, MARKUP, prices={"per_call": "1"}, description=MARKUP, group=name)
    services.update_model(PricedModel.objects.get(name="cent"), "tests", group=name)
    services.set_exchange_rate(timezone.localdate() - timedelta(days=len(name)), Decimal(7), "tests")
    services.grant_plan(Account.objects.get(pk="alice"), services.save_plan(Plan(), "tests", name=name), "tests")
    key = site.key("alice", name=MARKUP)["id"]
    site.refund(site.spend("alice", key_id=key, trace_id="trace", channel=name)["request_id"])
    site.spend(name, model=name)
    site.spend(name, 100_000)
    site.give("1", account="alice"), site.give("1", team="acme"), site.top_up("1", account=name, on_credit=True)
    site.spend(name, status=422, model=f"unknown {name}")
    site.catch_up()
    rank_customers()


@pytest.fixture
def pages(site, root):
    """One address of every kind that links lead to."""
    site.account("alice", "100", team=site.team("acme"))
    update_site("tests", rebate_rate=Decimal("0.1"))
    add_rows(site, MARKUP)
    add_rows(site, "second")
    found, waiting = {}, ["/admin/", url_of(Account, "alice"), url_of("accounts.team", "acme")]
    while waiting:
        url = waiting.pop(0)
        if (name := resolve(urlsplit(url).path).view_name) not in found:
            found[name], response = url, root.get(url)
            assert response.status_code == 200, url
            if not response.streaming:
                waiting += [link for link in links_of(response) if link.startswith("/admin/")]
    assert len(found) > 60
    return [url for name, url in found.items() if not name.endswith("csv")]


def test_no_page_counts_a_big_table_or_asks_more_as_rows_grow(site, root, pages):
    def queries(url):
        with CaptureQueriesContext(connection) as captured:
            root.get(url)
        return [query["sql"] for query in captured]

    before = {url: len(queries(url)) for url in pages}
    for name in "bob", "carol":
        add_rows(site, name)
    root.get(url_of("billing.parkedcall"))  # loads the changed price book, once
    for url in pages:
        asked = queries(url)
        assert len(asked) <= before[url], url
        for sql in asked:
            if 'FROM "billing_call"' in sql:
                assert "LIMIT" in sql or '"billing_call"."id") IN' in sql or '"billing_call"."id" IN' in sql, url


def test_every_page_keeps_text_as_text_and_speaks_chinese(root, pages):
    for url in pages:
        page = root.get(url, headers={"Accept-Language": "zh-CN"})
        assert page.status_code == 200 and MARKUP not in page.text, url
        assert "运营日志" in page.text or "设置两步验证" in page.text, url  # enrolling has no menu


def test_a_bad_address_is_refused_with_its_cause(site, root):
    site.account("alice")
    refused = {
        "billing/call/?cursor=x": 400,
        "billing/call/%00/change/": 404,
        "ledger/event/99999999999999999999/change/": 404,
        "pricing/exchangerate/never/change/": 404,
        "billing/call/?account=%00": 200,
        "billing/call/?key=99999999999999999999": 200,
        "billing/call/csv/?until=9999-12-31": 200,
        "ledger/transfer/?kind=charge": 200,
        "accounts/account/alice/statement/?since=2030-01-02&until=2030-01-01": 200,
        "search/?q=%00": 200,
        "search/?q=nobody": 200,
    }
    for path, status in refused.items():
        response = root.get(f"/admin/{path}")
        assert (response.status_code, bool(errors_of(response))) == (status, True), path


def test_a_long_list_is_paged_under_its_filter(books, root):
    ids = [create_account(f"a{n:03}", "tests").pk for n in range(ROWS_A_PAGE + 2)]
    create_account("b", "tests")
    first = root.get("/admin/accounts/account/", {"id": "a"})
    second = root.get(next(link for link in links_of(first) if "cursor=" in link))
    assert [link.split("/")[-3] for page in (first, second) for link in links_of(page) if "/change/" in link] == ids


def test_one_box_finds_any_id(site, root):
    def found(id):
        return text_of(root.get("/admin/search/", {"q": id}, follow=True))

    for id in "alice", "用户 a/b?c#d_2F%41", ".", "..":
        site.account(id, name=f"the one called {id}")
        assert f"the one called {id}" in found(f" {id} ")
        assert not {".", ".."} & set(url_of(Account, id).split("/"))  # a browser would fold these away
    site.spend("alice", status=402, request_id="req", trace_id="trace")
    assert "The bill, line by line" in found("req") and "req" in found("trace")
    site.team("alice")
    assert re.search("Account alice .* Team alice", found("alice"))


def test_the_box_finds_a_customer_by_name_email_reference_or_key_and_never_repeats_a_key(site, root):
    def found(text, client=root):
        return client.post("/admin/search/", {"q": text}, follow=True)

    site.account("u1", name="张三科技", email="Zhang@example.com")
    site.account("u2", name="张三丰")
    site.top_up("5", account="u1", reference="BK001")
    secret = site.key("u1")["key"]
    for text in "三科", "zhang@EXAMPLE.com", "ｂｋ 001", secret, secret.removeprefix("sk-"), f"sk-…{secret[-4:]}":
        page = found(text)
        assert len(page.redirect_chain) == 1 and "u1" in page.text and "u2" not in text_of(page), text
        assert secret[3:] not in page.text + str(page.redirect_chain)
    assert "Account u1 张三科技 · Zhang@example.com Account u2 张三丰" in text_of(found("张三"))
    for page in found(secret[:-1]), found(secret, staff("pricing")):
        assert errors_of(page) == ["Nothing matches that."] and secret[:-1] not in page.text


def test_a_download_has_its_period_in_its_name_and_its_header_in_the_pages_language(site, root):
    site.account("alice", "5")
    url, period = "/admin/accounts/account/alice/statement/csv/", {"since": "2020-01-01", "until": "2999-01-31"}
    chinese = {"Accept-Language": "zh-CN"}
    file = root.get(url, period, headers=chinese)
    assert 'filename="statement-2020-01-01-to-2999-01-31.csv"' in file["Content-Disposition"]
    assert file.getvalue().decode("utf-8-sig").startswith("时间,")
    assert root.get(url, period).getvalue().decode("utf-8-sig").startswith("time,kind,amount,")
    for path in "billing/call", "billing/dailytotal", "ledger/event", "ledger/transfer", "payments/order":
        header = root.get(f"/admin/{path}/csv/", headers=chinese).getvalue().decode("utf-8-sig").splitlines()[0]
        assert [name for name in header.split(",") if re.fullmatch("[a-z_0-9]+", name)] == [], path


def test_the_dashboard_adds_up_and_names_what_needs_attention(site, root):
    assert "All is well." in text_of(root.get("/admin/"))
    update_site("tests", multiplier=Decimal(2))
    services.create_model("loss", "tests", prices={"per_call": "1"}, multiplier="0.5")
    services.create_model("dollar", "tests", prices={"per_call": "1"}, currency="USD")
    site.spend(site.account("alice", "10"), 200, channel="east")
    site.refund(site.spend("alice", 50)["request_id"])
    site.spend("alice", model="loss")
    site.spend("alice", model="card", usage={"prompt_tokens": 0}, web_searches=1)
    site.spend("alice", status=422, model="new")
    site.spend(site.account("bob"), 10, 402)
    site.catch_up()
    site.spend("alice", 0)
    Pending.objects.update(created_at=timezone.now() - timedelta(minutes=5))
    page = text_of(root.get("/admin/"))
    for expected in (
        "Cash revenue ¥4.50",
        "Cost ¥3.60",
        "Margin ¥0.90",
        "Cash in wallets ¥5.50",
        "Top models cent calls: 3 ¥4.00 loss calls: 1 ¥0.50",
        "Top channels east calls: 1 ¥4.00",
        "alice calls: 4 ¥4.50",
        "Overdraws to review 1",
        "Parked calls 1",
        "unpriced searches 1",
        "no usage 1",
        "below cost loss",
        "stale None set",
        "worker running? 5 minutes",
    ):
        assert expected in page
