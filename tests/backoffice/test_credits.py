import re
from decimal import Decimal

import pytest

from accounts.owners import find_account
from backoffice.tasks import rank_customers
from sales.purchases.services import buy
from tests.backoffice.staff import Form, errors_of, links_of, staff, text_of
from tests.console.pages import text
from tests.console.signin import signed_in
from tests.site import fresh
from wallets.topups import top_up

ALICE = "/admin/accounts/account/alice/"
CHINESE = {"Accept-Language": "zh-CN"}


@pytest.fixture
def finance(site):
    site.ok("PATCH", "/site", {"topup_bonuses": [{"from": "100", "amount": "10"}]})
    return staff("finance")


def repay(site, amount, **owner):
    site.ok("POST", "/repayments", {"reference": fresh(), "amount": amount, **owner})


@pytest.mark.parametrize("kind", ["account", "team"])
def test_credit_is_confirmed_given_once_shown_and_voided(site, finance, kind):
    site.ok("PATCH", "/models/card", {"group": "big"})
    getattr(site, kind)("acme", "1")
    owner = f"/admin/accounts/{kind}/acme/"
    form = Form(finance, f"{owner}credit/")
    typed = {"amount": "5", "expires_at": "2099-01-01T08:00", "groups": "big"}
    asked = form.previewed(typed)
    assert "Amount ¥5.00 acme New balance ¥1.00 Credit after ¥5.00" in text_of(asked.response)
    assert site.funds("acme", kind) == (1, 0)
    asked.save()
    page = form.save(typed)
    assert site.funds("acme", kind) == (1, 5)
    assert "Cash ¥1.00 Credit ¥5.00" in text_of(page) and "Gift ¥5.00 2099-01-01 08:00:00 big" in text_of(page)

    [void] = [link for link in links_of(page) if link.endswith("/void/")]
    voiding, stale = Form(finance, void).previewed(reason="a mistake"), Form(finance, void)
    assert "Amount -¥5.00 acme New balance ¥1.00 Credit after ¥0.00" in text_of(voiding.response)
    assert site.funds("acme", kind) == (1, 5)
    assert "¥5.00 has lapsed" in voiding.save().text
    assert errors_of(stale.send(reason="again")) == ["This credit has ended already."]
    assert site.funds("acme", kind) == (1, 0)


def test_an_accounts_page_shows_an_allowance_before_and_after_it_is_drawn_on(site, finance):
    site.ok("POST", "/plans", {"name": "Coder", "allowance": "20", "allowance_seconds": 18000})
    site.ok("POST", "/memberships", {"account": site.account("alice"), "plan": "Coder"})
    assert "Allowance ¥20.00 Of ¥20.00. Refills at" in text_of(finance.get(f"{ALICE}change/"))
    site.spend("alice", 300)
    assert "Cash ¥0.00 Allowance ¥17.00 Of ¥20.00." in text_of(finance.get(f"{ALICE}change/"))


def test_a_top_up_earns_the_bonus_only_when_asked_and_warns_when_it_reaches_no_step(site, finance):
    site.account("alice")
    Form(finance, f"{ALICE}topup/").save(amount="100")
    form = Form(finance, f"{ALICE}topup/")
    assert "earns no bonus" in form.previewed(amount="99", terms="bonus").response.text
    asked = form.previewed(amount="100", terms="bonus")
    assert "New balance ¥200.00 Credit after ¥10.00" in text_of(asked.response)
    asked.save()
    assert site.funds("alice") == (200, 10)


def test_an_advance_is_listed_as_owed_until_it_is_repaid_once(site, finance):
    site.top_up("7", team=site.team("acme"))
    Form(finance, "/admin/accounts/team/acme/topup/").save(amount="100", terms="advance")
    debts = finance.get("/admin/ledger/wallet/")
    assert "acme ¥100.00 ¥107.00" in text_of(debts)
    [url] = [link for link in links_of(debts) if link.endswith("/repay/")]
    assert errors_of(Form(finance, url).send(amount="101")) == ["Only 100.000000 yuan is owed."]
    asked = Form(finance, url).previewed(amount="60", reference="BK1")
    assert "New balance ¥107.00 Credit after ¥0.00 Owed after ¥40.00" in text_of(asked.response)
    assert "Owed ¥40.00" in text_of(asked.save())
    assert "“BK1”" in errors_of(Form(finance, url).send(amount="40", reference="bk 1"))[0]

    def total(**query):
        return text_of(finance.get("/admin/ledger/transfer/", query))

    assert "Total ¥7.00 Entries 1" in total()
    assert "Total ¥100.00 cash Change in what is owed ¥100.00" in total(kind="advance")
    assert "Change in what is owed -¥60.00" in total(kind="repayment")
    statement = text_of(finance.get("/admin/accounts/team/acme/statement/"))
    assert "Totals Top-up ¥7.00 Advance ¥100.00" in statement
    assert "Owed At the start ¥0.00 Repayment -¥60.00 Advance ¥100.00 At the end ¥40.00" in statement
    later = text_of(finance.get("/admin/accounts/team/acme/statement/", {"since": "2999-01-01"}))
    assert "Owed At the start ¥40.00 At the end ¥40.00" in later
    Form(finance, url).save(amount="40")
    assert "Nothing to show." in text_of(finance.get("/admin/ledger/wallet/"))


