"""Where credits, caps, holds, payouts, refunds, corrections and plans meet."""

from decimal import Decimal

import pytest

from accounts.owners import find_account
from billing import corrections
from sales.purchases.services import buy
from sales.purchases.undoing import undo
from tests.backoffice.staff import staff, text_of
from tests.site import fresh


def set_price(site, yuan):
    site.ok("PATCH", "/models/cent", {"prices": {"per_call": yuan}})


def pay_out(site, amount):
    return site.send("POST", "/payouts", {"reference": fresh(), "account": "alice", "amount": amount, "note": "bank"})


def subscribe(site, account):
    return buy(find_account(account), "Coder", 10_000_000, fresh(), "tests")[0]


@pytest.fixture
def coder(site):
    site.ok("POST", "/plans", {"name": "Coder", "price": "10", "allowance": "3", "allowance_seconds": 86400})


@pytest.mark.parametrize("calls_a_batch", [1, 500])
@pytest.mark.parametrize(("personal", "team_pays"), [("9", 4), ("1", 5)])
def test_rises_share_the_members_cap_which_gives_way_before_overdraw(
    site, monkeypatch, calls_a_batch, personal, team_pays
):
    monkeypatch.setattr(corrections, "CALLS_A_BATCH", calls_a_batch)
    site.account("alice", personal, team=site.team("acme", "20"), team_cap="4")
    for _ in range(3):
        site.spend("alice", 100)
    set_price(site, "0.02")
    for dry_run in True, False:
        assert site.correct(model="cent", collect=True, dry_run=dry_run)["collected"] == "3.000000"
    assert (site.balance("acme", "team"), site.balance("alice")) == (20 - team_pays, int(personal) - 6 + team_pays)


def test_a_preview_counts_each_untouched_allowance_once_across_its_batches(site, coder, monkeypatch):
    monkeypatch.setattr(corrections, "CALLS_A_BATCH", 1)
    site.account("alice", "12"), site.account("bob", "11")
    for account in "alice", "bob", "alice":
        site.spend(account, 100)
    subscribe(site, "alice"), subscribe(site, "bob")
    set_price(site, "0.03")
    previewed = site.correct(model="cent", collect=True, dry_run=True)
    assert {each["account"]: Decimal(each["collected"]) for each in previewed["accounts"]} == {"alice": 3, "bob": 2}
    assert site.correct(model="cent", collect=True)["collected"] == previewed["collected"]


def test_an_allowance_that_a_held_call_opens_after_its_plan_was_undone_does_not_outlive_it(site, coder):
    purchase = subscribe(site, site.account("alice", "10", team=site.team("acme", "1")))
    site.authorize("alice", request_id="held", hold="1")  # all of it on the team's wallet
    undo(purchase, "a mistake", "tests")
    assert site.spend("alice", 200, request_id="held")["paid_credit"] == "1.000000"
    assert [row["remaining"] for row in site.rows("/credits?account=alice")] == ["0.000000"]
    site.catch_up()
    assert find_account("alice").wallet.credit_micro == 0


def test_undoing_a_plan_shows_the_allowance_used_and_a_later_refund_gives_no_cash(site, coder):
    purchase = subscribe(site, site.account("alice", "10"))
    site.spend("alice", 200, request_id="call")
    page = staff("finance").get(f"/admin/purchases/purchase/{purchase.pk}/undo/")
    assert "Allowance already used, which is not taken back ¥2.00" in text_of(page)
    undo(purchase, "a mistake", "tests")
    assert (site.refund("call"), site.funds("alice")) == ("2.000000", (10, 0))


def test_a_correction_after_a_payout_returns_cash_first_and_what_the_bonus_paid_lapses(site):
    site.ok("PATCH", "/site", {"topup_bonuses": [{"from": "10", "amount": "2"}]})
    site.top_up("10", account=site.account("alice"), bonus=True)
    site.spend("alice", 400)
    assert [pay_out(site, amount).status_code for amount in ("6.01", "6")] == [402, 201]
    set_price(site, "0.0025")
    assert (site.correct(model="cent")["returned"], site.funds("alice")) == ("3.000000", (2, 0))
    assert (pay_out(site, "2").status_code, site.funds("alice")) == (201, (0, 0))  # the bonus is not taken back twice


def test_a_parked_call_is_paid_corrected_and_refunded_by_the_credit_of_the_team_it_left(site):
    site.account("alice", "9", team=site.team("acme"))
    site.give("5", team="acme")
    call = site.call("alice", 1, model="new", request_id="parked")
    site.settle(call, 422)
    site.ok("PATCH", "/accounts/alice", {"team": None})
    site.ok("POST", "/models", {"name": "new", "prices": {"per_call": "1"}})
    site.settle(call)
    site.ok("PATCH", "/models/new", {"prices": {"per_call": "7"}})
    site.correct(model="new", collect=True)
    assert (site.funds("acme", "team"), site.funds("alice")) == ((0, 0), (7, 0))
    site.ok("POST", "/calls/parked/refund", {"reason": "cut short", "amount": "3", "reference": "part"})
    assert (site.funds("acme", "team"), site.funds("alice")) == ((0, 1), (9, 0))


def test_a_refused_payout_names_the_most_that_can_really_be_paid(site):
    site.ok("PATCH", "/site", {"topup_bonuses": [{"from": "10", "amount": "2"}]})
    site.top_up("10", account=site.account("alice"), bonus=True)
    site.spend("alice", 1200)
    site.top_up("5", account="alice")
    assert "At most 5.000000 yuan" in pay_out(site, "6").text
    assert pay_out(site, "5").status_code == 201