def test_a_payout_shows_the_bonus_that_it_ends_and_may_name_its_order(site, finance):
    top_up(find_account(site.account("alice")), 100_000_000, "order-1", "tests", via="a provider", bonus=True)
    site.top_up("50", account="alice")
    site.spend("alice", 400)
    form = Form(finance, f"{ALICE}payout/")
    assert "bonuses that this ends" not in form.previewed(amount="50", note="to her card").response.text
    assert "No paid order" in errors_of(form.send(amount="50", note="to her card", order="other"))[0]
    asked = form.previewed(amount="50", note="to her card", order="order-1")
    assert re.search("New balance ¥96.00 Credit after ¥0.00 .* ¥6.00 ¥4.00 ¥10.00", text_of(asked.response))
    assert site.funds("alice") == (150, 6)
    asked.save()
    assert "another order" in errors_of(form.send(amount="50", note="to her card"))[0]
    assert site.funds("alice") == (96, 0)


def test_the_list_of_credits_is_filtered_and_adds_up(site, finance):
    site.give("1", account=site.account("alice")), site.give("2", account="alice")
    site.spend("alice", 150)
    site.ok("POST", f"/credits/{site.give('4', team=site.team('acme'))}/void", {"reason": "a mistake"})

    def listed(**query):
        return text_of(finance.get("/admin/ledger/credit/", query))

    assert "Total ¥7.00 Credit spent ¥1.50 Lapsed ¥4.00 Remaining ¥1.50" in listed()
    totals = {"live": "¥2.00", "spent": "¥1.00", "ended": "¥4.00", "expired": "¥0.00"}
    assert all(f"Total {total} " in listed(state=state) for state, total in totals.items())
    assert "Total ¥3.00" in listed(account="alice", kind="gift") and "Total ¥4.00" in listed(team="acme")
    statement = text_of(finance.get(f"{ALICE}statement/"))
    assert "Credit At the start ¥0.00 Charge -¥1.50 Credit granted ¥3.00 At the end ¥1.50" in statement


def test_margin_and_rankings_count_plan_sales_and_not_gifts(site, finance):
    site.ok("POST", "/plans", {"name": "Pro", "price": "30", "days": 30})
    buy(find_account(site.account("alice", "40")), "Pro", 30_000_000, "purchase", "tests")
    site.spend("alice", 200)
    site.give("60", account=site.account("bob")), site.top_up("3", account="bob", on_credit=True)
    site.spend("bob", 5000)
    site.catch_up()
    rank_customers()
    page = text_of(finance.get("/admin/"))
    figures = {"Cash revenue": 2, "Plan sales": 30, "Credit spent": 50, "Cash in wallets": 11, "Credit in wallets": 10}
    assert [label for label, yuan in figures.items() if f"{label} ¥{Decimal(yuan):.2f}" not in page] == []
    assert "Margin -¥20.00" in page and "Money owed ¥3.00" in page
    assert "alice calls: 1 ¥32.00 bob calls: 1 ¥0.00" in page
    report = text_of(finance.get("/admin/billing/dailytotal/"))
    assert "Credit spent ¥50.00 Cash revenue ¥2.00 Plan sales ¥30.00" in report


def test_the_log_words_every_detail_of_credits_advances_and_corrections(site, finance):
    gift = site.give("5", account=site.account("alice"), groups=["big"], expires_at="2099-01-01T00:00:00Z")
    site.ok("POST", f"/credits/{gift}/void", {"reason": "a mistake"})
    site.top_up("3", account="alice", on_credit=True)
    site.correct(account="alice")
    log = text_of(finance.get("/admin/ledger/event/", {"account": "alice"}))
    assert f"Credit's id {gift} " in log and "Model groups big" in log and "Advance alice" in log
    chinese = finance.get("/admin/ledger/event/", {"account": "alice"}, headers=CHINESE)
    for url in (link for link in links_of(chinese) if re.search(r"event/\d+/change", link)):
        names = re.findall(r'<span class="zf-note">(.*?)</span>', finance.get(url, headers=CHINESE).text)
        assert [name for name in names if name.isascii() and name != "ID"] == []


def test_the_console_shows_a_teams_credit_and_tells_only_its_owner_what_it_owes(site):
    site.team("acme", owner=site.account("alice"))
    site.ok("PATCH", "/accounts/alice", {"team": "acme"}), site.account("bob", team="acme")
    site.give("5", team="acme"), site.top_up("100", team="acme", on_credit=True), repay(site, "60", team="acme")
    site.ok("POST", "/payouts", {"reference": "out", "team": "acme", "amount": "9", "note": "bank"})
    alice, bob = signed_in("alice"), signed_in("bob")
    for page in "/console/", "/console/team":
        assert "The team owes ¥40.00" in text(alice.get(page))
        assert "and ¥5.00 of credit" in text(bob.get(page)) and "owes" not in text(bob.get(page))
    statement = text(alice.get("/console/statement/team"))
    assert "Payout -¥9.000000 Advance +¥100.000000" in statement and "Repayment Owed -¥60.000000" in statement
